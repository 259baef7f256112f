"""Rows for copies, casts and elementwise functions."""

from __future__ import annotations

from functools import partial
from typing import Any

from aclnn_array import Array
from aclnn_array._core import dtypes as dt
from aclnn_array._core.movement import cast
from aclnn_array._core.registry import OPS
from aclnn_array._ops.elementwise import of_kind
from aclnn_array.backend import Call, Composition
from aclnn_array_cupy._card import Routes
from aclnn_array_cupy._expression import Expression
from aclnn_array_cupy._through_cupy import Function, Ufunc, dtypes_in, has_narrow, is_narrow


def in_double(name: str, kinds: str = "fc") -> Composition:
    """float32 and complex64 through CuPy's double precision, where nothing is flushed to zero."""

    def run(*args: Any) -> Array:
        wide = [
            cast(x, dt.promote(x.dtype, dt.float64))
            if type(x) is Array and is_narrow(x.dtype)
            else x
            for x in args
        ]
        result = OPS[name](*wide)
        return cast(
            result, {"f": dt.float32, "c": dt.complex64}.get(result.dtype.kind, result.dtype)
        )

    def applies(call: Call) -> bool:
        return call.dtype in (dt.float32, dt.complex64) and call.dtype.kind in kinds

    return Composition(run, applies)


def row(
    name: str,
    ufunc: str,
    kinds: str,
    text: str,
    *,
    ours: str = "",
    library: str = "arithmetic",
) -> dict[str, Routes]:
    """An operation whose expression `text` is right for dtypes of these kinds, and those in `ours`.

    The next route for the former is CuPy's `ufunc`, which narrow floats reach by a wider dtype.
    """

    def suits(call: Call) -> bool:
        return dt.kind(call.dtype) in kinds + ours and len(set(call.dtypes)) == 1

    expression = Expression(name, text, suits, library=library)
    return {name: [expression, Ufunc(ufunc, kinds), in_double(name, kinds)]}


def _has_bfloat16(call: Call) -> bool:
    return any(map(dt.is_bfloat16, dtypes_in(call)))


def _mixes_narrow(call: Call) -> bool:
    """Refuses a copy that casts a narrow float, so that our `astype` does the casting."""
    return _has_bfloat16(call) or (call.needs_cast and has_narrow(call))


def _copy(cupy: Any, target: Any, source: Any) -> None:
    cupy.copyto(target, source, casting="unsafe")


def _rounds(mode: str | None, kinds: str, call: Call) -> bool:
    return bool(call.param("mode") == mode and dt.kind(call.dtype) in kinds)


def _div(mode: str | None, text: str, kinds: str) -> Expression:
    return Expression("div", text, partial(_rounds, mode, kinds), mode or "")


_is_float = of_kind("f")

TABLE: dict[str, Routes] = {
    "div": [
        _div(None, "a / b", "fc"),
        _div("trunc", "div_trunc(a, b)", "iuf"),
        _div("floor", "div_floor(a, b)", "iuf"),
        Ufunc("floor_divide", "iu", unless=lambda call: call.param("mode") != "floor"),
    ],
    "isposinf": [Expression("isposinf", "isinf(a) && a > 0", _is_float)],
    "isneginf": [Expression("isneginf", "isinf(a) && a < 0", _is_float)],
    "assign": [
        Expression("assign", "a"),
        Function("copyto", _copy, _mixes_narrow, casts=True),
    ],
    # CuPy's cast is the last resort for narrow floats, since all other ways round rest on this one.
    "astype": [
        Expression("astype", "a"),
        Function("astype", lambda cupy, x, dtype: x.astype(dtype, order="C"), _has_bfloat16),
    ],
    "where": [
        Expression("where", "a ? b : c"),
        Function("where", lambda cupy, *operands: cupy.where(*operands), _has_bfloat16),
    ],
    **row("abs", "absolute", "biufc", "magnitude(a)"),
    **row("add", "add", "biufc", "a + b"),
    **row("bitwise_and", "bitwise_and", "biu", "a & b"),
    **row("bitwise_invert", "invert", "biu", "complement(a)"),
    **row("bitwise_or", "bitwise_or", "biu", "a | b"),
    **row("bitwise_xor", "bitwise_xor", "biu", "a ^ b"),
    **row("ceil", "ceil", "f", "ceil(a)"),
    **row("equal", "equal", "biufc", "a == b"),
    **row("floor", "floor", "f", "floor(a)"),
    **row("isfinite", "isfinite", "fc", "isfinite(a)"),
    **row("isinf", "isinf", "fc", "isinf(a)"),
    **row("isnan", "isnan", "fc", "isnan(a)"),
    **row("logical_and", "logical_and", "b", "a && b"),
    **row("logical_not", "logical_not", "b", "!a"),
    **row("logical_or", "logical_or", "b", "a || b"),
    **row("logical_xor", "logical_xor", "b", "a != b"),
    **row("multiply", "multiply", "biufc", "a * b"),
    **row("negative", "negative", "iufc", "-a"),
    **row("not_equal", "not_equal", "biufc", "a != b"),
    **row("subtract", "subtract", "iufc", "a - b"),
    **row("trunc", "trunc", "f", "trunc(a)"),
    # CuPy's complex division, power and order differ from NumPy's at zero, infinity or NaN.
    **row("divide", "true_divide", "fc", "a / b", ours="c"),
    **row("pow", "power", "iufc", "power(a, b)", ours="fc"),
    **row("greater", "greater", "biufc", "a > b", ours="c"),
    **row("greater_equal", "greater_equal", "biufc", "a >= b", ours="c"),
    **row("less", "less", "biufc", "a < b", ours="c"),
    **row("less_equal", "less_equal", "biufc", "a <= b", ours="c"),
    # CuPy's integer fmod goes through float64, and its float % and // round the quotient first.
    **row("fmod", "fmod", "f", "trunc_remainder(a, b)", ours="iu"),
    "remainder": [Expression("remainder", "floor_remainder(a, b)", of_kind("iuf"))],
    "floor_divide": [
        Expression("floor_divide", "exact_floor_quotient(a, b)", _is_float),
        Expression("floor_divide", "div_floor(a, b)", of_kind("iu")),
    ],
}
