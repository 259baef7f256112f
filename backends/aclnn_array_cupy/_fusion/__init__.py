"""`compile` on CUDA: a graph's steps as generated kernels. Start reading at `program`."""
