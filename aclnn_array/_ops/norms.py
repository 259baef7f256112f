"""Norms of vectors."""

from __future__ import annotations

import math

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array
from aclnn_array._core.backend import Plan
from aclnn_array._core.call import Call, Given, Signature
from aclnn_array._core.movement import cast, complex_parts
from aclnn_array._core.op import Kind, Op
from aclnn_array._core.shapes import as_axes
from aclnn_array._ops.elementwise import filled
from aclnn_array._ops.exponentials import SQRT
from aclnn_array._ops.extremes import MAX, MIN
from aclnn_array._ops.matrices import floating
from aclnn_array._ops.reductions import reduction_signature
from aclnn_array._ops.statistics import SUM


def _infer(x: Given, axes: tuple[int, ...] | None, keepdims: bool, order: float) -> Signature:
    if math.isnan(order):
        raise ValueError("the order of a norm cannot be NaN")
    if order == -math.inf and not all(x.shape[axis] for axis in as_axes(axes, len(x.shape))):
        raise ValueError("this norm is a minimum, which an empty axis does not have")
    dtype = floating(x.dtype)
    return reduction_signature(x, axes, keepdims, dtype, dt.real_part(dtype))


def _negative_power_of_empty_sum(call: Call) -> Plan | None:
    if call.operands[0].size or call.param("ord") >= 0:
        return None
    return lambda x: filled(x, math.inf, call.result.dtype, call.result.shape)


VECTOR_NORM = Op(
    "linalg.vector_norm",
    _infer,
    ["axes", "keepdims", "ord"],
    kind=Kind.REDUCTION,
    dtypes="fc",
    identity=0,
    shortcut=_negative_power_of_empty_sum,
)


def _squared_magnitudes(x: Array) -> Array:
    if x.dtype.kind != "c":
        return x * x
    real, imag = complex_parts(x)
    return real * real + imag * imag


@VECTOR_NORM.composition()
def _norm_by_sums(x: Array, axes: tuple[int, ...] | None, keepdims: bool, order: float) -> Array:
    def total(terms: Array) -> Array:
        return SUM(terms, axes, keepdims, None)

    if order == 0:
        return cast(total(x != 0), dt.real_part(x.dtype))
    if order == 1:
        return total(abs(x))
    if order == 2:
        return SQRT(total(_squared_magnitudes(x)))
    if math.isinf(order):
        return (MAX if order > 0 else MIN)(abs(x), axes, keepdims)
    return total(abs(x) ** order) ** (1 / order)
