"""The standard's statistical functions."""

from __future__ import annotations

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.dtypes import DType, DTypeLike
from aclnn_array._core.movement import as_array
from aclnn_array._core.op import Op
from aclnn_array._core.shapes import Axes
from aclnn_array._standard.data_types import convertible
from aclnn_array._standard.reductions import accumulator, normal_axes, reduction_signature
from aclnn_array._standard.utility import ANY


def _infer_accumulation(
    x: Given, axes: tuple[int, ...] | None, keepdims: bool, dtype: DType | None
) -> Signature:
    result = accumulator(x.dtype) if dtype is None else dtype
    return reduction_signature(x, axes, keepdims, result, result)


SUM = Op("sum", _infer_accumulation, ["axes", "keepdims", "dtype"], identity=0)


def sum(
    x: Operand, /, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
) -> Array:
    """The sum along `axis`. Integers add up in 64 bits, and 16-bit floats in float32."""
    if dtype is not None:
        dtype = dt.as_dtype(dtype)
        x = convertible(as_array(x), dtype)
    return SUM(x, None if axis is None else normal_axes(axis), bool(keepdims), dtype)


@SUM.composition(lambda call: call.dtype == dt.bool_)
def _sum_in_bool(x: Array, axes: tuple[int, ...] | None, keepdims: bool, dtype: DType) -> Array:
    return ANY(x, axes, keepdims)
