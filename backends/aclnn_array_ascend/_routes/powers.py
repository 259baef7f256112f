"""pow, exp2 and log2.

The float32 kernels go by way of the natural logarithm, so that 7**2 falls short of 49 and
log2(8192) of 13 (traps 16 and 17). These routes are exact where the answer is a short number.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aclnn_array import Array, clip, exp, log, sqrt, where
from aclnn_array.backend import Call, Composition, ops
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.dtypes import host_scalar
from aclnn_array.backend.movement import bit_pattern, bits, cast, copy, filled, reinterpret
from aclnn_array.backend.routes import Table
from aclnn_array_ascend._kernel import Objection
from aclnn_array_ascend._routes.elementwise import in_int64
from aclnn_array_ascend._routes.rows import (
    elementwise,
    half_floats,
    in_float32,
    in_float64,
    in_wide_floats,
    inaccurate_in_float32,
)

# The common exponents are the multiples of 1/2 below this, in size. They take products and a root.
_COMMON_BELOW = 16


def _is_common(exponent: Any) -> Any:
    return (abs(exponent) < _COMMON_BELOW) & (exponent * 2 % 1 == 0)


def _uncommon(base: NDArray[Any], exponent: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    with np.errstate(all="ignore"):
        moved = exponent + np.copysign(_COMMON_BELOW, exponent)
        return base, np.where(_is_common(exponent), moved, exponent)


GENERAL_POW = ops.POW.restricted("pow with an uncommon exponent", _uncommon)


def _without_special_signs(x: Array) -> Array:
    """A fractional power ignores the signs of -0.0 and -inf, which a root does not."""
    return where(x < np.finfo(x.dtype).min, math.inf, x + 0)


def _whole_power(x: Array, exponent: int) -> Array:
    if exponent == 1:
        return x
    root = _whole_power(x, exponent // 2)
    return root * root * x if exponent % 2 else root * root


def _common_power(x: Array, exponent: float) -> Array:
    if exponent in (0, 1):
        return copy(x) if exponent else filled(x, 1, x.dtype)
    whole, half = divmod(int(abs(exponent) * 2), 2)
    if half:
        x = _without_special_signs(x)
        power = sqrt(x) * _whole_power(x, whole) if whole else sqrt(x)
    else:
        power = _whole_power(x, whole)
    return power if exponent > 0 else 1 / power


def _power_by_scalar(x: Array, scalar: Any) -> Array:
    exponent, base = float(host_scalar(scalar, x.dtype)), cast(x, dt.float32)
    power = _common_power if _is_common(exponent) else GENERAL_POW
    return cast(power(base, exponent), x.dtype)


def _power_of_scalar(scalar: Any, exponent: Array) -> Array:
    base = host_scalar(scalar, dt.float32)
    return (
        ops.EXP2(exponent)
        if base == 2
        else ops.POW(filled(exponent, base[()], dt.float32, ()), exponent)
    )


def _power_by_selection(x: Array, exponent: Array) -> Array:
    """`_common_power` for each element, with one factor for each bit of its exponent."""
    twice = abs(exponent) * 2
    halves = cast(twice, dt.int32) & 2 * _COMMON_BELOW - 1
    has_half = (halves & 1) != 0
    factor = where(has_half, _without_special_signs(x), x)
    power = where(has_half, sqrt(factor), 1)
    for bit in range(1, _COMMON_BELOW.bit_length()):
        factor = factor * factor if bit > 1 else factor
        power = where((halves & 1 << bit) != 0, power * factor, power)
    power = where(exponent < 0, 1 / power, power)
    return where(cast(halves, dt.float32) == twice, power, GENERAL_POW(x, exponent))


def _has_scalar_exponent(call: Call) -> bool:
    return call.scalars[1] and (in_float32(call) or dt.is_half(call.dtype))


def _exp2(x: Array) -> Array:
    limits = np.finfo(x.dtype)
    whole = cast(clip(x, limits.minexp, limits.maxexp - 1), dt.signed(x.dtype))
    scale = reinterpret((whole + (limits.maxexp - 1)) * 2**limits.nmant, x.dtype)
    return exp((x - cast(whole, x.dtype)) * math.log(2)) * scale


def _log2(x: Array) -> Array:
    """Scales by a power of two to between sqrt(1/2) and sqrt(2), and counts its exponent apart."""
    limits = np.finfo(x.dtype)
    least, one, root, most = (
        bit_pattern(2.0**n, x.dtype) for n in (limits.minexp, 0, -0.5, -limits.minexp)
    )
    exponent_field = (clip(bits(x), least, most) - root) & -(2**limits.nmant)
    rest = log(x * reinterpret(one - exponent_field, x.dtype)) * math.log2(math.e)
    return cast(exponent_field, x.dtype) * 2.0**-limits.nmant + rest


def _by_logarithm(operator: str) -> Objection:
    return inaccurate_in_float32(f"aclnn{operator} goes by way of the natural logarithm")


TABLE: Table = {
    ops.POW: [
        elementwise("PowTensorTensor", half_floats, _by_logarithm("PowTensorTensor")),
        Composition(_power_by_scalar, _has_scalar_exponent, takes_scalars=True),
        Composition(
            _power_of_scalar, lambda call: in_float32(call) and call.scalars[0], takes_scalars=True
        ),
        Composition(_power_by_selection, in_float32),
        in_float64(ops.POW),
        in_int64(ops.POW),
    ],
    GENERAL_POW: [elementwise("PowTensorTensor"), in_float64(ops.POW)],
    ops.EXP2: [
        Composition(lambda x: ops.POW(2, x), lambda call: call.dtype == dt.float64),
        Composition(_exp2, in_wide_floats),
        in_float64(ops.EXP2),
    ],
    ops.LOG2: [
        elementwise("Log2", half_floats, _by_logarithm("Log2")),
        Composition(_log2, in_wide_floats),
        in_float64(ops.LOG2),
    ],
}
