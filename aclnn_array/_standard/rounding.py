"""Rounding to whole numbers. Integers and booleans come back unchanged."""

from __future__ import annotations

import numpy as np

from aclnn_array._core.array import Array, Operand
from aclnn_array._core.backend import Composition
from aclnn_array._core.movement import copy
from aclnn_array._core.op import Op
from aclnn_array._standard.complex_numbers import on_both_parts
from aclnn_array._standard.logic import where
from aclnn_array._standard.signs import copysign
from aclnn_array._standard.ufuncs import dtype_keeping_op, in_wide_floats, of_kind, ufunc_op


def _rounding(op: Op) -> Op:
    op.compositions.append(Composition(copy, of_kind("biu")))
    return op


CEIL = _rounding(ufunc_op("ceil", np.ceil))
FLOOR = _rounding(ufunc_op("floor", np.floor))
TRUNC = _rounding(ufunc_op("trunc", np.trunc))
ROUND = _rounding(dtype_keeping_op("round"))


def ceil(x: Operand, /) -> Array:
    """Each element rounded up."""
    return CEIL(x)


def floor(x: Operand, /) -> Array:
    """Each element rounded down."""
    return FLOOR(x)


def trunc(x: Operand, /) -> Array:
    """Each element rounded toward zero."""
    return TRUNC(x)


def round(x: Operand, /) -> Array:
    """Each element, or each part of a complex one, rounded to the nearest. Ties go to even."""
    return ROUND(x)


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
