"""The standard's linear algebra extension."""

from numpy.linalg import LinAlgError

from aclnn_array._operators.inverse import inv
from aclnn_array._operators.traces import stacked_trace as trace
from aclnn_array._standard.manipulation import matrix_transpose

__all__ = ["LinAlgError", "inv", "matrix_transpose", "trace"]
