"""What an array's methods and subscripts do."""
