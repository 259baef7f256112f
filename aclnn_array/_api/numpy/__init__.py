"""Everyday NumPy that the standard lacks."""
