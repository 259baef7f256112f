"""How NumPy, Dask and DLPack reach our functions and arrays."""
