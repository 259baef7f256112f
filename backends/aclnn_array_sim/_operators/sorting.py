"""Sorting and binary search."""

import numpy as np

from aclnn_array_sim._descriptors import Tensor
from aclnn_array_sim._dtypes import CATEGORY, INTEGER, Values, widen
from aclnn_array_sim._operators.indexing import checked_indices
from aclnn_array_sim._operators.plan import (
    Call,
    OperatorPlan,
    axis_of,
    check_dtype,
    check_like,
    check_shape,
    load,
    operator,
    require,
)
from aclnn_array_sim._status import AI_CPU_TIMEOUT, Failure


def _order(values: Values, axis: int, *, descending: bool, stable: bool) -> Values:
    """An unstable sort gives equal values in reverse order."""
    keys = np.atleast_1d(widen(values))
    if descending == stable:
        order = keys.shape[axis] - 1 - np.argsort(np.flip(keys, axis), axis, stable=True)
    else:
        order = np.argsort(keys, axis, stable=True)
    return np.reshape(np.flip(order, axis) if descending else order, values.shape)


@operator("Sort")
def _sort(
    call: Call, x: Tensor, stable: bool, dim: int, descending: bool, out: Tensor, indices: Tensor
) -> OperatorPlan:
    kernel, axis = call.kernel(x.dtype), axis_of(x, dim)
    check_like(out, x)
    check_shape(indices, x.shape)
    check_dtype(indices, "int64")
    if x.dtype == "bfloat16" and call.chip in ("a2", "a3"):
        require(x.shape[axis] != 1, "a bfloat16 axis has length 1")

    def compute(values: Values) -> tuple[Values, Values]:
        if CATEGORY[x.dtype] == INTEGER and x.size > (1.5e8 if x.dtype == "int64" else 7.25e8):
            raise Failure(AI_CPU_TIMEOUT, f"the kernel timed out on {x.size} integers")
        keys = load(kernel, values)  # trap 8
        order = _order(keys, axis, descending=bool(descending), stable=stable)
        return np.take_along_axis(keys, order, axis), order

    return OperatorPlan(
        kernel, (x,), (out, indices), compute, moves_bits=kernel.computes_as == x.dtype
    )


@operator("Argsort")
def _argsort(call: Call, x: Tensor, dim: int, descending: bool, out: Tensor) -> OperatorPlan:
    axis = axis_of(x, dim)
    check_shape(out, x.shape)
    check_dtype(out, "int64")

    def compute(values: Values) -> Values:
        return _order(values, axis, descending=bool(descending), stable=False)

    return OperatorPlan(call.kernel(x.dtype), (x,), (out,), compute)


def _bisect(rows: Values, keys: Values, right: bool) -> Values:
    """Goes right unless the middle is known to be larger, and so past any NaN (trap 14)."""
    length = rows.shape[-1]
    low, high = np.zeros(keys.shape, np.int64), np.full(keys.shape, length)
    for _ in range(length.bit_length()):
        middle = (low + high) // 2
        probed = np.take_along_axis(rows, np.minimum(middle, length - 1), -1)
        goes_left = (probed > keys if right else probed >= keys) | (low == high)
        low, high = np.where(goes_left, low, middle + 1), np.where(goes_left, middle, high)
    return low


@operator("SearchSorted")
def _search_sorted(
    call: Call,
    sequence: Tensor,
    x: Tensor,
    out_int32: bool,
    right: bool,
    sorter: Tensor | None,
    out: Tensor,
) -> OperatorPlan:
    kernel = call.common_kernel((sequence, x))
    rank = len(sequence.shape)
    fits = rank == 1 or (rank > 1 and sequence.shape[:-1] == x.shape[:-1])
    require(fits, f"keys of shape {x.shape} do not fit a sequence of shape {sequence.shape}")
    check_shape(out, x.shape)
    check_dtype(out, "int32" if out_int32 else "int64")
    if sorter:
        check_shape(sorter, sequence.shape)
        check_dtype(sorter, "int64")

    def compute(rows: Values, keys: Values, order: Values | None = None) -> Values:
        if order is not None:
            rows = np.take_along_axis(rows, checked_indices(kernel, order, rows.shape[-1]), -1)
        keys = load(kernel, keys).reshape(*sequence.shape[:-1], -1)
        return _bisect(load(kernel, rows), keys, right).reshape(x.shape)

    return OperatorPlan(kernel, (sequence, x, sorter) if sorter else (sequence, x), (out,), compute)
