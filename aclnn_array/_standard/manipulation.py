"""The standard's manipulation functions that give views."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Literal

from aclnn_array._core import movement
from aclnn_array._core.array import Array, Operand, marked_like, new_array, view, viewable
from aclnn_array._core.call import common_device
from aclnn_array._core.device import opened
from aclnn_array._core.layout import Layout, layout_of
from aclnn_array._core.movement import as_array
from aclnn_array._core.scalar_results import scalar_layout
from aclnn_array._core.shapes import (
    Axes,
    Shape,
    as_axes,
    as_axis,
    as_integers,
    as_shape,
    broadcast,
    broadcast_strides,
    reshaped_strides,
)
from aclnn_array._core.transfer import as_operand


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
    order: Literal["C", "F"] = "C",
    *,
    copy: bool | None = None,
) -> Array:
    """The same elements in another shape: a view where possible. One length may be -1."""
    source = x if type(x) is Array else as_array(x)
    if order != "C":
        if order != "F":
            raise ValueError(f"order must be 'C' or 'F', not {order!r}")
        return reshape(source.T, as_integers(shape)[::-1], copy=copy).T
    layout, is_view = _reshaped(source._layout, as_integers(shape))
    if not source._layout.shape and not copy:
        if not layout.shape:
            return marked_like(source, view(source, (), ()))
        source = source if copy is False else viewable(source)
    if is_view and not copy:
        return new_array(source._buffer, layout, source._offset)
    if copy is False:
        raise ValueError(f"copy=False, but this view cannot take shape {shape} without a copy")
    return reshape(movement.copy(source), layout.shape)


def permute_dims(x: Operand, /, axes: Sequence[int]) -> Array:
    """A view with the axes in the given order."""
    source = as_array(x)
    order, shape, strides = as_axes(axes, source.ndim), source.shape, source._layout.strides
    if len(order) != len(shape):
        raise ValueError(f"axes {axes} are not a permutation of {len(shape)} axes")
    if not shape:
        return source
    return view(source, tuple([shape[i] for i in order]), tuple([strides[i] for i in order]))


def matrix_transpose(x: Operand, /) -> Array:
    """A view with the last two axes swapped."""
    source = x if type(x) is Array else as_array(x)
    shape, strides = source._layout.shape, source._layout.strides
    if len(shape) < 2:
        raise ValueError(f"a matrix transpose needs at least 2 axes, not shape {shape}")
    return view(source, shape[:-2] + shape[:-3:-1], strides[:-2] + strides[:-3:-1])


def broadcast_to(x: Operand, /, shape: Sequence[int]) -> Array:
    """A view of `x` repeated to `shape`. It cannot be written to if anything repeats."""
    source, target = as_array(x), as_shape(shape)
    return view(source, target, broadcast_strides(source.shape, source._layout.strides, target))


def on_one_device(name: str, operands: Iterable[Operand]) -> list[Array]:
    """The operands as arrays: host data joins the others on their device."""
    given = list(operands)
    device = opened(common_device(name, given))
    return [x if type(x) is Array else as_operand(x, device) for x in given]


def broadcast_shapes(*shapes: int | Sequence[int]) -> Shape:
    """The shape that arrays of these shapes broadcast to."""
    return broadcast(*map(as_shape, shapes))


def broadcast_arrays(*arrays: Operand) -> tuple[Array, ...]:
    """Views of the arrays, all repeated to one shape."""
    sources = on_one_device("broadcast_arrays", arrays)
    shape = broadcast(*(x.shape for x in sources))
    return tuple([broadcast_to(x, shape) for x in sources])


def _with_axes(old: Layout, order: Sequence[int | None]) -> Layout:
    """These axes of `old`, with a new one of length 1 for each None."""
    shape = tuple([1 if axis is None else old.shape[axis] for axis in order])
    strides = tuple([0 if axis is None else old.strides[axis] for axis in order])
    return layout_of(old.device, old.dtype, shape, strides)


@lru_cache(maxsize=2048)
def _expanded(old: Layout, axes: tuple[int, ...]) -> Layout:
    order: list[int | None] = list(range(old.ndim))
    for axis in sorted(as_axes(axes, old.ndim + len(axes))):
        order.insert(axis, None)
    return _with_axes(old, order)


def expand_dims(x: Operand, /, axis: int | Sequence[int] = 0) -> Array:
    """A view with axes of length 1 at these positions of the result."""
    source = x if type(x) is Array else as_array(x)
    source = source if source._layout.shape else viewable(source)
    return new_array(source._buffer, _expanded(source._layout, as_integers(axis)), source._offset)


@lru_cache(maxsize=2048)
def _squeezed(old: Layout, axes: tuple[int, ...] | None) -> Layout:
    units = [axis for axis, length in enumerate(old.shape) if length == 1]
    dropped = units if axes is None else as_axes(axes, old.ndim)
    for axis in dropped:
        if axis not in units:
            raise ValueError(
                f"axis {axis} of shape {old.shape} is not of length 1, so it must stay"
            )
    return _with_axes(old, [axis for axis in range(old.ndim) if axis not in dropped])


def squeeze(x: Operand, /, axis: Axes = None) -> Array:
    """A view without the given axes of length 1, by default without all of them."""
    source = x if type(x) is Array else as_array(x)
    layout = _squeezed(source._layout, None if axis is None else as_integers(axis))
    return new_array(source._buffer, layout, source._offset) if source._layout.shape else source


@lru_cache(maxsize=2048)
def _moved(old: Layout, source: tuple[int, ...], destination: tuple[int, ...]) -> Layout:
    if len(source) != len(destination):
        raise ValueError(f"moveaxis needs one destination for each of {source}, not {destination}")
    moving = as_axes(source, old.ndim)
    order = [axis for axis in range(old.ndim) if axis not in moving]
    for position, axis in sorted(zip(as_axes(destination, old.ndim), moving, strict=True)):
        order.insert(position, axis)
    return _with_axes(old, order)


def moveaxis(x: Operand, source: int | Sequence[int], destination: int | Sequence[int], /) -> Array:
    """A view with some axes at new positions, and the others in their old order."""
    array = x if type(x) is Array else as_array(x)
    layout = _moved(array._layout, as_integers(source), as_integers(destination))
    return new_array(array._buffer, layout, array._offset)


@lru_cache(maxsize=2048)
def _flipped(old: Layout, axes: tuple[int, ...] | None) -> tuple[Layout, int]:
    """The new layout, and how far its first element lies from the old first one."""
    strides, shift = list(old.strides), 0
    for axis in as_axes(axes, old.ndim):
        if old.shape[axis] > 1:
            shift += (old.shape[axis] - 1) * strides[axis]
            strides[axis] *= -1
    return layout_of(old.device, old.dtype, old.shape, tuple(strides)), shift


def flip(x: Operand, /, axis: Axes = None) -> Array:
    """A view with the elements along these axes, by default all, in reverse order."""
    source = x if type(x) is Array else as_array(x)
    layout, shift = _flipped(source._layout, None if axis is None else as_integers(axis))
    flipped = new_array(source._buffer, layout, source._offset + shift)
    return flipped if layout.shape else flipped[()]


def unstack(x: Operand, /, axis: int = 0) -> tuple[Array, ...]:
    """A view for each position along `axis`, without that axis. A vector gives scalars."""
    source = as_array(x)
    gone = as_axis(axis, source.ndim)
    if source.ndim == 1:
        source, layout = movement.copy(source), scalar_layout(source.device, source.dtype)
    else:
        layout = _with_axes(source._layout, [kept for kept in range(source.ndim) if kept != gone])
    buffer, offset, step = source._buffer, source._offset, source._layout.strides[gone]
    return tuple([new_array(buffer, layout, offset + i * step) for i in range(source.shape[gone])])
