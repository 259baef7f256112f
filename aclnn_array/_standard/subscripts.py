"""`x[key]` and `x[key] = value`. Basic keys give views, as in NumPy."""

from __future__ import annotations

import operator
from typing import Any

from aclnn_array._core.array import SCALAR_TYPES, Array, new_array
from aclnn_array._core.layout import layout_of
from aclnn_array._core.movement import assign
from aclnn_array._core.transfer import from_host, host_data
from aclnn_array._standard.data_types import convertible


def get_item(x: Array, key: Any) -> Array:
    layout = x._layout
    old_shape, old_strides, ndim = layout.shape, layout.strides, layout.ndim
    parts = key if type(key) is tuple else (key,)
    shape: tuple[int, ...] = ()
    strides: tuple[int, ...] = ()
    offset, axis = x._offset, 0
    for part in parts:
        if part is None:
            shape += (1,)
            strides += (0,)
        elif part is Ellipsis:
            end = axis + _axes_under_ellipsis(parts, ndim)
            shape += old_shape[axis:end]
            strides += old_strides[axis:end]
            axis = end
        elif axis == ndim:
            raise _too_many_indices(parts, ndim)
        elif type(part) is slice:
            start, stop, step = part.indices(old_shape[axis])
            length = stop - start if step == 1 else len(range(start, stop, step))
            stride = old_strides[axis]
            if length > 0:
                offset += start * stride
            shape += (length if length > 0 else 0,)
            strides += (stride * step if length > 1 else stride,)
            axis += 1
        else:
            index, length = part if type(part) is int else _as_index(part), old_shape[axis]
            if not -length <= index < length:
                raise IndexError(f"index {index} is out of bounds for axis {axis} of size {length}")
            offset += index % length * old_strides[axis]
            axis += 1
    if axis < ndim:
        shape += old_shape[axis:]
        strides += old_strides[axis:]
    return new_array(x._buffer, layout_of(layout.device, layout.dtype, shape, strides), offset)


def _indexed_axes(parts: tuple[Any, ...]) -> int:
    return sum(part is not None and part is not Ellipsis for part in parts)


def _too_many_indices(parts: tuple[Any, ...], ndim: int) -> IndexError:
    return IndexError(f"too many indices: {_indexed_axes(parts)} for an array of {ndim} axes")


def _axes_under_ellipsis(parts: tuple[Any, ...], ndim: int) -> int:
    left, ellipses = ndim, 0
    for part in parts:
        if part is Ellipsis:
            ellipses += 1
        elif part is not None:
            left -= 1
    if ellipses > 1:
        raise IndexError("an index can have only one ellipsis ('...')")
    if left < 0:
        raise _too_many_indices(parts, ndim)
    return left


def _as_index(part: Any) -> int:
    if not isinstance(part, bool):
        try:
            return operator.index(part)
        except TypeError:
            pass
    raise IndexError(f"an index is an integer, a slice, ... or None, not {type(part).__name__}")


def store(target: Array, value: Any) -> None:
    """`target[...] = value`, with NumPy's broadcasting and casting."""
    if isinstance(value, SCALAR_TYPES):
        assign(target, value)
        return
    if type(value) is not Array:
        value = from_host(host_data(value, target.dtype), target.device, share=True)
    while value.ndim > target.ndim and value.shape[0] == 1:
        value = get_item(value, 0)
    assign(target, convertible(value, target.dtype))


def set_item(x: Array, key: Any, value: Any) -> None:
    store(get_item(x, key), value)
