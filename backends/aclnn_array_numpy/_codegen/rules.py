"""Which instructions the CPU has, and how it builds those where NumPy's answer needs care."""

from __future__ import annotations

from functools import cache, partial
from typing import Any

from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.dtypes import DType
from aclnn_array.backend.fusion import BASIC, COMPLEX_AS_PAIRS, MATHS, Expansions, Node, Rules
from aclnn_array_numpy._codegen.instructions import DIRECT
from aclnn_array_numpy._codegen.processor import Processor

_MOVES = frozenset(["load", "scalar", "index", "within", "where", "bitcast", "mask", "logical_not"])


def _converts(processor: Processor, given: DType, wanted: DType) -> bool:
    if dt.is_half(given) or dt.is_half(wanted):
        return processor.converts_float16 and {given, wanted} == {dt.float16, dt.float32}
    if given.kind == "f" and wanted.kind in "iu":
        return wanted.itemsize >= 4 and (wanted.kind == "i" or processor.is_arm)
    return wanted.kind != "b"


def _takes(processor: Processor, node: Node) -> bool:
    if node.opcode in _MOVES:
        return True
    if node.opcode == "lookup":
        return node.dtype.kind != "b"
    given = node.operands[0].dtype
    if node.opcode == "convert":
        return _converts(processor, given, node.dtype)
    if dt.is_half(given) or node.operands[-1].dtype != given:
        return False
    return node.opcode in DIRECT[given.kind] and (node.opcode != "fma" or processor.has_fma)


def _to_odd_float32(x: Node) -> Any:
    """A rounding after which rounding again is as good as rounding once."""
    near = x.convert(dt.float32)
    back, bits = near.convert(x.dtype), near.bitcast(dt.int32)
    toward_zero = bits + x.builder.mask(abs(back) > abs(x))
    return (toward_zero | (back != x).convert(dt.int32)).bitcast(dt.float32)


def _convert_half(x: Node, dtype: DType) -> Any:
    b = x.builder
    if (dt.is_bfloat16(x.dtype) and dtype.kind in "iu") or (
        dt.is_bfloat16(dtype) and x.dtype.kind in "iu" and x.dtype.itemsize > 2
    ):
        return None  # What these give at the extremes depends on the release of ml_dtypes.
    if dtype == dt.uint32:
        return x.convert(dt.int64).convert(dtype)
    if dt.is_bfloat16(x.dtype):
        return (x.bitcast(dt.uint16).convert(dt.uint32) << 16).bitcast(dt.float32).convert(dtype)
    if dt.float32 not in (x.dtype, dtype):
        return (_to_odd_float32(x) if x.dtype == dt.float64 else x.convert(dt.float32)).convert(
            dtype
        )
    if not dt.is_bfloat16(dtype):
        return None
    bits = x.bitcast(dt.uint32)
    rounded = b.where(x != x, bits | 0x400000, bits + 0x7FFF + (bits >> 16 & 1))
    return (rounded >> 16).convert(dt.uint16).bitcast(dtype)


def _convert(x: Node, dtype: DType) -> Any:
    if "c" in (x.dtype.kind, dtype.kind):
        return None
    if dt.is_half(x.dtype) or dt.is_half(dtype):
        return _convert_half(x, dtype)
    if x.dtype.kind != "f" or dtype.kind not in "iu":
        return None
    # These are the steps that C compilers take, so values out of range come out as in NumPy.
    if dtype.itemsize < 4:
        return x.convert(dt.int32).convert(dtype)
    signed, half = dt.int32 if dtype.itemsize == 4 else dt.int64, 1 << 8 * dtype.itemsize - 1
    large = (x - float(half)).convert(signed) ^ half
    return x.builder.where(x >= float(half), large, x.convert(signed)).convert(dtype)


def _div_trunc(processor: Processor, x: Node, y: Node) -> Any:
    """Of integers. Division by zero gives 0, and the lowest over -1 wraps. Neither traps."""
    b, dtype = x.builder, x.dtype
    if dtype.kind not in "iu":
        return None
    if y.number is not None and y.number not in (0, -1):
        return b.emit("unchecked_quotient", dtype, (x, y))
    if dtype.itemsize < 8:
        exact = dt.float64 if dtype.itemsize == 4 else dt.float32
        quotient = (x.convert(exact) / y.convert(exact)).convert(dtype)
    elif processor.has("avx512dq"):
        return None  # Estimates in floats beat the divider only where whole vectors convert.
    else:
        would_trap = (y == 0) | (y == -1) if dtype.kind == "i" else y == 0
        quotient = b.emit("unchecked_quotient", dtype, (x, b.where(would_trap, 1, y)))
    return b.where(y == 0, 0, b.where(y == -1, -x, quotient) if dtype.kind == "i" else quotient)


def _shift(opcode: str, x: Node, count: Node) -> Any:
    """A count that is negative or too large shifts every bit out."""
    b, bits = x.builder, 8 * x.dtype.itemsize
    if count.number is not None and 0 <= count.number < bits:
        return None
    shifted = b.emit(opcode, x.dtype, (x, count & bits - 1))
    keeps_sign = x.dtype.kind == "i" and opcode == "unchecked_right_shift"
    return b.where(count & -bits == 0, shifted, x >> bits - 1 if keeps_sign else 0)


def _extreme(opcode: str, x: Node, y: Node) -> Any:
    """Of 0.0 and -0.0 it gives the second, as NumPy does on x86-64.

    `opcode` is one instruction there, which also gives its second operand if either is NaN.
    """
    b = x.builder
    if x.dtype not in (dt.float32, dt.float64):
        return None
    if y.number is not None and abs(y.number) > 0:
        return b.apply(opcode, y, x)
    return b.where(x != x, x, b.apply(opcode, x, y))


def _complex_product(z: Node, w: Node) -> Any:
    """With the roundings of NumPy's vector code, so that an iteration follows eager code's."""
    if z.dtype.kind != "c":
        return None
    (a, b), (c, d), add = z.parts, w.parts, partial(z.builder.apply, "multiply_add")
    return z.builder.join(z.dtype, add(a, c, -(b * d)), add(a, d, b * c))


_OWN: Expansions = {
    "convert": _convert,
    "bitwise_left_shift": partial(_shift, "unchecked_left_shift"),
    "bitwise_right_shift": partial(_shift, "unchecked_right_shift"),
    "minimum": partial(_extreme, "quick_min"),
    "maximum": partial(_extreme, "quick_max"),
    "multiply": _complex_product,
}


@cache
def rules_for(processor: Processor) -> Rules:
    own: Expansions = {**_OWN, "div_trunc": partial(_div_trunc, processor)}
    tables = (own, *MATHS, *BASIC)
    return Rules(partial(_takes, processor), tables, COMPLEX_AS_PAIRS, processor.has_fma)
