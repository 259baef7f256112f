"""`compile` on CUDA: a graph's steps as generated kernels. `program` has the way through."""
