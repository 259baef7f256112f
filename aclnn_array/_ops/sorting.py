"""Sorting. Every sort is stable, so that all devices give one answer."""

from __future__ import annotations

from aclnn_array._core import dtypes as dt
from aclnn_array._core.backend import Plan
from aclnn_array._core.call import Call, Given, Signature
from aclnn_array._core.movement import copy
from aclnn_array._core.op import Cost, Kind, Op
from aclnn_array._ops.elementwise import filled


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

    return Op(
        name,
        infer,
        ["axis", "descending"],
        kind=Kind.SEARCH,
        cost=Cost.EXPENSIVE,
        shortcut=already_sorted,
    )


SORT = _sorting_op("sort", values=True, indices=False)
ARGSORT = _sorting_op("argsort", values=False, indices=True)
# For devices whose one kernel gives both.
SORT_WITH_INDICES = _sorting_op("sort with indices", values=True, indices=True)
