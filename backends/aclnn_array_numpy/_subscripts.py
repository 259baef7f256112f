"""Indexing by NumPy itself, for the keys and values that mean the same there."""

from __future__ import annotations

from types import EllipsisType, NoneType
from typing import Any

import numpy as np

from aclnn_array import Array
from aclnn_array.backend import Layout, allocate, layout_of
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.dtypes import DType
from aclnn_array.backend.movement import Subscripter, scalar_layout
from aclnn_array_numpy._arrays import native

_blank, _FLOAT64, _INT64 = object.__new__, dt.float64, dt.int64
# What NumPy raises for a bad key or value. The namespace has messages of its own.
_ERRORS = (IndexError, OverflowError, TypeError, ValueError)
_INTEGERS = frozenset((int, np.int64, np.int32))
_OTHER_PARTS = frozenset((slice, NoneType, EllipsisType))
# NumPy would read a huge uint64 as a negative index.
_INDEX_DTYPES = frozenset((dt.int64, dt.int32, dt.int16, dt.int8, dt.uint32, dt.uint16, dt.uint8))
# A larger number may overflow with a warning, which the namespace does not give.
_FITS_ANY_FLOAT = 65504
# With slices in the key NumPy's result may not be row-major, and copying a large one is slow.
_MAX_REORDERED = 1 << 14
_NUMBERS = frozenset((bool, int, float, np.float64))


class NumpySubscripter(Subscripter):
    def element(self, x: Array, key: Any) -> Array | None:
        try:
            value = (native(x) if x._native is None else x._native)[key]
        except _ERRORS:
            return None
        result = _blank(Array)
        result._buffer = result._native = value.__array__()
        result._layout = x._layout._element or _element_of(x._layout)
        result._offset = 0
        return result

    def picked(self, x: Array, parts: tuple[Any, ...]) -> Array | None:
        layout, index = x._layout, parts[0]
        given = index._layout if type(index) is Array and len(parts) == 1 else None
        if given and given.dtype is _INT64 and given.ndim and given.device is layout.device:
            key = native(index) if index._native is None else index._native
        elif (key := _numpy_key(x, parts)) is None:
            return None
        elif type(key) is list:
            return self.element(x, tuple(key))
        try:
            data = (native(x) if x._native is None else x._native)[key]
        except _ERRORS:
            return None
        shape = data.shape
        if 0 in shape:  # NumPy then skips its checks, which only an empty index can do without.
            is_checked = given is not None and not given.size
            return allocate(layout_of(layout.device, layout.dtype, shape)) if is_checked else None
        if len(shape) > 1:
            data = np.ascontiguousarray(data)
        result = _blank(Array)
        result._buffer = result._native = data
        result._layout = layout_of(layout.device, layout.dtype, shape)
        result._offset = 0
        return result

    def store(self, x: Array, key: Any, value: Any) -> bool:
        layout = x._layout
        values = native(x) if x._native is None else x._native
        try:
            if type(value) is not Array:
                is_double = type(value) is float and layout.dtype is _FLOAT64
                if not is_double and not _is_quiet(value, layout.dtype):
                    return False
                values[key] = value
                return True
            given = value._layout
            if given.dtype is not layout.dtype or given.device is not layout.device:
                return False
            source = native(value) if value._native is None else value._native
            if not given.ndim:
                values[key] = source
                return True
            target = values[key]
            # NumPy copies a source that overlaps, except for vectors with unequal strides.
            if value._buffer is x._buffer and target.strides != source.strides and target.ndim < 2:
                source = source.copy()
            target[...] = source  # One element is no view, and raises.
        except _ERRORS:
            return False
        return True

    def store_picked(self, x: Array, parts: tuple[Any, ...], value: Any) -> bool:
        if (key := _numpy_key(x, parts)) is None:
            return False
        if type(key) is list:
            return self.store(x, tuple(key), value)
        layout = x._layout
        for part in parts:
            if type(part) is Array and part._buffer is x._buffer:
                return False
        if type(value) is Array:
            given = value._layout
            if given.dtype is not layout.dtype or given.device is not layout.device:
                return False
            # Among repeats the last wins, if NumPy has no reason to walk in another order.
            if given.ndim and not all(p._layout.dense for p in (*parts, value) if type(p) is Array):
                return False
        elif not _is_quiet(value, layout.dtype):
            return False
        try:
            overlaps = type(value) is Array and value._buffer is x._buffer
            native(x)[key] = native(value).copy() if overlaps else native(value)
        except _ERRORS:
            return False
        return True


def _element_of(layout: Layout) -> Layout:
    layout._element = scalar_layout(layout.device, layout.dtype)
    return layout._element


def _is_quiet(value: Any, dtype: DType) -> bool:
    """Whether it is a number that NumPy stores in `dtype` with no warning."""
    if type(value) not in _NUMBERS:
        return type(value) is dtype.type
    if dtype.kind in "biu":
        return type(value) is int or type(value) is bool
    if dtype.kind == "V":
        return type(value) in (int, bool) and -_FITS_ANY_FLOAT < value < _FITS_ANY_FLOAT
    return dtype is dt.float64 or bool(-_FITS_ANY_FLOAT < value < _FITS_ANY_FLOAT)


def _numpy_key(x: Array, parts: tuple[Any, ...]) -> Any:
    """The key for NumPy, as a list if it is the integers of one element. None declines."""
    key, device = [], x._layout.device
    picks = scalars = 0
    for part in parts:
        if type(part) is Array:
            layout = part._layout
            if layout.device is not device or not layout.size:
                return None
            if layout.dtype not in _INDEX_DTYPES and not (layout.dtype is dt.bool_ and layout.ndim):
                return None
            if layout.ndim:
                picks += 1
            else:
                scalars += 1
            key.append(native(part) if part._native is None else part._native)
        elif type(part) in _INTEGERS:
            scalars += 1
            key.append(part)
        elif type(part) in _OTHER_PARTS and x._layout.size <= _MAX_REORDERED:
            key.append(part)
        else:
            return None
    if picks:
        return tuple(key)
    return key if scalars == len(key) == x._layout.ndim else None
