"""Roots, exponentials and logarithms."""

from __future__ import annotations

import math

import numpy as np

from aclnn_array._core.array import Array
from aclnn_array._core.movement import complex_parts, from_parts
from aclnn_array._core.op import Cost
from aclnn_array._core.scalars import constants_of
from aclnn_array._ops.arithmetic import ABS, POW
from aclnn_array._ops.classification import ISFINITE, ISINF
from aclnn_array._ops.clipping import MAXIMUM
from aclnn_array._ops.elementwise import of_kind, ufunc_op
from aclnn_array._ops.logic import WHERE
from aclnn_array._ops.signs import COPYSIGN

SQRT = ufunc_op("sqrt", np.sqrt, Cost.MODERATE)
CBRT = ufunc_op("cbrt", np.cbrt, Cost.EXPENSIVE)
HYPOT = ufunc_op("hypot", np.hypot, Cost.EXPENSIVE)
EXP = ufunc_op("exp", np.exp, Cost.EXPENSIVE)
EXP2 = ufunc_op("exp2", np.exp2, Cost.EXPENSIVE)
EXPM1 = ufunc_op("expm1", np.expm1, Cost.EXPENSIVE)
LOG = ufunc_op("log", np.log, Cost.EXPENSIVE)
LOG1P = ufunc_op("log1p", np.log1p, Cost.EXPENSIVE)
LOG2 = ufunc_op("log2", np.log2, Cost.EXPENSIVE)
LOG10 = ufunc_op("log10", np.log10, Cost.EXPENSIVE)
LOGADDEXP = ufunc_op("logaddexp", np.logaddexp, Cost.EXPENSIVE)


@CBRT.composition()
def _cbrt_by_newton(x: Array) -> Array:
    size = abs(x)
    rough = EXP(LOG(size) * (1 / 3))
    # Rounded to half its digits, the root of a small cube is exact, and so is any root's square.
    spread = rough * (2.0 ** (np.finfo(x.dtype).nmant // 2 + 1) + 1)
    rough = spread - (spread - rough)
    root = rough + (size / (rough * rough) - rough) * (1 / 3)
    return COPYSIGN(WHERE((size > 0) & ISFINITE(x), root, size), x)


@HYPOT.composition(of_kind("f"))
def _hypot_by_scaling(x1: Array, x2: Array) -> Array:
    limits = np.finfo(x1.dtype)
    # A power of two scales exactly, and this one brings every square that matters into range.
    edge = 2.0 ** (3 * limits.maxexp // 8)
    a, b = abs(x1), abs(x2)
    size = a + b
    scale = WHERE(size > edge, edge**-2, WHERE(size < 1 / edge, edge**2, x1.dtype.type(1)))
    scaled_a, scaled_b = a * scale, b * scale
    length = SQRT(scaled_a * scaled_a + scaled_b * scaled_b) / scale
    return WHERE((a > limits.max) | (b > limits.max), math.inf, length)  # Even beside a NaN.


@ABS.composition(of_kind("c"))
def _abs_by_parts(z: Array) -> Array:
    return HYPOT(*complex_parts(z))


@LOG1P.composition(of_kind("c"))
def _log1p_by_parts(z: Array) -> Array:
    a, b = complex_parts(z)
    magnitude, angle = complex_parts(LOG(from_parts(a + 1, b)))
    near_zero = LOG1P(a * (a + 2) + b * b) * 0.5
    return from_parts(WHERE(abs(a) + abs(b) < 0.5, near_zero, magnitude), angle)


@LOGADDEXP.composition(of_kind("f"))
def _logaddexp_from_the_larger(x1: Array, x2: Array) -> Array:
    larger = MAXIMUM(x1, x2)
    return WHERE(ISINF(larger), larger, larger + LOG1P(EXP(-abs(x1 - x2))))


@EXP2.composition(of_kind("fc"), rounds_once=True)
def _exp2_as_power(x: Array) -> Array:
    # The base is an array, because a backend may compute `2 ** x` with exp2 in turn.
    return POW(constants_of(x.device, x.dtype)(2), x)
