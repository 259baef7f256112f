"""The five core operators."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from aclnn_array.backend import Call, ops
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.routes import Table
from aclnn_array_numpy._kernels import Function, Ufunc, is_bfloat16, is_half
from aclnn_array_numpy._summation import MAX_SEQUENTIAL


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


def _rounded_quotient(x1: NDArray[Any], x2: NDArray[Any], mode: str) -> Any:
    if x1.dtype.kind == "f":
        quotient = np.divide(x1, x2, out=...)
        return (np.floor if mode == "floor" else np.trunc)(quotient, out=quotient)
    with np.errstate(divide="ignore"):  # The division below warns of a zero divisor.
        multiple = np.subtract(x1, np.fmod(x1, x2))
    return np.floor_divide(multiple, x2)


def _is_integer_floor(call: Call) -> bool:
    return call.dtype.kind in "iu" and call.param("mode") == "floor"


def _trace_needs_sum(call: Call) -> bool:
    """`sum` rounds 16-bit floats once, and adds the long diagonals of a stack accurately."""
    x, result = call.operands[0], call.result
    is_long = result.size > 1 and min(x.shape[-2:]) > MAX_SEQUENTIAL and result.dtype.kind in "fc"
    return is_long or is_half(call) or dt.is_half(result.dtype)


def _array_equal(x1: NDArray[Any], x2: NDArray[Any], equal_nan: bool) -> Any:
    same = x1 == x2
    return (same | (np.isnan(x1) & np.isnan(x2)) if equal_nan else same).all()


TABLE: Table = {
    ops.INV: [Function("linalg.inv", _inverse)],
    ops.REGULAR_INVERSE: [Function("linalg.inv", np.linalg.inv)],
    ops.FINITE_SLOGDET: [Function("linalg.slogdet", np.linalg.slogdet)],
    ops.TRACE: [Function("trace", lambda x, dtype: x.trace(0, -2, -1, dtype), _trace_needs_sum)],
    ops.DIV: [
        Ufunc(np.divide, lambda call: bool(call.param("mode")) or is_bfloat16(call)),
        Ufunc(np.floor_divide, lambda call: not _is_integer_floor(call)),
        Function("divide", _rounded_quotient, lambda call: not call.param("mode") or is_half(call)),
    ],
    ops.ISPOSINF: [Function("isposinf", lambda x: x == np.inf, is_bfloat16)],
    ops.ISNEGINF: [Function("isneginf", lambda x: x == -np.inf, is_bfloat16)],
    ops.ARRAY_EQUAL: [Function("array_equal", _array_equal, is_bfloat16)],
}
