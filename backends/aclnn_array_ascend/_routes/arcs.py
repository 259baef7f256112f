"""asin, acos, atan and atan2.

The float32 kernels sum short series, and lose up to ten bits (traps 19 and 20). These routes need
only arithmetic and selection, so they owe nothing to those kernels, not even a special value.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

from aclnn_array import Array, signbit, sqrt, where
from aclnn_array.backend import Composition, ops
from aclnn_array.backend.movement import bits, reinterpret, sign_bits
from aclnn_array.backend.routes import Op, Table
from aclnn_array_ascend._routes.rows import (
    elementwise,
    half_floats,
    in_float32,
    in_float64,
    inaccurate_in_float32,
)


def _angle_of_slope(slope: Array, steep: Array) -> Array:
    """The angle of a slope from 0 to 1, counted from the vertical where it is `steep`."""
    square = slope * slope
    # A continued fraction, fitted for the least relative error, which is 0.2 epsilons.
    fraction = 0.9392964 / (square + 4.6330075 - 1.4380339 / (square + 1.8683405))
    angle = slope / (square * (fraction + 0.090200104) + 1)
    return where(steep, math.pi / 2 - angle, angle)


def _angle_of_point(rise: Array, run: Array) -> Array:
    """For coordinates that are not negative, nor both zero or infinite."""
    steep = rise > run
    return _angle_of_slope(where(steep, run, rise) / where(steep, rise, run), steep)


def _signed_as(x: Array, angle: Array) -> Array:
    return reinterpret(bits(angle) | sign_bits(x), x.dtype)


def other_leg(leg: Array) -> Array:
    return sqrt((1 - leg) * (1 + leg))


def _asin(x: Array) -> Array:
    rise = abs(x)
    return _signed_as(x, _angle_of_point(rise, other_leg(rise)))


def _acos(x: Array) -> Array:
    angle = _angle_of_point(other_leg(x), abs(x))
    return where(x < 0, math.pi - angle, angle)


def _atan(x: Array) -> Array:
    rise = abs(x)
    steep = rise > 1
    return _signed_as(x, _angle_of_slope(where(steep, 1 / rise, rise), steep))


def atan2_by(angle_of_point: Callable[[Array, Array], Array], y: Array, x: Array) -> Array:
    rise, run = abs(y), abs(x)
    # Two zeros lie on the axis, and two infinities on the diagonal.
    tied = where(rise > 0, x.dtype.type(math.pi / 4), 0)
    angle = where(rise == run, tied, angle_of_point(rise, run))
    return _signed_as(y, where(signbit(x), math.pi - angle, angle))


def _rows(op: Op, composed: Callable[..., Array]) -> Table:
    operator = op.name.capitalize()
    short_series = inaccurate_in_float32(f"aclnn{operator} sums too short a series for float32")
    kernel = elementwise(operator, half_floats, short_series)
    return {op: [kernel, Composition(composed, in_float32), in_float64(op)]}


TABLE: Table = {
    **_rows(ops.ASIN, _asin),
    **_rows(ops.ACOS, _acos),
    **_rows(ops.ATAN, _atan),
    **_rows(ops.ATAN2, partial(atan2_by, _angle_of_point)),
}
