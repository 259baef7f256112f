"""Our own kernels on the vector cores: compiling, checking, loading and launching them."""
