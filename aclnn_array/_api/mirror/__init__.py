"""What `aclnn_array.numpy` has for each of NumPy's names, made when the name is first used."""
