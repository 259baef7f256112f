"""Roots, exponentials, logarithms, inverse and hyperbolic functions, signs and rounding."""

from __future__ import annotations

import math

from aclnn_array import Array
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import view
from aclnn_array._core.movement import bits, cast, dense, reinterpret
from aclnn_array._core.op import Op
from aclnn_array._core.registry import OPS
from aclnn_array._core.shapes import row_major
from aclnn_array._standard.classification import isnan
from aclnn_array._standard.exponentials import log
from aclnn_array._standard.extremes import without_nan
from aclnn_array._standard.logic import where
from aclnn_array._standard.rounding import ROUND
from aclnn_array._standard.signs import SIGN, sign_bits
from aclnn_array._standard.ufuncs import of_kind
from aclnn_array.backend import Call, Composition, Kernel
from aclnn_array_ascend._kernel import Objection
from aclnn_array_ascend._routes.rows import Table, elementwise, half_floats, only, only_dtypes

_AS_NAMED = (
    *("sqrt", "exp", "expm1", "log1p", "log2", "log10", "asin", "acos", "atan", "atan2"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
)


def in_float64(op: Op) -> Composition:
    """float32 on the AI CPU, for when the AI Core's kernel cannot be used."""
    return Composition(
        lambda *operands: cast(op(*(cast(x, dt.float64) for x in operands)), dt.float32),
        lambda call: call.dtype == dt.float32,
    )


def _function(name: str, operator: str, *unless: Objection) -> list[Kernel | Composition]:
    return [elementwise(operator, half_floats, *unless), in_float64(OPS[name])]


def _has_many_short_rows(call: Call) -> bool:
    """aclnnLog can time out on these."""
    x = call.operands[0]
    return x.size > 10**6 and x.ndim > 1 and math.prod(x.shape[-2:]) < 16


def _log_of_one_row(x: Array) -> Array:
    return view(log(view(dense(x), (x.size,), (1,))), x.shape, row_major(x.shape))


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
    # Only its docs are known, which do not say in what precision other dtypes are computed.
    "exp2": [elementwise("Exp2", only_dtypes(dt.float32))],
    "logaddexp": _function("logaddexp", "LogAddExp"),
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
    # What these do with NaN is undocumented, so floats are compared and selected instead.
    "maximum": [elementwise("Maximum", only_dtypes(dt.int8, dt.int32, dt.int64))],
    "minimum": [elementwise("Minimum", only_dtypes(dt.int8, dt.int32, dt.int64))],
}
