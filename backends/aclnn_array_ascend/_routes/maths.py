"""Roots, exponentials, logarithms, hyperbolic functions, signs and rounding."""

from __future__ import annotations

import math

from aclnn_array import Array
from aclnn_array._api.standard.elementwise import exp, isnan, log, tanh
from aclnn_array._api.standard.searching import where
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import view
from aclnn_array._core.movement import bits, dense, reinterpret
from aclnn_array._core.registry import OPS
from aclnn_array._core.shapes import row_major
from aclnn_array._ops.elementwise import of_kind
from aclnn_array._ops.exponentials import EXPM1
from aclnn_array._ops.extremes import without_nan
from aclnn_array._ops.rounding import ROUND
from aclnn_array._ops.signs import SIGN, sign_bits
from aclnn_array.backend import Call, Composition, Kernel
from aclnn_array_ascend._kernel import Objection
from aclnn_array_ascend._routes.rows import (
    Table,
    elementwise,
    half_floats,
    in_float32,
    in_float64,
    may_drop_nan,
    only,
    only_dtypes,
)

_AS_NAMED = ("sqrt", "exp", "log1p", "log10", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh")
_EXTREME_DTYPES = only_dtypes(dt.int8, dt.int32, dt.int64, dt.float32)


def _function(name: str, operator: str, *unless: Objection) -> list[Kernel | Composition]:
    return [elementwise(operator, half_floats, *unless), in_float64(OPS[name])]


def _has_many_short_rows(call: Call) -> bool:
    """aclnnLog can time out on these."""
    x = call.operands[0]
    return x.size > 10**6 and x.ndim > 1 and math.prod(x.shape[-2:]) < 16


def _log_of_one_row(x: Array) -> Array:
    return view(log(view(dense(x), (x.size,), (1,))), x.shape, row_major(x.shape))


def _expm1_by_tanh(x: Array) -> Array:
    power = exp(x)
    return where(abs(x) < 1, tanh(x * 0.5) * (power + 1), power - 1)


SIGN_OF_NUMBER = SIGN.restricted("sign of numbers other than NaN", without_nan)
ROUND_TO_UNSIGNED_ZERO = ROUND.restricted("round, but for the sign of zero", lambda x: (x,))


def _sign_or_nan(x: Array) -> Array:
    nan = complex(math.nan, math.nan) if x.dtype.kind == "c" else math.nan
    return where(isnan(x), nan, SIGN_OF_NUMBER(x))


def _round_keeping_sign(x: Array) -> Array:
    return reinterpret(bits(ROUND_TO_UNSIGNED_ZERO(x)) | sign_bits(x), x.dtype)


TABLE: Table = {
    **{name: _function(name, name.capitalize()) for name in _AS_NAMED},
    "log": [
        Composition(_log_of_one_row, _has_many_short_rows),
        *_function("log", "Log", lambda call: "" if _has_many_short_rows(call) else None),
    ],
    # aclnnExpm1 and aclnnLogAddExp take only float32, and lose many digits of it (traps 21, 22).
    "expm1": [Composition(_expm1_by_tanh, in_float32), in_float64(EXPM1)],
    "sign": [
        elementwise("Sign", only_dtypes(dt.int32, dt.int64)),
        Composition(_sign_or_nan, of_kind("fc")),
    ],
    SIGN_OF_NUMBER.name: [elementwise("Sign", only("fc"))],
    # float64 is left out: its kernel takes some fractions below a half for ties (trap 12).
    "round": [
        Composition(
            _round_keeping_sign, lambda call: of_kind("f")(call) and call.dtype != dt.float64
        )
    ],
    ROUND_TO_UNSIGNED_ZERO.name: [elementwise("Round")],
    "maximum": [elementwise("Maximum", _EXTREME_DTYPES, may_drop_nan)],
    "minimum": [elementwise("Minimum", _EXTREME_DTYPES, may_drop_nan)],
}
