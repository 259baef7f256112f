"""Trigonometric and hyperbolic functions, in radians. Integers are taken as floats, as in NumPy."""

from __future__ import annotations

import math
from typing import Unpack

import numpy as np

from aclnn_array._core.array import Array, Operand
from aclnn_array._core.backend import Composition
from aclnn_array._core.movement import complex_parts, from_parts
from aclnn_array._standard.classification import isinf
from aclnn_array._standard.clipping import clip
from aclnn_array._standard.complex_numbers import over_i, times_i
from aclnn_array._standard.exponentials import EXPM1, exp, expm1, sqrt
from aclnn_array._standard.logic import where
from aclnn_array._standard.signs import copysign
from aclnn_array._standard.ufuncs import (
    Keywords,
    Out,
    apply,
    in_wide_floats,
    of_kind,
    ufunc_op,
)

# From here on, tanh rounds to 1 even in float64.
_TANH_IS_ONE = 20.0

SIN = ufunc_op("sin", np.sin)
COS = ufunc_op("cos", np.cos)
TAN = ufunc_op("tan", np.tan)
ASIN = ufunc_op("asin", np.arcsin)
ACOS = ufunc_op("acos", np.arccos)
ATAN = ufunc_op("atan", np.arctan)
ATAN2 = ufunc_op("atan2", np.arctan2)
SINH = ufunc_op("sinh", np.sinh)
COSH = ufunc_op("cosh", np.cosh)
TANH = ufunc_op("tanh", np.tanh)
ASINH = ufunc_op("asinh", np.arcsinh)
ACOSH = ufunc_op("acosh", np.arccosh)
ATANH = ufunc_op("atanh", np.arctanh)
# For a caller whose angles are known to be small, which spares a device the search for huge ones.
COS_WITHIN_A_TURN = COS.restricted("cos within a turn", lambda x: (x % math.tau,))
COS_WITHIN_A_TURN.compositions.append(Composition(COS))


def sin(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The sine of each element."""
    return apply(SIN, out, keywords, x)


def cos(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The cosine of each element."""
    return apply(COS, out, keywords, x)


def tan(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The tangent of each element."""
    return apply(TAN, out, keywords, x)


def asin(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The inverse sine of each element, from -pi/2 to pi/2."""
    return apply(ASIN, out, keywords, x)


def acos(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The inverse cosine of each element, from 0 to pi."""
    return apply(ACOS, out, keywords, x)


def atan(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The inverse tangent of each element, from -pi/2 to pi/2."""
    return apply(ATAN, out, keywords, x)


def atan2(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The angle of the point with ordinate `x1` and abscissa `x2`, from -pi to pi."""
    return apply(ATAN2, out, keywords, x1, x2)


def sinh(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The hyperbolic sine of each element."""
    return apply(SINH, out, keywords, x)


def cosh(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The hyperbolic cosine of each element."""
    return apply(COSH, out, keywords, x)


def tanh(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The hyperbolic tangent of each element."""
    return apply(TANH, out, keywords, x)


def asinh(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The inverse hyperbolic sine of each element."""
    return apply(ASINH, out, keywords, x)


def acosh(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The inverse hyperbolic cosine of each element."""
    return apply(ACOSH, out, keywords, x)


def atanh(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The inverse hyperbolic tangent of each element."""
    return apply(ATANH, out, keywords, x)


@ASIN.composition(of_kind("c"))
def _asin_by_asinh(z: Array) -> Array:
    return over_i(asinh(times_i(z)))


@ATAN.composition(of_kind("c"))
def _atan_by_atanh(z: Array) -> Array:
    return over_i(atanh(times_i(z)))


@ACOS.composition(of_kind("c"))
def _acos_by_acosh(z: Array) -> Array:
    length, angle = complex_parts(acosh(z))
    return from_parts(abs(angle), -copysign(length, complex_parts(z)[1]))


@TANH.composition(in_wide_floats)
def _tanh_by_sinh(x: Array) -> Array:
    # Unlike a separately rounded cosh, this root is never below the numerator.
    rise = sinh(clip(x, -_TANH_IS_ONE, _TANH_IS_ONE))
    return rise / sqrt(rise * rise + 1)


@TANH.composition(of_kind("c"))
def _tanh_by_tan(z: Array) -> Array:
    a, b = complex_parts(z)
    imag, real = complex_parts(tan(from_parts(b, a)))
    # On these two lines the standard departs from some C libraries.
    return from_parts(where(a == 0, a, real), where(isinf(a), copysign(0.0, b), imag))


@EXPM1.composition(in_wide_floats)
def _expm1_by_sinh(x: Array) -> Array:
    power = exp(x)
    return where(abs(x) < 1, sinh(x) * ((power + power) / (power + 1)), power - 1)


@EXPM1.composition(of_kind("c"))
def _expm1_by_parts(z: Array) -> Array:
    a, b = complex_parts(z)
    real, imag = complex_parts(exp(z))
    half_sine = sin(b * 0.5)
    cosine_less_one = 0 - half_sine * half_sine * 2
    near_zero = expm1(a) * (cosine_less_one + 1) + cosine_less_one
    return from_parts(where(abs(a) < 1, near_zero, real - 1), imag)
