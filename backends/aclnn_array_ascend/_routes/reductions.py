"""Reductions."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from aclnn_array import Array, isnan, reshape, where
from aclnn_array.backend import Call, Composition, Kernel, ops
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.dtypes import DType
from aclnn_array.backend.movement import cast, copy, reinterpret
from aclnn_array.backend.routes import (
    NOT_APPLICABLE,
    Op,
    Refusal,
    Table,
    is_long_sum,
    of_kind,
    reduced_axes,
)
from aclnn_array.backend.shapes import as_axes, broadcast_strides, merge_axes, reduced, row_major
from aclnn_array_ascend._abi import DATA_TYPES, MAX_RANK
from aclnn_array_ascend._kernel import WIDE_UNSIGNED, Aclnn, backend_of
from aclnn_array_ascend._launch import IntArray, Tensor
from aclnn_array_ascend._routes.order_keys import flip_top_bit, has_keys, order_keys
from aclnn_array_ascend._routes.rows import as_signed, half_floats, may_drop_nan, only

_Axes = tuple[int, ...] | None
_MAX_CORRECTION = 2**31 - 1


def reduction(call: Call) -> list[Any]:
    """`self, dim, keepDim, out`, with neighbouring axes merged.

    The axes are never negative (trap 7), and never an empty list, which would mean all of them.
    """
    (x,), result = call.operands, call.results[0]
    if result.size == 1 and x.dense:
        whole = Tensor(0, x.dtype, (x.size,), (1,))
        return [whole, IntArray((0,)), True, Tensor(1, result.dtype, (1,), (1,))]
    kept = reduced(x.shape, reduced_axes(call), True)
    shape, (read, written) = merge_axes(
        x.shape, x.strides, broadcast_strides(kept, row_major(kept), x.shape)
    )
    if 0 not in written:
        shape, read, written = (*shape, 1), (*read, 1), (*written, 0)
    axes = tuple(axis for axis, step in enumerate(written) if step == 0)
    out_shape = reduced(shape, axes, True)
    out = Tensor(1, result.dtype, out_shape, row_major(out_shape))
    return [Tensor(0, x.dtype, shape, read), IntArray(axes), True, out]


def _with_dtype(arguments: list[Any]) -> list[Any]:
    *leading, out = arguments
    return [*leading, DATA_TYPES[dt.name_of(out.dtype)], out]


def _accumulation(call: Call) -> list[Any]:
    return _with_dtype(reduction(call))


def _one_axis(call: Call) -> list[Any]:
    x, axes, keep, out = reduction(call)
    return [x, axes.values[0], keep, out]


def _has_several_axes(call: Call) -> bool:
    return len(reduction(call)[1].values) > 1


def _several_axes(call: Call) -> Refusal | None:
    return NOT_APPLICABLE if _has_several_axes(call) else None


def _long_sum(call: Call) -> str | None:
    return "aclnn does not say in which order it adds many terms" if is_long_sum(call) else None


def _spread(operator: str) -> Aclnn:
    def arguments(call: Call) -> list[Any]:
        x, axes, keep, out = reduction(call)
        return [x, axes, int(call.param("correction")), keep, out]

    def other_correction(call: Call) -> str | None:
        correction = call.param("correction")
        if correction.is_integer() and 0 <= correction <= _MAX_CORRECTION:
            return None
        return f"aclnn{operator} takes only a whole number as its correction"

    return Aclnn(operator, arguments, half_floats, _long_sum, other_correction)


def _has_too_many_axes(call: Call) -> bool:
    return call.operands[0].dense and len(reduction(call)[0].shape) > MAX_RANK


def _axis_by_axis(op: Op, needed: Callable[[Call], bool] = _has_too_many_axes) -> Composition:
    def function(x: Array, axes: _Axes, keepdims: bool, *dtype: DType | None) -> Array:
        counted, result = as_axes(axes, x.ndim), x
        for axis in counted:
            result = op(result, (axis,), True, *dtype)
        return reshape(result, reduced(x.shape, counted, keepdims))

    return Composition(function, lambda call: not dt.is_half(call.dtype) and needed(call))


def _prod_in_int64(x: Array, axes: _Axes, keepdims: bool, dtype: DType) -> Array:
    """The int32 kernel may be missing. The low half of the wider product is the same."""
    return cast(ops.PROD(x, axes, keepdims, dt.int64), dtype)


def _extreme(operator: str, op: Op, of_numbers: Op, of_truths: Op) -> list[Kernel | Composition]:
    def keeping_nan(x: Array, axes: _Axes, keepdims: bool) -> Array:
        return where(ops.ANY(isnan(x), axes, keepdims), math.nan, of_numbers(x, axes, keepdims))

    def of_unsigned(x: Array, axes: _Axes, keepdims: bool) -> Array:
        return reinterpret(flip_top_bit(op(flip_top_bit(x), axes, keepdims)), x.dtype)

    return [
        Composition(of_truths, of_kind("b")),
        Aclnn(operator, reduction, may_drop_nan, only("iufc")),
        Composition(keeping_nan, of_kind("f")),
        Composition(of_unsigned, lambda call: call.dtype in WIDE_UNSIGNED),
        _axis_by_axis(op),
    ]


def _argmin_rank(call: Call) -> str | None:
    if backend_of(call).chip == "310p" and len(reduction(call)[0].shape) == MAX_RANK:
        return f"aclnnArgMin takes at most {MAX_RANK - 1} axes of integers on this chip"
    return None


def _position(kernel: Aclnn, op: Op, *, nan_first: bool) -> list[Kernel | Composition]:
    """Which of several equal elements wins is undocumented, so the first-use check tries ties."""
    return [
        kernel,
        Composition(lambda x, *params: op(order_keys(x, nan_first=nan_first), *params), has_keys),
        Composition(lambda x, *params: op(copy(x), *params), _has_several_axes),
    ]


TABLE: Table = {
    ops.SUM: [
        Aclnn("ReduceSum", _accumulation, only("iufc"), half_floats, _long_sum),
        as_signed(ops.SUM),
        _axis_by_axis(ops.SUM),
    ],
    ops.PROD: [
        Composition(_prod_in_int64, lambda call: call.dtype == dt.int32),
        Aclnn(
            "ProdDim",
            lambda call: _with_dtype(_one_axis(call)),
            only("iufc"),
            half_floats,
            _several_axes,
        ),
        as_signed(ops.PROD),
        _axis_by_axis(ops.PROD, lambda call: call.dtype != dt.bool_ and _has_several_axes(call)),
    ],
    # The complex kernel's division may spread a NaN from one part to the other.
    ops.MEAN: [Aclnn("Mean", _accumulation, only("f"), half_floats, _long_sum)],
    ops.VAR: [_spread("VarCorrection")],
    ops.STD: [_spread("Std")],
    ops.MAX: _extreme("Amax", ops.MAX, ops.MAX_OF_NUMBERS, ops.ANY),
    ops.MIN: _extreme("Amin", ops.MIN, ops.MIN_OF_NUMBERS, ops.ALL),
    ops.MAX_OF_NUMBERS: [Aclnn("Amax", reduction)],
    ops.MIN_OF_NUMBERS: [Aclnn("Amin", reduction)],
    ops.ARGMAX: _position(
        Aclnn("ArgMax", _one_axis, may_drop_nan, _several_axes), ops.ARGMAX, nan_first=False
    ),
    ops.ARGMIN: _position(
        Aclnn("ArgMin", _one_axis, may_drop_nan, _several_axes, _argmin_rank),
        ops.ARGMIN,
        nan_first=True,
    ),
    ops.ALL: [Aclnn("All", reduction), _axis_by_axis(ops.ALL)],
    ops.ANY: [Aclnn("Any", reduction), _axis_by_axis(ops.ANY)],
}
