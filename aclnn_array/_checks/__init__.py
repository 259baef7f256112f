"""First-use checks: a kernel is compared with NumPy before it is trusted."""
