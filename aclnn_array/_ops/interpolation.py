"""Piecewise linear interpolation."""

from __future__ import annotations

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.movement import ASSIGN, empty_as
from aclnn_array._core.op import Cost, Kind, Op
from aclnn_array._ops.elementwise import filled
from aclnn_array._ops.gathering import gather
from aclnn_array._ops.logic import WHERE
from aclnn_array._ops.searching import SEARCHSORTED
from aclnn_array._ops.views import reshape

# A point needs about ten temporaries, so many points are taken in this many stretches.
_STRETCHES, _MIN_STRETCH = 4, 1 << 14


def _infer(x: Given, knots: Given, values: Given) -> Signature:
    if {x.dtype, knots.dtype, values.dtype} != {dt.float64}:
        raise TypeError("interpolation is done in float64")
    return Signature((dt.float64,) * 3, ((x.shape, dt.float64),))


# Takes points of any shape, then two vectors of one length: rising knots, and the values at them.
INTERP = Op("interp", _infer, kind=Kind.SEARCH, dtypes=(dt.float64,), cost=Cost.EXPENSIVE)


@INTERP.composition()
def _in_stretches(x: Array, knots: Array, values: Array) -> Array:
    if knots.size == 1:
        return filled(x, values[0], x.dtype)
    step = max(_MIN_STRETCH, -(-x.size // _STRETCHES))
    if x.size <= step:
        return _along_segments(x, knots, values)
    points, result = reshape(x, -1), empty_as(x, (x.size,))
    for start in range(0, x.size, step):
        stretch = slice(start, start + step)
        ASSIGN(result[stretch], _along_segments(points[stretch], knots, values))
    return reshape(result, x.shape)


def _along_segments(x: Array, knots: Array, values: Array) -> Array:
    segment = SEARCHSORTED(knots[1:-1], x, "right")
    x0, x1, y0, y1 = (gather(v, segment) for v in (knots[:-1], knots[1:], values[:-1], values[1:]))
    del segment
    slope = (y1 - y0) / (x1 - x0)
    y = slope * (x - x0) + y0
    # Next to an infinite value, one of the two ends may still give an answer.
    y = WHERE(y == y, y, WHERE((y0 == y1) & (x == x), y0, slope * (x - x1) + y1))
    return WHERE(x >= x1, y1, WHERE(x <= x0, y0, y))
