"""The parts of `numpy.lib` that other libraries look for."""

from aclnn_array.lib import stride_tricks

__all__ = ["stride_tricks"]
