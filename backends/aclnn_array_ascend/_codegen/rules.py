"""How whatever the vector unit lacks is written in what it has."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.dtypes import DType
from aclnn_array.backend.fusion import (
    BASIC,
    COMPLEX_AS_PAIRS,
    MATHS,
    SOFT,
    SPLITS,
    Expansions,
    Node,
    Rules,
)
from aclnn_array_ascend._codegen.selection import takes


def _is_narrow_integer(dtype: DType) -> bool:
    return dtype.kind in "iu" and dtype.itemsize < 4


def _in_a_word(opcode: str, *operands: Node) -> Node | None:
    """An operation on 8 or 16 bits, done in 32."""
    dtype = operands[0].dtype
    if not (_is_narrow_integer(dtype) or dt.is_half(dtype)):
        return None
    wide = dt.float32 if dt.is_half(dtype) else dt.int32
    result: Node = operands[0].builder.apply(opcode, *(x.convert(wide) for x in operands))
    return result if result.dtype == dt.bool_ else result.convert(dtype)


def _narrow_shift(opcode: str, x: Node, count: int) -> Node | None:
    if not _is_narrow_integer(x.dtype):
        return None
    wide = x.convert(dt.int32)
    if opcode == "shift_right_logical":
        wide &= 2 ** (8 * x.dtype.itemsize) - 1
    shifted: Node = x.builder.shift(opcode, wide, count)
    return shifted.convert(x.dtype)


def _shift_by_lane(shift: Callable[[Node, int], Node], x: Node, count: Node) -> Any:
    """One stage for each bit of the count. A count outside the width shifts every bit out."""
    if x.dtype.itemsize != 4 or count.opcode == "constant":
        is_outside = x.dtype.itemsize == 4 and not 0 <= count.number < 32
        return shift(shift(x, 31), 1) if is_outside else None
    b, gone, bits = x.builder, shift(shift(x, 31), 1), count.bitcast(dt.int32)
    for stage in range(5):
        x = b.where(bits << 31 - stage < 0, shift(x, 1 << stage), x)
    return b.where(bits >> 5 == 0, x, gone)


def _convert(x: Node, dtype: DType) -> Any:
    """The chip casts only signed integers to and from floats."""
    if x.dtype == dt.uint32 and dt.kind(dtype) == "f" and dtype.itemsize <= 4:
        high, low = (part.bitcast(dt.int32).convert(dt.float32) for part in (x >> 16, x & 0xFFFF))
        return (high * 65536.0 + low).convert(dtype)
    if dtype == dt.uint32 and dt.kind(x.dtype) == "f" and x.dtype.itemsize <= 4:
        wide = x.convert(dt.float32)
        return (
            x.builder.where(wide < 2.0**31, wide, wide - 2.0**32).convert(dt.int32).bitcast(dtype)
        )
    return None


def _bitcast(x: Node, dtype: DType) -> Node | None:
    return x.convert(dtype) if _is_narrow_integer(x.dtype) and dtype.kind in "iu" else None


_WIDENED = (
    *("add", "subtract", "multiply", "bitwise_invert", "bitwise_left_shift", "bitwise_right_shift"),
    *("equal", "less", "less_equal", "minimum", "maximum", "isnan", "isinf", "isfinite"),
)
_OWN: tuple[Expansions, ...] = (
    {opcode: partial(_in_a_word, opcode) for opcode in _WIDENED},
    {
        opcode: partial(_narrow_shift, opcode)
        for opcode in ("shift_left", "shift_right", "shift_right_logical")
    },
    {
        "bitwise_left_shift": partial(_shift_by_lane, Node.__lshift__),
        "bitwise_right_shift": partial(_shift_by_lane, Node.__rshift__),
        "convert": _convert,
        "bitcast": _bitcast,
    },
)

RULES = Rules(takes, (*_OWN, *SOFT, *MATHS, *BASIC), SPLITS | COMPLEX_AS_PAIRS)
