"""Spare routes for the elementary functions of float64, which is where float32 turns in need."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from aclnn_array import Array, copysign, cos, log, log1p, sin, sqrt, where
from aclnn_array.backend import Composition, ops
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.movement import complex_parts, copy, filled, from_parts
from aclnn_array.backend.routes import Op, Table
from aclnn_array_ascend._routes.arcs import atan2_by, other_leg
from aclnn_array_ascend._routes.rows import elementwise, only_dtypes
from aclnn_array_ascend._routes.spares import bare

# From here on, 1 is lost beside a square.
_HUGE = 2.0**28
_REAL, _IMAG = 0, 1

_atan, _atan2, _sinh, _cosh = map(bare, (ops.ATAN, ops.ATAN2, ops.SINH, ops.COSH))
_log2, _pow = map(bare, (ops.LOG2, ops.POW))
_REMAINDER_OF_SIZES = ops.REMAINDER.restricted(
    "remainder of sizes", lambda *x: tuple(map(np.abs, x))
)


def _on_the_imaginary_axis(op: Op, part: int) -> Callable[[Array], Array]:
    return lambda x: copy(complex_parts(op(from_parts(filled(x, 0, x.dtype), x)))[part])


def _exp(x: Array) -> Array:
    size = abs(x)
    growth = _cosh(size) + _sinh(size)
    return where(x < 0, 1 / growth, growth)


def _log1p(x: Array) -> Array:
    """The quotient undoes the rounding of the sum."""
    total = x + 1
    return where((total == 1) | (x == math.inf), x, log(total) * (x / (total - 1)))


def _sqrt(x: Array) -> Array:
    return where(x > 0, _pow(x, 0.5), where(x < 0, math.nan, x))


def _asinh(x: Array) -> Array:
    size, square = abs(x), x * x
    moderate = log1p(size + square / (sqrt(square + 1) + 1))
    return copysign(where(size > _HUGE, log(size) + math.log(2), moderate), x)


def _acosh(x: Array) -> Array:
    excess = where(x < 1, math.nan, x - 1)
    return where(x > _HUGE, log(x) + math.log(2), log1p(excess + sqrt(excess * (excess + 2))))


def _atanh(x: Array) -> Array:
    size = abs(x)
    return copysign(log1p(size / (1 - size) * 2) * 0.5, x)


_FORMULAS: dict[Op, Callable[..., Array]] = {
    ops.SQRT: _sqrt,
    ops.EXP: _exp,
    ops.LOG: lambda x: _log2(x) * math.log(2),
    ops.LOG10: lambda x: log(x) / math.log(10),
    ops.LOG1P: _log1p,
    ops.SIN: _on_the_imaginary_axis(bare(ops.EXP), _IMAG),
    ops.COS: _on_the_imaginary_axis(bare(ops.EXP), _REAL),
    ops.TAN: lambda x: sin(x) / cos(x),
    ops.SINH: _on_the_imaginary_axis(bare(ops.SIN), _IMAG),
    ops.COSH: _on_the_imaginary_axis(bare(ops.COS), _REAL),
    ops.ASIN: lambda x: _atan2(x, other_leg(x)),
    ops.ACOS: lambda x: _atan2(other_leg(x), x),
    ops.ATAN: lambda x: _atan2(x, 1),
    ops.ATAN2: partial(atan2_by, lambda rise, run: _atan(rise / run)),
    ops.ASINH: _asinh,
    ops.ACOSH: _acosh,
    ops.ATANH: _atanh,
    ops.FMOD: lambda x1, x2: copysign(_REMAINDER_OF_SIZES(abs(x1), abs(x2)), x1),
}
SPARES = {
    op: [Composition(formula, lambda call: call.dtype == dt.float64)]
    for op, formula in _FORMULAS.items()
}
TABLE: Table = {
    _REMAINDER_OF_SIZES: [elementwise("RemainderTensorTensor", only_dtypes(dt.float64))]
}
