"""Running sums and products, and what they share with sorting."""

from __future__ import annotations

import math
from typing import Any

from aclnn_array.backend import Call, ops
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.routes import Table, is_long_scan
from aclnn_array.backend.shapes import merge_axes, row_major
from aclnn_array_ascend._abi import DATA_TYPES
from aclnn_array_ascend._kernel import Aclnn
from aclnn_array_ascend._launch import AclScalar, Tensor
from aclnn_array_ascend._routes.rows import as_signed, half_floats, only

# From this many rows of this length, aclnnCumsum adds floats along a last axis on the matrix unit.
_MATRIX_UNIT_ROWS, _MATRIX_UNIT_LENGTH = 12800, 512


def along_axis(call: Call) -> tuple[int, list[Tensor]]:
    """The axis, and the operand and results, with the axes on either side of it merged."""
    (x,), axis = call.operands, call.param("axis")
    outer, (outer_steps,) = merge_axes(x.shape[:axis], x.strides[:axis])
    inner, (inner_steps,) = merge_axes(x.shape[axis + 1 :], x.strides[axis + 1 :])
    shape = (*outer, x.shape[axis], *inner)
    tensors = [Tensor(0, x.dtype, shape, (*outer_steps, abs(x.strides[axis]), *inner_steps))]
    for position, result in enumerate(call.results, 1):
        tensors.append(Tensor(position, result.dtype, shape, row_major(shape)))
    return len(outer), tensors


def _cumsum_arguments(call: Call) -> list[Any]:
    axis, (x, out) = along_axis(call)
    large = math.prod(x.shape[:-1]) >= _MATRIX_UNIT_ROWS and x.shape[-1] >= _MATRIX_UNIT_LENGTH
    if large and axis == len(x.shape) - 1 and call.dtype == dt.float32:
        # No first-use check reaches that kernel. One more axis keeps to the one that was checked.
        x, out = (t._replace(shape=(*t.shape, 1), strides=(*t.strides, 1)) for t in (x, out))
    return [x, axis, DATA_TYPES[dt.name_of(out.dtype)], out]


def _cumprod_arguments(call: Call) -> list[Any]:
    axis, (x, out) = along_axis(call)
    return [x, AclScalar(axis, dt.int64), DATA_TYPES[dt.name_of(out.dtype)], out]


def _long_scan(call: Call) -> str | None:
    return "aclnn does not say in which order it adds many terms" if is_long_scan(call) else None


TABLE: Table = {
    ops.CUMULATIVE_SUM: [
        Aclnn("Cumsum", _cumsum_arguments, only("iufc"), half_floats, _long_scan),
        as_signed(ops.CUMULATIVE_SUM),
    ],
    ops.CUMULATIVE_PROD: [Aclnn("Cumprod", _cumprod_arguments, only("iufc"), half_floats)],
}
