"""Casts to and from the 64-bit dtypes, and rounding of float64 to whole numbers."""

from __future__ import annotations

from aclnn_array._core import dtypes as dt
from aclnn_array._core.dtypes import DType
from aclnn_array._fusion.builder import subroutine
from aclnn_array._fusion.ir import Node
from aclnn_array._fusion.softfloat import integers
from aclnn_array._fusion.softfloat.significands import (
    INFINITY,
    LONGEST_SHIFT,
    QUIET_BIT,
    leading_bits,
    normalised,
    rank,
    size_of,
    to_even,
    top_bits,
    whole_parts,
)
from aclnn_array._fusion.softfloat.words import (
    SIGN,
    applied,
    as_float,
    chosen,
    holds,
    joined,
    least,
    most,
    ones,
    power_of_two,
)

WIDE_INTEGERS = (dt.int64, dt.uint64)
_INFINITY_32 = 0x7F800000
_ONE = 0x3FF00000


def _widened(x: Node) -> Node:
    """float32 to float64. Converting the significand to a float normalises it."""
    bits = x.bitcast(dt.int32)
    size = size_of(bits)
    digits = least(size, (size & ones(23)) + (1 << 23))
    normal = as_float(digits).bitcast(dt.int32)
    high = ((normal >> 3) + ((size - digits) >> 3) + (747 << 20)) * least(size, 1)
    high |= ((_INFINITY_32 - 1 - size) >> 31) & INFINITY
    high |= ((_INFINITY_32 - size) >> 31) & QUIET_BIT
    return joined(dt.float64, normal << 29, high + (bits - size))


def _narrowed(x: Node, dtype: DType) -> Node:
    """float64 to a shorter float."""
    low, high = x.parts
    size = size_of(high)
    deficit = 897 - (size >> 20)
    scale = power_of_two(least(most(deficit, 0), LONGEST_SHIFT), -1)
    digits = top_bits(low, size, 25)
    guarded, lost = whole_parts([as_float(digits & ~1) * scale, as_float(digits & 1) * scale])
    lost |= low & ones(28)
    if dtype == dt.float32:
        digits = to_even(guarded, lost) >> 1
    else:
        # Rounded to odd, a float32 can be rounded again to what one rounding would give.
        digits = (guarded >> 1) | least((guarded & 1) | lost, 1)
    field = least(most(0 - deficit, 0), 254)
    # Counted down from infinity, so that an overflow cannot wrap.
    bits = least(digits + ((field - 255) << 23), 0) + _INFINITY_32
    is_nan = (INFINITY - rank(low, size)) >> 31
    return ((bits | (is_nan & (1 << 22))) + (high - size)).bitcast(dt.float32).convert(dtype)


def _from_word(word: Node, place: int, *, signed: bool) -> Node:
    """`word * 2**place` as a float64."""
    size = word * ((word >> 31) | 1) if signed else word
    top, low, length = normalised(size.shift_right_logical(30), size & ones(30))
    high = ((top >> 2) + ((length + (925 + place)) << 20)) * (top >> 22)
    high += word & SIGN if signed else 0
    return joined(dt.float64, (top << 30) + (low & ones(30)), high)


def _from_integer(x: Node) -> Node:
    signed = x.dtype.kind == "i"
    if x.dtype in WIDE_INTEGERS:
        low, high = x.parts
        return _from_word(high, 32, signed=signed) + _from_word(low, 0, signed=False)
    word = x.bitcast(dt.int32) if x.dtype.itemsize == 4 else x.convert(dt.int32)
    return _from_word(word, 0, signed=signed)


def _rounded_to_odd(x: Node) -> Node:
    """A 64-bit integer as a float64 that can be rounded again: its last 11 bits become one."""
    low, high = x.parts
    is_long = holds(ones(16) - abs(x).parts[1].shift_right_logical(4))
    gathered = (low | ((low & ones(11)) + ones(11))) & ~ones(11)
    return _from_integer(joined(x.dtype, chosen(is_long, gathered, low), high))


def _extended(word: Node, dtype: DType, *, signed: bool = True) -> Node:
    return joined(dtype, word, word >> 31 if signed else word & 0)


def _to_int64(x: Node) -> Node:
    """Toward zero. From 2**63 it wraps, which gives the bits of a uint64."""
    low, high = x.parts
    size = size_of(high)
    digits = joined(dt.uint64, low, leading_bits(size)) << 11
    whole = (digits >> _extended(1086 - (size >> 20), dt.uint64)).bitcast(dt.int64)
    return chosen(holds(high), -whole, whole)


def convert(x: Node, dtype: DType) -> Node | None:
    """None unless one of the dtypes has 64 bits, and both are real numbers."""
    source, kinds = x.dtype, dt.kind(x.dtype) + dt.kind(dtype)
    if "b" in kinds or "c" in kinds or 8 not in (source.itemsize, dtype.itemsize):
        return None
    if dtype == dt.float64:
        return _widened(x.convert(dt.float32)) if kinds == "ff" else _from_integer(x)
    if source == dt.float64:
        return _narrowed(x, dtype) if kinds == "ff" else _to_int64(x).convert(dtype)
    if kinds[0] == "f":
        return integers.from_float32(x.convert(dt.float32), dtype)
    if kinds[1] == "f":
        return _narrowed(_rounded_to_odd(x), dtype)
    if source not in WIDE_INTEGERS:
        word = x.bitcast(dt.int32) if source.itemsize == 4 else x.convert(dt.int32)
        return _extended(word, dtype, signed=source.kind == "i")
    if dtype in WIDE_INTEGERS:
        return x.bitcast(dtype)
    return x.parts[0].bitcast(dtype) if dtype.itemsize == 4 else x.parts[0].convert(dtype)


def _whole(x: Node, increment: Node, reaches_one: Node) -> Node:
    """Adds `increment` to the bits of a magnitude of 1 or more, and clears its fraction.

    A smaller magnitude becomes 1 where the test `reaches_one` holds, and otherwise 0.
    """
    high = x.parts[1]
    large = ((x.bitcast(dt.int64) + increment) & ~_fraction_bits(x)).bitcast(dt.float64)
    small = joined(dt.float64, high & 0, (high & SIGN) + ((reaches_one >> 31) & _ONE))
    return chosen(holds(size_of(high) - _ONE), small, large)


def _fraction_bits(x: Node) -> Node:
    """An int64 with ones at the bits of `x` that are worth less than 1, if any is worth more."""
    count = most(1075 - (size_of(x.parts[1]) >> 20), 0)
    return ~applied("bitwise_left_shift", x.bitcast(dt.int64) | -1, _extended(count, dt.int64))


@subroutine
def floor(x: Node) -> Node:
    low, high = x.parts
    increment = _fraction_bits(x) & _extended(high >> 31, dt.int64)
    return _whole(x, increment, high & (0 - rank(low, size_of(high))))


@subroutine
def trunc(x: Node) -> Node:
    return _whole(x, x.bitcast(dt.int64) & 0, x.parts[1] & 0)


@subroutine
def round_to_even(x: Node) -> Node:
    low, high = x.parts
    fraction = _fraction_bits(x)
    is_odd = (x.bitcast(dt.int64) & (fraction + 1)) != 0
    half = fraction >> 1
    increment = chosen(is_odd, fraction - half, half)
    return _whole(x, increment, 0x3FE00000 - rank(low, size_of(high)))
