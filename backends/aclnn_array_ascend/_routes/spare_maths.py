"""Spare routes for the elementary functions of float64, which is where float32 turns in need."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from aclnn_array import Array
from aclnn_array._api.standard.elementwise import copysign, cos, log, log1p, sin, sqrt
from aclnn_array._api.standard.searching import where
from aclnn_array._core import dtypes as dt
from aclnn_array._core.movement import complex_parts, copy, from_parts
from aclnn_array._core.op import Op
from aclnn_array._ops.arithmetic import REMAINDER
from aclnn_array._ops.elementwise import filled
from aclnn_array.backend import Composition
from aclnn_array_ascend._routes.arcs import atan2_by, other_leg
from aclnn_array_ascend._routes.rows import Table, elementwise, only_dtypes
from aclnn_array_ascend._routes.spares import bare

# From here on, 1 is lost beside a square.
_HUGE = 2.0**28
_REAL, _IMAG = 0, 1

_atan, _atan2, _sinh, _cosh = map(bare, ("atan", "atan2", "sinh", "cosh"))
_log2, _pow = map(bare, ("log2", "pow"))
_REMAINDER_OF_SIZES = REMAINDER.restricted("remainder of sizes", lambda *x: tuple(map(np.abs, x)))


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


_FORMULAS: dict[str, Callable[..., Array]] = {
    "sqrt": _sqrt,
    "exp": _exp,
    "log": lambda x: _log2(x) * math.log(2),
    "log10": lambda x: log(x) / math.log(10),
    "log1p": _log1p,
    "sin": _on_the_imaginary_axis(bare("exp"), _IMAG),
    "cos": _on_the_imaginary_axis(bare("exp"), _REAL),
    "tan": lambda x: sin(x) / cos(x),
    "sinh": _on_the_imaginary_axis(bare("sin"), _IMAG),
    "cosh": _on_the_imaginary_axis(bare("cos"), _REAL),
    "asin": lambda x: _atan2(x, other_leg(x)),
    "acos": lambda x: _atan2(other_leg(x), x),
    "atan": lambda x: _atan2(x, 1),
    "atan2": partial(atan2_by, lambda rise, run: _atan(rise / run)),
    "asinh": _asinh,
    "acosh": _acosh,
    "atanh": _atanh,
    "fmod": lambda x1, x2: copysign(_REMAINDER_OF_SIZES(abs(x1), abs(x2)), x1),
}
SPARES = {
    name: [Composition(formula, lambda call: call.dtype == dt.float64)]
    for name, formula in _FORMULAS.items()
}
TABLE: Table = {
    _REMAINDER_OF_SIZES.name: [elementwise("RemainderTensorTensor", only_dtypes(dt.float64))]
}
