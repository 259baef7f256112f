"""CUDA as a target of the fusion compiler: a lane is a thread, and kernels are C++ for NVRTC."""
