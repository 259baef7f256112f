"""Signs, and neighbouring floats. Compositions work on the bits, so they hold on any device."""

from __future__ import annotations

import math
from typing import Unpack

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.movement import bits, cast, reinterpret
from aclnn_array._standard.classification import bit_pattern, isnan, magnitude_bits
from aclnn_array._standard.logic import where
from aclnn_array._standard.ufuncs import Keywords, Out, apply, of_kind, ufunc_op

SIGN = ufunc_op("sign", np.sign)
SIGNBIT = ufunc_op("signbit", np.signbit, widens=False)
COPYSIGN = ufunc_op("copysign", np.copysign, widens=False)
NEXTAFTER = ufunc_op("nextafter", np.nextafter, widens=False)


def sign(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """-1, 0 or 1 for each element, and NaN for NaN. For complex numbers, `x / abs(x)` or 0."""
    return apply(SIGN, out, keywords, x)


def signbit(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """Whether each element's sign bit is set, as it is in -0.0."""
    return apply(SIGNBIT, out, keywords, x)


def copysign(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The magnitude of `x1` with the sign of `x2`."""
    return apply(COPYSIGN, out, keywords, x1, x2)


def nextafter(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The float next to `x1` in the direction of `x2`."""
    return apply(NEXTAFTER, out, keywords, x1, x2)


def sign_bits(x: Array) -> Array:
    """The bits of each float as an integer, with all but the sign cleared."""
    return bits(x) & np.iinfo(dt.signed(x.dtype)).min


@SIGN.composition(of_kind("u"))
def _sign_of_unsigned(x: Array) -> Array:
    return cast(x != 0, x.dtype)


@SIGN.composition(of_kind("if"))
def _sign_by_order(x: Array) -> Array:
    return where(x > 0, 1, where(x < 0, -1, x + 0))  # The sum turns -0.0 into 0.0.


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
    moved = where(size == 0, sign_bits(x2) | 1, where(toward_zero, start - 1, start + 1))
    moved = where((start == goal) | ((size | goal_size) == 0), goal, moved)
    moved = where(isnan(x1) | isnan(x2), bit_pattern(math.nan, x1.dtype), moved)
    return reinterpret(moved, x1.dtype)
