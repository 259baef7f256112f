"""Unions, intersections and differences. Each waits, since the length depends on the values."""

from __future__ import annotations

from aclnn_array._api.arguments import together, weak_together
from aclnn_array._api.numpy.searching import unique
from aclnn_array._api.standard.manipulation import concat
from aclnn_array._api.standard.sets import isin
from aclnn_array._api.standard.sorting import sort
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.public import public
from aclnn_array._ops.views import reshape


def _members(x: Array, assume_unique: bool) -> Array:
    members: Array = reshape(x, -1) if assume_unique else unique(x)
    return members


@public
def union1d(ar1: Operand, ar2: Operand) -> Array:
    """The sorted values that are in either array."""
    return _members(concat(weak_together("union1d", ar1, ar2), axis=None), False)


@public
def intersect1d(ar1: Operand, ar2: Operand, assume_unique: bool = False) -> Array:
    """The sorted values that are in both arrays."""
    both = sort(concat([_members(x, assume_unique) for x in together("intersect1d", ar1, ar2)]))
    return both[:-1][both[1:] == both[:-1]]


@public
def setdiff1d(ar1: Operand, ar2: Operand, assume_unique: bool = False) -> Array:
    """The values of `ar1` that are not in `ar2`: sorted, unless `assume_unique` is set."""
    first, second = together("setdiff1d", ar1, ar2)
    members = _members(first, assume_unique)
    return members[isin(members, second, invert=True)]
