"""The CPU, through NumPy. It is also the host route of every other device.

PYTEST_DONT_REWRITE
"""

from aclnn_array_numpy._backend import CpuProvider as _CpuProvider

provider = _CpuProvider()

__all__ = ["provider"]
