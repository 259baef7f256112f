"""NumPy's `order`. An array in another order than row-major is a transposed view of one."""

from __future__ import annotations

from functools import lru_cache

from aclnn_array._core.array import Array, new_array, permuted
from aclnn_array._core.layout import Layout, layout_of
from aclnn_array._core.movement import copy
from aclnn_array._core.shapes import Shape, row_major


def as_order(order: object, default: str, allowed: str = "CFAK") -> str:
    """One of the `allowed` capitals."""
    if order is None:
        return default
    if not isinstance(order, str):
        raise TypeError(f"order must be a string, not {type(order).__name__}")
    if len(order) != 1 or order.upper() not in allowed:
        raise ValueError(f"order must be one of {', '.join(map(repr, allowed))}, not {order!r}")
    return order.upper()


@lru_cache(maxsize=1024)
def is_column_major(layout: Layout) -> bool:
    return layout_of(layout.device, layout.dtype, layout.shape[::-1], layout.strides[::-1]).dense


def resolved(order: str, model: Layout) -> str:
    """`order` as "C" or "F", or "K" if that is asked for and `model` is neither."""
    if order in "CF":
        return order
    if model.dense:
        return "C"
    return "F" if is_column_major(model) else "C" if order == "A" else "K"


def axes_in(order: str, model: Layout) -> Shape:
    """The axes from the one that changes slowest in memory to the fastest."""
    axes = range(model.ndim)
    if (order := resolved(order, model)) == "K":
        return tuple(sorted(axes, key=lambda axis: -abs(model.strides[axis])))
    return tuple(axes if order == "C" else reversed(axes))


def restrided(x: Array, shape: Shape, axes: Shape) -> Array:
    """The memory of a new row-major array, as one of `shape` whose `axes` lie in this order."""
    steps = dict(zip(axes, row_major(tuple([shape[i] for i in axes])), strict=True))
    strides = tuple([steps[axis] for axis in range(len(shape))])
    return new_array(x._buffer, layout_of(x.device, x.dtype, shape, strides), x._offset)


def laid_out(x: Array, axes: Shape) -> Array:
    """`x` if it has no gaps and its `axes` lie in this order, else such a copy."""
    lines = permuted(x, axes)
    return x if lines._layout.dense else restrided(copy(lines), x.shape, axes)


def in_reading_order(x: Array, order: object) -> Array:
    """A view whose row-major order is this `order` of `x`."""
    layout = x._layout
    if (letter := resolved(as_order(order, "C"), layout)) != "K":
        return x if letter == "C" else x.T
    # As in NumPy's iterator, an axis moves inwards past those of longer steps. One that makes no
    # step, as in a broadcast, is neither moved nor an obstacle.
    steps = [abs(step) * (n > 1) for n, step in zip(layout.shape, layout.strides, strict=True)]
    inner_first: list[int] = []
    for axis in reversed(range(x.ndim)):
        place = len(inner_first)
        for position in reversed(range(place if steps[axis] else 0)):
            if 0 < steps[inner_first[position]] <= steps[axis]:
                break
            place = position if steps[inner_first[position]] else place
        inner_first.insert(place, axis)
    return permuted(x, tuple(reversed(inner_first)))
