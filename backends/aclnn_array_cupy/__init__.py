"""NVIDIA GPUs, through CuPy and kernels of our own. See docs/cuda.md."""

from aclnn_array_cupy._provider import CudaProvider as _CudaProvider

provider = _CudaProvider()

__all__ = ["provider"]
