"""What all reductions share. Their first two parameters are `axes` and `keepdims`."""

from __future__ import annotations

from aclnn_array._core import dtypes as dt
from aclnn_array._core.call import Call, Given, Signature
from aclnn_array._core.dtypes import DType
from aclnn_array._core.shapes import Axes, as_axes, as_integers, reduced


def normal_axes(axis: Axes) -> tuple[int, ...] | None:
    return None if axis is None else as_integers(axis)


def reduction_signature(
    x: Given, axes: tuple[int, ...] | None, keepdims: bool, taken_in: DType, result: DType
) -> Signature:
    shape = reduced(x.shape, as_axes(axes, len(x.shape)), keepdims)
    return Signature((taken_in,), ((shape, result),))


def reduced_axes(call: Call) -> tuple[int, ...]:
    """The axes that a reduction runs over: non-negative, ascending, and possibly none."""
    return tuple(sorted(as_axes(call.param("axes"), call.operands[0].ndim)))


def accumulator(dtype: DType) -> DType:
    """The dtype of a sum or product when the caller names none."""
    return dt.int64 if dtype.kind in "bi" else dt.uint64 if dtype.kind == "u" else dtype
