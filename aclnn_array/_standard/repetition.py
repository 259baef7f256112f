"""The standard's manipulation functions that repeat elements."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

import aclnn_array as xp
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.conversion import asnumpy
from aclnn_array._core.layout import layout_of
from aclnn_array._core.movement import as_array, copy, empty_as
from aclnn_array._core.op import Op
from aclnn_array._core.shapes import as_axis, as_shape
from aclnn_array._core.transfer import as_operand, from_host
from aclnn_array._standard.creation import iota
from aclnn_array._standard.gathering import gather
from aclnn_array._standard.indices import as_index_array
from aclnn_array._standard.joining import resized
from aclnn_array._standard.manipulation import broadcast_to, reshape


def _infer_repeat(x: Given, count: int, axis: int) -> Signature:
    return Signature((x.dtype,), ((resized(x.shape, axis, count * x.shape[axis]), x.dtype),))


def _infer_repeat_each(x: Given, counts: Given, total: int, axis: int) -> Signature:
    return Signature((x.dtype, dt.int64), ((resized(x.shape, axis, total), x.dtype),))


REPEAT = Op("repeat", _infer_repeat, ["count", "axis"], widens=False)
# Takes a count for each position along the axis, none negative, and their sum.
REPEAT_EACH = Op("repeat_each", _infer_repeat_each, ["total", "axis"], widens=False)


@REPEAT.composition()
def _copy_a_broadcast(x: Array, count: int, axis: int) -> Array:
    blocks = reshape(x, (math.prod(x.shape[: axis + 1]), 1, -1))
    repeated = copy(broadcast_to(blocks, resized(blocks.shape, 1, count)))
    return reshape(repeated, resized(x.shape, axis, -1))


@REPEAT_EACH.composition()
def _gather_sources(x: Array, counts: Array, total: int, axis: int) -> Array:
    sources = xp.searchsorted(xp.cumulative_sum(counts), iota(total, x.device), side="right")
    return gather(x, sources, axis=axis)


def _repeat_evenly(x: Array, count: int, axis: int) -> Array:
    if count < 0:
        raise ValueError(f"repeats cannot be negative, got {count}")
    return REPEAT(x, count, axis)


def repeat(x: Operand, repeats: Any, /, axis: int | None = None) -> Array:
    """Each element repeated along `axis`. By default `x` is flattened first.

    `repeats` is one count or one for each position. If it is on a device, it is read, in one wait.
    """
    source = as_operand(x, repeats.device) if type(repeats) is Array else as_array(x)
    if axis is None:
        source, axis = reshape(source, -1), 0
    axis = as_axis(axis, source.ndim)
    if isinstance(repeats, int | np.integer):
        return _repeat_evenly(source, operator.index(repeats), axis)
    given, length = as_index_array("repeat", source, repeats), source.shape[axis]
    if given.dtype.kind not in "biu":
        raise TypeError(f"repeats must be integers, not {given.dtype}")
    if given.shape not in ((), (1,), (length,)):
        raise ValueError(f"repeats of shape {given.shape} do not fit an axis of length {length}")
    counts = asnumpy(given)
    if counts.size == 1 or counts.min(initial=0) < 0:
        return _repeat_evenly(source, int(counts.min()), axis)
    may_wrap = int(counts.max(initial=0)) * length >= 2**63
    total = int(counts.sum(dtype=object if may_wrap else dt.int64))
    if type(given) is not Array or given.dtype != dt.int64:
        given = from_host(counts.astype(dt.int64, copy=False), source.device, share=True)
    return REPEAT_EACH(source, given, total, axis)


def tile(x: Operand, repetitions: int | Sequence[int], /) -> Array:
    """Copies of `x` side by side, this many along each of the last axes."""
    source, counts = as_array(x), as_shape(repetitions)
    lengths = (1,) * (len(counts) - source.ndim) + source.shape
    counts = (1,) * (source.ndim - len(counts)) + counts
    shape = tuple(map(operator.mul, lengths, counts))
    if not layout_of(source.device, source.dtype, shape).size:
        return empty_as(source, shape)
    result = source
    for axis in reversed(range(len(shape))):
        if counts[axis] > 1:
            result = REPEAT(reshape(result, (math.prod(lengths[:axis]), -1)), counts[axis], 0)
    return reshape(copy(source) if result is source else result, shape)
