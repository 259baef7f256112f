"""Division with a rounding mode: aclnnDivMod."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.op import Cost, Kind, Op
from aclnn_array._ops.arithmetic import DIVIDE, FLOOR_DIVIDE
from aclnn_array._ops.elementwise import like_ufunc, of_kind
from aclnn_array._ops.logic import WHERE
from aclnn_array._ops.rounding import FLOOR, TRUNC

RoundingMode = Literal["trunc", "floor"] | None
MODES: tuple[RoundingMode, ...] = (None, "trunc", "floor")


def _infer(x1: Given, x2: Given, mode: RoundingMode) -> Signature:
    if mode is None:
        return like_ufunc("div", np.divide, x1, x2)
    if dt.promote(x1.dtype, x2.dtype).kind == "c":
        raise TypeError(f"div with rounding_mode={mode!r} is not defined for complex numbers")
    return like_ufunc("div", np.floor_divide, x1, x2)


DIV = Op("div", _infer, ["mode"], kind=Kind.ELEMENTWISE, dtypes="iufc", cost=Cost.MODERATE)


@DIV.composition(lambda call: call.param("mode") is None, rounds_once=True)
def _true_quotient(x1: Array, x2: Array, mode: None) -> Array:
    return DIVIDE(x1, x2)


@DIV.composition(lambda call: dt.kind(call.dtype) == "f" and bool(call.param("mode")))
def _divide_then_round(x1: Array, x2: Array, mode: RoundingMode) -> Array:
    return (FLOOR if mode == "floor" else TRUNC)(DIVIDE(x1, x2))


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
    return WHERE((rounded_down < 0) & (rounded_down * x2 != x1), rounded_down + 1, rounded_down)


@FLOOR_DIVIDE.composition(of_kind("iu"), takes_scalars=True)
def _integer_floor_divide(x1: Any, x2: Any) -> Array:
    return DIV(x1, x2, "floor")
