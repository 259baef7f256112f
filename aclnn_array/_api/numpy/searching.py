"""Distinct elements, and the places of those that are not zero. Sizing each result is a wait."""

from __future__ import annotations

import math
from typing import Any

from aclnn_array._api.standard import utility
from aclnn_array._api.standard.elementwise import isnan, minimum
from aclnn_array._api.standard.manipulation import moveaxis, stack
from aclnn_array._api.standard.searching import count_nonzero, nonzero, searchsorted, where
from aclnn_array._api.standard.sets import unique_all, unique_counts, unique_values
from aclnn_array._api.standard.sorting import sort
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand, not_scalar
from aclnn_array._core.movement import as_array, dense
from aclnn_array._core.public import public
from aclnn_array._core.shapes import as_axis
from aclnn_array._ops.creation import iota
from aclnn_array._ops.elementwise import filled, is_inexact
from aclnn_array._ops.gathering import gather
from aclnn_array._ops.views import reshape


@public
def flatnonzero(a: Operand) -> Array:
    """The indices, in the flattened array, of the elements that are not zero."""
    return nonzero(reshape(as_array(a), -1))[0]


@public
def argwhere(a: Operand) -> Array:
    """A row of indices for each element that is not zero."""
    x = as_array(a)
    return stack(nonzero(x), axis=1) if x.ndim else argwhere(x[None])[:, :0]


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
