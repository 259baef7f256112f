"""Rounding to whole numbers. Integers and booleans come back unchanged."""

from __future__ import annotations

import operator
from typing import Unpack

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand, as_scalar
from aclnn_array._core.backend import Composition
from aclnn_array._core.movement import cast, copy
from aclnn_array._core.op import Op
from aclnn_array._standard.complex_numbers import on_both_parts
from aclnn_array._standard.logic import where
from aclnn_array._standard.signs import copysign
from aclnn_array._standard.ufuncs import (
    Keywords,
    Out,
    apply,
    as_array_for,
    dtype_keeping_op,
    in_wide_floats,
    of_kind,
    stored,
    ufunc_op,
)


def _rounding(op: Op) -> Op:
    op.compositions.append(Composition(copy, of_kind("biu")))
    return op


CEIL = _rounding(ufunc_op("ceil", np.ceil))
FLOOR = _rounding(ufunc_op("floor", np.floor))
TRUNC = _rounding(ufunc_op("trunc", np.trunc))
ROUND = _rounding(dtype_keeping_op("round"))


def ceil(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """Each element rounded up."""
    return apply(CEIL, out, keywords, x)


def floor(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """Each element rounded down."""
    return apply(FLOOR, out, keywords, x)


def trunc(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """Each element rounded toward zero."""
    return apply(TRUNC, out, keywords, x)


def round(x: Operand, /, decimals: int = 0, out: Out = None) -> Array:
    """Each element, or each part of a complex one, rounded to the nearest. Ties go to even."""
    if not operator.index(decimals):
        return apply(ROUND, out, {}, x)
    rounded = _to_decimals(as_array_for(out, x), operator.index(decimals))
    return stored(as_scalar(rounded), out)


def _to_decimals(x: Array, decimals: int) -> Array:
    """NumPy's arithmetic: scale, round, and scale back."""
    if x.dtype.kind == "c":
        return on_both_parts(lambda parts: _to_decimals(parts, decimals), x)
    if x.dtype.kind in "biu" and decimals > 0:
        return copy(x)
    wide, scale = cast(x, dt.float32) if dt.is_half(x.dtype) else x, 10.0 ** abs(decimals)
    return cast(
        ROUND(wide * scale) / scale if decimals > 0 else ROUND(wide / scale) * scale, x.dtype
    )


@ROUND.composition(in_wide_floats)
def _round_by_addition(x: Array) -> Array:
    # Floats from here up are all whole, so the sum is rounded as we want.
    whole, size = 2.0 ** np.finfo(x.dtype).nmant, abs(x)
    return where(size < whole, copysign(size + whole - whole, x), x)


@ROUND.composition(of_kind("c"))
def _round_by_parts(z: Array) -> Array:
    return on_both_parts(round, z)


@FLOOR.composition(of_kind("f"))
def _floor_by_ceil(x: Array) -> Array:
    return -ceil(-x)


@TRUNC.composition(of_kind("f"))
def _trunc_by_sign(x: Array) -> Array:
    return where(x < 0, ceil(x), floor(x))
