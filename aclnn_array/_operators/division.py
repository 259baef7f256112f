"""`div`: aclnnDivMod and aclnnInplaceDivMod."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.foreign import any_dask_array
from aclnn_array._core.op import Op
from aclnn_array._operators.chunks import MARK, lazily
from aclnn_array._standard.arithmetic import FLOOR_DIVIDE, divide
from aclnn_array._standard.logic import where
from aclnn_array._standard.rounding import floor, trunc
from aclnn_array._standard.ufuncs import like_ufunc, of_kind

RoundingMode = Literal["trunc", "floor"] | None
MODES: tuple[RoundingMode, ...] = (None, "trunc", "floor")


def _infer(x1: Given, x2: Given, mode: RoundingMode) -> Signature:
    if mode is None:
        return like_ufunc("div", np.divide, x1, x2)
    if dt.promote(x1.dtype, x2.dtype).kind == "c":
        raise TypeError(f"div with rounding_mode={mode!r} is not defined for complex numbers")
    return like_ufunc("div", np.floor_divide, x1, x2)


DIV = Op("div", _infer, ["mode"], elementwise=True)


def div(
    x1: Operand, x2: Operand, /, *, rounding_mode: RoundingMode = None, out: Array | None = None
) -> Array:
    """`x1 / x2`, optionally rounded toward zero ("trunc") or down ("floor").

    Integers are exact, and give 0 for a zero divisor. Floats are divided and then rounded, so
    `div(1.0, 0.1, rounding_mode="floor")` is 10, where the exact `1.0 // 0.1` is 9.
    `out` has the broadcast shape, takes the result by "same_kind" casting, and may be an operand.
    """
    if rounding_mode not in MODES:
        raise ValueError(f"rounding_mode must be None, 'trunc' or 'floor', not {rounding_mode!r}")
    if (hasattr(x1, MARK) or hasattr(x2, MARK)) and any_dask_array(x1, x2):
        return lazily("elementwise", div, x1, x2, rounding_mode=rounding_mode, out=out)
    if out is None:
        return DIV(x1, x2, rounding_mode)
    if type(out) is not Array:
        raise TypeError(f"out must be an aclnn_array array, not {type(out).__name__}")
    return DIV.into(out, x1, x2, rounding_mode)


@DIV.composition(lambda call: call.param("mode") is None)
def _true_quotient(x1: Array, x2: Array, mode: None) -> Array:
    return divide(x1, x2)


@DIV.composition(lambda call: call.dtype in (dt.float32, dt.float64) and bool(call.param("mode")))
def _divide_then_round(x1: Array, x2: Array, mode: RoundingMode) -> Array:
    return (floor if mode == "floor" else trunc)(divide(x1, x2))


@DIV.composition(
    lambda call: call.dtype.kind == "u" and call.param("mode") == "trunc", takes_scalars=True
)
def _unsigned_trunc(x1: Any, x2: Any, mode: RoundingMode) -> Array:
    return DIV(x1, x2, "floor")


@DIV.composition(
    lambda call: call.dtype.kind == "i" and call.param("mode") == "trunc", takes_scalars=True
)
def _trunc_by_floor(x1: Any, x2: Any, mode: RoundingMode) -> Array:
    rounded_down = DIV(x1, x2, "floor")
    # Only an inexact negative quotient moves. A zero divisor has given 0, which is not negative.
    return where((rounded_down < 0) & (rounded_down * x2 != x1), rounded_down + 1, rounded_down)


@FLOOR_DIVIDE.composition(of_kind("iu"), takes_scalars=True)
def _integer_floor_divide(x1: Any, x2: Any) -> Array:
    return DIV(x1, x2, "floor")
