"""The Array API standard, with a module for each of its chapters."""
