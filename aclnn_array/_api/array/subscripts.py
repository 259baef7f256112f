"""`x[key]` and `x[key] = value`: chooses between basic and advanced indexing."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import repeat
from types import EllipsisType, NoneType
from typing import Any

import numpy as np

from aclnn_array._api.array.advanced_indexing import get_by_array, get_picked, set_picked
from aclnn_array._api.array.basic_indexing import ARRAY_PARTS, basic_view, store
from aclnn_array._api.conversion import asarray
from aclnn_array._core.array import Array, allocate, as_scalar, not_scalar, viewable
from aclnn_array._core.movement import ASSIGN
from aclnn_array._core.scalar_results import (
    WRITES_TO_COPY,
    ScalarLayout,
    acts_as_numpy,
    copies_for_views,
    is_immutable,
    note_copy_for_view,
    scalar_layout,
)

_BASIC_TYPES = frozenset((int, slice, NoneType, EllipsisType))
_KNOWN_PARTS = (*ARRAY_PARTS, *_BASIC_TYPES, np.generic)


class Subscripts(Array):  # type: ignore[misc]
    """`_api/wiring.py` adds these to `Array`."""

    def __getitem__(self, key: Any, /) -> Array:
        if type(key) is Array and key._layout.ndim:
            return get_by_array(self, key)
        parts = key if type(key) is tuple else (key,)
        try:
            result = basic_view(self, parts)
        except IndexError:  # Looking for arrays only now costs basic keys nothing.
            parts = _with_foreign_arrays(parts)
            if not _has_arrays(parts):
                raise
        else:
            layout = result._layout
            if not layout.ndim and Ellipsis not in parts:
                # What NumPy gives as a scalar is a copy, so that swaps work.
                return ASSIGN(allocate(scalar_layout(layout.device, layout.dtype)), result)
            return result if self._layout.ndim else basic_view(viewable(self), parts)
        return _picked(self, parts)

    def __setitem__(self, key: Any, value: Any, /) -> None:
        if copies_for_views and id(self._buffer) in copies_for_views:
            acts_as_numpy(WRITES_TO_COPY)
        parts = key if type(key) is tuple else (key,)
        is_basic = _BASIC_TYPES.issuperset(map(type, parts))
        if not is_basic and _has_arrays(parts := _with_foreign_arrays(parts)):
            set_picked(self, parts, value)
        else:
            store(basic_view(self, parts), value)


def _picked(x: Array, parts: tuple[Any, ...]) -> Array:
    arrays: list[Any] = [part for part in parts if isinstance(part, ARRAY_PARTS)]
    has_ellipsis = any(part is Ellipsis for part in parts)
    gives_element = len(parts) == x.ndim and all(map(_is_integer, parts))
    numpy_gives_view = not gives_element and all(map(_stands_for_int, arrays))
    if numpy_gives_view and is_immutable(arrays[0]._layout):
        # NumPy's scalars are basic indices, so wait for their values in order to give a view.
        return basic_view(x, tuple(int(part) if type(part) is Array else part for part in parts))
    picked = get_picked(x, parts)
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
