"""Elementwise functions: NumPy's, corrected where the standard prefers another answer."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from aclnn_array.backend import Call, Kernel, ops
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.routes import Op, Table
from aclnn_array_numpy._kernels import Function, Ufunc, is_bfloat16, is_half, never

_COMPARISONS = (ops.EQUAL, ops.GREATER, ops.GREATER_EQUAL, ops.LESS, ops.LESS_EQUAL, ops.NOT_EQUAL)


@cache
def ufunc_routes(op: Op) -> Sequence[Kernel]:
    """An operation that a ufunc defines needs a row only where that ufunc needs correcting."""
    return [Ufunc(op.ufunc)] if op.ufunc and op.base is op else ()


def _comparison_refuses(call: Call) -> bool:
    """NumPy's loops for int64 against uint64 cannot be asked for by dtype, as a cast needs."""
    return is_bfloat16(call) or (call.needs_cast and call.dtypes[0] != call.dtypes[1])


def _float_floor_divide(x1: Any, x2: Any) -> Any:
    """NumPy follows Python at infinity, where the standard prefers the plain quotient."""
    infinite = np.isinf(x1) | np.isinf(x2)
    if not np.count_nonzero(infinite):
        return np.floor_divide(x1, x2)
    result = np.divide(x1, x2, out=np.empty(infinite.shape, x1.dtype), where=infinite)
    return np.floor_divide(x1, x2, out=result, where=~infinite)


def _power(x1: Any, x2: Any, *out: Any, **keywords: Any) -> Any:
    """NumPy takes a repeated exponent of 0.5 for a square root, which differs at -0.0 and -inf."""
    halves = x2 == 0.5
    any_halves = halves if type(halves) is bool else halves.any()
    if not any_halves or isinstance(x1, int):
        return np.power(x1, x2, *out, **keywords)
    lowest = np.minimum.reduce(x1, None)
    if not lowest > -np.inf:
        x1 = np.asarray(x1, np.result_type(x1, x2))
        x1 = np.where(halves & (x1 == -np.inf), np.inf, x1)
    if halves is True and "signature" not in keywords:
        result = np.sqrt(x1, *out, **keywords)  # Twice as fast as the root inside `power`.
    else:
        result = np.power(x1, x2, *out, **keywords)
    return result if lowest > 0 else np.add(result, 0, out=result, where=halves)


def _may_take_a_root(call: Call) -> bool:
    exponent = call.operands[1]
    repeated = exponent.repeats or exponent.size == 1 or exponent.size < call.result.size
    return repeated and call.dtype.kind == "f"


def _guarded_power() -> Ufunc:
    kernel = Ufunc(np.power, lambda call: is_bfloat16(call) or not _may_take_a_root(call))
    kernel.ufunc = cast("np.ufunc", _power)
    return kernel


def _exp2(x: Any, *out: Any, **keywords: Any) -> Any:
    """With AVX-512, NumPy's 2 ** 127 in float32 is one place too high."""
    highest = np.equal(x, 127)
    result = np.exp2(x, *out, **keywords)
    if np.count_nonzero(highest):
        np.copyto(result, 2.0**127, where=highest)
    return result


def _guarded_exp2() -> Ufunc:
    kernel = Ufunc(np.exp2, lambda call: is_bfloat16(call) or call.dtype != dt.float32)
    kernel.ufunc = cast("np.ufunc", _exp2)
    return kernel


def _rounded_quotient(x1: NDArray[Any], x2: NDArray[Any], mode: str) -> Any:
    if x1.dtype.kind == "f":
        quotient = np.divide(x1, x2, out=...)
        return (np.floor if mode == "floor" else np.trunc)(quotient, out=quotient)
    with np.errstate(divide="ignore"):  # The division below warns of a zero divisor.
        multiple = np.subtract(x1, np.fmod(x1, x2))
    return np.floor_divide(multiple, x2)


def _is_integer_floor(call: Call) -> bool:
    return call.dtype.kind in "iu" and call.param("mode") == "floor"


def _array_equal(x1: NDArray[Any], x2: NDArray[Any], equal_nan: bool) -> Any:
    same = x1 == x2
    return (same | (np.isnan(x1) & np.isnan(x2)) if equal_nan else same).all()


TABLE: Table = {
    **{op: [Ufunc(op.ufunc, _comparison_refuses)] for op in _COMPARISONS if op.ufunc},
    ops.FLOOR_DIVIDE: [
        Ufunc(np.floor_divide, lambda call: dt.kind(call.dtype) == "f"),
        Function(
            "floor_divide",
            _float_floor_divide,
            lambda call: is_bfloat16(call) or call.dtype.kind != "f",
        ),
    ],
    ops.POW: [_guarded_power(), Ufunc(np.power)],
    ops.EXP2: [_guarded_exp2(), Ufunc(np.exp2)],
    ops.WHERE: [Function("where", np.where, never)],
    ops.DIV: [
        Ufunc(np.divide, lambda call: bool(call.param("mode")) or is_bfloat16(call)),
        Ufunc(np.floor_divide, lambda call: not _is_integer_floor(call)),
        Function("divide", _rounded_quotient, lambda call: not call.param("mode") or is_half(call)),
    ],
    ops.ISPOSINF: [Function("isposinf", lambda x: x == np.inf, is_bfloat16)],
    ops.ISNEGINF: [Function("isneginf", lambda x: x == -np.inf, is_bfloat16)],
    ops.ARRAY_EQUAL: [Function("array_equal", _array_equal, is_bfloat16)],
}
