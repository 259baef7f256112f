"""NumPy's sorting and searching. A partition sorts in full, and a search waits for its size."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from aclnn_array._api.arguments import on_one_device, setting
from aclnn_array._api.keywords import with_keywords
from aclnn_array._api.standard.manipulation import stack
from aclnn_array._api.standard.searching import nonzero
from aclnn_array._api.standard.sorting import argsort, sort
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.movement import as_array
from aclnn_array._core.public import public
from aclnn_array._core.shapes import as_axis
from aclnn_array._ops.gathering import gather_along
from aclnn_array._ops.views import reshape


def _checked(a: Operand, kth: int | Sequence[int], axis: int | None) -> Array:
    x, positions = as_array(a), setting(kth)
    length = x.size if axis is None else x.shape[as_axis(axis, x.ndim)]
    if positions.dtype.kind not in "iu":
        raise TypeError(f"kth must hold integers, not {positions.dtype}")
    if x.size and ((positions < -length) | (positions >= length)).any():
        raise ValueError(f"kth {kth} is out of bounds for length {length}")
    return x


@public
def partition(
    a: Operand, kth: int | Sequence[int], axis: int | None = -1, *rest: Any, **more: Any
) -> Array:
    """`a` with the smaller values before position `kth`, and the larger ones after it."""
    if rest or more:
        return with_keywords(partition, locals())
    return sort(_checked(a, kth, axis), axis)


@public
def argpartition(
    a: Operand, kth: int | Sequence[int], axis: int | None = -1, *rest: Any, **more: Any
) -> Array:
    """The indices that would partition `a`."""
    if rest or more:
        return with_keywords(argpartition, locals())
    return argsort(_checked(a, kth, axis), axis)


@public
def flatnonzero(a: Operand) -> Array:
    """The indices, in the flattened array, of the elements that are not zero."""
    return nonzero(reshape(as_array(a), -1))[0]


@public
def argwhere(a: Operand) -> Array:
    """A row of indices for each element that is not zero."""
    x = as_array(a)
    return stack(nonzero(x), axis=1) if x.ndim else argwhere(x[None])[:, :0]


@public
def lexsort(keys: Sequence[Operand] | Array, axis: int = -1) -> Array:
    """The indices that sort by the last key, with ties settled by the keys before it."""
    parts = on_one_device("lexsort", keys)
    if not parts:
        raise TypeError("lexsort needs at least one key")
    if len({x.shape for x in parts}) > 1:
        raise ValueError(f"the keys of lexsort need one shape, not {[x.shape for x in parts]}")
    if not parts[0].ndim:
        return lexsort([x[None] for x in parts])[0]
    axis = as_axis(axis, parts[0].ndim)
    order = argsort(parts[0], axis)
    for key in parts[1:]:
        order = gather_along(order, argsort(gather_along(key, order, axis), axis), axis)
    return order
