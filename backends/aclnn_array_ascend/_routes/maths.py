"""Roots, exponentials, logarithms, hyperbolic functions, signs and rounding."""

from __future__ import annotations

import math

import numpy as np

from aclnn_array import Array, exp, isnan, log, tanh, where
from aclnn_array.backend import Call, Composition, Kernel, ops, view
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.movement import bits, dense, reinterpret, sign_bits
from aclnn_array.backend.routes import NOT_APPLICABLE, Op, Table, of_kind
from aclnn_array.backend.shapes import row_major
from aclnn_array_ascend._kernel import Objection
from aclnn_array_ascend._routes.rows import (
    elementwise,
    half_floats,
    in_float32,
    in_float64,
    may_drop_nan,
    only,
    only_dtypes,
)

_EXTREME_DTYPES = only_dtypes(dt.int8, dt.int32, dt.int64, dt.float32)


def _function(op: Op, operator: str, *unless: Objection) -> list[Kernel | Composition]:
    """The operator, and for float32 its float64 form in case that fails its check."""
    return [elementwise(operator, half_floats, *unless), in_float64(op)]


def _has_many_short_rows(call: Call) -> bool:
    """aclnnLog can time out on these."""
    x = call.operands[0]
    return x.size > 10**6 and x.ndim > 1 and math.prod(x.shape[-2:]) < 16


def _log_of_one_row(x: Array) -> Array:
    return view(log(view(dense(x), (x.size,), (1,))), x.shape, row_major(x.shape))


def _expm1_by_tanh(x: Array) -> Array:
    power = exp(x)
    return where(abs(x) < 1, tanh(x * 0.5) * (power + 1), power - 1)


SIGN_OF_NUMBER = ops.SIGN.restricted(
    "sign of numbers other than NaN", lambda x: (np.where(x == x, x, np.ones_like(x)),)
)
ROUND_TO_UNSIGNED_ZERO = ops.ROUND.restricted("round, but for the sign of zero", lambda x: (x,))


def _sign_or_nan(x: Array) -> Array:
    return where(isnan(x), dt.not_a_number(x.dtype), SIGN_OF_NUMBER(x))


def _round_keeping_sign(x: Array) -> Array:
    return reinterpret(bits(ROUND_TO_UNSIGNED_ZERO(x)) | sign_bits(x), x.dtype)


TABLE: Table = {
    ops.SQRT: _function(ops.SQRT, "Sqrt"),
    ops.EXP: _function(ops.EXP, "Exp"),
    ops.LOG1P: _function(ops.LOG1P, "Log1p"),
    ops.LOG10: _function(ops.LOG10, "Log10"),
    ops.SINH: _function(ops.SINH, "Sinh"),
    ops.COSH: _function(ops.COSH, "Cosh"),
    ops.TANH: _function(ops.TANH, "Tanh"),
    ops.ASINH: _function(ops.ASINH, "Asinh"),
    ops.ACOSH: _function(ops.ACOSH, "Acosh"),
    ops.ATANH: _function(ops.ATANH, "Atanh"),
    ops.LOG: [
        Composition(_log_of_one_row, _has_many_short_rows),
        *_function(
            ops.LOG, "Log", lambda call: NOT_APPLICABLE if _has_many_short_rows(call) else None
        ),
    ],
    # aclnnExpm1 and aclnnLogAddExp take only float32, and lose many digits of it (traps 21, 22).
    ops.EXPM1: [Composition(_expm1_by_tanh, in_float32), in_float64(ops.EXPM1)],
    ops.SIGN: [
        elementwise("Sign", only_dtypes(dt.int32, dt.int64)),
        Composition(_sign_or_nan, of_kind("fc")),
    ],
    SIGN_OF_NUMBER: [elementwise("Sign", only("fc"))],
    # float64 is left out: its kernel takes some fractions below a half for ties (trap 12).
    ops.ROUND: [
        Composition(
            _round_keeping_sign, lambda call: of_kind("f")(call) and call.dtype != dt.float64
        )
    ],
    ROUND_TO_UNSIGNED_ZERO: [elementwise("Round")],
    ops.MAXIMUM: [elementwise("Maximum", _EXTREME_DTYPES, may_drop_nan)],
    ops.MINIMUM: [elementwise("Minimum", _EXTREME_DTYPES, may_drop_nan)],
}
