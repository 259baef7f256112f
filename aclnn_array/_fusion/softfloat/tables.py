"""What a target adds to its `Rules`: `SPLITS`, and `SOFT` before the maths library."""

from __future__ import annotations

from functools import partial
from typing import Any

from aclnn_array._core import dtypes as dt
from aclnn_array._core.dtypes import DType
from aclnn_array._fusion.ir import Function, Node
from aclnn_array._fusion.lowering import Expansions
from aclnn_array._fusion.softfloat import (
    arithmetic,
    comparisons,
    conversions,
    integers,
    transcendental,
)
from aclnn_array._fusion.softfloat.words import SIGN, chosen, holds

SPLITS = {dt.float64: dt.int32, dt.int64: dt.int32, dt.uint64: dt.int32}


def _only(dtypes: tuple[DType, ...], table: Expansions) -> Expansions:
    """The table, for operands that all have the same one of these dtypes."""

    def limited(function: Function, x: Node, *more: Any) -> Any:
        alike = all(y.dtype == x.dtype for y in more if isinstance(y, Node))
        return function(x, *more) if alike and x.dtype in dtypes else None

    return {opcode: partial(limited, function) for opcode, function in table.items()}


def _unless_constant(shift: Function) -> Function:
    """A count that is the same in all lanes is left to the cheaper shifts."""
    return lambda x, count: shift(x, count) if not 0 <= _number(count) < 64 else None


def _number(x: Node) -> int:
    return -1 if x.number is None else int(x.number)


_FLOAT64: Expansions = {
    "add": arithmetic.add,
    "subtract": lambda x, y: x + -y,
    "multiply": arithmetic.multiply,
    "divide": arithmetic.divide,
    "sqrt": arithmetic.sqrt,
    "exp": transcendental.exp,
    "log": transcendental.log,
    "sin": transcendental.sin,
    "cos": transcendental.cos,
    "negative": comparisons.negative,
    "abs": comparisons.absolute,
    "copysign": comparisons.copysign,
    "sign": comparisons.sign,
    "signbit": lambda x: holds(x.parts[1]),
    "isnan": comparisons.isnan,
    "isfinite": comparisons.isfinite,
    "isinf": partial(comparisons.is_infinity, sign=None),
    "isposinf": partial(comparisons.is_infinity, sign=0),
    "isneginf": partial(comparisons.is_infinity, sign=SIGN),
    "equal": comparisons.equal,
    "less": comparisons.less,
    "less_equal": comparisons.less_equal,
    "maximum": lambda x, y: chosen((x < y) | comparisons.isnan(y), y, x),
    "minimum": lambda x, y: chosen((y < x) | comparisons.isnan(y), y, x),
    "floor": conversions.floor,
    "ceil": lambda x: -conversions.floor(-x),
    "trunc": conversions.trunc,
    "round": conversions.round_to_even,
}
_BITWISE = ("bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_invert")
_INTEGERS: Expansions = {
    **{opcode: partial(integers.by_words, opcode) for opcode in _BITWISE},
    "add": integers.add,
    "subtract": integers.subtract,
    "multiply": integers.multiply,
    "div_trunc": integers.div_trunc,
    "equal": integers.equal,
    "less": integers.less,
    "less_equal": lambda x, y: ~(y < x),
    "shift_left": integers.shift_left,
    "shift_right": partial(integers.shift_right, signed=True),
    "shift_right_logical": partial(integers.shift_right, signed=False),
    "bitwise_left_shift": _unless_constant(integers.shift_left_by_lane),
    "bitwise_right_shift": _unless_constant(integers.shift_right_by_lane),
}

SOFT: tuple[Expansions, ...] = (
    {"convert": conversions.convert},
    _only((dt.float64,), _FLOAT64),
    _only(conversions.WIDE_INTEGERS, _INTEGERS),
)
