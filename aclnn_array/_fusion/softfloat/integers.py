"""int64 and uint64 as two words."""

from __future__ import annotations

from aclnn_array._core import dtypes as dt
from aclnn_array._fusion.builder import subroutine
from aclnn_array._fusion.ir import Node
from aclnn_array._fusion.softfloat.words import (
    SIGN,
    applied,
    as_float,
    borrows,
    chosen,
    estimated_ratio,
    holds,
    joined,
    nonzero,
    ones,
    power_of_two,
    truncated,
)


def by_words(opcode: str, *operands: Node) -> Node:
    low, high = (
        applied(opcode, *words) for words in zip(*(x.parts for x in operands), strict=True)
    )
    return joined(operands[0].dtype, low, high)


def add(x: Node, y: Node) -> Node:
    (x_low, x_high), (y_low, y_high) = x.parts, y.parts
    low = x_low + y_low
    carries = (x_low & y_low) | ((x_low | y_low) & ~low)
    return joined(x.dtype, low, x_high + y_high - (carries >> 31))


def subtract(x: Node, y: Node) -> Node:
    (x_low, x_high), (y_low, y_high) = x.parts, y.parts
    return joined(x.dtype, x_low - y_low, x_high - y_high + (borrows(x_low, y_low) >> 31))


def _halves(word: Node) -> tuple[Node, Node]:
    return word & ones(16), word.shift_right_logical(16)


def multiply(x: Node, y: Node) -> Node:
    (x_low, x_high), (y_low, y_high) = x.parts, y.parts
    (x0, x1), (y0, y1) = _halves(x_low), _halves(y_low)
    middle, first_carry = _halves(x1 * y0 + (x0 * y0).shift_right_logical(16))
    carry = x1 * y1 + first_carry + (x0 * y1 + middle).shift_right_logical(16)
    return joined(x.dtype, x_low * y_low, x_low * y_high + x_high * y_low + carry)


def equal(x: Node, y: Node) -> Node:
    (x_low, x_high), (y_low, y_high) = x.parts, y.parts
    return holds(~nonzero((x_low - y_low) | (x_high - y_high)))


def less(x: Node, y: Node) -> Node:
    x_high, y_high = x.parts[1], y.parts[1]
    if x.dtype == dt.int64:
        x_high, y_high = x_high + SIGN, y_high + SIGN
    return holds((~x_high & y_high) | ((~x_high | y_high) & subtract(x, y).parts[1]))


def shift_left(x: Node, count: int) -> Node:
    low, high = x.parts
    if count >= 32:
        return joined(x.dtype, low & 0, low << (count - 32))
    return joined(x.dtype, low << count, (high << count) | low.shift_right_logical(32 - count))


def shift_right(x: Node, count: int, *, signed: bool) -> Node:
    low, high = x.parts
    shifted = high >> count % 32 if signed else high.shift_right_logical(count % 32)
    if count >= 32:
        return joined(x.dtype, shifted, high >> 31 if signed else high & 0)
    return joined(x.dtype, low.shift_right_logical(count) | (high << (32 - count)), shifted)


def _within_width(x: Node, count: Node) -> Node:
    """As in NumPy, a count that is negative or 64 or more shifts everything out."""
    low, high = count.parts
    return chosen(holds(nonzero(high | (low >> 6))), 0, x)


@subroutine
def shift_left_by_lane(x: Node, count: Node) -> Node:
    bits = count.parts[0]
    x = chosen(holds(bits << 26), x << 32, x)
    low, high = chosen(holds(bits << 27), x << 16, x).parts
    factor = truncated(power_of_two(bits & 15))
    carry = (low.shift_right_logical(16) * factor).shift_right_logical(16)
    return _within_width(joined(x.dtype, low * factor, high * factor + carry), count)


@subroutine
def shift_right_by_lane(x: Node, count: Node) -> Node:
    fill = x >> 63 if x.dtype == dt.int64 else x & 0
    x, bits = x ^ fill, count.parts[0]
    x = chosen(holds(bits << 26), x.shift_right_logical(32), x)
    low, high = chosen(holds(bits << 27), x.shift_right_logical(16), x).parts
    factor = truncated(power_of_two(16 - (bits & 15)))
    (x0, x1), (x2, x3) = ([half * factor for half in _halves(word)] for word in (low, high))
    x = joined(
        x.dtype, x0.shift_right_logical(16) + x1 + (x2 << 16), x2.shift_right_logical(16) + x3
    )
    return _within_width(x, count) ^ fill


def from_float32(x: Node, dtype: dt.DType) -> Node:
    """Toward zero, for a magnitude below 2**64."""
    size = abs(x)
    pieces = []
    for place in (48, 24, 0):
        pieces.append(truncated(size * 2.0**-place))
        size -= as_float(pieces[-1]) * 2.0**place
    top, middle, last = pieces
    whole = joined(dtype, last | (middle << 24), (middle >> 8) | (top << 16))
    return chosen(holds(x.bitcast(dt.int32)), -whole, whole)


def _estimate(x: Node) -> Node:
    """A uint64 as a float32, within two units in the last place."""
    (x0, x1), (x2, x3) = ([as_float(half) for half in _halves(word)] for word in x.parts)
    return (x3 * 2.0**16 + x2) * 2.0**32 + (x1 * 2.0**16 + x0)


@subroutine
def div_trunc(x: Node, y: Node) -> Node:
    """As in NumPy, a division by zero gives zero."""
    dividend, divisor = (abs(n).bitcast(dt.uint64) for n in (x, y))
    is_zero = divisor == 0
    divisor = chosen(is_zero, 1, divisor)
    # Each guess is too small by at most 2**-18 of itself, so four leave less than two divisors.
    reciprocal = estimated_ratio(1 - 2.0**-19, _estimate(divisor))

    def step(_: Node, quotient: Node, remainder: Node) -> tuple[Node, Node]:
        guess = from_float32(_estimate(remainder) * reciprocal, dt.uint64)
        return quotient + guess, remainder - guess * divisor

    quotient, remainder = x.builder.loop(4, step, dividend & 0, dividend)
    quotient = chosen(remainder < divisor, quotient, quotient + 1).bitcast(x.dtype)
    if x.dtype == dt.int64:
        quotient = chosen(holds(x.parts[1] ^ y.parts[1]), -quotient, quotient)
    return chosen(is_zero, 0, quotient)
