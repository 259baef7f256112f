"""Unions, intersections and differences. Each waits, since the length depends on the values."""

from __future__ import annotations

import aclnn_array as xp
from aclnn_array._core.array import Array, Operand
from aclnn_array._extensions.operands import together, weak_together


def _members(x: Array, assume_unique: bool) -> Array:
    members: Array = xp.reshape(x, -1) if assume_unique else xp.unique(x)
    return members


def union1d(ar1: Operand, ar2: Operand) -> Array:
    """The sorted values that are in either array."""
    return _members(xp.concat(weak_together("union1d", ar1, ar2), axis=None), False)


def intersect1d(ar1: Operand, ar2: Operand, assume_unique: bool = False) -> Array:
    """The sorted values that are in both arrays."""
    both = xp.sort(
        xp.concat([_members(x, assume_unique) for x in together("intersect1d", ar1, ar2)])
    )
    return both[:-1][both[1:] == both[:-1]]


def setdiff1d(ar1: Operand, ar2: Operand, assume_unique: bool = False) -> Array:
    """The values of `ar1` that are not in `ar2`: sorted, unless `assume_unique` is set."""
    first, second = together("setdiff1d", ar1, ar2)
    members = _members(first, assume_unique)
    return members[xp.isin(members, second, invert=True)]
