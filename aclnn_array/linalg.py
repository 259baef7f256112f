"""The standard's linear algebra extension, with NumPy's `norm`, `lstsq` and `multi_dot`."""

from numpy.linalg import LinAlgError

from aclnn_array._api.numpy.linalg import lstsq, multi_dot, norm
from aclnn_array._api.operators import inv
from aclnn_array._api.operators import stacked_trace as trace
from aclnn_array._api.standard.linalg import (
    cholesky,
    cross,
    det,
    diagonal,
    eig,
    eigh,
    eigvals,
    eigvalsh,
    matrix_norm,
    matrix_power,
    matrix_rank,
    outer,
    pinv,
    qr,
    slogdet,
    solve,
    svd,
    svdvals,
    vector_norm,
)
from aclnn_array._api.standard.linear_algebra import matmul, matrix_transpose, tensordot, vecdot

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
