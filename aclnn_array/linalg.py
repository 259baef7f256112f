"""The standard's linear algebra extension, with NumPy's `norm`, `lstsq` and `multi_dot`."""

from numpy.linalg import LinAlgError

# Written by `make names`, from here on.
# ruff: noqa: E402, I001, RUF022, RUF100
# fmt: off
from aclnn_array._api.core_operators import inv, stacked_trace as trace
from aclnn_array._api.standard.linalg import (
    cholesky, cross, det, diagonal, eig, eigh, eigvals, eigvalsh, matrix_norm, matrix_power,
    matrix_rank, outer, pinv, qr, slogdet, solve, svd, svdvals, vector_norm,
)
from aclnn_array._api.standard.linear_algebra import matmul, matrix_transpose, tensordot, vecdot
import typing as _typing
from aclnn_array._core import lazy as _lazy

if _typing.TYPE_CHECKING:
    from aclnn_array._api.numpy.linalg import cond, lstsq, multi_dot, norm
else:
    __getattr__, __dir__ = _lazy.lazy_names(globals(), {
        "aclnn_array._api.numpy.linalg": "cond, lstsq, multi_dot, norm",
    })

__all__ = [
    "LinAlgError", "cholesky", "cond", "cross", "det", "diagonal", "eig", "eigh", "eigvals",
    "eigvalsh", "inv", "lstsq", "matmul", "matrix_norm", "matrix_power", "matrix_rank",
    "matrix_transpose", "multi_dot", "norm", "outer", "pinv", "qr", "slogdet", "solve", "svd",
    "svdvals", "tensordot", "trace", "vecdot", "vector_norm",
]
