"""`x[key]` and `x[key] = value`: chooses between basic and advanced indexing."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np

from aclnn_array._api.array.advanced_indexing import get_by_array, get_picked, set_picked
from aclnn_array._api.array.basic_indexing import (
    ARRAY_PARTS,
    BASIC_PARTS,
    as_basic,
    axes_under_ellipsis,
    basic_view,
    first_out_of_bounds,
    store,
    too_many_indices,
)
from aclnn_array._api.conversion import asarray
from aclnn_array._core.array import (
    Array,
    allocate,
    as_scalar,
    not_scalar,
    view,
    view_with,
    viewable,
)
from aclnn_array._core.conversion import only_value
from aclnn_array._core.deferred import checked_devices, may_be_pending
from aclnn_array._core.layout import MAX_RANK, Layout, cut
from aclnn_array._core.movement import ASSIGN, copy
from aclnn_array._core.profiling import profiles
from aclnn_array._core.scalar_results import (
    WRITES_TO_COPY,
    ScalarLayout,
    acts_as_numpy,
    copies_for_views,
    is_immutable,
    note_copy_for_view,
    scalar_layout,
)
from aclnn_array._core.subscripter import Subscripter
from aclnn_array._core.tracing import tracers

_blank = object.__new__
_INTEGERS = (int, np.integer)
_KNOWN_PARTS = (*ARRAY_PARTS, *BASIC_PARTS, np.generic)


class Subscripts(Array):  # type: ignore[misc]
    """`_api/wiring.py` adds these to `Array`."""

    def __getitem__(self, key: Any, /) -> Array:
        # Small programs spend most of their time here, so a view is made with no further call.
        layout = self._layout
        own = None if tracers or profiles else layout.device._subscripter
        ndim = layout.ndim
        if type(key) is tuple:
            parts = key
            for part in key:
                if type(part) is not int:
                    break
            else:
                if len(key) == ndim:
                    element = None if own is None else own.element(self, key)
                    return _element(self, parts) if element is None else element
        elif type(key) is int and ndim == 1:
            element = None if own is None else own.element(self, key)
            return _element(self, (key,)) if element is None else element
        elif type(key) is Array:
            return _get_other(self, (key,), own)
        else:
            parts = (key,)
        offset, axis = self._offset, 0
        # Each part cuts one axis. The key of a plain cut is an integer, which is quickest to find.
        for part in parts:
            if type(part) is slice and axis < layout.ndim:
                start, stop, step = part.indices(layout.shape[axis])
                stride = layout.strides[axis]
                if step == 1 and start < stop:
                    offset += start * stride
                    length = stop - start
                    how: Any = length * MAX_RANK + axis
                else:
                    length = -((start - stop) // step)
                    if length > 0:
                        offset += start * stride
                        stride *= step if length > 1 else 1
                    else:
                        length = 0
                    how = (axis, length, stride)
                layout = layout._cuts.get(how) or cut(layout, how, axis, length, stride)
                axis += 1
            elif type(part) is int and axis < layout.ndim:
                length = layout.shape[axis]
                if part < 0:
                    part += length
                if part < 0 or part >= length:
                    return _get_bad(self, parts, first_out_of_bounds(parts, self.shape))
                offset += part * layout.strides[axis]
                layout = layout._cuts.get(axis) or cut(layout, axis, axis, None)
            elif part is None:
                layout = layout._cuts.get(~axis) or cut(layout, ~axis, axis, 1)
                axis += 1
            elif part is Ellipsis and BASIC_PARTS.issuperset(map(type, parts)):
                axis += axes_under_ellipsis(parts, ndim)
            elif type(part) is int or type(part) is slice:
                count = sum(one is not None and one is not Ellipsis for one in parts)
                return _get_bad(self, parts, too_many_indices(count, ndim))
            else:
                return _get_other(self, parts, own)
        if not ndim:
            return view(viewable(self), layout.shape, layout.strides)
        if tracers:
            return view_with(self, layout, offset)
        result = _blank(Array)
        result._buffer = self._buffer
        result._layout = layout
        result._offset = offset
        result._native = None if own is None or self._native is None else self._native[key]
        try:
            base = self._base
        except AttributeError:
            base = self._base = None
        result._base = self if base is None else base
        return result

    def __setitem__(self, key: Any, value: Any, /) -> None:
        if copies_for_views and id(self._buffer) in copies_for_views:
            acts_as_numpy(WRITES_TO_COPY)
        layout = self._layout
        own = layout.device._subscripter
        if tracers or profiles or layout.overlaps or (checked_devices and may_be_pending()):
            own = None
        if type(key) is tuple:
            for part in key:
                if type(part) is not int and type(part) not in BASIC_PARTS:
                    return _set_other(self, key, value, own)
        elif type(key) not in BASIC_PARTS:
            return _set_other(self, (key,), value, own)
        if own is None or not own.store(self, key, value):
            store(basic_view(self, key if type(key) is tuple else (key,)), value)
        return None


def _element(x: Array, parts: tuple[Any, ...]) -> Array:
    """What NumPy gives as a scalar is a copy, so that swaps work."""
    layout = x._layout
    element = basic_view(x, parts)
    return ASSIGN(allocate(scalar_layout(layout.device, layout.dtype)), element)


def _get_bad(x: Array, parts: tuple[Any, ...], error: IndexError) -> Array:
    """A key that is wrong as a basic one may be right, or wrong otherwise, if it has arrays."""
    if not _has_arrays(parts := _with_foreign_arrays(parts)):
        raise error
    return _picked(x, parts)


def _get_other(x: Array, parts: tuple[Any, ...], own: Subscripter | None) -> Array:
    """`x[parts]`, where some part is an array or of an unusual type."""
    # Reading indices is a wait, which raises deferred errors. Only the namespace knows those.
    own = None if checked_devices and may_be_pending() else own
    if own is not None and (picked := own.picked(x, parts)) is not None:
        return picked
    if len(parts) == 1 and type(index := parts[0]) is Array:
        return get_by_array(x, index) if index._layout.ndim else _picked(x, parts, own)
    if not _has_arrays(parts):
        try:
            plain = as_basic(parts)
        except IndexError as error:
            return _get_bad(x, parts, error)
        return x[plain]
    return _picked(x, _with_foreign_arrays(parts), own)


def _set_other(x: Array, parts: tuple[Any, ...], value: Any, own: Subscripter | None) -> None:
    if own is not None and own.store_picked(x, parts, value):
        return
    if _has_arrays(parts := _with_foreign_arrays(parts)):
        set_picked(x, parts, value)
    else:
        store(basic_view(x, parts), value)


def _picked(x: Array, parts: tuple[Any, ...], own: Subscripter | None = None) -> Array:
    scalar = _scalar_for_view(x, parts)
    picked = None
    if scalar is not None and is_immutable(scalar):
        # NumPy's scalars are basic indices, so wait for their values in order to give a view.
        return _at_integers(x, parts)
    if scalar is not None and own is not None and scalar.device is x._layout.device:
        try:  # On the host, reading the integers is quicker than a gather.
            picked = copy(_at_integers(x, parts))
        except IndexError:
            picked = None
    if picked is None:
        picked = get_picked(x, parts)
    if not picked._layout.ndim:
        has_ellipsis = any(part is Ellipsis for part in parts)
        picked = not_scalar(picked) if has_ellipsis else as_scalar(picked)
    if scalar is not None:
        note_copy_for_view(picked)
    return picked


def _scalar_for_view(x: Array, parts: tuple[Any, ...]) -> Layout | None:
    """If NumPy would give a view, since the key's arrays are integer scalars: the layout of one.

    That is one on another device than `x`, if any is.
    """
    found, integers = None, 0
    for part in parts:
        if type(part) is Array:
            layout = part._layout
            is_integer = type(layout) is ScalarLayout and layout.dtype.kind in "iu"
            if not is_integer or layout.device._real:
                return None
            if found is None or layout.device is not x._layout.device:
                found = layout
            integers += 1
        elif type(part) is not int and isinstance(part, ARRAY_PARTS):
            return None
        elif isinstance(part, _INTEGERS):
            integers += 1
    return None if integers == len(parts) == x._layout.ndim else found


def _at_integers(x: Array, parts: tuple[Any, ...]) -> Array:
    return x[tuple([only_value(i) if type(i) is Array else i for i in parts])]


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
