"""NVIDIA GPUs, through CuPy and kernels of our own. See docs/cuda-backend.md.

PYTEST_DONT_REWRITE
"""

from aclnn_array_cupy._provider import CudaProvider as _CudaProvider

provider = _CudaProvider()

__all__ = ["provider"]
