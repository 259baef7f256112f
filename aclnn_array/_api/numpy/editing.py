"""Copies of arrays with slices added or removed, and quarter turns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from aclnn_array._api.arguments import setting, together
from aclnn_array._api.conversion import asarray
from aclnn_array._api.numpy.aliases import array, swapaxes
from aclnn_array._api.standard.data_types import astype
from aclnn_array._api.standard.indexing import take
from aclnn_array._api.standard.manipulation import concat, flip, moveaxis
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.movement import as_array
from aclnn_array._core.public import public
from aclnn_array._core.shapes import as_axis
from aclnn_array._core.tracing import plain
from aclnn_array._ops.views import broadcast_to, reshape


def _along(x: Array, axis: int | None) -> tuple[Array, int]:
    return (reshape(x, -1), 0) if axis is None else (x, as_axis(axis, x.ndim))


def _places(obj: Any) -> Any:
    return obj if isinstance(obj, slice | int | list) else setting(obj)


@public
def delete(arr: Operand, obj: Any, axis: int | None = None) -> Array:
    """`arr` without the slices at `obj`. If `obj` is on a device, this waits."""
    x, axis = _along(as_array(arr), axis)
    return take(x, np.delete(np.arange(x.shape[axis]), _places(obj)), axis)


@public
def insert(arr: Operand, obj: Any, values: Operand, axis: int | None = None) -> Array:
    """`arr` with `values` before the slices at `obj`. If `obj` is on a device, this waits."""
    x, new = together("insert", arr, values)
    if type(plain(values)) in (int, float):  # A number that the dtype cannot hold is an error.
        new = asarray(values, x.dtype, device=x.device)
    x, axis = _along(x, axis)
    length, places = x.shape[axis], _places(obj)
    places = np.arange(*places.indices(length)) if isinstance(places, slice) else np.asarray(places)
    count = int(places.sum()) if places.dtype.kind == "b" else places.size
    if count == 1:  # Any number of slices can go to one place.
        new = array(new, copy=None, ndmin=x.ndim)
        new = new if places.ndim else moveaxis(new, 0, axis)
        count = new.shape[axis]
    new = broadcast_to(astype(new, x.dtype), (*x.shape[:axis], count, *x.shape[axis + 1 :]))
    order = np.insert(np.arange(length), places if places.size else [], length + np.arange(count))
    return take(concat([x, new], axis), order, axis)


@public
def rot90(m: Operand, k: int = 1, axes: Sequence[int] = (0, 1)) -> Array:
    """A view turned `k` quarters from the first of `axes` towards the second."""
    x = as_array(m)
    plane = [as_axis(axis, x.ndim) for axis in axes]
    if len(plane) != 2 or plane[0] == plane[1]:
        raise ValueError(f"rot90 needs two different axes, not {axes}")
    first, second = plane
    flipped = flip(x, ((), second, (first, second), first)[k % 4])
    return swapaxes(flipped, first, second) if k % 2 else flipped
