"""Reductions."""

from __future__ import annotations

from typing import Any

from aclnn_array._core.shapes import broadcast_strides, merge_axes, reduced, row_major
from aclnn_array._standard.reductions import reduced_axes
from aclnn_array._standard.statistics import SUM
from aclnn_array.backend import Call
from aclnn_array_ascend._abi import DATA_TYPES
from aclnn_array_ascend._kernel import Aclnn
from aclnn_array_ascend._launch import IntArray, Tensor
from aclnn_array_ascend._routes.rows import Table, as_signed, half_floats, only


def reduction(call: Call) -> list[Any]:
    """`self, dim, keepDim, out`, with neighbouring axes merged.

    The axes are never negative (trap 7), and never an empty list, which would mean all of them.
    """
    (x,), kept = call.operands, reduced(call.operands[0].shape, reduced_axes(call), True)
    shape, (read, written) = merge_axes(
        x.shape, x.strides, broadcast_strides(kept, row_major(kept), x.shape)
    )
    if 0 not in written:
        shape, read, written = (*shape, 1), (*read, 1), (*written, 0)
    axes = tuple(axis for axis, step in enumerate(written) if step == 0)
    out_shape = reduced(shape, axes, True)
    out = Tensor(1, call.result.dtype, out_shape, row_major(out_shape))
    return [Tensor(0, x.dtype, shape, read), IntArray(axes), True, out]


def _sum_arguments(call: Call) -> list[Any]:
    *leading, out = reduction(call)
    return [*leading, DATA_TYPES[out.dtype.name], out]


TABLE: Table = {
    "sum": [Aclnn("ReduceSum", _sum_arguments, only("iufc"), half_floats), as_signed(SUM)],
    "all": [Aclnn("All", reduction)],
    "any": [Aclnn("Any", reduction)],
}
