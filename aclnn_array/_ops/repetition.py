"""Repeating elements."""

from __future__ import annotations

import math

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.movement import copy
from aclnn_array._core.op import Kind, Op
from aclnn_array._ops.creation import iota
from aclnn_array._ops.gathering import gather
from aclnn_array._ops.joining import resized
from aclnn_array._ops.scans import CUMULATIVE_SUM
from aclnn_array._ops.searching import SEARCHSORTED
from aclnn_array._ops.views import broadcast_to, reshape


def _infer_repeat(x: Given, count: int, axis: int) -> Signature:
    return Signature((x.dtype,), ((resized(x.shape, axis, count * x.shape[axis]), x.dtype),))


def _infer_repeat_each(x: Given, counts: Given, total: int, axis: int) -> Signature:
    return Signature((x.dtype, dt.int64), ((resized(x.shape, axis, total), x.dtype),))


REPEAT = Op("repeat", _infer_repeat, ["count", "axis"], kind=Kind.MOVEMENT, widens=False)
# Takes a count for each position along the axis, none negative, and their sum.
REPEAT_EACH = Op(
    "repeat_each", _infer_repeat_each, ["total", "axis"], kind=Kind.INDEXING, widens=False
)


@REPEAT.composition()
def _copy_a_broadcast(x: Array, count: int, axis: int) -> Array:
    blocks = reshape(x, (math.prod(x.shape[: axis + 1]), 1, -1))
    repeated = copy(broadcast_to(blocks, resized(blocks.shape, 1, count)))
    return reshape(repeated, resized(x.shape, axis, -1))


@REPEAT_EACH.composition()
def _gather_sources(x: Array, counts: Array, total: int, axis: int) -> Array:
    sources = SEARCHSORTED(CUMULATIVE_SUM(counts, 0, None), iota(total, x.device), "right")
    return gather(x, sources, axis=axis)
