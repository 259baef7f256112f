"""The standard's linear algebra extension, with NumPy's `norm`, `lstsq` and `multi_dot`."""

from numpy.linalg import LinAlgError

from aclnn_array._extensions.linear_algebra import lstsq, multi_dot, norm
from aclnn_array._operators.inverse import inv
from aclnn_array._operators.traces import stacked_trace as trace
from aclnn_array._standard.factorisations import (
    cholesky,
    eig,
    eigh,
    eigvals,
    eigvalsh,
    qr,
    svd,
    svdvals,
)
from aclnn_array._standard.linear_systems import (
    det,
    matrix_power,
    matrix_rank,
    pinv,
    slogdet,
    solve,
)
from aclnn_array._standard.manipulation import matrix_transpose
from aclnn_array._standard.matrices import diagonal
from aclnn_array._standard.norms import matrix_norm, vector_norm
from aclnn_array._standard.products import cross, matmul, outer, tensordot, vecdot

__all__ = [
    "LinAlgError",
    "cholesky",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "inv",
    "lstsq",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "multi_dot",
    "norm",
    "outer",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "svd",
    "svdvals",
    "tensordot",
    "trace",
    "vecdot",
    "vector_norm",
]
