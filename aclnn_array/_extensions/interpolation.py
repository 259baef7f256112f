"""Evaluating piecewise linear functions and polynomials."""

from __future__ import annotations

import aclnn_array as namespace  # NumPy names a parameter of `interp` xp.
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand, as_scalar
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.movement import ASSIGN, cast, complex_parts, empty_as, from_parts
from aclnn_array._core.op import Op
from aclnn_array._core.shapes import broadcast
from aclnn_array._extensions.operands import require_real, together, unhalved
from aclnn_array._standard.gathering import gather
from aclnn_array._standard.joining import concat
from aclnn_array._standard.logic import where
from aclnn_array._standard.manipulation import reshape
from aclnn_array._standard.ufuncs import filled

# A point needs about ten temporaries, so many points are taken in this many stretches.
_STRETCHES, _MIN_STRETCH = 4, 1 << 14


def _infer(x: Given, knots: Given, values: Given) -> Signature:
    if {x.dtype, knots.dtype, values.dtype} != {dt.float64}:
        raise TypeError("interpolation is done in float64")
    return Signature((dt.float64,) * 3, ((x.shape, dt.float64),))


# Takes points of any shape, then two vectors of one length: rising knots, and the values at them.
INTERP = Op("interp", _infer)


@INTERP.composition()
def _in_stretches(x: Array, knots: Array, values: Array) -> Array:
    if knots.size == 1:
        return namespace.full_like(x, values[0])
    step = max(_MIN_STRETCH, -(-x.size // _STRETCHES))
    if x.size <= step:
        return _along_segments(x, knots, values)
    points, result = reshape(x, -1), empty_as(x, (x.size,))
    for start in range(0, x.size, step):
        stretch = slice(start, start + step)
        ASSIGN(result[stretch], _along_segments(points[stretch], knots, values))
    return reshape(result, x.shape)


def _along_segments(x: Array, knots: Array, values: Array) -> Array:
    segment = namespace.searchsorted(knots[1:-1], x, side="right")
    x0, x1, y0, y1 = (gather(v, segment) for v in (knots[:-1], knots[1:], values[:-1], values[1:]))
    del segment
    slope = (y1 - y0) / (x1 - x0)
    y = slope * (x - x0) + y0
    # Next to an infinite value, one of the two ends may still give an answer.
    y = where(y == y, y, where((y0 == y1) & (x == x), y0, slope * (x - x1) + y1))
    return where(x >= x1, y1, where(x <= x0, y0, y))


def _one_period(knots: Array, values: Array, period: float) -> tuple[Array, Array]:
    """The knots within a period, and one more on either side."""
    knots = knots % period
    order = namespace.argsort(knots)
    knots, values = gather(knots, order), gather(values, order)
    return (
        concat([knots[-1:] - period, knots, knots[:1] + period]),
        concat([values[-1:], values, values[:1]]),
    )


def interp(
    x: Operand,
    xp: Operand,
    fp: Operand,
    left: Operand | None = None,
    right: Operand | None = None,
    period: float | None = None,
) -> Array:
    """The values at `x` of the straight lines through points `xp`, `fp`, in double precision.

    `xp` must rise, which is not checked. Beyond it the result is `left` or `right`, by default the
    nearest value; with a `period` there is no beyond, and `xp` may be in any order.
    """
    points, knots, values = together("interp", x, xp, fp)
    require_real("interp", points, knots)
    if knots.ndim != 1 or knots.shape != values.shape or not knots.size:
        raise ValueError(
            f"interp needs xp and fp as vectors of one length, and not empty: "
            f"got shapes {knots.shape} and {values.shape}"
        )
    points, knots = cast(points, dt.float64), cast(knots, dt.float64)
    values = cast(values, dt.promote(values.dtype, dt.float64))
    if period is not None:
        length = abs(float(period))
        if not length:
            raise ValueError("the period of interp cannot be zero")
        points, (knots, values) = points % length, _one_period(knots, values, length)
    if values.dtype.kind == "c":
        result = from_parts(*(INTERP(points, knots, part) for part in complex_parts(values)))
    else:
        result = INTERP(points, knots, values)
    if left is not None:
        result = where(points < knots[0], left, result)
    return as_scalar(result if right is None else where(points > knots[-1], right, result))


def polyval(p: Operand, x: Operand) -> Array:
    """The polynomial with coefficients `p`, highest power first, by Horner's rule."""
    coefficients, points = together("polyval", p, x)
    if not coefficients.ndim:
        raise TypeError("polyval needs a sequence of coefficients, not a number")
    dtype = dt.promote(coefficients.dtype, points.dtype) if len(coefficients) else points.dtype
    points = unhalved(cast(points, dtype))
    result = filled(points, 0, points.dtype, broadcast(points.shape, coefficients.shape[1:]))
    for coefficient in coefficients:
        result *= points
        result += coefficient
    return as_scalar(cast(result, dtype))
