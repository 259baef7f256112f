"""The standard's sorting functions. Every sort is stable, so that all devices give one answer."""

from __future__ import annotations

from typing import Literal, TypeAlias, get_args

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.backend import Plan
from aclnn_array._core.call import Call, Given, Signature
from aclnn_array._core.movement import as_array, copy
from aclnn_array._core.op import Op
from aclnn_array._core.shapes import as_axis
from aclnn_array._standard.manipulation import reshape
from aclnn_array._standard.ufuncs import filled

_Algorithm: TypeAlias = Literal["quicksort", "mergesort", "heapsort", "stable"]
#: NumPy's names. A stable sort keeps the promise of each.
Kind: TypeAlias = _Algorithm | None


def _sorting_op(name: str, *, values: bool, indices: bool) -> Op:
    """Its `axis` is valid and not negative."""

    def infer(x: Given, axis: int, descending: bool) -> Signature:
        dtypes = [x.dtype] * values + [dt.int64] * indices
        return Signature((x.dtype,), tuple((x.shape, dtype) for dtype in dtypes))

    def already_sorted(call: Call) -> Plan | None:
        if call.result.shape[call.param("axis")] != 1:
            return None
        if values and indices:
            return lambda x: (copy(x), filled(x, 0, dt.int64))
        return copy if values else lambda x: filled(x, 0, dt.int64)

    return Op(name, infer, ["axis", "descending"], shortcut=already_sorted)


SORT = _sorting_op("sort", values=True, indices=False)
ARGSORT = _sorting_op("argsort", values=False, indices=True)
# For devices whose one kernel gives both.
SORT_WITH_INDICES = _sorting_op("sort with indices", values=True, indices=True)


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
