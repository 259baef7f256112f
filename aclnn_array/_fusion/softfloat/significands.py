"""Takes a float64 apart, shifts its significand, and rounds and packs a result.

`high` is the word with the exponent, and `size` is that word without its sign.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from aclnn_array._core import dtypes as dt
from aclnn_array._fusion.ir import Node
from aclnn_array._fusion.softfloat.words import (
    applied,
    as_float,
    joined,
    least,
    most,
    ones,
    power_of_two,
    truncated,
)

HIDDEN_BIT = 1 << 20
INFINITY = 0x7FF00000
QUIET_BIT = 1 << 19
#: Past this, a shift to the right leaves nothing of any significand, not even a bit to round by.
LONGEST_SHIFT = 57


def size_of(high: Node) -> Node:
    return high & ones(31)


def rank(low: Node, size: Node) -> Node:
    """One word that is 0 for a zero, `INFINITY` for an infinity, and greater only for a NaN."""
    return size | as_float(low).bitcast(dt.int32).shift_right_logical(23)


def leading_bits(size: Node) -> Node:
    """The significand's top 21 bits. `size` less these is the exponent above the subnormals'."""
    return least(size, (size & ones(20)) + HIDDEN_BIT)


def top_bits(low: Node, size: Node, count: int) -> Node:
    """The significand's top `count` bits, for a count above 21."""
    return (leading_bits(size) << (count - 21)) + low.shift_right_logical(53 - count)


def length_of(top: Node, low: Node, low_bits: int) -> tuple[Node, Node]:
    """`low` as a fraction of one unit of `top`, and the float32 exponent field of their sum."""
    fraction = low.builder.emit("float_toward_zero", dt.float32, (low,)) * 2.0**-low_bits
    return fraction, most(as_float(top).bitcast(dt.int32), fraction.bitcast(dt.int32)) >> 23


def shifted_left(top: Node, low: Node, fraction: Node, scale: Node) -> tuple[Node, Node]:
    """Both limbs times `scale`, if the top then has at most 24 bits. The low one is not masked."""
    # Past 2**30, the top was zero and the low limb moves into it whole.
    factor = truncated(least(scale, 2.0**30))
    return top * factor + truncated(fraction * scale), low * factor


class Normalised(NamedTuple):
    #: 23 bits, of which the first is set unless the number is zero.
    top: Node
    #: The next 30 bits, with junk above them.
    low: Node
    #: 149, less the shift that was needed. For a zero it is 0.
    length: Node


def normalised(top: Node, low: Node) -> Normalised:
    """A significand in limbs of 23 and 30 bits, shifted until its first bit is set."""
    fraction, length = length_of(top, low, 30)
    scale = (length * -(1 << 23) + ((149 + 127) << 23)).bitcast(dt.float32)
    return Normalised(*shifted_left(top, low, fraction, scale), length)


def significand(low: Node, size: Node) -> Normalised:
    return normalised(top_bits(low, size, 23), low & ones(30))


def exponent_of(size: Node, number: Normalised) -> Node:
    """The exponent field that the normalised number would have. It may be negative."""
    return most(size >> 20, 1) + number.length - 149


def whole_parts(pieces: Sequence[Node]) -> tuple[Node, Node]:
    """Of floats that share no bit: the floor of their sum, and how many have a fraction."""
    floor, *floors = map(truncated, pieces)
    ceiling, *ceilings = (truncated(applied("ceil", piece)) for piece in pieces)
    floor = sum(floors, floor)
    return floor, sum(ceilings, ceiling) - floor


def shifted_right(
    count: Node, top: Node, lower: Sequence[tuple[Node, int]]
) -> tuple[Node, Node, Node]:
    """`top * 2**31`, plus each lower piece times 2 to its power, shifted right by `count`.

    Each piece must be exact in float32. Gives the bits from 31 up, the 31 bits below, and a word
    that is positive if any bit was lost.
    """
    scale = power_of_two(least(count, LONGEST_SHIFT), -1)
    scaled = as_float(top) * scale
    upper = truncated(scaled)
    pieces = [as_float(piece) * (scale * 2.0**power) for piece, power in lower]
    return upper, *whole_parts([(scaled - as_float(upper)) * 2.0**31, *pieces])


def to_even(guarded: Node, lost: Node) -> Node:
    """A word whose last bit is worth a half, made ready to be rounded by dropping that bit."""
    return guarded + least((guarded & 2) | lost, 1)


def rounded(upper: Node, guarded: Node, lost: Node) -> tuple[Node, Node]:
    """The low and high words of the significand nearest to what `shifted_right` gives."""
    guarded = to_even(guarded, lost)
    low = guarded.shift_right_logical(1) + (upper << 30)
    return low, (upper + guarded.shift_right_logical(31)) >> 2


def fitted(
    top: Node, wrapped: Node, last: Node, lost: Node, deficit: Node
) -> tuple[Node, Node, Node]:
    """Rounds a product or a quotient of 60 or 61 bits, to a subnormal number if need be.

    `top` has its bits from 30 up, `wrapped` ends with those from 15 up, and `last` ends with the
    rest. `deficit` is 1 less the exponent field that a number of 60 bits would have.
    Gives the first three arguments of `packed`.
    """
    count = most(top >> 30, deficit)
    lower = [(wrapped & ones(22), 9), (last & ones(15), -6)]
    upper, guarded, more_lost = shifted_right(count, top >> 7, lower)
    return *rounded(upper, guarded, lost | more_lost), count - deficit


def packed(low: Node, high: Node, field: Node, sign: Node, finite: Node, number: Node) -> Node:
    """The float64 of a rounded significand, whose leading bit adds one to the exponent `field`.

    It is infinite if it overflows or the test `finite` fails. It is NaN if `number` fails too.
    """
    below_infinity = high + ((field - 2047) << 20)
    keep = (below_infinity & finite) >> 31
    top = (number >> 31) * QUIET_BIT + (INFINITY + QUIET_BIT)
    return joined(dt.float64, low & keep, (below_infinity & keep) + top + sign)
