"""Trigonometric and hyperbolic operations, in radians."""

from __future__ import annotations

import math

import numpy as np

from aclnn_array._core.array import Array
from aclnn_array._core.movement import complex_parts, from_parts
from aclnn_array._core.op import Cost
from aclnn_array._ops.classification import ISINF
from aclnn_array._ops.clipping import CLIP
from aclnn_array._ops.complex_numbers import over_i, times_i
from aclnn_array._ops.elementwise import of_kind, ufunc_op
from aclnn_array._ops.exponentials import EXP, EXPM1, SQRT
from aclnn_array._ops.logic import WHERE
from aclnn_array._ops.signs import COPYSIGN

# From here on, tanh rounds to 1 even in float64.
_TANH_IS_ONE = 20.0

SIN = ufunc_op("sin", np.sin, Cost.EXPENSIVE)
COS = ufunc_op("cos", np.cos, Cost.EXPENSIVE)
TAN = ufunc_op("tan", np.tan, Cost.EXPENSIVE)
ASIN = ufunc_op("asin", np.arcsin, Cost.EXPENSIVE)
ACOS = ufunc_op("acos", np.arccos, Cost.EXPENSIVE)
ATAN = ufunc_op("atan", np.arctan, Cost.EXPENSIVE)
ATAN2 = ufunc_op("atan2", np.arctan2, Cost.EXPENSIVE)
SINH = ufunc_op("sinh", np.sinh, Cost.EXPENSIVE)
COSH = ufunc_op("cosh", np.cosh, Cost.EXPENSIVE)
TANH = ufunc_op("tanh", np.tanh, Cost.EXPENSIVE)
ASINH = ufunc_op("asinh", np.arcsinh, Cost.EXPENSIVE)
ACOSH = ufunc_op("acosh", np.arccosh, Cost.EXPENSIVE)
ATANH = ufunc_op("atanh", np.arctanh, Cost.EXPENSIVE)
# For a caller whose angles are known to be small, which spares a device the search for huge ones.
COS_WITHIN_A_TURN = COS.restricted("cos within a turn", lambda x: (x % math.tau,))
COS_WITHIN_A_TURN.composition(rounds_once=True)(COS)


@ASIN.composition(of_kind("c"))
def _asin_by_asinh(z: Array) -> Array:
    return over_i(ASINH(times_i(z)))


@ATAN.composition(of_kind("c"))
def _atan_by_atanh(z: Array) -> Array:
    return over_i(ATANH(times_i(z)))


@ACOS.composition(of_kind("c"))
def _acos_by_acosh(z: Array) -> Array:
    length, angle = complex_parts(ACOSH(z))
    return from_parts(abs(angle), -COPYSIGN(length, complex_parts(z)[1]))


@TANH.composition(of_kind("f"))
def _tanh_by_sinh(x: Array) -> Array:
    # Unlike a separately rounded cosh, this root is never below the numerator.
    rise = SINH(CLIP(x, -_TANH_IS_ONE, _TANH_IS_ONE))
    return rise / SQRT(rise * rise + 1)


@TANH.composition(of_kind("c"))
def _tanh_by_tan(z: Array) -> Array:
    a, b = complex_parts(z)
    imag, real = complex_parts(TAN(from_parts(b, a)))
    # On these two lines the standard departs from some C libraries.
    return from_parts(WHERE(a == 0, a, real), WHERE(ISINF(a), COPYSIGN(0.0, b), imag))


@EXPM1.composition(of_kind("f"))
def _expm1_by_sinh(x: Array) -> Array:
    power = EXP(x)
    return WHERE(abs(x) < 1, SINH(x) * ((power + power) / (power + 1)), power - 1)


@EXPM1.composition(of_kind("c"))
def _expm1_by_parts(z: Array) -> Array:
    a, b = complex_parts(z)
    real, imag = complex_parts(EXP(z))
    half_sine = SIN(b * 0.5)
    cosine_less_one = 0 - half_sine * half_sine * 2
    near_zero = EXPM1(a) * (cosine_less_one + 1) + cosine_less_one
    return from_parts(WHERE(abs(a) < 1, near_zero, real - 1), imag)
