"""Rows for copies, casts and elementwise functions."""

from __future__ import annotations

from functools import partial
from typing import Any

from aclnn_array import Array
from aclnn_array.backend import Call, Composition, ops
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.movement import cast
from aclnn_array.backend.routes import Op, Table, of_kind
from aclnn_array_cupy._expression import Expression
from aclnn_array_cupy._through_cupy import Function, Ufunc, dtypes_in, has_narrow, is_narrow


def in_double(op: Op, kinds: str = "fc") -> Composition:
    """float32 and complex64 through CuPy's double precision, where nothing is flushed to zero."""

    def run(*args: Any) -> Array:
        wide = [
            cast(x, dt.promote(x.dtype, dt.float64))
            if type(x) is Array and is_narrow(x.dtype)
            else x
            for x in args
        ]
        result = op(*wide)
        return cast(
            result, {"f": dt.float32, "c": dt.complex64}.get(result.dtype.kind, result.dtype)
        )

    def applies(call: Call) -> bool:
        return call.dtype in (dt.float32, dt.complex64) and call.dtype.kind in kinds

    return Composition(run, applies)


def row(
    op: Op,
    ufunc: str,
    kinds: str,
    text: str,
    *,
    ours: str = "",
    library: str = "arithmetic",
    is_long: bool = False,
) -> Table:
    """Our C++ expression `text`, for dtypes of these `kinds` and of those in `ours`.

    For `kinds`, the next route is CuPy's `ufunc`. float32 and complex64 take it in double.
    """

    def suits(call: Call) -> bool:
        return dt.kind(call.dtype) in kinds + ours and len(set(call.dtypes)) == 1

    expression = Expression(op.name, text, suits, library=library, is_long=is_long)
    return {op: [expression, Ufunc(ufunc, kinds), in_double(op, kinds)]}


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

TABLE: Table = {
    ops.DIV: [
        _div(None, "a / b", "fc"),
        _div("trunc", "div_trunc(a, b)", "iuf"),
        _div("floor", "div_floor(a, b)", "iuf"),
        Ufunc("floor_divide", "iu", unless=lambda call: call.param("mode") != "floor"),
    ],
    ops.ISPOSINF: [Expression("isposinf", "isinf(a) && a > 0", _is_float)],
    ops.ISNEGINF: [Expression("isneginf", "isinf(a) && a < 0", _is_float)],
    ops.ASSIGN: [
        Expression("assign", "a"),
        Function("copyto", _copy, _mixes_narrow, casts=True),
    ],
    # CuPy's cast takes narrow floats too, since every other route for them needs a cast.
    ops.ASTYPE: [
        Expression("astype", "a"),
        Function("astype", lambda cupy, x, dtype: x.astype(dtype, order="C"), _has_bfloat16),
    ],
    ops.WHERE: [
        Expression("where", "a ? b : c"),
        Function("where", lambda cupy, *operands: cupy.where(*operands), _has_bfloat16),
    ],
    **row(ops.ABS, "absolute", "biufc", "magnitude(a)"),
    **row(ops.ADD, "add", "biufc", "a + b"),
    **row(ops.BITWISE_AND, "bitwise_and", "biu", "a & b"),
    **row(ops.BITWISE_INVERT, "invert", "biu", "complement(a)"),
    **row(ops.BITWISE_OR, "bitwise_or", "biu", "a | b"),
    **row(ops.BITWISE_XOR, "bitwise_xor", "biu", "a ^ b"),
    **row(ops.CEIL, "ceil", "f", "ceil(a)"),
    **row(ops.EQUAL, "equal", "biufc", "a == b"),
    **row(ops.FLOOR, "floor", "f", "floor(a)"),
    **row(ops.ISFINITE, "isfinite", "fc", "isfinite(a)"),
    **row(ops.ISINF, "isinf", "fc", "isinf(a)"),
    **row(ops.ISNAN, "isnan", "fc", "isnan(a)"),
    **row(ops.LOGICAL_AND, "logical_and", "b", "a && b"),
    **row(ops.LOGICAL_NOT, "logical_not", "b", "!a"),
    **row(ops.LOGICAL_OR, "logical_or", "b", "a || b"),
    **row(ops.LOGICAL_XOR, "logical_xor", "b", "a != b"),
    **row(ops.MULTIPLY, "multiply", "biufc", "a * b"),
    **row(ops.NEGATIVE, "negative", "iufc", "-a"),
    **row(ops.NOT_EQUAL, "not_equal", "biufc", "a != b"),
    **row(ops.SUBTRACT, "subtract", "iufc", "a - b"),
    **row(ops.TRUNC, "trunc", "f", "trunc(a)"),
    # CuPy's complex division, power and order differ from NumPy's at zero, infinity or NaN.
    **row(ops.DIVIDE, "true_divide", "fc", "a / b", ours="c"),
    **row(ops.POW, "power", "iufc", "power(a, b)", ours="fc", is_long=True),
    **row(ops.GREATER, "greater", "biufc", "a > b", ours="c"),
    **row(ops.GREATER_EQUAL, "greater_equal", "biufc", "a >= b", ours="c"),
    **row(ops.LESS, "less", "biufc", "a < b", ours="c"),
    **row(ops.LESS_EQUAL, "less_equal", "biufc", "a <= b", ours="c"),
    # CuPy's integer fmod goes through float64, and its float % and // round the quotient first.
    **row(ops.FMOD, "fmod", "f", "trunc_remainder(a, b)", ours="iu", is_long=True),
    ops.REMAINDER: [Expression("remainder", "floor_remainder(a, b)", of_kind("iuf"), is_long=True)],
    ops.FLOOR_DIVIDE: [
        Expression("floor_divide", "exact_floor_quotient(a, b)", _is_float, is_long=True),
        Expression("floor_divide", "div_floor(a, b)", of_kind("iu")),
    ],
}
