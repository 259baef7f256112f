"""Keys of integers, slices, `...` and None, which give views as in NumPy, and storing in a view."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from aclnn_array._api.conversion import asarray
from aclnn_array._api.standard.data_types import convertible
from aclnn_array._core.array import (
    SCALAR_TYPES,
    Array,
    arrays_within,
    may_overlap,
    new_array,
)
from aclnn_array._core.call import common_device, require_writable
from aclnn_array._core.layout import layout_of
from aclnn_array._core.movement import assign, cast, copy
from aclnn_array._core.transfer import fed, from_host, host_data
from aclnn_array._ops.gathering import FILL_WHERE

# The parts of a key that pick elements instead of making a view.
ARRAY_PARTS = (Array, np.ndarray, list, tuple, range, bool, np.bool_)


def basic_view(x: Array, parts: tuple[Any, ...]) -> Array:
    """The view that the parts of a key select. Any other kind of part is an IndexError."""
    layout = x._layout
    old_shape, old_strides, ndim = layout.shape, layout.strides, layout.ndim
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
            count = sum(one is not None and one is not Ellipsis for one in parts)
            raise too_many_indices(count, ndim)
        elif type(part) is slice:
            start, stop, step = part.indices(old_shape[axis])
            length = -((start - stop) // step)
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


def too_many_indices(count: int, ndim: int) -> IndexError:
    return IndexError(f"too many indices: {count} for an array of {ndim} axes")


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
        raise too_many_indices(ndim - left, ndim)
    return left


def _as_index(part: Any) -> int:
    if not isinstance(part, ARRAY_PARTS):
        try:
            return operator.index(part)
        except TypeError:
            pass
    raise IndexError(
        "an index is an integer, a slice, ..., None, or an array of integers or booleans, "
        f"not {type(part).__name__}"
    )


def as_value(target: Array, value: Any) -> Array:
    """An array or nested sequence that is to be stored in `target`, ready to be cast."""
    if type(value) is Array:
        return convertible(value, target.dtype)
    if held := arrays_within(value):
        return asarray(value, target.dtype, device=common_device("assign", (target, *held)))
    if (x := fed(value, target.dtype, target.device)) is not None:
        return x
    return from_host(host_data(value, target.dtype), target.device, share=True)


def store(target: Array, value: Any) -> None:
    """`target[...] = value`, with NumPy's broadcasting and casting."""
    if isinstance(value, SCALAR_TYPES):
        assign(target, value)
        return
    value = as_value(target, value)
    while value.ndim > target.ndim and value.shape[0] == 1:
        value = basic_view(value, (0,))
    assign(target, value)


def fill_where(target: Array, mask: Array, values: Array) -> None:
    """Store `values` wherever `mask` is true. Both broadcast to `target`."""
    require_writable(target._layout)
    FILL_WHERE(target, unaliased(mask, target), unaliased(cast(values, target.dtype), target))


def unaliased(x: Array, target: Array) -> Array:
    """`x`, or a copy if storing in `target` could change it."""
    return copy(x) if may_overlap(x, target) else x
