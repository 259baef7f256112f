"""NumPy's functions that store in an array."""

from __future__ import annotations

from typing import Any

import numpy as np

from aclnn_array._api.arguments import together
from aclnn_array._api.array.basic_indexing import as_value, fill_where, unaliased
from aclnn_array._api.array.indices import as_index_array, in_mode
from aclnn_array._api.numpy.assembling import resize
from aclnn_array._api.numpy.memory import Flat
from aclnn_array._api.standard.statistics import cumulative_sum
from aclnn_array._api.ufuncs import as_mask, require_cast
from aclnn_array._core import deferred
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.call import common_device, require_writable
from aclnn_array._core.movement import cast
from aclnn_array._core.public import public
from aclnn_array._core.shapes import as_axis
from aclnn_array._core.tracing import plain
from aclnn_array._core.transfer import as_operand, in_one_pass
from aclnn_array._ops.creation import iota
from aclnn_array._ops.gathering import gather
from aclnn_array._ops.views import broadcast_to, reshape


def _require_target(name: str, target: Any, *others: Any) -> None:
    if type(target) is not Array:
        raise TypeError(f"{name} writes to an array of ours, not to {type(target).__name__}")
    common_device(name, (target, *others))


@public
def copyto(dst: Array, src: Operand, casting: str = "same_kind", where: Operand = True) -> None:
    """Store `src`, broadcast, in `dst` wherever `where` is true."""
    _require_target("copyto", dst, src, where)
    if type(number := plain(src)) in (int, float, complex):
        require_cast("copyto", dt.promote(dst.dtype, type(number)), dst.dtype, casting)
    else:
        src = as_operand(src, dst.device)
        require_cast("copyto", src.dtype, dst.dtype, casting)
    if where is True:
        dst[...] = src
        return
    values = as_value(dst, src)
    while values.ndim > dst.ndim and values.shape[0] == 1:
        values = values[0]
    mask = broadcast_to(as_mask(where, dst.device), dst.shape)
    fill_where(dst, mask, broadcast_to(values, dst.shape))


@public
def put(a: Array, ind: Operand, v: Operand, mode: str = "raise") -> None:
    """`a.flat[ind] = v`, with `v` repeated as needed. Indices may also "wrap" or "clip"."""
    _require_target("put", a, ind, v)
    places = as_index_array("put", a, ind).reshape(-1)
    if places.dtype.kind not in "biu":
        raise TypeError(f"put takes integer indices, not {places.dtype}")
    if places.size and not a.size:
        raise IndexError("put cannot store in an empty array")
    Flat(a)[in_mode(places, a.size, mode)] = v if type(v) in (int, float) else as_value(a, v)


def _mask_and_values(name: str, a: Array, mask: Operand, values: Operand) -> tuple[Array, Array]:
    _require_target(name, a, mask, values)
    flags = cast(as_operand(mask, a.device), dt.bool_)
    if flags.size != a.size:
        raise ValueError(f"{name} needs a mask of {a.size} elements, not {flags.size}")
    if isinstance(values, Array | np.ndarray) and values.ndim:
        require_cast(name, dt.as_dtype(values.dtype), a.dtype, "safe")
    flags = flags if flags.shape == a.shape else reshape(flags, a.shape)
    return flags, reshape(as_value(a, values), -1)


@public
def putmask(a: Array, /, mask: Operand, values: Operand) -> None:
    """Where `mask` is true, store the value of the same position. `values` repeats as needed."""
    flags, given = _mask_and_values("putmask", a, mask, values)
    if given.size:
        repeat = reshape if given.size == a.size else resize
        fill_where(a, flags, given[0] if given.size == 1 else repeat(given, a.shape))


@public
def place(arr: Array, mask: Operand, vals: Operand) -> None:
    """Store the values in turn where `mask` is true, repeated as needed. It does not wait."""
    flags, given = _mask_and_values("place", arr, mask, vals)
    given = cast(given, arr.dtype)
    if not given.size:
        deferred.forbid(flags, lambda: ValueError("place has no values to store"))
    elif given.size == 1:
        fill_where(arr, flags, given[0])
    elif arr.size:
        require_writable(arr._layout)
        if in_one_pass(np.place, arr, unaliased(flags, arr), unaliased(given, arr)) is None:
            turns = (cumulative_sum(reshape(flags, -1)) - 1) % given.size
            fill_where(arr, flags, reshape(gather(given, turns), arr.shape))


@public
def put_along_axis(arr: Array, indices: Operand, values: Operand, axis: int | None) -> None:
    """In each line along `axis`, store at the places that the same line of `indices` names."""
    _require_target("put_along_axis", arr, indices, values)
    places = together("put_along_axis", arr, indices)[1]
    if places.dtype.kind not in "iu":
        raise IndexError(f"put_along_axis takes integer indices, not {places.dtype}")
    if places.ndim != (1 if axis is None else arr.ndim):
        raise ValueError(f"indices of shape {places.shape} do not fit shape {arr.shape}")
    if axis is None:
        Flat(arr)[places] = broadcast_to(as_value(arr, values), places.shape)
        return
    axis = as_axis(axis, arr.ndim)
    key = [
        places if i == axis else reshape(iota(n, arr.device), (n, *[1] * (arr.ndim - i - 1)))
        for i, n in enumerate(arr.shape)
    ]
    arr[tuple(key)] = values
