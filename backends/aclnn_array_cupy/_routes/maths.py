"""Rows for the mathematical functions, signs, clipping and shifts."""

from __future__ import annotations

from aclnn_array._ops.elementwise import of_kind
from aclnn_array_cupy._card import Routes
from aclnn_array_cupy._expression import Expression
from aclnn_array_cupy._routes.elementwise import row

# The operations that C++ names as the standard does.
_ELEMENTARY = (
    *("sqrt", "exp", "expm1", "log", "log1p", "log2", "log10"),
    *("sin", "cos", "tan", "sinh", "cosh", "tanh"),
    *("asin", "acos", "atan", "asinh", "acosh", "atanh"),
)


def _complex(name: str) -> Expression:
    """Ours at either precision, for the standard's special cases and accuracy near zero."""
    return Expression(name, f"complex_{name}(a)", of_kind("c"), library="complex_maths")


def _elementary(name: str) -> Routes:
    ufunc = f"arc{name[1:]}" if name.startswith("a") else name
    function = "exact_log2" if name == "log2" else name
    return [_complex(name), *row(name, ufunc, "f", f"{function}(a)")[name]]


def _ours(name: str, text: str, kinds: str) -> dict[str, Routes]:
    return {name: [Expression(name, text, of_kind(kinds), library="maths")]}


TABLE: dict[str, Routes] = {
    **{name: _elementary(name) for name in _ELEMENTARY},
    **row("atan2", "arctan2", "f", "atan2(a, b)"),
    **row("exp2", "exp2", "f", "exact_exp2(a)"),
    **row("hypot", "hypot", "f", "hypot(a, b)"),
    **row("logaddexp", "logaddexp", "f", "log_add_exp(a, b)", library="maths"),
    **row("copysign", "copysign", "f", "with_sign(a, b)", library="maths"),
    **row("signbit", "signbit", "f", "has_sign_bit(a)", library="maths"),
    **row("maximum", "maximum", "biuf", "larger(a, b)", ours="c", library="maths"),
    **row("minimum", "minimum", "biuf", "smaller(a, b)", ours="c", library="maths"),
    "conj": [_complex("conj")],
    "round": [_complex("round"), *row("round", "rint", "f", "rint(a)")["round"]],
    "sign": [
        _complex("sign"),
        *row("sign", "sign", "iu", "sign_of(a)", ours="f", library="maths")["sign"],
    ],
    **_ours("nextafter", "next_toward(a, b)", "f"),
    # CuPy's clip ignores a NaN bound, and its shifts are C++'s, undefined beyond the width.
    **_ours("clip", "smaller(larger(a, b), c)", "biufc"),
    **_ours("bitwise_left_shift", "shift_left(a, b)", "iu"),
    **_ours("bitwise_right_shift", "shift_right(a, b)", "iu"),
}
