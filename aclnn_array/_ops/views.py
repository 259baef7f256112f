"""The views that compositions need. The namespace exports them as they are."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache

from aclnn_array._core import movement
from aclnn_array._core.array import (
    Array,
    Operand,
    marked_like,
    new_array,
    view,
    view_with,
    viewable,
)
from aclnn_array._core.layout import Layout, layout_of
from aclnn_array._core.movement import as_array
from aclnn_array._core.shapes import (
    Shape,
    as_integers,
    as_shape,
    broadcast_strides,
    reshaped_strides,
)
from aclnn_array._ops.order import as_order, resolved


def _resolved(shape: Shape, old: Layout) -> Shape:
    known = math.prod(length for length in shape if length != -1)
    result = shape
    if shape.count(-1) == 1 and known > 0:
        result = tuple(old.size // known if length == -1 else length for length in shape)
    if math.prod(result) != old.size or min(result, default=0) < 0:
        raise ValueError(f"an array of shape {old.shape} cannot be reshaped to {shape}")
    return result


@lru_cache(maxsize=2048)
def _reshaped(old: Layout, shape: Shape) -> tuple[Layout, bool]:
    """The new layout, and whether it describes the same memory."""
    shape = _resolved(shape, old)
    strides = None if old.dense else reshaped_strides(old.shape, old.strides, shape)
    return layout_of(old.device, old.dtype, shape, strides), old.dense or strides is not None


def reshape(
    x: Operand,
    /,
    shape: int | Sequence[int],
    order: str | None = "C",
    *,
    copy: bool | None = None,
) -> Array:
    """The same elements in another shape: a view where possible. One length may be -1."""
    source = x if type(x) is Array else as_array(x)
    if order != "C":
        if resolved(as_order(order, "C", "CFA"), source._layout) == "C":
            return reshape(source, shape, copy=copy)
        return reshape(source.T, as_integers(shape)[::-1], copy=copy).T
    layout, is_view = _reshaped(source._layout, as_integers(shape))
    if not source._layout.shape and not copy:
        if not layout.shape:
            return marked_like(source, view(source, (), ()))
        source = source if copy is False else viewable(source)
    if is_view and not copy:
        return view_with(source, layout, source._offset)
    if copy is False:
        raise ValueError(f"copy=False, but this view cannot take shape {shape} without a copy")
    copied = movement.copy(source)
    return new_array(copied._buffer, layout_of(layout.device, layout.dtype, layout.shape))


def broadcast_to(x: Operand, /, shape: Sequence[int]) -> Array:
    """A view of `x` repeated to `shape`. It cannot be written to if anything repeats."""
    source = x if type(x) is Array else as_array(x)
    return view_with(source, _repeated(source._layout, as_integers(shape)), source._offset)


@lru_cache(maxsize=1024)
def _repeated(old: Layout, shape: Shape) -> Layout:
    strides = broadcast_strides(old.shape, old.strides, as_shape(shape))
    return layout_of(old.device, old.dtype, shape, strides)
