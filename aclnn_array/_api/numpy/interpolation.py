"""Evaluating piecewise linear functions."""

from __future__ import annotations

from aclnn_array._api.arguments import require_real, together
from aclnn_array._api.standard.manipulation import concat
from aclnn_array._api.standard.searching import where
from aclnn_array._api.standard.sorting import argsort
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand, as_scalar
from aclnn_array._core.movement import cast, complex_parts, from_parts
from aclnn_array._core.public import public
from aclnn_array._ops.gathering import gather
from aclnn_array._ops.interpolation import INTERP


def _one_period(knots: Array, values: Array, period: float) -> tuple[Array, Array]:
    """The knots within a period, and one more on either side."""
    knots = knots % period
    order = argsort(knots)
    knots, values = gather(knots, order), gather(values, order)
    return (
        concat([knots[-1:] - period, knots, knots[:1] + period]),
        concat([values[-1:], values, values[:1]]),
    )


@public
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
