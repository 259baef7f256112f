"""Models of what the AI Core's kernels compute in float32 (traps 16 to 23).

Each step is rounded as one correctly rounded instruction. The models have the errors that are known
of the A2, in kind and in size, but not its last digits. The other chips are taken to be no better.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from aclnn_array_sim._dtypes import Values, widen
from aclnn_array_sim._facts import Kernel

_LN_2 = np.float32(math.log(2))
_ARCSINE_SERIES = [math.comb(2 * k, k) / 4**k / (2 * k + 1) for k in range(8)]
_ARCTANGENT_SERIES = [1, -1 / 3, 1 / 5, -1 / 7]
_EXPM1_SERIES = [1, 1 / 2, 1 / 6, 1 / 24]


def on_the_core(model: Callable[..., Any], elsewhere: Callable[..., Any]) -> Callable[..., Any]:
    """A formula that is `model` for float32 and narrower floats."""

    def formula(kernel: Kernel, *operands: Values) -> Any:
        wide = [widen(x) for x in operands]
        if wide[0].dtype != np.float32:
            return elsewhere(*operands)
        return np.asarray(model(*wide)).astype(operands[0].dtype)

    return formula


def _instruction(function: np.ufunc, x: Any) -> Any:
    return np.float32(function(np.float64(x)))


def _polynomial(coefficients: list[float], x: Any) -> Any:
    return np.polyval(np.array(coefficients[::-1], np.float32), x)


def power(base: Values, exponent: Values) -> Any:
    """Trap 16."""
    right = np.power(base, exponent)
    size = _instruction(np.exp, exponent * _instruction(np.log, np.abs(base)))
    ordinary = np.isfinite(base) & (base != 0) & np.isfinite(exponent) & ~np.isnan(right)
    return np.where(ordinary, np.copysign(size, right), right)


def exp2(x: Values) -> Any:
    """Trap 16."""
    return _instruction(np.exp, x * _LN_2)


def log2(x: Values) -> Any:
    """Trap 17."""
    return _instruction(np.log, x) / _LN_2


def atan(x: Values) -> Any:
    """Trap 19."""
    size = np.minimum(np.abs(x), 2**14)
    tangent = np.minimum(size, 1 / size)
    turned = tangent > 0.4
    rest = np.where(turned, (tangent - 1) / (tangent + 1), tangent)
    angle = rest * _polynomial(_ARCTANGENT_SERIES, rest * rest)
    angle = np.where(turned, angle + math.pi / 4, angle)
    return np.copysign(np.where(size > 1, math.pi / 2 - angle, angle), x)


def atan2(y: Values, x: Values) -> Any:
    """Trap 19."""
    angle = atan(np.abs(y / x))
    angle = np.copysign(np.where(x < 0, math.pi - angle, angle), y)
    return np.where(np.isfinite(x * y) & (x * y != 0), angle, np.arctan2(y, x))


def asin(x: Values) -> Any:
    """Trap 20."""
    steep = np.abs(x) > math.sqrt(0.5)
    sine = np.where(steep, np.sqrt(1 - x * x), np.abs(x))
    angle = sine * _polynomial(_ARCSINE_SERIES, sine * sine)
    return np.copysign(np.where(steep, math.pi / 2 - angle, angle), x)


def acos(x: Values) -> Any:
    """Trap 20."""
    return math.pi / 2 - asin(x)


def expm1(x: Values) -> Any:
    """Trap 21."""
    return np.where(np.abs(x) < 0.5, x * _polynomial(_EXPM1_SERIES, x), _instruction(np.exp, x) - 1)


def logaddexp(x: Values, y: Values) -> Any:
    """Trap 22."""
    larger = np.maximum(x, y)
    rise = _instruction(np.log, 1 + _instruction(np.exp, -np.abs(x - y)))
    return np.where(np.isinf(larger), larger, larger + rise)


def erfc(x: Values) -> Any:
    """Trap 23: the tail is a multiple of exp(-x * x), whose square is rounded."""
    size = np.clip(x, 0, 11)
    lost = np.square(size, dtype=float) - size * size
    return np.vectorize(math.erfc, otypes=[float])(x.astype(float)) * np.exp(lost)


def periodic(function: np.ufunc, worst_ulp: float, accurate_up_to: float, x: Values) -> Any:
    """An error of 1 ulp within half a turn, of `worst_ulp` from 16 turns on, and junk far out."""
    size = np.abs(x)
    angle = np.where(size > accurate_up_to, np.fmod(x, np.float32(math.tau)), x)
    right = function(angle.astype(float))
    # The rounding of the result adds the last half.
    reach = np.interp(size, [0, 2**-6, math.pi, 100], [0, 0.5, 0.5, worst_ulp - 0.5])
    scatter = size.view(np.uint32) % 251 / 125 - 1
    result = right * (1 + reach * scatter * np.ldexp(1 / np.abs(np.frexp(right)[0]), -24))
    result = np.where(right == 0, right, result)
    return result if function is np.tan else np.clip(result, -1, 1)
