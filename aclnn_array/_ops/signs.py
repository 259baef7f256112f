"""Signs, and neighbouring floats. Compositions work on the bits, so they hold on any device."""

from __future__ import annotations

import math

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array
from aclnn_array._core.movement import bits, cast, reinterpret
from aclnn_array._core.op import Cost
from aclnn_array._ops.classification import ISNAN, bit_pattern, magnitude_bits
from aclnn_array._ops.elementwise import of_kind, ufunc_op
from aclnn_array._ops.logic import WHERE

SIGN = ufunc_op("sign", np.sign, Cost.CHEAP)
SIGNBIT = ufunc_op("signbit", np.signbit, Cost.CHEAP, widens=False)
COPYSIGN = ufunc_op("copysign", np.copysign, Cost.CHEAP, widens=False)
NEXTAFTER = ufunc_op("nextafter", np.nextafter, Cost.CHEAP, widens=False)


def sign_bits(x: Array) -> Array:
    """The bits of each float as an integer, with all but the sign cleared."""
    return bits(x) & np.iinfo(dt.signed(x.dtype)).min


@SIGN.composition(of_kind("u"))
def _sign_of_unsigned(x: Array) -> Array:
    return cast(x != 0, x.dtype)


@SIGN.composition(of_kind("if"), rounds_once=True)
def _sign_by_order(x: Array) -> Array:
    return WHERE(x > 0, 1, WHERE(x < 0, -1, x + 0))  # The sum turns -0.0 into 0.0.


@SIGNBIT.composition()
def _signbit_by_bits(x: Array) -> Array:
    return bits(x) < 0


@COPYSIGN.composition()
def _copysign_by_bits(x1: Array, x2: Array) -> Array:
    return reinterpret(magnitude_bits(x1) | sign_bits(x2), x1.dtype)


@NEXTAFTER.composition()
def _nextafter_by_bits(x1: Array, x2: Array) -> Array:
    start, goal = bits(x1), bits(x2)
    size, goal_size = magnitude_bits(x1), magnitude_bits(x2)
    toward_zero = ((start ^ goal) < 0) | (goal_size < size)
    moved = WHERE(size == 0, sign_bits(x2) | 1, WHERE(toward_zero, start - 1, start + 1))
    moved = WHERE((start == goal) | ((size | goal_size) == 0), goal, moved)
    moved = WHERE(ISNAN(x1) | ISNAN(x2), bit_pattern(math.nan, x1.dtype), moved)
    return reinterpret(moved, x1.dtype)
