"""Expansions that need no numerical care: of primitives, of booleans and of complex numbers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from aclnn_array._core import dtypes as dt
from aclnn_array._core.dtypes import DType
from aclnn_array._fusion.ir import Function, Node, Table
from aclnn_array._fusion.lowering import Expansions


def _for(kinds: str, table: Expansions) -> Expansions:
    """The table, for a first operand of these kinds."""

    def limited(function: Function) -> Function:
        return lambda x, *more: function(x, *more) if dt.kind(x.dtype) in kinds else None

    return {opcode: limited(function) for opcode, function in table.items()}


def _as(opcode: str) -> Function:
    return lambda *operands: operands[0].builder.apply(opcode, *operands)


def _always(answer: bool) -> Function:
    return lambda x: x.builder.constant(answer, dt.bool_)


def _same(x: Node) -> Node:
    return x


def _multiply_add(a: Node, b: Node, c: Node) -> Any:
    fuses = a.builder.has_fma and a.dtype in (dt.float32, dt.float64)
    return a.builder.apply("fma", a, b, c) if fuses else a * b + c


def _lookup(index: Node, table: Table) -> Node:
    b, (first, *others) = index.builder, table.values
    found: Node = b.constant(first, table.dtype)
    for place, number in enumerate(others, 1):
        found = b.where(index == place, number, found)
    return found


def _shift_by_constant(opcode: str) -> Function:
    def shift(x: Node, count: Node) -> Any:
        if count.number is None or not 0 <= count.number < 8 * x.dtype.itemsize:
            return None
        return x.builder.shift(opcode, x, int(count.number))

    return shift


def _across_signs(opcode: str, if_less: bool, if_greater: bool) -> Function:
    """int64 against uint64: a negative number is the smaller, and the rest fit in uint64."""

    def compare(x: Node, y: Node) -> Any:
        if x.dtype == y.dtype:
            return None
        negative, answer = (x < 0, if_less) if x.dtype == dt.int64 else (y < 0, if_greater)
        unsigned = x.builder.apply(opcode, x.bitcast(dt.uint64), y.bitcast(dt.uint64))
        return x.builder.where(negative, answer, unsigned)

    return compare


def _extreme(beats: Callable[[Node, Node], Node]) -> Function:
    def extreme(x: Node, y: Node) -> Any:
        wins = beats(x, y)
        return x.builder.where(wins | (x != x) if dt.kind(x.dtype) in "fc" else wins, x, y)

    return extreme


def _by_parts(function: Function) -> Function:
    return lambda *zs: zs[0].builder.join(zs[0].dtype, *map(function, *(z.parts for z in zs)))


def _of_either_part(opcode: str, combine: str) -> Function:
    return lambda z: z.builder.apply(combine, *map(_as(opcode), z.parts))


def _complex_less(z: Node, w: Node) -> Any:
    """NumPy's order: by the real part, then the imaginary one. A NaN in either compares false."""
    (a, b), (c, d) = z.parts, w.parts
    return z.builder.where(a == c, b < d, (a < c) & (b == b) & (d == d))


def _complex_product(z: Node, w: Node) -> Any:
    (a, b), (c, d) = z.parts, w.parts
    return z.builder.join(z.dtype, a * c - b * d, a * d + b * c)


def _convert_complex(x: Node, dtype: DType) -> Any:
    part = dt.real_part(dtype)
    if x.dtype.kind != "c":
        if dtype.kind != "c":
            return None
        return x.builder.join(dtype, x.convert(part), x.builder.constant(0, part))
    if dtype.kind == "c":
        return x.builder.join(dtype, *(word.convert(part) for word in x.parts))
    return x != 0 if dtype == dt.bool_ else x.parts[0].convert(dtype)


def _convert_bool(x: Node, dtype: DType) -> Any:
    if x.dtype == dt.bool_:
        return x.builder.where(x, x.builder.constant(1, dtype), 0)
    return x != 0 if dtype == dt.bool_ else None


_SIGNS: Expansions = {
    "equal": _across_signs("equal", False, False),
    "not_equal": _across_signs("not_equal", True, True),
    "less": _across_signs("less", True, False),
    "less_equal": _across_signs("less_equal", True, False),
    "greater": _across_signs("greater", False, True),
    "greater_equal": _across_signs("greater_equal", False, True),
}
_BOOLEANS: Expansions = {
    **dict.fromkeys(("add", "maximum", "fmax", "bitwise_or"), _as("logical_or")),
    **dict.fromkeys(("multiply", "minimum", "fmin", "bitwise_and"), _as("logical_and")),
    **dict.fromkeys(("not_equal", "bitwise_xor"), _as("logical_xor")),
    "bitwise_invert": _as("logical_not"),
    "equal": lambda x, y: ~(x ^ y),
    "less": lambda x, y: ~x & y,
    "less_equal": lambda x, y: ~x | y,
    "abs": _same,
}
_WHOLE_NUMBERS: Expansions = {
    **dict.fromkeys(("floor", "ceil", "trunc", "round"), _same),
    **dict.fromkeys(("isnan", "isinf", "isposinf", "isneginf"), _always(False)),
    "isfinite": _always(True),
    "negative": lambda x: 0 - x,
    "abs": lambda x: x if x.dtype.kind == "u" else x.builder.where(x < 0, -x, x),
    "bitwise_left_shift": _shift_by_constant("shift_left"),
    "bitwise_right_shift": _shift_by_constant("shift_right"),
    "bitwise_xor": lambda x, y: (x | y) - (x & y),
    "bitwise_invert": lambda x: -1 - x,
    "fmax": _as("maximum"),
    "fmin": _as("minimum"),
}
_COMPLEX: Expansions = {
    "add": _by_parts(_as("add")),
    "subtract": _by_parts(_as("subtract")),
    "negative": _by_parts(_as("negative")),
    "round": _by_parts(_as("round")),
    "multiply": _complex_product,
    "conj": lambda z: z.builder.join(z.dtype, z.parts[0], -z.parts[1]),
    "abs": lambda z: z.builder.apply("hypot", *z.parts),
    "equal": lambda z, w: (z.parts[0] == w.parts[0]) & (z.parts[1] == w.parts[1]),
    "less": _complex_less,
    "less_equal": lambda z, w: (z < w) | (z == w),
    "isnan": _of_either_part("isnan", "logical_or"),
    "isinf": _of_either_part("isinf", "logical_or"),
    "isfinite": _of_either_part("isfinite", "logical_and"),
}
_ANY: Expansions = {
    "positive": _same,
    "conj": _same,
    "convert": _convert_bool,
    "greater": lambda x, y: y < x,
    "greater_equal": lambda x, y: y <= x,
    "not_equal": lambda x, y: ~(x == y),
    "logical_xor": lambda x, y: (x | y) & ~(x & y),
    "maximum": _extreme(lambda x, y: x >= y),
    "minimum": _extreme(lambda x, y: x <= y),
    "clip": lambda x, low, high: _as("minimum")(_as("maximum")(x, low), high),
    "quick_min": lambda x, y: x.builder.where(x < y, x, y),
    "quick_max": lambda x, y: x.builder.where(x > y, x, y),
    "quick_divide": _as("divide"),
    "quick_sqrt": _as("sqrt"),
    "multiply_add": _multiply_add,
    "mask": lambda x, dtype: x.builder.where(x, x.builder.constant(-1, dtype), 0),
    "unmask": lambda x: x != 0,
    # With its 25th bit cleared, a number rounds down.
    "float_toward_zero": lambda x: (x & ~(x >> 24)).convert(dt.float32),
    "lookup": _lookup,
}

#: The last tables of a target's `Rules.expansions`.
BASIC: tuple[Expansions, ...] = (
    _SIGNS,
    {"convert": _convert_complex},
    _for("b", _BOOLEANS),
    _for("biu", _WHOLE_NUMBERS),
    _for("c", _COMPLEX),
    _ANY,
)
