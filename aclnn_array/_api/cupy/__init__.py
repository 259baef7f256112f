"""What `aclnn_array.cupy` has beyond NumPy's names, or in place of them."""
