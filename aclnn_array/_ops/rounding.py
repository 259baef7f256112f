"""Rounding to whole numbers. Integers and booleans come back unchanged."""

from __future__ import annotations

import numpy as np

from aclnn_array._core.array import Array
from aclnn_array._core.movement import copy
from aclnn_array._core.op import Cost, Op
from aclnn_array._ops.complex_numbers import on_both_parts
from aclnn_array._ops.elementwise import dtype_keeping_op, of_kind, ufunc_op
from aclnn_array._ops.logic import WHERE
from aclnn_array._ops.signs import COPYSIGN


def _rounding(op: Op) -> Op:
    op.composition(of_kind("biu"))(copy)
    return op


CEIL = _rounding(ufunc_op("ceil", np.ceil, Cost.CHEAP))
FLOOR = _rounding(ufunc_op("floor", np.floor, Cost.CHEAP))
TRUNC = _rounding(ufunc_op("trunc", np.trunc, Cost.CHEAP))
ROUND = _rounding(dtype_keeping_op("round"))


@ROUND.composition(of_kind("f"))
def _round_by_addition(x: Array) -> Array:
    # Floats from here up are all whole, so the sum is rounded as we want.
    whole, size = 2.0 ** np.finfo(x.dtype).nmant, abs(x)
    return WHERE(size < whole, COPYSIGN(size + whole - whole, x), x)


@ROUND.composition(of_kind("c"))
def _round_by_parts(z: Array) -> Array:
    return on_both_parts(ROUND, z)


@FLOOR.composition(of_kind("f"), rounds_once=True)
def _floor_by_ceil(x: Array) -> Array:
    return -CEIL(-x)


@TRUNC.composition(of_kind("f"), rounds_once=True)
def _trunc_by_sign(x: Array) -> Array:
    return WHERE(x < 0, CEIL(x), FLOOR(x))
