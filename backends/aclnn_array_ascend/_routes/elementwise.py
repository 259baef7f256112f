"""Arithmetic, comparison, logic and rounding."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aclnn_array import Array, broadcast_to, where
from aclnn_array.backend import Call, Composition, ops
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.dtypes import host_scalar
from aclnn_array.backend.movement import cast, filled, on_both_parts
from aclnn_array.backend.routes import NOT_APPLICABLE, Op, Refusal, Table, of_kind
from aclnn_array.backend.shapes import broadcast
from aclnn_array_ascend._kernel import backend_of
from aclnn_array_ascend._launch import AclScalar
from aclnn_array_ascend._routes.rows import (
    as_signed,
    elementwise,
    only,
    only_dtypes,
    saturating_floats,
)


def _alpha(call: Call) -> list[Any]:
    """The factor of the second operand. Any other value than 1 would be rounded."""
    return [AclScalar(1, dt.int64)]


def _tolerant_equality(call: Call) -> Refusal | None:
    if call.dtype == dt.float64:
        return "aclnn compares float64 for equality with a tolerance"  # Trap 1
    return NOT_APPLICABLE if call.dtype.kind == "c" else None  # Those kernels may do the same.


def _dividend_is_smaller(call: Call) -> bool:
    return call.operands[0].shape != call.result.shape


def _fmod_in_float64(x1: Array, x2: Array) -> Array:
    """Only the AI CPU's fmod is exact. Its result always fits the narrower dtype."""
    dividend = broadcast_to(cast(x1, dt.float64), broadcast(x1.shape, x2.shape))
    return cast(ops.FMOD(dividend, cast(x2, dt.float64)), x1.dtype)


def _nonzero_divisors(x1: NDArray[Any], x2: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    return x1, np.where(x2 == 0, np.ones_like(x2), x2)


DIVIDE_BY_NONZERO = ops.DIVIDE.restricted("divide by other than 0", _nonzero_divisors)


def _complex_divide(x1: Any, x2: Any) -> Array:
    """The kernel has no case for a zero divisor, where NumPy divides each part by 0."""
    quotient = DIVIDE_BY_NONZERO(x1, x2)
    if type(x2) is not Array and host_scalar(x2, quotient.dtype):
        return quotient
    if type(x1) is not Array:
        x1 = filled(quotient, x1, quotient.dtype, ())
    over_zero = on_both_parts(lambda parts: parts * math.inf, x1)
    return where(x2 == 0, over_zero, quotient) if type(x2) is Array else over_zero


def _nan_is_unequal_to_itself(call: Call) -> bool:
    is_exact = dt.kind(call.dtype) == "f" and _tolerant_equality(call) is None
    return is_exact and not backend_of(call).saturates


def in_int64(op: Op) -> Composition:
    """uint16 and uint32, which aclnn lacks, in a dtype that holds all their values."""

    def function(*args: Any) -> Array:
        count = len(args) - len(op.params)
        wide = op(*(cast(x, dt.int64) for x in args[:count]), *args[count:])
        return cast(wide, args[0].dtype)

    return Composition(function, lambda call: call.dtype in (dt.uint16, dt.uint32))


TABLE: Table = {
    ops.ADD: [elementwise("Add", only("iufc"), before_out=_alpha), as_signed(ops.ADD)],
    ops.SUBTRACT: [elementwise("Sub", before_out=_alpha), as_signed(ops.SUBTRACT)],
    ops.MULTIPLY: [elementwise("Mul", only("iufc")), as_signed(ops.MULTIPLY)],
    ops.DIVIDE: [
        elementwise("Div", only("f")),
        Composition(_complex_divide, of_kind("c"), takes_scalars=True),
    ],
    DIVIDE_BY_NONZERO: [elementwise("Div")],
    ops.NEGATIVE: [elementwise("Neg"), as_signed(ops.NEGATIVE)],
    ops.ABS: [elementwise("Abs", only("ifc"))],
    ops.FMOD: [
        elementwise(
            "FmodTensor",
            only_dtypes(dt.float64),
            lambda call: NOT_APPLICABLE if _dividend_is_smaller(call) else None,
        ),
        Composition(
            _fmod_in_float64,
            lambda call: (
                dt.kind(call.dtype) == "f"
                and (call.dtype != dt.float64 or _dividend_is_smaller(call))
            ),
        ),
    ],
    ops.CEIL: [elementwise("Ceil", only("f"))],
    ops.FLOOR: [elementwise("Floor", only("f"))],
    ops.TRUNC: [elementwise("Trunc", only("f"))],
    ops.EQUAL: [as_signed(ops.EQUAL), elementwise("EqTensor", _tolerant_equality)],
    ops.NOT_EQUAL: [as_signed(ops.NOT_EQUAL), elementwise("NeTensor", _tolerant_equality)],
    ops.LESS: [elementwise("LtTensor")],
    ops.LESS_EQUAL: [elementwise("LeTensor")],
    ops.GREATER: [elementwise("GtTensor")],
    ops.GREATER_EQUAL: [elementwise("GeTensor")],
    ops.ISNAN: [Composition(lambda x: x != x, _nan_is_unequal_to_itself)],
    ops.ISFINITE: [elementwise("IsFinite", only("f"), saturating_floats)],
    ops.LOGICAL_AND: [elementwise("LogicalAnd")],
    ops.LOGICAL_OR: [elementwise("LogicalOr")],
    ops.LOGICAL_XOR: [elementwise("LogicalXor")],
    ops.LOGICAL_NOT: [elementwise("LogicalNot")],
    ops.BITWISE_AND: [as_signed(ops.BITWISE_AND), elementwise("BitwiseAndTensor")],
    ops.BITWISE_OR: [as_signed(ops.BITWISE_OR), elementwise("BitwiseOrTensor")],
    ops.BITWISE_XOR: [as_signed(ops.BITWISE_XOR), elementwise("BitwiseXorTensor")],
    ops.BITWISE_INVERT: [as_signed(ops.BITWISE_INVERT), elementwise("BitwiseNot")],
}
