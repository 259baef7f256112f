"""NumPy's set routines. Each waits, since the length of its result depends on the values."""

from __future__ import annotations

import math
from typing import Any

from aclnn_array._api.arguments import together, weak_together
from aclnn_array._api.standard import utility
from aclnn_array._api.standard.elementwise import isnan, minimum
from aclnn_array._api.standard.manipulation import concat, moveaxis
from aclnn_array._api.standard.searching import count_nonzero, searchsorted, where
from aclnn_array._api.standard.sets import isin, unique_all, unique_counts, unique_values
from aclnn_array._api.standard.sorting import argsort, sort
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand, not_scalar
from aclnn_array._core.movement import as_array, dense
from aclnn_array._core.public import public
from aclnn_array._core.shapes import as_axis
from aclnn_array._ops.creation import iota
from aclnn_array._ops.elementwise import filled, is_inexact
from aclnn_array._ops.gathering import gather
from aclnn_array._ops.views import reshape


def _ranks(x: Array) -> Array:
    return searchsorted(sort(x, None), x)


def _row_keys(rows: Array) -> Array:
    """Integers in the order of the rows. Columns merge in pairs, so it takes a few sorts."""
    if not rows.size:
        return filled(rows, 0, dt.int64, rows.shape[:1])
    keys = _ranks(rows)
    while keys.shape[1] > 1:
        merged = keys[:, ::2] * rows.size
        merged[:, : keys.shape[1] // 2] += keys[:, 1::2]
        keys = _ranks(merged)
    if not is_inexact(rows):
        return keys[:, 0]
    # As in NumPy, a row that holds NaN equals no other.
    apart = where(utility.any(isnan(rows), axis=1), iota(len(rows), rows.device), 0)
    return keys[:, 0] * len(rows) + apart


def _distinct(x: Array, *, placed: bool, counted: bool) -> dict[str, Array]:
    if placed:
        return unique_all(x)._asdict()
    return unique_counts(x)._asdict() if counted else {"values": unique_values(x)}


def _with_one_nan(found: dict[str, Array]) -> dict[str, Array]:
    values = found["values"]
    first = values.size - int(count_nonzero(isnan(values)))
    merged = {name: part[: first + 1] for name, part in found.items() if part.ndim}
    if "inverse_indices" in found:
        merged["inverse_indices"] = minimum(found["inverse_indices"], first)
    if "counts" in found:
        merged["counts"][first:] = values.size - first
    return merged


@public
def unique(
    ar: Operand,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """The distinct elements, or slices along `axis`, always sorted.

    On request also where each first occurs, the indices that rebuild `ar`, and the counts. Merging
    the NaNs of a float array is a second wait.
    """
    x = as_array(ar)
    axis = None if axis is None else as_axis(axis, x.ndim)
    if axis is None or x.ndim == 1:
        found = _distinct(x, placed=return_index or return_inverse, counted=return_counts)
        if equal_nan and is_inexact(x):
            found = _with_one_nan(found)
    else:
        slices = moveaxis(x, axis, 0)
        rows = reshape(slices, (len(slices), math.prod(slices.shape[1:])))
        found = unique_all(_row_keys(rows))._asdict()
        found["values"] = dense(gather(x, found["indices"], axis=axis))
    wanted = {"indices": return_index, "inverse_indices": return_inverse, "counts": return_counts}
    extras = [not_scalar(found[name]) for name, flag in wanted.items() if flag]
    return (found["values"], *extras) if extras else found["values"]


def _members(x: Array, assume_unique: bool) -> Array:
    members: Array = reshape(x, -1) if assume_unique else unique(x)
    return members


@public
def union1d(ar1: Operand, ar2: Operand) -> Array:
    """The sorted values that are in either array."""
    return _members(concat(weak_together("union1d", ar1, ar2), axis=None), False)


@public
def intersect1d(
    ar1: Operand, ar2: Operand, assume_unique: bool = False, return_indices: bool = False
) -> Any:
    """The sorted values that are in both arrays, and on request where each first is in either."""
    given = together("intersect1d", ar1, ar2)
    both = sort(concat([_members(x, assume_unique) for x in given]))
    common = both[:-1][both[1:] == both[:-1]]
    if not return_indices:
        return common
    orders = [(reshape(x, -1), argsort(x, None)) for x in given]
    return common, *(gather(order, searchsorted(gather(x, order), common)) for x, order in orders)


@public
def setxor1d(ar1: Operand, ar2: Operand, assume_unique: bool = False) -> Array:
    """The sorted values that are in only one of the arrays."""
    both = sort(concat([_members(x, assume_unique) for x in together("setxor1d", ar1, ar2)]))
    changes = filled(both, True, dt.bool_, (both.size + 1,))
    changes[1:-1] = both[1:] != both[:-1]
    return both[changes[1:] & changes[:-1]]


@public
def setdiff1d(ar1: Operand, ar2: Operand, assume_unique: bool = False) -> Array:
    """The values of `ar1` that are not in `ar2`: sorted, unless `assume_unique` is set."""
    first, second = together("setdiff1d", ar1, ar2)
    members = _members(first, assume_unique)
    return members[isin(members, second, invert=True)]
