"""The standard's sorting functions. Every sort is stable, so that all devices give one answer."""

from __future__ import annotations

from typing import Literal, TypeAlias, get_args

from aclnn_array._core.array import Array, Operand
from aclnn_array._core.movement import as_array
from aclnn_array._core.op import Op
from aclnn_array._core.public import public
from aclnn_array._core.shapes import as_axis
from aclnn_array._ops.sorting import ARGSORT, SORT
from aclnn_array._ops.views import reshape

_Algorithm: TypeAlias = Literal["quicksort", "mergesort", "heapsort", "stable"]
#: NumPy's names for algorithms. A stable sort is a valid result of each.
Kind: TypeAlias = _Algorithm | None


@public
def sort(
    x: Operand,
    /,
    axis: int | None = -1,
    kind: Kind = None,
    *,
    descending: bool = False,
    stable: bool = True,
) -> Array:
    """A sorted copy. NaN counts as largest, and equal elements always keep their order."""
    return _along(SORT, as_array(x), axis, kind, descending)


@public
def argsort(
    x: Operand,
    /,
    axis: int | None = -1,
    kind: Kind = None,
    *,
    descending: bool = False,
    stable: bool = True,
) -> Array:
    """The indices along `axis` that put `x` in the order of `sort`."""
    return _along(ARGSORT, as_array(x), axis, kind, descending)


def _along(op: Op, x: Array, axis: int | None, kind: Kind, descending: bool) -> Array:
    if kind is not None and kind not in get_args(_Algorithm):
        raise ValueError(f"kind must be one of {get_args(_Algorithm)}, not {kind!r}")
    if axis is None:
        x, axis = reshape(x, -1), 0
    return op(x, as_axis(axis, x.ndim), bool(descending))
