"""`x[key]` and `x[key] = value`. Basic keys give views, as in NumPy."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import cache
from itertools import repeat
from types import EllipsisType, ModuleType, NoneType
from typing import Any

import numpy as np

from aclnn_array._api.conversion import asarray
from aclnn_array._api.standard.data_types import convertible
from aclnn_array._core.array import (
    SCALAR_TYPES,
    Array,
    allocate,
    arrays_within,
    as_scalar,
    new_array,
    not_scalar,
    viewable,
)
from aclnn_array._core.call import common_device
from aclnn_array._core.layout import layout_of
from aclnn_array._core.movement import ASSIGN, assign
from aclnn_array._core.scalar_results import (
    ScalarLayout,
    is_immutable,
    note_copy_for_view,
    scalar_layout,
)
from aclnn_array._core.transfer import fed, from_host, host_data

# The parts of a key that pick elements instead of making a view.
ARRAY_PARTS = (Array, np.ndarray, list, tuple, range, bool, np.bool_)
_BASIC_TYPES = frozenset((int, slice, NoneType, EllipsisType))
_KNOWN_PARTS = (*ARRAY_PARTS, *_BASIC_TYPES, np.generic)


def get_item(x: Array, key: Any, copy_element: bool = False) -> Array:
    """With `copy_element`, what NumPy gives as a scalar is a copy, so that swaps work."""
    layout = x._layout
    old_shape, old_strides, ndim = layout.shape, layout.strides, layout.ndim
    if type(key) is Array and key._layout.ndim:
        picked: Array = _array_keys().get_by_array(x, key)
        return picked
    parts = key if type(key) is tuple else (key,)
    shape: tuple[int, ...] = ()
    strides: tuple[int, ...] = ()
    offset, axis = x._offset, 0
    try:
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
                    raise IndexError(
                        f"index {index} is out of bounds for axis {axis} of size {length}"
                    )
                offset += index % length * old_strides[axis]
                axis += 1
    except IndexError:  # Looking for arrays only now costs basic keys nothing.
        parts = _with_foreign_arrays(parts) if copy_element else parts
        if not _has_arrays(parts):
            raise
        axis = -1
    if axis < 0:
        return _picked(x, parts)
    if axis < ndim:
        shape += old_shape[axis:]
        strides += old_strides[axis:]
    result = new_array(x._buffer, layout_of(layout.device, layout.dtype, shape, strides), offset)
    if not copy_element:
        return result
    if not shape and Ellipsis not in parts:
        return ASSIGN(allocate(scalar_layout(layout.device, layout.dtype)), result)
    return result if ndim else get_item(viewable(x), key)


def _picked(x: Array, parts: tuple[Any, ...]) -> Array:
    arrays: list[Any] = [part for part in parts if isinstance(part, ARRAY_PARTS)]
    has_ellipsis = any(part is Ellipsis for part in parts)
    gives_element = len(parts) == x.ndim and all(map(_is_integer, parts))
    numpy_gives_view = not gives_element and all(map(_stands_for_int, arrays))
    if numpy_gives_view and is_immutable(arrays[0]._layout):
        # NumPy's scalars are basic indices. A view is worth the wait; an element needs none.
        return get_item(x, tuple(int(part) if type(part) is Array else part for part in parts))
    picked: Array = _array_keys().get_picked(x, parts)
    picked = not_scalar(picked) if has_ellipsis else as_scalar(picked)
    if numpy_gives_view:
        note_copy_for_view(picked)
    return picked


def _is_integer(part: Any) -> bool:
    return type(part) is Array or isinstance(part, int | np.integer)


def _stands_for_int(part: Any) -> bool:
    return (
        type(part) is Array
        and part.dtype.kind in "iu"
        and part.device._real is None
        and type(part._layout) is ScalarLayout
    )


@cache
def _array_keys() -> ModuleType:
    """Imported late, since it builds on basic keys."""
    from aclnn_array._api.array import advanced_indexing as array_keys

    return array_keys


def _has_arrays(parts: tuple[Any, ...]) -> bool:
    return any(map(isinstance, parts, repeat(ARRAY_PARTS)))


def _with_foreign_arrays(parts: tuple[Any, ...]) -> tuple[Any, ...]:
    """A key with a Series, a deque or a CuPy array in it, with arrays in their place."""
    if all(map(isinstance, parts, repeat(_KNOWN_PARTS))):
        return parts
    return tuple(part if isinstance(part, _KNOWN_PARTS) else _as_array_part(part) for part in parts)


def _as_array_part(part: Any) -> Any:
    if hasattr(part, "__cuda_array_interface__"):
        return asarray(part)
    is_sequence = isinstance(part, Sequence) and not isinstance(part, str | bytes)
    return np.asarray(part) if is_sequence or hasattr(part, "__array__") else part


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
        value = get_item(value, 0)
    assign(target, value)


def set_item(x: Array, key: Any, value: Any) -> None:
    parts = key if type(key) is tuple else (key,)
    if _BASIC_TYPES.issuperset(map(type, parts)):
        store(get_item(x, key), value)
    elif _has_arrays(parts := _with_foreign_arrays(parts)):
        _array_keys().set_picked(x, parts, value)
    else:
        store(get_item(x, key), value)
