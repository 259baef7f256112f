"""`add.at`, `add.reduce`, `add.accumulate` and `add.outer`, and the same for its kin."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from aclnn_array._api.arguments import beside, on_one_device
from aclnn_array._api.array.advanced_indexing import picked_places, scatter
from aclnn_array._api.array.basic_indexing import ARRAY_PARTS
from aclnn_array._api.array.indices import unless_clamped
from aclnn_array._api.standard import statistics, utility
from aclnn_array._api.standard.elementwise import (
    add,
    logical_and,
    logical_or,
    maximum,
    minimum,
    multiply,
    subtract,
)
from aclnn_array._api.standard.manipulation import expand_dims, moveaxis
from aclnn_array._api.standard.searching import searchsorted
from aclnn_array._api.standard.sorting import argsort
from aclnn_array._api.standard.statistics import cumulative_prod, cumulative_sum
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.call import common_device, require_writable
from aclnn_array._core.movement import as_array, cast, copy
from aclnn_array._core.public import public
from aclnn_array._core.shapes import Axes, as_axes, as_axis
from aclnn_array._core.transfer import host_memory, read
from aclnn_array._ops.gathering import gather, gathered_shape
from aclnn_array._ops.views import broadcast_to, reshape

Binary = Callable[..., Array]

_REDUCTIONS: dict[Binary, Binary] = {
    add: statistics.sum,
    multiply: statistics.prod,
    maximum: statistics.max,
    minimum: statistics.min,
    logical_and: utility.all,
    logical_or: utility.any,
}
_SCANS: dict[Binary, Binary] = {add: cumulative_sum, multiply: cumulative_prod}


@public(module="_pickles", name="ufunc_outer")
def outer(function: Binary, x1: Operand, x2: Operand, /) -> Array:
    first, second = on_one_device("outer", (x1, x2))
    return function(first[(..., *[None] * second.ndim)], second)


@public(module="_pickles", name="ufunc_reduce")
def reduce(function: Binary, x: Operand, /, axis: Axes = 0, *, keepdims: bool = False) -> Array:
    source = as_array(x)
    if function is not subtract:
        return _REDUCTIONS[function](source, axis, keepdims=keepdims)
    axes = as_axes(axis, source.ndim)
    if len(axes) != 1:
        raise ValueError("subtract depends on the order, so it reduces along exactly one axis")
    lines = moveaxis(source, axes[0], 0)
    result = lines[0] - statistics.sum(lines[1:], 0, source.dtype)
    return expand_dims(result, axes) if keepdims else result


@public(module="_pickles", name="ufunc_accumulate")
def accumulate(function: Binary, x: Operand, /, axis: int = 0) -> Array:
    source = as_array(x)
    axis = as_axis(axis, source.ndim)
    if function in _SCANS:
        return _SCANS[function](source, axis)
    result = copy(cast(source, dt.bool_) if function in (logical_and, logical_or) else source)
    lines = moveaxis(result, axis, 0)
    if function is subtract:
        lines[1:] = lines[:1] - cumulative_sum(lines[1:], 0, source.dtype)
        return result
    for step in _doublings(len(lines)):
        lines[step:] = function(lines[:-step], lines[step:])
    return result


def _doublings(length: int) -> list[int]:
    return [1 << power for power in range(max(length - 1, 0).bit_length())]


@public(module="_pickles", name="ufunc_at")
def at(function: Binary, x: Array, key: Any, values: Operand, /) -> None:
    if type(x) is not Array:
        raise TypeError(f"at changes an aclnn_array array in place, not {type(x).__name__}")
    require_writable(x._layout)
    common_device("at", (x, values))
    if not any(isinstance(part, ARRAY_PARTS) for part in (key if type(key) is tuple else (key,))):
        x[key] = function(x[key], values)
        return
    base, axis, trusted = picked_places(x, key)
    indices = [index.array for index in trusted]
    terms = broadcast_to(beside(x, values), gathered_shape(base.shape, indices, axis))
    if not dt.can_cast(terms.dtype, x.dtype, "same_kind") and not {
        terms.dtype.kind,
        x.dtype.kind,
    } <= {"i", "u"}:
        raise TypeError(f"at cannot store {terms.dtype} in {x.dtype}: convert the values first")
    if not terms.size:
        return
    rank = terms.ndim - base.ndim + len(indices)
    base = moveaxis(base, range(axis, axis + len(indices)), range(len(indices)))
    terms = moveaxis(terms, range(axis, axis + rank), range(rank))
    places = [reshape(broadcast_to(index, terms.shape[:rank]), -1) for index in indices]
    working = x.dtype if x.dtype.kind in "iu" else dt.promote(x.dtype, terms.dtype)
    terms = cast(terms, dt.float32 if dt.is_half(working) else working)
    terms = reshape(terms, (math.prod(terms.shape[:rank]), *terms.shape[rank:]))
    if (memory := host_memory(base)) is not None and not dt.is_half(x.dtype):
        if not any(read(index.clamped) for index in trusted if index.clamped is not None):
            key = tuple(map(np.asarray, places))
            getattr(np, function.__name__).at(memory, key, np.asarray(terms))
        return
    totals = _by_place(add if function is subtract else function, terms, places, base)
    # Every repeat of a place writes the same value, so their order cannot matter.
    old = gather(base, *places)
    new = unless_clamped(trusted, cast(function(old, totals), base.dtype), lambda: old)
    scatter(base, new, *places, distinct=True)


def _by_place(combine: Binary, terms: Array, places: list[Array], base: Array) -> Array:
    """For each term, all the terms that share its place, combined.

    Sorted by place, they combine in pairs, then fours and so on. Differences of one running sum
    would be quicker, but would let a large or infinite term spoil the totals of other places.
    """
    keys = places[0]
    for index, length in zip(places[1:], base.shape[1:], strict=False):
        keys = keys * length + index
    order = argsort(keys)
    ordered, running = gather(keys, order), gather(terms, order)
    beside_terms = ordered[(..., *[None] * (terms.ndim - 1))]
    for step in _doublings(keys.size):
        later = running[step:]
        combine(running[:-step], later, later, where=beside_terms[step:] == beside_terms[:-step])
    return gather(running, searchsorted(ordered, keys, side="right") - 1)


# They stay plain functions, which are quicker to call than instances of a class.
_UFUNCS: list[Binary] = [*_REDUCTIONS, subtract]
for _function in _UFUNCS:
    for _method in (at, reduce, accumulate, outer):
        setattr(_function, _method.__name__, partial(_method, _function))
