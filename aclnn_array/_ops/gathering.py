"""Reading and writing by trusted indices: int64, on the array's device, from 0 up to the length.

Nothing here checks an index or waits. A user's indices go through `indices.checked` first.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, view
from aclnn_array._core.call import Call, Given, Signature
from aclnn_array._core.movement import ASSIGN, cast
from aclnn_array._core.op import Kind, Op
from aclnn_array._core.shapes import Shape, broadcast
from aclnn_array._ops.creation import iota
from aclnn_array._ops.joining import resized
from aclnn_array._ops.logic import WHERE
from aclnn_array._ops.searching import SEARCHSORTED
from aclnn_array._ops.sorting import ARGSORT
from aclnn_array._ops.views import broadcast_to, reshape

_EXACT_IN_FLOAT32 = 2**24


def gathered_shape(shape: Shape, indices: Sequence[Array | Given], axis: int = 0) -> Shape:
    picked = broadcast(*(index.shape for index in indices))
    return (*shape[:axis], *picked, *shape[axis + len(indices) :])


def _infer_gather(x: Given, *args: Any) -> Signature:
    *indices, axis = args
    dtypes = (x.dtype, *[dt.int64] * len(indices))
    return Signature(dtypes, ((gathered_shape(x.shape, indices, axis), x.dtype),))


def _infer_gather_along(x: Given, indices: Given, axis: int) -> Signature:
    return Signature((x.dtype, dt.int64), ((indices.shape, x.dtype),))


def _infer_scatter(target: Given, values: Given, *indices: Given) -> Signature:
    dtypes = (target.dtype, target.dtype, *[dt.int64] * len(indices))
    return Signature(dtypes, ((target.shape, target.dtype),))


def _infer_fill_where(target: Given, mask: Given, values: Given) -> Signature:
    return Signature((target.dtype, dt.bool_, target.dtype), ((target.shape, target.dtype),))


def _made_to_agree(target: Any, values: Any, *indices: Any) -> tuple[Any, ...]:
    written = target.copy()
    written[indices] = values
    return target, written[(*indices, ...)], *indices


# `x[:, ..., :, *indices]`, with the indices applied to consecutive axes from `axis` on.
GATHER = Op("gather", _infer_gather, ["axis"], kind=Kind.INDEXING, widens=False, variadic=True)
# Takes operands whose shapes differ only along `axis`.
GATHER_ALONG = Op("gather_along", _infer_gather_along, ["axis"], kind=Kind.INDEXING, widens=False)
# `target[*indices] = values`, which have the full shape. Among repeated indices the last wins.
SCATTER = Op(
    "scatter",
    _infer_scatter,
    kind=Kind.INDEXING,
    widens=False,
    mutates=True,
    idempotent=True,
    variadic=True,
)
# The same where order cannot matter: indices are distinct, or repeated ones have equal values.
SCATTER_UNORDERED = SCATTER.restricted("scatter_unordered", _made_to_agree)
# `target[...] = where(mask, values, target)`.
FILL_WHERE = Op(
    "fill_where", _infer_fill_where, kind=Kind.INDEXING, widens=False, mutates=True, idempotent=True
)


def gather(x: Array, *indices: Array, axis: int = 0) -> Array:
    """`x` indexed along consecutive axes from the non-negative `axis` on. With one, `take`."""
    return GATHER(x, *indices, axis)


def gather_along(x: Array, indices: Array, axis: int) -> Array:
    """`take_along_axis`, for a non-negative axis. The other axes broadcast."""
    if resized(x.shape, axis) != resized(indices.shape, axis):
        shape = broadcast(resized(x.shape, axis, 1), resized(indices.shape, axis, 1))
        x = broadcast_to(x, resized(shape, axis, x.shape[axis]))
        indices = broadcast_to(indices, resized(shape, axis, indices.shape[axis]))
    return GATHER_ALONG(x, indices, axis)


def _counting(x: Array, axis: int, rank_after: int) -> Array:
    """The positions along an axis of `x`, followed by this many axes of length 1."""
    return reshape(iota(x.shape[axis], x.device), (-1, *[1] * rank_after))


def _row_axes(x: Array, first: int) -> int:
    """The first axis, from `first` on, of those that are whole rows of a matrix over x's memory."""
    shape, strides = x.shape, x._layout.strides
    start, width = x.ndim, 1
    for axis in reversed(range(first, x.ndim)):
        if shape[axis] > 1 and strides[axis] != width:
            break
        width *= shape[axis]
        if all(strides[outer] % width == 0 for outer in range(axis) if shape[outer] > 1):
            start = axis
    return start


def as_rows(x: Array, indices: Sequence[Array], axis: int) -> tuple[Array, Array]:
    """The memory of `x` as a row-major matrix, and a vector of the rows that the indices pick."""
    layout, end = x._layout, axis + len(indices)
    start = _row_axes(x, end)
    width = math.prod(x.shape[start:])
    shape = gathered_shape(x.shape[:start], indices, axis)
    terms = []
    for position in range(start):
        if x.shape[position] == 1 or not layout.strides[position]:
            continue
        if axis <= position < end:
            index = indices[position - axis][(..., *[None] * (start - end))]
        else:
            index = _counting(
                x, position, (len(shape) if position < axis else start) - position - 1
            )
        step = layout.strides[position] // width
        terms.append(index if step == 1 else index * step)
    terms = sorted(terms, key=lambda term: term.size) or [iota(1, x.device)[0]]
    if layout.low:
        terms[0] = terms[0] - layout.low // width
    rows = view(x, ((layout.high - layout.low) // width, width), (width, 1), layout.low)
    return rows, reshape(broadcast_to(sum(terms[1:], terms[0]), shape), -1)


def picks_rows(call: Call) -> bool:
    """Whether a gather or scatter has its plainest form: a row-major matrix and a vector."""
    x, *indices = call.operands
    if call.op.mutates:
        del indices[0]
    plain = x.ndim == 2 and x.dense and [index.ndim for index in indices] == [1]
    return plain and not any(call.params)


@GATHER.composition(lambda call: not picks_rows(call))
def _gather_rows(x: Array, *args: Any) -> Array:
    *indices, axis = args
    return reshape(GATHER(*as_rows(x, indices, axis), 0), gathered_shape(x.shape, indices, axis))


@GATHER_ALONG.composition()
def _gather_with_counts(x: Array, indices: Array, axis: int) -> Array:
    every = [indices if i == axis else _counting(x, i, x.ndim - i - 1) for i in range(x.ndim)]
    return GATHER(x, *every, 0)


@SCATTER_UNORDERED.composition(lambda call: not picks_rows(call))
def _scatter_rows(target: Array, values: Array, *indices: Array) -> Array:
    rows, numbers = as_rows(target, indices, 0)
    SCATTER_UNORDERED(rows, reshape(values, (numbers.size, -1)), numbers)
    return target


@SCATTER.composition()
def _scatter_last_values(target: Array, values: Array, *indices: Array) -> Array:
    """Every repeat of an index writes the value of the last one."""
    keys = indices[0]
    for index, length in zip(indices[1:], target.shape[1:], strict=False):
        keys = keys * length + index
    keys = reshape(keys, -1)
    if math.prod(target.shape[: len(indices)]) <= _EXACT_IN_FLOAT32:
        keys = cast(cast(keys, dt.int32), dt.float32)  # Accelerators sort floats fastest.
    order = ARGSORT(keys, 0, False)
    last = gather(order, SEARCHSORTED(gather(keys, order), keys, "right") - 1)
    agreed = gather(reshape(values, (keys.size, -1)), last)
    return SCATTER_UNORDERED(target, reshape(agreed, values.shape), *indices)


@FILL_WHERE.composition()
def _select_and_store(target: Array, mask: Array, values: Array) -> Array:
    return ASSIGN(target, WHERE(mask, values, target))
