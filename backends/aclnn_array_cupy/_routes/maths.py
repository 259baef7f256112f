"""Rows for the mathematical functions, signs, clipping and shifts."""

from __future__ import annotations

from aclnn_array.backend import Composition, Kernel, ops
from aclnn_array.backend.routes import Op, Table, of_kind
from aclnn_array_cupy._expression import Expression
from aclnn_array_cupy._routes.elementwise import row

# The operations that C++ names as the standard does.
_EXPONENTIAL = (ops.SQRT, ops.EXP, ops.EXPM1, ops.LOG, ops.LOG1P, ops.LOG2, ops.LOG10)
_LONG_TRIGONOMETRIC = (ops.SIN, ops.COS, ops.TAN, ops.ASINH, ops.ACOSH, ops.ATANH)
_TRIGONOMETRIC = (*_LONG_TRIGONOMETRIC, ops.SINH, ops.COSH, ops.TANH, ops.ASIN, ops.ACOS, ops.ATAN)
_ELEMENTARY = (*_EXPONENTIAL, *_TRIGONOMETRIC)


def _complex(op: Op, *, is_long: bool = True) -> Expression:
    """Ours at either precision, for the standard's special cases and accuracy near zero."""
    text = f"complex_{op.name}(a)"
    return Expression(op.name, text, of_kind("c"), library="complex_maths", is_long=is_long)


def _elementary(op: Op) -> list[Kernel | Composition]:
    assert op.ufunc is not None
    text = "exact_log2(a)" if op is ops.LOG2 else f"{op.name}(a)"
    real = row(op, op.ufunc.__name__, "f", text, is_long=op in _LONG_TRIGONOMETRIC)
    return [_complex(op), *real[op]]


def _ours(op: Op, text: str, kinds: str) -> Table:
    return {op: [Expression(op.name, text, of_kind(kinds), library="maths")]}


TABLE: Table = {
    **{op: _elementary(op) for op in _ELEMENTARY},
    **row(ops.ATAN2, "arctan2", "f", "atan2(a, b)"),
    **row(ops.CBRT, "cbrt", "f", "cbrt(a)"),
    **row(ops.EXP2, "exp2", "f", "exact_exp2(a)"),
    **row(ops.HYPOT, "hypot", "f", "hypot(a, b)"),
    **row(ops.LOGADDEXP, "logaddexp", "f", "log_add_exp(a, b)", library="maths"),
    **row(ops.COPYSIGN, "copysign", "f", "with_sign(a, b)", library="maths"),
    **row(ops.SIGNBIT, "signbit", "f", "has_sign_bit(a)", library="maths"),
    **row(ops.MAXIMUM, "maximum", "biuf", "larger(a, b)", ours="c", library="maths"),
    **row(ops.MINIMUM, "minimum", "biuf", "smaller(a, b)", ours="c", library="maths"),
    **row(ops.FMAX, "fmax", "f", "fmax(a, b)"),
    **row(ops.FMIN, "fmin", "f", "fmin(a, b)"),
    ops.CONJ: [_complex(ops.CONJ, is_long=False)],
    ops.ROUND: [
        _complex(ops.ROUND, is_long=False),
        *row(ops.ROUND, "rint", "f", "rint(a)")[ops.ROUND],
    ],
    ops.SIGN: [
        _complex(ops.SIGN),
        *row(ops.SIGN, "sign", "iu", "sign_of(a)", ours="f", library="maths")[ops.SIGN],
    ],
    **_ours(ops.NEXTAFTER, "next_toward(a, b)", "f"),
    # CuPy's clip ignores a NaN bound, and its shifts are C++'s, undefined beyond the width.
    **_ours(ops.CLIP, "smaller(larger(a, b), c)", "biufc"),
    **_ours(ops.BITWISE_LEFT_SHIFT, "shift_left(a, b)", "iu"),
    **_ours(ops.BITWISE_RIGHT_SHIFT, "shift_right(a, b)", "iu"),
}
