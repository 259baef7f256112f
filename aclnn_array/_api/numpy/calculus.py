"""Derivatives and integrals of sampled values."""

from __future__ import annotations

from typing import Any

from aclnn_array._api.arguments import require_real, together, unhalved
from aclnn_array._api.standard import statistics
from aclnn_array._api.standard.data_types import result_type
from aclnn_array._api.standard.elementwise import real
from aclnn_array._api.standard.manipulation import moveaxis
from aclnn_array._api.standard.utility import diff
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.movement import ASSIGN, cast, empty_as
from aclnn_array._core.public import public
from aclnn_array._core.shapes import Axes, as_axes, as_axis
from aclnn_array._ops.joining import along
from aclnn_array._ops.matrices import floating, widened


def _store_even(slopes: Array, f: Array, step: Any, edge_order: int) -> None:
    ASSIGN(slopes[..., 1:-1], (f[..., 2:] - f[..., :-2]) / (2 * step))
    for end, way in ((0, 1), (-1, -1)):
        rise = f[..., end + way] - f[..., end]
        if edge_order == 2:
            rise = 1.5 * rise - (f[..., end + 2 * way] - f[..., end + way]) / 2
        ASSIGN(slopes[..., end], (rise if way > 0 else -rise) / step)


def _store_uneven(slopes: Array, f: Array, steps: Array, edge_order: int) -> None:
    """The slopes of the parabola through each three neighbours."""
    chords = diff(f) / steps
    bends = diff(chords) / (steps[:-1] + steps[1:])
    ASSIGN(slopes[..., 1:-1], chords[..., :-1] + bends * steps[:-1])
    for end, way in ((0, 1), (-1, -1)):
        slope = chords[..., end]
        if edge_order == 2:
            slope = slope - bends[..., end] * (way * steps[end])
        ASSIGN(slopes[..., end], slope)


def _derivative(x: Array, spacing: Any, axis: int, edge_order: int) -> Array:
    if x.shape[axis] <= edge_order:
        raise ValueError(
            f"a gradient of edge order {edge_order} needs at least {edge_order + 1} elements along "
            f"axis {axis}, not shape {x.shape}"
        )
    result = empty_as(x, dtype=floating(x.dtype))
    slopes, f = (moveaxis(array, axis, -1) for array in (result, widened(x)))
    if not isinstance(spacing, int | float):
        spacing = widened(together("gradient", x, spacing)[1])
    if not getattr(spacing, "ndim", 0):
        _store_even(slopes, f, spacing, edge_order)
    elif spacing.shape == f.shape[-1:]:
        require_real("gradient's spacing", spacing)
        _store_uneven(slopes, f, cast(diff(spacing), real(f).dtype), edge_order)
    else:
        raise ValueError(
            f"the spacing of axis {axis} must be a number or {x.shape[axis]} coordinates, "
            f"not of shape {spacing.shape}"
        )
    return result


@public
def gradient(f: Operand, *varargs: Operand, axis: Axes = None, edge_order: int = 1) -> Any:
    """The derivative along each axis by central differences: a tuple, unless there is one axis.

    `varargs` is one step for all axes, or a step or a vector of coordinates for each.
    """
    x = together("gradient", f, *(v for v in varargs if type(v) is Array))[0]
    axes = as_axes(axis, x.ndim)
    if edge_order not in (1, 2):
        raise ValueError(f"edge_order must be 1 or 2, not {edge_order!r}")
    if x.dtype.kind == "b":
        raise TypeError("gradient is not defined for bool")
    spacings = varargs or (1.0,)
    if len(spacings) == 1 and not getattr(
        spacings[0], "ndim", isinstance(spacings[0], list | tuple)
    ):
        spacings *= len(axes)
    if len(spacings) != len(axes):
        raise TypeError(f"gradient got {len(spacings)} spacings for {len(axes)} axes")
    slopes = [_derivative(x, *pair, edge_order) for pair in zip(spacings, axes, strict=True)]
    return slopes[0] if len(slopes) == 1 else tuple(slopes)


@public
def trapezoid(y: Operand, x: Operand | None = None, dx: Operand = 1.0, axis: int = -1) -> Array:
    """The integral along `axis` by the trapezoid rule, over coordinates `x` or steps of `dx`."""
    heights, places = together("trapezoid", y, x)
    position = as_axis(axis, heights.ndim)
    widths: Any = dx
    if x is not None and places.ndim == 1:
        widths = diff(places)[(..., *[None] * (heights.ndim - position - 1))]
    elif x is not None:
        widths = diff(places, axis=axis)
    elif not isinstance(dx, int | float):
        widths = together("trapezoid", heights, dx)[1]
    dtype = floating(result_type(heights, widths))
    heights = unhalved(cast(heights, dtype))
    sides = heights[along(position, slice(1, None))] + heights[along(position, slice(-1))]
    return cast(statistics.sum(sides * widths, axis) / 2, dtype)
