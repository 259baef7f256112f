"""Sums, products, means and variances."""

from __future__ import annotations

import math

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array
from aclnn_array._core.backend import Plan
from aclnn_array._core.call import Call, Given, Signature
from aclnn_array._core.dtypes import DType
from aclnn_array._core.movement import complex_parts, from_parts
from aclnn_array._core.op import Kind, Op
from aclnn_array._ops.elementwise import filled, of_kind
from aclnn_array._ops.exponentials import SQRT
from aclnn_array._ops.reductions import ALL, ANY, accumulator, reduction_signature, terms
from aclnn_array._ops.summation import is_long_sum, sum_in_blocks


def _infer_accumulation(
    x: Given, axes: tuple[int, ...] | None, keepdims: bool, dtype: DType | None
) -> Signature:
    result = accumulator(x.dtype) if dtype is None else dtype
    return reduction_signature(x, axes, keepdims, result, result)


def _infer_mean(x: Given, axes: tuple[int, ...] | None, keepdims: bool) -> Signature:
    result = dt.float64 if x.dtype.kind in "biu" else x.dtype
    return reduction_signature(x, axes, keepdims, result, result)


def _infer_spread(
    x: Given, axes: tuple[int, ...] | None, keepdims: bool, correction: float
) -> Signature:
    (dtype,), _ = _infer_mean(x, axes, keepdims)
    return reduction_signature(x, axes, keepdims, dtype, dt.real_part(dtype))


def _undefined(call: Call) -> Plan:
    shape, dtype = call.result.shape, call.result.dtype
    nan = complex(math.nan, math.nan) if dtype.kind == "c" else math.nan
    return lambda x: filled(x, nan, dtype, shape)


def _without_terms(call: Call) -> Plan | None:
    return None if terms(call) else _undefined(call)


def _without_freedom(call: Call) -> Plan | None:
    """NaN where the divisor is not positive. Kernels disagree on that case, so none sees it."""
    return None if terms(call) > max(call.param("correction"), 0) else _undefined(call)


SUM = Op("sum", _infer_accumulation, ["axes", "keepdims", "dtype"], kind=Kind.REDUCTION, identity=0)
PROD = Op(
    "prod", _infer_accumulation, ["axes", "keepdims", "dtype"], kind=Kind.REDUCTION, identity=1
)
MEAN = Op(
    "mean",
    _infer_mean,
    ["axes", "keepdims"],
    kind=Kind.REDUCTION,
    dtypes="fc",
    shortcut=_without_terms,
)
VAR = Op(
    "var",
    _infer_spread,
    ["axes", "keepdims", "correction"],
    kind=Kind.REDUCTION,
    dtypes="fc",
    shortcut=_without_freedom,
)
STD = Op(
    "std",
    _infer_spread,
    ["axes", "keepdims", "correction"],
    kind=Kind.REDUCTION,
    dtypes="fc",
    shortcut=_without_freedom,
)


SUM.composition(of_kind("b"))(lambda x, axes, keep, _: ANY(x, axes, keep))
PROD.composition(of_kind("b"))(lambda x, axes, keep, _: ALL(x, axes, keep))


@SUM.composition(is_long_sum)
def _sum_in_blocks(x: Array, axes: tuple[int, ...] | None, keepdims: bool, _: object) -> Array:
    return sum_in_blocks(SUM, x, axes, keepdims)


@MEAN.composition(of_kind("f"))
def _mean_from_sum(x: Array, axes: tuple[int, ...] | None, keepdims: bool) -> Array:
    total = SUM(x, axes, keepdims, None)
    return total / (x.size // total.size)


@MEAN.composition(of_kind("c"))
def _mean_by_parts(x: Array, axes: tuple[int, ...] | None, keepdims: bool) -> Array:
    """A complex division would spread a NaN from one part to the other."""
    total = SUM(x, axes, keepdims, None)
    return from_parts(*(part / (x.size // total.size) for part in complex_parts(total)))


@VAR.composition(of_kind("f"))
def _var_in_two_passes(
    x: Array, axes: tuple[int, ...] | None, keepdims: bool, correction: float
) -> Array:
    squares = x - MEAN(x, axes, True)
    squares *= squares
    total = SUM(squares, axes, keepdims, None)
    return total / (x.size // total.size - correction)


@VAR.composition(of_kind("c"))
def _var_by_parts(x: Array, *params: object) -> Array:
    real, imag = complex_parts(x)
    return VAR(real, *params) + VAR(imag, *params)


@STD.composition()
def _std_from_var(x: Array, *params: object) -> Array:
    return SQRT(VAR(x, *params))
