"""Reading and writing by index. The indices are in range and not negative, as aclnn needs."""

from __future__ import annotations

import math
from typing import Any

import aclnn_array as xp
from aclnn_array import Array
from aclnn_array.backend import Call, Composition, ops
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.movement import bits, cast, reinterpret
from aclnn_array.backend.routes import NOT_APPLICABLE, Refusal, Table, as_rows, picks_rows
from aclnn_array.backend.shapes import resized
from aclnn_array_ascend._abi import MAX_RANK
from aclnn_array_ascend._kernel import Aclnn, Spare
from aclnn_array_ascend._launch import Tensor, TensorList
from aclnn_array_ascend._routes.movement import (
    as_integers,
    from_integers,
    moves_as_integers,
    plainly_moved,
)
from aclnn_array_ascend._routes.rows import as_they_are

# aclnnIndexPutImpl takes 60 million indices, and aclnnNonzeroV2 fills less than 2 GiB.
MAX_PUT_INDICES = 60_000_000
MAX_NONZERO_RESULT = 2**28 - 1
# The AI Core writes only these by any number of indices.
_PUT_AS_THEY_ARE = (dt.bool_, dt.int8, dt.int32, dt.float16, dt.float32)
_EXACT_IN_FLOAT32 = 2**24
# The bits of the smallest normal float32, and how many finite ones there are from there on.
_FIRST_NORMAL, _NORMAL_FLOATS = 2**23, 2**31 - 2**24


def _has_one_vector(call: Call) -> bool:
    return len(call.operands) == 2 and call.operands[1].ndim == 1


def _select_arguments(call: Call) -> list[Any]:
    x, index, out = as_they_are(call)
    return [x, call.param("axis"), index, out]


def _across_rows(index: Tensor, rows: Tensor) -> Tensor:
    """A vector of row numbers as the matrix that operators for single elements take."""
    return index._replace(shape=rows.shape, strides=(*index.strides, 0)[: len(rows.shape)])


def _gather_elements_arguments(call: Call) -> list[Any]:
    x, index, out = as_they_are(call)
    return [x, 0, _across_rows(index, out), out]


def scatter_elements_arguments(call: Call, *, adds: bool = False) -> list[Any]:
    target, values, index = as_they_are(call)
    return [target, 0, _across_rows(index, values), values, int(adds)]


def _not_rows(call: Call) -> Refusal | None:
    return None if picks_rows(call) else NOT_APPLICABLE


def _gather_by_vector(x: Array, index: Array, axis: int) -> Array:
    return xp.reshape(
        ops.GATHER(x, xp.reshape(index, -1), axis), resized(x.shape, axis, *index.shape)
    )


def _gather_as_integers(x: Array, *rest: Any) -> Array:
    return from_integers(ops.GATHER(as_integers(x), *rest), x.dtype)


def _gather_along_as_integers(x: Array, indices: Array, axis: int) -> Array:
    return reinterpret(ops.GATHER_ALONG(bits(x), indices, axis), x.dtype)


def _put_arguments(call: Call) -> list[Any]:
    target, values, index = as_they_are(call)
    return [target, TensorList((index,)), values, False, False]


def _has_many_indices(call: Call) -> bool:
    return call.operands[2].size > MAX_PUT_INDICES


def _scatter_in_pieces(target: Array, values: Array, index: Array) -> Array:
    for start in range(0, index.size, MAX_PUT_INDICES):
        piece = slice(start, start + MAX_PUT_INDICES)
        ops.SCATTER_UNORDERED(target, values[piece], index[piece])
    return target


def _scatter_as_integers(target: Array, values: Array, *indices: Array) -> Array:
    ops.SCATTER_UNORDERED(as_integers(target), as_integers(values), *indices)
    return target


def _scatter_as_words(target: Array, values: Array, index: Array) -> Array:
    word = dt.int32 if target.dtype.itemsize >= 4 else dt.int8
    ops.SCATTER_UNORDERED(reinterpret(target, word), reinterpret(values, word), index)
    return target


def _sort_keys(numbers: Array, limit: int) -> Array:
    """Keys for numbers below `limit`: in float32, which the AI Core sorts, if they fit."""
    if limit <= _EXACT_IN_FLOAT32:
        return cast(numbers, dt.float32)
    if limit <= _NORMAL_FLOATS:
        return reinterpret(cast(numbers, dt.int32) + _FIRST_NORMAL, dt.float32)
    return numbers


def _scatter_last_writes(target: Array, values: Array, *indices: Array) -> Array:
    """Each write that a later one would cover is replaced by a repeat of one that stays."""
    rows, numbers = as_rows(target, indices, 0)
    keys, order = ops.SORT_WITH_INDICES.results(_sort_keys(numbers, rows.shape[0]), 0, False)
    ops.WHERE.into(order[:-1], keys[:-1] == keys[1:], order[-1:], order[:-1])
    values = xp.reshape(values, (numbers.size, -1))
    ops.SCATTER_UNORDERED(rows, ops.GATHER(values, order, 0), ops.GATHER(numbers, order, 0))
    return target


def _scatter_unreversed(target: Array, *rest: Array) -> Array:
    return ops.SCATTER_UNORDERED(target, *(x if x._layout.forward else x.__copy__() for x in rest))


def _is_too_big(call: Call) -> bool:
    return call.operands[0].ndim > MAX_RANK or call.result.size > MAX_NONZERO_RESULT


def _nonzero_in_pieces(x: Array) -> Array:
    flat, size = xp.reshape(x, -1), MAX_NONZERO_RESULT
    starts = range(0, x.size, size)
    places = xp.concat([ops.NONZERO(flat[start : start + size])[0] + start for start in starts])
    steps = [math.prod(x.shape[axis + 1 :]) for axis in range(x.ndim)]
    return xp.stack([places // step % n for step, n in zip(steps, x.shape, strict=True)])


TABLE: Table = {
    ops.GATHER: [
        Composition(_gather_as_integers, moves_as_integers),
        Aclnn(
            "IndexSelect",
            _select_arguments,
            plainly_moved,
            lambda call: None if _has_one_vector(call) else NOT_APPLICABLE,
        ),
        Composition(
            _gather_by_vector, lambda call: len(call.operands) == 2 and not _has_one_vector(call)
        ),
        Spare("Gather", _gather_elements_arguments, plainly_moved, _not_rows),
    ],
    ops.GATHER_ALONG: [
        # As int8, booleans stay off the AI CPU.
        Composition(
            _gather_along_as_integers,
            lambda call: (
                call.dtype == dt.bool_ or (moves_as_integers(call) and call.dtype != dt.complex128)
            ),
        ),
        Aclnn("Gather", _select_arguments, plainly_moved),
    ],
    ops.SCATTER: [Composition(_scatter_last_writes)],
    ops.SCATTER_UNORDERED: [
        Composition(
            _scatter_as_words, lambda call: picks_rows(call) and call.dtype not in _PUT_AS_THEY_ARE
        ),
        Composition(
            _scatter_as_integers, lambda call: picks_rows(call) and moves_as_integers(call)
        ),
        Composition(
            _scatter_unreversed, lambda call: not all(x.forward for x in call.operands[1:])
        ),
        Composition(_scatter_in_pieces, lambda call: picks_rows(call) and _has_many_indices(call)),
        Aclnn(
            "IndexPutImpl",
            _put_arguments,
            plainly_moved,
            lambda call: (
                None if picks_rows(call) and not _has_many_indices(call) else NOT_APPLICABLE
            ),
            row="accumulate=false",
        ),
        Spare("InplaceScatter", scatter_elements_arguments, plainly_moved, _not_rows),
    ],
    ops.NONZERO: [
        Composition(_nonzero_in_pieces, _is_too_big),
        Aclnn("NonzeroV2", as_they_are, lambda call: NOT_APPLICABLE if _is_too_big(call) else None),
    ],
}
