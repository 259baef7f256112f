"""Keys of integers, slices, `...` and None, which give views as in NumPy, and storing in a view."""

from __future__ import annotations

import operator
from types import EllipsisType, NoneType
from typing import Any

import numpy as np

from aclnn_array._api.conversion import asarray
from aclnn_array._api.standard.data_types import convertible
from aclnn_array._core.array import (
    SCALAR_TYPES,
    Array,
    arrays_within,
    may_overlap,
    not_scalar,
)
from aclnn_array._core.call import common_device, require_writable
from aclnn_array._core.movement import assign, cast, copy
from aclnn_array._core.transfer import fed, from_host, host_data
from aclnn_array._ops.gathering import FILL_WHERE

# The parts of a key that pick elements instead of making a view.
ARRAY_PARTS = (Array, np.ndarray, list, tuple, range, bool, np.bool_)
BASIC_PARTS = frozenset((int, slice, NoneType, EllipsisType))


def basic_view(x: Array, parts: tuple[Any, ...]) -> Array:
    """The view that the parts of a key select. Any other kind of part is an IndexError."""
    parts = as_basic(parts)
    # With `...` even one element is a view, and so is any part of what is no scalar.
    is_element = len(parts) == x._layout.ndim and Ellipsis not in parts
    return not_scalar(x)[(*parts, ...) if is_element else parts]


def as_basic(parts: tuple[Any, ...]) -> tuple[Any, ...]:
    """The parts of a key, with Python's integers in place of any other kind."""
    for part in parts:
        if type(part) not in BASIC_PARTS:
            return tuple([one if type(one) in BASIC_PARTS else _as_index(one) for one in parts])
    return parts


def first_out_of_bounds(parts: tuple[Any, ...], shape: tuple[int, ...]) -> IndexError:
    """The error for a key that has an integer out of bounds, with only basic parts before it."""
    axis = 0
    for part in parts:
        if type(part) is int and not -shape[axis] <= part < shape[axis]:
            break
        axis += axes_under_ellipsis(parts, len(shape)) if part is Ellipsis else part is not None
    return IndexError(f"index {part} is out of bounds for axis {axis} of size {shape[axis]}")


def too_many_indices(count: int, ndim: int) -> IndexError:
    return IndexError(f"too many indices: {count} for an array of {ndim} axes")


def axes_under_ellipsis(parts: tuple[Any, ...], ndim: int) -> int:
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
            return int(operator.index(part))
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
    if type(value) is not Array or value._layout.dtype is not target._layout.dtype:
        value = as_value(target, value)
    while value._layout.ndim > target._layout.ndim and value.shape[0] == 1:
        value = basic_view(value, (0,))
    assign(target, value)


def fill_where(target: Array, mask: Array, values: Array) -> None:
    """Store `values` wherever `mask` is true. Both broadcast to `target`."""
    require_writable(target._layout)
    FILL_WHERE(target, unaliased(mask, target), unaliased(cast(values, target.dtype), target))


def unaliased(x: Array, target: Array) -> Array:
    """`x`, or a copy if storing in `target` could change it."""
    return copy(x) if may_overlap(x, target) else x
