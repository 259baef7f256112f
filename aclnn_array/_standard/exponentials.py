"""Roots, exponentials and logarithms. Integers are taken as floats, as in NumPy."""

from __future__ import annotations

import math
from typing import Unpack

import numpy as np

from aclnn_array._core.array import Array, Operand
from aclnn_array._core.movement import complex_parts, from_parts
from aclnn_array._standard.arithmetic import ABS
from aclnn_array._standard.classification import isinf
from aclnn_array._standard.clipping import maximum
from aclnn_array._standard.logic import where
from aclnn_array._standard.ufuncs import (
    Keywords,
    Out,
    apply,
    in_wide_floats,
    of_kind,
    ufunc_op,
)

SQRT = ufunc_op("sqrt", np.sqrt)
HYPOT = ufunc_op("hypot", np.hypot)
EXP = ufunc_op("exp", np.exp)
EXPM1 = ufunc_op("expm1", np.expm1)
LOG = ufunc_op("log", np.log)
LOG1P = ufunc_op("log1p", np.log1p)
LOG2 = ufunc_op("log2", np.log2)
LOG10 = ufunc_op("log10", np.log10)
LOGADDEXP = ufunc_op("logaddexp", np.logaddexp)


def sqrt(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The principal square root of each element."""
    return apply(SQRT, out, keywords, x)


def hypot(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`sqrt(x1**2 + x2**2)`, with no overflow or underflow on the way."""
    return apply(HYPOT, out, keywords, x1, x2)


def exp(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """e to the power of each element."""
    return apply(EXP, out, keywords, x)


def expm1(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`exp(x) - 1`, accurate near zero."""
    return apply(EXPM1, out, keywords, x)


def log(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The natural logarithm of each element."""
    return apply(LOG, out, keywords, x)


def log1p(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`log(1 + x)`, accurate near zero."""
    return apply(LOG1P, out, keywords, x)


def log2(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The base 2 logarithm of each element."""
    return apply(LOG2, out, keywords, x)


def log10(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The base 10 logarithm of each element."""
    return apply(LOG10, out, keywords, x)


def logaddexp(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`log(exp(x1) + exp(x2))`, with no overflow on the way."""
    return apply(LOGADDEXP, out, keywords, x1, x2)


@HYPOT.composition(in_wide_floats)
def _hypot_by_scaling(x1: Array, x2: Array) -> Array:
    limits = np.finfo(x1.dtype)
    # A power of two scales exactly, and this one brings every square that matters into range.
    edge = 2.0 ** (3 * limits.maxexp // 8)
    a, b = abs(x1), abs(x2)
    size = a + b
    scale = where(size > edge, edge**-2, where(size < 1 / edge, edge**2, x1.dtype.type(1)))
    scaled_a, scaled_b = a * scale, b * scale
    length = sqrt(scaled_a * scaled_a + scaled_b * scaled_b) / scale
    return where((a > limits.max) | (b > limits.max), math.inf, length)  # Even beside a NaN.


@ABS.composition(of_kind("c"))
def _abs_by_parts(z: Array) -> Array:
    return hypot(*complex_parts(z))


@LOG1P.composition(of_kind("c"))
def _log1p_by_parts(z: Array) -> Array:
    a, b = complex_parts(z)
    magnitude, angle = complex_parts(log(from_parts(a + 1, b)))
    near_zero = log1p(a * (a + 2) + b * b) * 0.5
    return from_parts(where(abs(a) + abs(b) < 0.5, near_zero, magnitude), angle)


@LOGADDEXP.composition(in_wide_floats)
def _logaddexp_from_the_larger(x1: Array, x2: Array) -> Array:
    larger = maximum(x1, x2)
    return where(isinf(larger), larger, larger + log1p(exp(-abs(x1 - x2))))
