"""Products, inverses, factorisations, linear systems and norms."""

from __future__ import annotations

from contextlib import suppress
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aclnn_array.backend import Call, Plan, ops
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.dtypes import not_a_number
from aclnn_array.backend.routes import Table
from aclnn_array_numpy import _plans as plans
from aclnn_array_numpy._kernels import Function, is_half
from aclnn_array_numpy._summation import MAX_SEQUENTIAL, blocked_vecdot, drifts, is_long_dot

_IN_BLAS = frozenset((dt.float32, dt.float64))


def _cholesky(x: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """NumPy does not say which matrix has no factor, so a failing stack is halved until it does."""
    with suppress(np.linalg.LinAlgError):
        return np.linalg.cholesky(x), np.zeros(x.shape[:-2], bool)
    stack = x.reshape(-1, *x.shape[-2:])
    if len(stack) == 1:
        return np.tril(np.full_like(x, not_a_number(x.dtype))), np.ones(x.shape[:-2], bool)
    factors, failed = zip(*map(_cholesky, np.array_split(stack, 2)), strict=True)
    return np.concatenate(factors), np.concatenate(failed)


def _solve(a: NDArray[Any], b: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    if np.isfinite(a).all() and np.isfinite(b).all():
        with suppress(np.linalg.LinAlgError):
            return np.linalg.solve(a, b), np.zeros(a.shape[:-2], bool)
    identity = np.eye(a.shape[-1], dtype=a.dtype)
    finite = np.isfinite(a).all(axis=(-2, -1), keepdims=True)
    a = np.where(finite, a, identity)
    with np.errstate(all="ignore"):
        singular = np.asarray(np.linalg.slogdet(a).sign == 0)[..., None, None]
    solution = np.linalg.solve(np.where(singular, identity, a), b)
    good = finite & ~singular & np.isfinite(b).all(axis=-2, keepdims=True)
    return np.where(good, solution, not_a_number(a.dtype)), singular


def _qr(x: NDArray[Any], complete: bool) -> Any:
    return np.linalg.qr(x, "complete" if complete else "reduced")


def _vector_norm(x: NDArray[Any], axes: Any, keepdims: bool, order: float) -> Any:
    if axes is not None and len(axes) == 1:
        return np.linalg.norm(x, order, axes[0], keepdims)
    if order == 2 and axes is not None and len(axes) == 2:
        return np.linalg.norm(x, "fro", axes, keepdims)
    return np.linalg.vector_norm(x, axis=axes, keepdims=keepdims, ord=order)


_AS_IN_NUMPY = (
    ops.DET,
    ops.EIG,
    ops.EIGH,
    ops.EIGVALS,
    ops.EIGVALSH,
    ops.SLOGDET,
    ops.SVD,
    ops.SVDVALS,
)


def _inverse(x: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    singular = np.zeros(x.shape[:-2], bool)
    if np.isfinite(x).all():
        try:
            return np.linalg.inv(x), singular
        except np.linalg.LinAlgError:
            pass  # It does not say which matrix, so find that out below.
    identity = np.eye(x.shape[-1], dtype=x.dtype)
    finite = np.isfinite(x).all(axis=(-2, -1))
    x = np.where(finite[..., None, None], x, identity)
    with np.errstate(all="ignore"):
        singular = np.linalg.slogdet(x).sign == 0
    inverse = np.linalg.inv(np.where(singular[..., None, None], identity, x))
    inverse[singular | ~finite] = complex(np.nan, np.nan) if x.dtype.kind == "c" else np.nan
    return inverse, singular


def _trace_needs_sum(call: Call) -> bool:
    """`sum` rounds 16-bit floats once, and adds the long diagonals of a stack accurately."""
    x, result = call.operands[0], call.result
    is_long = result.size > 1 and min(x.shape[-2:]) > MAX_SEQUENTIAL and result.dtype.kind in "fc"
    return is_long or is_half(call) or dt.is_half(result.dtype)


class _Product(Function):
    """For two vectors, `dot` makes the same call of BLAS as `matmul` in half the time."""

    def bind(self, call: Call) -> Plan:
        x1, x2 = call.operands
        # With one term, or a step that BLAS does not take, they go different ways.
        are_vectors = x1.ndim == x2.ndim == 1 and x1.size > 1 and x1.dtype in _IN_BLAS
        if are_vectors and x1.strides[0] > 0 and x2.strides[0] > 0:
            return plans.scalar_of_two(self.name, np.ndarray.dot, call.results[0])
        return super().bind(call)


TABLE: Table = {
    **{op: [Function(op.name, attrgetter(op.name)(np))] for op in _AS_IN_NUMPY},
    ops.CHOLESKY: [Function("linalg.cholesky", _cholesky)],
    ops.QR: [Function("linalg.qr", _qr)],
    ops.SOLVE: [Function("linalg.solve", _solve)],
    ops.VECTOR_NORM: [
        Function("linalg.vector_norm", _vector_norm, lambda call: is_half(call) or drifts(call))
    ],
    ops.BACK_SUBSTITUTION: [Function("linalg.solve", np.linalg.solve)],
    ops.COMPLEX_SVDVALS: [Function("linalg.svdvals", np.linalg.svdvals)],
    ops.INV: [Function("linalg.inv", _inverse)],
    ops.REGULAR_INVERSE: [Function("linalg.inv", np.linalg.inv)],
    ops.FINITE_SLOGDET: [Function("linalg.slogdet", np.linalg.slogdet)],
    ops.TRACE: [Function("trace", lambda x, dtype: x.trace(0, -2, -1, dtype), _trace_needs_sum)],
    ops.INT8_MATMUL: [Function("matmul", lambda a, b, scale: np.matmul(a.mT, b, dtype=dt.int32))],
    ops.MATMUL: [_Product("matmul", np.matmul)],
    ops.VECDOT: [
        Function("vecdot", np.vecdot, lambda call: is_half(call) or is_long_dot(call)),
        Function("vecdot", blocked_vecdot),
    ],
}
