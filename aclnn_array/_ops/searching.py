"""Counting, finding and binary search."""

from __future__ import annotations

import math

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.movement import cast
from aclnn_array._core.op import Cost, Kind, Op
from aclnn_array._ops.reductions import reduction_signature
from aclnn_array._ops.statistics import SUM


def _infer_count(x: Given, axes: tuple[int, ...] | None, keepdims: bool) -> Signature:
    return reduction_signature(x, axes, keepdims, x.dtype, dt.int64)


def _infer_search(x1: Given, x2: Given, side: str) -> Signature:
    dtype = dt.promote(x1.dtype, x2.dtype)
    return Signature((dtype, dtype), ((x2.shape, dt.int64),))


def _infer_nonzero(x: Given) -> Signature:
    return Signature((dt.bool_,), (((len(x.shape), math.prod(x.shape)), dt.int64),))


COUNT_NONZERO = Op(
    "count_nonzero", _infer_count, ["axes", "keepdims"], kind=Kind.REDUCTION, identity=0
)
# Its first operand is a sorted vector.
SEARCHSORTED = Op(
    "searchsorted", _infer_search, ["side"], kind=Kind.SEARCH, cost=Cost.EXPENSIVE, identity=0
)
# Gives a matrix with a row for each axis. It may keep the memory of the largest possible result.
NONZERO = Op(
    "nonzero", _infer_nonzero, kind=Kind.SEARCH, dtypes="b", widens=False, sized_by_data=True
)


@COUNT_NONZERO.composition(rounds_once=True)
def _count_by_sum(x: Array, axes: tuple[int, ...] | None, keepdims: bool) -> Array:
    return SUM(cast(x, dt.bool_), axes, keepdims, None)
