"""What NumPy users and scientific libraries expect beyond the standard, written over it."""
