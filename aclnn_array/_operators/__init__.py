"""The five core operators."""
