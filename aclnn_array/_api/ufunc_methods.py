"""The methods of a ufunc, such as `add.at` and `add.reduce`."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from aclnn_array._api.arguments import beside, on_one_device, setting
from aclnn_array._api.array.advanced_indexing import picked_places, scatter
from aclnn_array._api.array.basic_indexing import ARRAY_PARTS
from aclnn_array._api.array.indices import unless_clamped
from aclnn_array._api.standard.elementwise import (
    add,
    logical_and,
    logical_or,
    maximum,
    minimum,
    multiply,
    subtract,
)
from aclnn_array._api.standard.manipulation import moveaxis
from aclnn_array._api.standard.searching import searchsorted
from aclnn_array._api.standard.sorting import argsort
from aclnn_array._api.ufuncs import Keywords, Out, as_array_for, stored
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.call import common_device, require_writable
from aclnn_array._core.dtypes import DTypeLike
from aclnn_array._core.errors import UnsupportedFormError
from aclnn_array._core.lazy import lazy_module
from aclnn_array._core.movement import cast
from aclnn_array._core.public import public
from aclnn_array._core.shapes import Axes, as_axes, as_axis, axis_of_0d
from aclnn_array._core.transfer import host_memory, read
from aclnn_array._ops.gathering import gather, gathered_shape
from aclnn_array._ops.views import broadcast_to, reshape

if TYPE_CHECKING:
    from aclnn_array._api import folds
else:
    folds = lazy_module("aclnn_array._api.folds")

Binary = Callable[..., Array]

_SCATTERING = ("add", "subtract", "multiply", "maximum", "minimum", "logical_and", "logical_or")


def has_method(function: Binary, method: str) -> bool:
    """Whether `method` below serves this function of two arrays."""
    name = function.__name__
    if method in ("outer", "at"):
        return method == "outer" or name in _SCATTERING
    return name in folds.ASSOCIATIVE or (name == "subtract" and method != "reduceat")


@public(module="_pickles", name="ufunc_outer")
def outer(
    function: Binary, x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]
) -> Array:
    first, second = on_one_device("outer", (x1, x2))
    return function(first[(..., *[None] * second.ndim)], second, out, **keywords)


@public(module="_pickles", name="ufunc_reduce")
def reduce(
    function: Binary,
    x: Operand,
    /,
    axis: Axes = 0,
    dtype: DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    initial: Operand | None = None,
    where: Operand = True,
) -> Array:
    source = folds.taken_in(function, as_array_for(out, x), dtype, out)
    axes = as_axes(axis if source.ndim else axis_of_0d(axis), source.ndim)
    return stored(folds.reduce(function, source, axes, keepdims, initial, where), out, "unsafe")


@public(module="_pickles", name="ufunc_accumulate")
def accumulate(
    function: Binary, x: Operand, /, axis: int = 0, dtype: DTypeLike | None = None, out: Out = None
) -> Array:
    source = folds.taken_in(function, as_array_for(out, x), dtype, out)
    return stored(folds.accumulate(function, source, as_axis(axis, source.ndim)), out, "unsafe")


@public(module="_pickles", name="ufunc_reduceat")
def reduceat(
    function: Binary,
    x: Operand,
    /,
    indices: Operand,
    axis: int = 0,
    dtype: DTypeLike | None = None,
    out: Out = None,
) -> Array:
    source = folds.taken_in(function, on_one_device("reduceat", (x, indices))[0], dtype, out)
    result = folds.reduceat(function, source, setting(indices), as_axis(axis, source.ndim))
    return stored(result, out, "unsafe")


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
        raise UnsupportedFormError(f"at cannot store {terms.dtype} in {x.dtype} on the device")
    if not terms.size:
        return
    rank = terms.ndim - base.ndim + len(indices)
    if axis:
        base = moveaxis(base, range(axis, axis + len(indices)), range(len(indices)))
        terms = moveaxis(terms, range(axis, axis + rank), range(rank))
    picked = terms.shape[:rank]
    places = [i if i.shape == picked else broadcast_to(i, picked) for i in indices]
    working = x.dtype if x.dtype.kind in "iu" else dt.promote(x.dtype, terms.dtype)
    terms = cast(terms, dt.widened(working))
    if rank != 1:
        places = [reshape(index, -1) for index in places]
        terms = reshape(terms, (math.prod(picked), *terms.shape[rank:]))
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
    for step in folds.doublings(keys.size):
        later = running[step:]
        combine(running[:-step], later, later, where=beside_terms[step:] == beside_terms[:-step])
    return gather(running, searchsorted(ordered, keys, side="right") - 1)


# They stay plain functions, which are quicker to call than instances of a class.
for _function in (add, subtract, multiply, maximum, minimum, logical_and, logical_or):
    for _method in (at, reduce, accumulate, reduceat, outer):
        if _function is not subtract or _method is not reduceat:
            setattr(_function, _method.__name__, partial(_method, _function))
