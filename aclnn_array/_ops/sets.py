"""Membership of a set."""

from __future__ import annotations

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array
from aclnn_array._core.call import Call, Given, Signature
from aclnn_array._core.op import Cost, Kind, Op
from aclnn_array._ops.comparison import EQUAL
from aclnn_array._ops.gathering import gather
from aclnn_array._ops.reductions import ANY
from aclnn_array._ops.searching import SEARCHSORTED
from aclnn_array._ops.sorting import SORT
from aclnn_array._ops.views import reshape

# Up to this many members, comparing with each is quicker than a search and takes no more memory.
_FEW_MEMBERS = 16


def _infer_membership(x1: Given, x2: Given) -> Signature:
    dtype = dt.promote(x1.dtype, x2.dtype)
    return Signature((dtype, dtype), ((x1.shape, dt.bool_),))


ISIN = Op("isin", _infer_membership, kind=Kind.SEARCH, cost=Cost.EXPENSIVE, identity=False)


def _has_few_members(call: Call) -> bool:
    return call.operands[1].size <= _FEW_MEMBERS


@ISIN.composition(_has_few_members, rounds_once=True)
def _compare_with_each(x1: Array, x2: Array) -> Array:
    return reshape(ANY(EQUAL(reshape(x1, -1), reshape(x2, (-1, 1))), (0,), False), x1.shape)


@ISIN.composition(rounds_once=True)
def _search_sorted_members(x1: Array, x2: Array) -> Array:
    members = SORT(reshape(x2, -1), 0, False)
    # Leaving the last one out of the search keeps every position inside the vector.
    return EQUAL(gather(members, SEARCHSORTED(members[:-1], x1, "left")), x1)
