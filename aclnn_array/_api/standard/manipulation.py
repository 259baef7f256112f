"""The standard's manipulation functions."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from aclnn_array._api.arguments import on_one_device
from aclnn_array._api.array.indices import as_index_array
from aclnn_array._api.keywords import with_keywords
from aclnn_array._core import dtypes as dt
from aclnn_array._core import movement
from aclnn_array._core.array import Array, Operand, view_with, viewable
from aclnn_array._core.call import Given
from aclnn_array._core.conversion import asnumpy
from aclnn_array._core.layout import Layout, layout_of
from aclnn_array._core.movement import as_array, cast, copy, empty_as
from aclnn_array._core.public import public
from aclnn_array._core.scalar_results import scalar_layout
from aclnn_array._core.shapes import Axes, Shape, as_axes, as_axis, as_integers, as_shape, broadcast
from aclnn_array._core.transfer import as_operand, from_host
from aclnn_array._ops import views
from aclnn_array._ops.joining import CONCAT, ROLL, infer_concat, stack_arrays
from aclnn_array._ops.repetition import REPEAT, REPEAT_EACH

broadcast_to = public(views.broadcast_to)
reshape = public(views.reshape)


@public
def permute_dims(x: Operand, /, axes: Sequence[int]) -> Array:
    """A view with the axes in the given order."""
    source = x if type(x) is Array else as_array(x)
    old = source._layout
    order = as_axes(axes, old.ndim)
    if len(order) != old.ndim:
        raise ValueError(f"axes {axes} are not a permutation of {old.ndim} axes")
    return view_with(source, _with_axes(old, order), source._offset) if order else source


@public
def broadcast_shapes(*shapes: int | Sequence[int]) -> Shape:
    """The shape that arrays of these shapes broadcast to."""
    return broadcast(*map(as_shape, shapes))


@public
def broadcast_arrays(*arrays: Operand) -> tuple[Array, ...]:
    """Views of the arrays, all repeated to one shape."""
    sources = on_one_device("broadcast_arrays", arrays)
    shape = broadcast(*(x.shape for x in sources))
    return tuple([broadcast_to(x, shape) for x in sources])


@lru_cache(maxsize=2048)
def _with_axes(old: Layout, order: tuple[int | None, ...]) -> Layout:
    """These axes of `old`, with a new one of length 1 for each None."""
    shape = tuple([1 if axis is None else old.shape[axis] for axis in order])
    strides = tuple([0 if axis is None else old.strides[axis] for axis in order])
    return layout_of(old.device, old.dtype, shape, strides)


@lru_cache(maxsize=2048)
def _expanded(old: Layout, axes: tuple[int, ...]) -> Layout:
    order: list[int | None] = list(range(old.ndim))
    for axis in sorted(as_axes(axes, old.ndim + len(axes))):
        order.insert(axis, None)
    return _with_axes(old, tuple(order))


@public
def expand_dims(x: Operand, /, axis: int | Sequence[int] = 0) -> Array:
    """A view with axes of length 1 at these positions of the result."""
    source = x if type(x) is Array else as_array(x)
    source = source if source._layout.shape else viewable(source)
    return view_with(source, _expanded(source._layout, as_integers(axis)), source._offset)


@lru_cache(maxsize=2048)
def _squeezed(old: Layout, axes: tuple[int, ...] | None) -> Layout:
    units = [axis for axis, length in enumerate(old.shape) if length == 1]
    dropped = units if axes is None else as_axes(axes, old.ndim)
    for axis in dropped:
        if axis not in units:
            raise ValueError(
                f"axis {axis} of shape {old.shape} is not of length 1, so it must stay"
            )
    return _with_axes(old, tuple([axis for axis in range(old.ndim) if axis not in dropped]))


@public
def squeeze(x: Operand, /, axis: Axes = None) -> Array:
    """A view without the given axes of length 1, by default without all of them."""
    source = x if type(x) is Array else as_array(x)
    layout = _squeezed(source._layout, None if axis is None else as_integers(axis))
    return view_with(source, layout, source._offset) if source._layout.shape else source


@lru_cache(maxsize=2048)
def _moved(old: Layout, source: tuple[int, ...], destination: tuple[int, ...]) -> Layout:
    if len(source) != len(destination):
        raise ValueError(f"moveaxis needs one destination for each of {source}, not {destination}")
    for name, axes in (("source", source), ("destination", destination)):
        for axis in axes:
            as_axis(axis, old.ndim, name)
    moving = as_axes(source, old.ndim)
    order = [axis for axis in range(old.ndim) if axis not in moving]
    for position, axis in sorted(zip(as_axes(destination, old.ndim), moving, strict=True)):
        order.insert(position, axis)
    return _with_axes(old, tuple(order))


@public
def moveaxis(x: Operand, source: int | Sequence[int], destination: int | Sequence[int], /) -> Array:
    """A view with some axes at new positions, and the others in their old order."""
    array = x if type(x) is Array else as_array(x)
    layout = _moved(array._layout, as_integers(source), as_integers(destination))
    return view_with(array, layout, array._offset)


@lru_cache(maxsize=2048)
def _flipped(old: Layout, axes: tuple[int, ...] | None) -> tuple[Layout, int]:
    """The new layout, and how far its first element lies from the old first one."""
    strides, shift = list(old.strides), 0
    for axis in as_axes(axes, old.ndim):
        if old.shape[axis] > 1:
            shift += (old.shape[axis] - 1) * strides[axis]
            strides[axis] *= -1
    return layout_of(old.device, old.dtype, old.shape, tuple(strides)), shift


@public
def flip(x: Operand, /, axis: Axes = None) -> Array:
    """A view with the elements along these axes, by default all, in reverse order."""
    source = x if type(x) is Array else as_array(x)
    layout, shift = _flipped(source._layout, None if axis is None else as_integers(axis))
    flipped = view_with(source, layout, source._offset + shift)
    return flipped if layout.shape else flipped[()]


@public
def unstack(x: Operand, /, axis: int = 0) -> tuple[Array, ...]:
    """A view for each position along `axis`, without that axis. A vector gives scalars."""
    source = as_array(x)
    gone = as_axis(axis, source.ndim)
    if source.ndim == 1:
        source, layout = movement.copy(source), scalar_layout(source.device, source.dtype)
    else:
        layout = _with_axes(
            source._layout, tuple([kept for kept in range(source.ndim) if kept != gone])
        )
    offset, step = source._offset, source._layout.strides[gone]
    return tuple([view_with(source, layout, offset + i * step) for i in range(source.shape[gone])])


def _parts(name: str, arrays: Sequence[Operand] | Array) -> list[Array]:
    if not hasattr(arrays, "__getitem__"):
        raise TypeError(f"{name} takes a list or tuple of arrays, not {type(arrays).__name__}")
    parts = on_one_device(name, arrays)
    if not parts:
        raise ValueError(f"{name} needs at least one array")
    return parts


@public(also="concatenate")
def concat(
    arrays: Sequence[Operand] | Array, /, axis: int | None = 0, *rest: Any, **more: Any
) -> Array:
    """The arrays joined along an axis that they have. With `axis=None` they are flattened first."""
    if rest or more:
        return with_keywords(concat, locals())
    parts = _parts("concat", arrays)
    if axis is None:
        parts, axis = [reshape(part, -1) for part in parts], 0
    axis = as_axis(axis, parts[0].ndim)
    filled = [part for part in parts if part._layout.size]
    if len(filled) in (0, len(parts)):
        return CONCAT(*parts, axis)
    dtype = infer_concat(*(Given(part.shape, part.dtype) for part in parts), axis).dtypes[0]
    return CONCAT(*(cast(part, dtype) for part in filled), axis)


@public
def stack(arrays: Sequence[Operand] | Array, /, axis: int = 0, *rest: Any, **more: Any) -> Array:
    """Arrays of one shape, joined along a new axis."""
    if rest or more:
        return with_keywords(stack, locals())
    return stack_arrays(_parts("stack", arrays), axis)


@public
def roll(x: Operand, /, shift: int | Sequence[int], axis: Axes = None) -> Array:
    """Elements moved along axes, coming round at the ends. By default `x` is rolled as if flat."""
    source = as_array(x)
    if axis is None:
        return reshape(roll(reshape(source, -1), shift, 0), source.shape)
    steps, axes = as_integers(shift), as_integers(axis)
    if len(steps) == 1:
        steps *= len(axes)
    elif len(axes) == 1:
        axes *= len(steps)
    if len(steps) != len(axes):
        raise ValueError(f"roll needs one shift, or one for each of axes {axes}, not {steps}")
    shifts = [0] * source.ndim
    for step, given in zip(steps, axes, strict=True):
        position = as_axis(given, source.ndim)
        shifts[position] = (shifts[position] + step) % (source.shape[position] or 1)
    return ROLL(source, tuple(shifts)) if any(shifts) else copy(source)


def _repeat_evenly(x: Array, count: int, axis: int) -> Array:
    if count < 0:
        raise ValueError(f"repeats cannot be negative, got {count}")
    return REPEAT(x, count, axis)


@public
def repeat(x: Operand, repeats: Any, /, axis: int | None = None) -> Array:
    """Each element repeated along `axis`. By default `x` is flattened first.

    `repeats` is one count or one for each position. If it is on a device, it is read, in one wait.
    """
    source = as_operand(x, repeats.device) if type(repeats) is Array else as_array(x)
    if axis is None:
        source, axis = reshape(source, -1), 0
    axis = as_axis(axis, source.ndim)
    if isinstance(repeats, int | np.integer):
        return _repeat_evenly(source, operator.index(repeats), axis)
    given, length = as_index_array("repeat", source, repeats), source.shape[axis]
    if given.dtype.kind not in "biu":
        raise TypeError(f"repeats must be integers, not {given.dtype}")
    if given.shape not in ((), (1,), (length,)):
        raise ValueError(f"repeats of shape {given.shape} do not fit an axis of length {length}")
    counts = asnumpy(given)
    if counts.size == 1 or counts.min(initial=0) < 0:
        return _repeat_evenly(source, int(counts.min()), axis)
    may_wrap = int(counts.max(initial=0)) * length >= 2**63
    total = int(counts.sum(dtype=object if may_wrap else dt.int64))
    if type(given) is not Array or given.dtype != dt.int64:
        given = from_host(counts.astype(dt.int64, copy=False), source.device, share=True)
    return REPEAT_EACH(source, given, total, axis)


@public
def tile(x: Operand, repetitions: int | Sequence[int], /) -> Array:
    """Copies of `x` side by side, this many along each of the last axes."""
    source, counts = as_array(x), as_shape(repetitions)
    lengths = (1,) * (len(counts) - source.ndim) + source.shape
    counts = (1,) * (source.ndim - len(counts)) + counts
    shape = tuple(map(operator.mul, lengths, counts))
    if not layout_of(source.device, source.dtype, shape).size:
        return empty_as(source, shape)
    result = source
    for axis in reversed(range(len(shape))):
        if counts[axis] > 1:
            result = REPEAT(reshape(result, (math.prod(lengths[:axis]), -1)), counts[axis], 0)
    return reshape(copy(source) if result is source else result, shape)
