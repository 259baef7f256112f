"""Cuts float64 into int8 slices, and rounds their products back, in 32-bit arithmetic only.

The elements of a line (a row of the left matrix, or a column of the right) share a *roof*: a power
of two a little above the largest. Each element, as a fraction of the roof, is written in base 256
with digits from -128 to 127. A *slice* holds one digit of every element, the leading one first.

A *key* is a float32 that is at most log2 of a magnitude, and for a normal number not much less.

The functions here take arrays, or the values of a code generator. A `Lanes` has what they need
beside Python's operators.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import Any, Protocol

from aclnn_array._core import dtypes as dt
from aclnn_array._core.dtypes import DType

ZERO_KEY, LOWEST_ROOF_KEY, NOT_FINITE_KEY = -1076, -1021, 1024
#: Digits reach only 127/255 of 256, so a magnitude this near a power of two gets the next roof.
ROOF_MARGIN = 1 / 64
_SIGN, _INFINITY, _NAN = -(2**31), 0x7FF00000, 0x7FF80000
_BITS_OF_4096 = 0x45800000
# A limb holds three digits, so float32 holds a limb exactly.
_LIMB = 2**24 - 1


class Lanes(Protocol):
    def minimum(self, x: Any, y: Any, /) -> Any: ...
    def maximum(self, x: Any, y: Any, /) -> Any: ...
    def convert(self, x: Any, dtype: DType, /) -> Any: ...
    def bitcast(self, x: Any, dtype: DType, /) -> Any: ...
    def words(self, x: Any, /) -> Sequence[Any]:
        """A float64 as two int32, the low one first."""

    def joined(self, low: Any, high: Any, /) -> Any: ...


def keys(lanes: Lanes, x: Any) -> list[Any]:
    """Two values whose largest matters, and two whose sum does.

    The key; its negation, but not for a zero; the key, but 0 for a zero; and 1 for a zero.
    """
    low, high = lanes.words(x)
    magnitude = high & ~_SIGN
    is_normal = lanes.minimum(magnitude >> 20, 1)
    is_nonzero = lanes.minimum(magnitude | low >> 16 & 0xFFFF | low & 0xFFFF, 1)
    # The bits of a float are close under its log. Every subnormal counts as the smallest.
    fixed = is_normal * ((magnitude >> 8) + (1074 - 1023 << 12)) - is_nonzero * (1074 << 12)
    key = lanes.convert(fixed, dt.float32) * 2.0**-12
    is_zero = lanes.convert(1 - is_nonzero, dt.float32)
    lowered = lanes.convert((1 - is_nonzero) * ZERO_KEY, dt.float32)
    return [key + lowered, lowered - key, key, is_zero]


def _field(lanes: Lanes, key: Any, margin: float = 0) -> Any:
    """The exponent field for a key. No conversion is out of range, even for a junk key."""
    bits = lanes.minimum(lanes.bitcast(key + (margin + 1023.0), dt.int32), _BITS_OF_4096)
    return lanes.convert(lanes.bitcast(lanes.maximum(bits, 0), dt.float32), dt.int32)


def _top_field(lanes: Lanes, key: Any) -> Any:
    """The exponent field of the numbers just under the roof, from the line's largest key."""
    return lanes.maximum(_field(lanes, key, ROOF_MARGIN), 1)


def _limbs(lanes: Lanes, pieces: Sequence[tuple[Any, Any]], count: int) -> tuple[list[Any], Any]:
    """The whole part of a number, then its fraction in limbs, and a float that is 0 if that is all.

    The number is the sum of `piece * 2**power`, whose bits do not overlap. A vector unit may have
    no shift by a count for each lane, so each piece is scaled as a float32, which is exact.
    """
    rests = []
    for piece, power in pieces:
        field = lanes.minimum(lanes.maximum(power + 127, 0), 254)
        rests.append(lanes.convert(piece, dt.float32) * lanes.bitcast(field << 23, dt.float32))
    limbs = []
    for _ in range(count):
        wholes = [lanes.convert(rest, dt.int32) for rest in rests]
        limbs.append(reduce(add, wholes))
        pairs = zip(rests, wholes, strict=True)
        rests = [(rest - lanes.convert(whole, dt.float32)) * 2.0**24 for rest, whole in pairs]
    return limbs, reduce(add, rests)


def _carried(limbs: Sequence[Any]) -> list[Any]:
    """The same number, with every limb but the first from 0 up to 2**24."""
    *higher, value = limbs
    done = []
    for limb in reversed(higher):
        done.append(value & _LIMB)
        value = limb + (value >> 24)
    return [value, *reversed(done)]


def digits(lanes: Lanes, x: Any, top_key: Any, count: int) -> list[Any]:
    """The first `count` digits, at most 16. A spare one after them makes the last the nearest."""
    low, high = lanes.words(x)
    field = high >> 20 & 0x7FF
    power = lanes.minimum(lanes.maximum(field, 1) - _top_field(lanes, top_key), 0)
    leading = high & 0xFFFFF | lanes.minimum(field, 1) << 20
    pieces = [(leading, power + 2), (low >> 16 & 0xFFFF, power - 14), (low & 0xFFFF, power - 30)]
    sign = high >> 31 | 1
    # With 128 added to every digit, they are the bytes of an ordinary binary number.
    limbs = _carried([limb * sign + 0x808080 for limb in _limbs(lanes, pieces, count // 3 + 1)[0]])
    biased = (limbs[n // 3] >> 16 - n % 3 * 8 & 255 for n in range(count))
    return [lanes.convert(digit - 128, dt.int8) for digit in biased]


def _fixed_point(levels: Sequence[Any]) -> list[Any]:
    """The sum of `levels[n] / 256**n`. The first limb is signed, and counts in units of 256."""
    carry, places = 0, []
    for n in reversed(range(len(levels))):
        total = levels[n] + carry
        places.append((total & 255) << 16 - n % 3 * 8)
        carry = total >> 8
    places.reverse()
    return [carry, *(reduce(add, places[n : n + 3]) for n in range(0, len(places), 3))]


def rounded(lanes: Lanes, left_key: Any, right_key: Any, *levels: Any) -> list[Any]:
    """The nearest float64 to a sum of products. NaN if either line is not finite.

    Level `n` is the sum of the products of digits whose places add up to `n`.
    """
    limbs = _fixed_point(levels)
    sign_bit, sign = limbs[0] & _SIGN, limbs[0] >> 31 | 1
    limbs = _carried([limb * sign for limb in limbs])
    sizes = (lanes.convert(limb, dt.float32) * 2.0 ** (72 - 24 * n) for n, limb in enumerate(limbs))
    leading = lanes.bitcast(reduce(lanes.maximum, sizes), dt.int32) >> 23
    roofs = _top_field(lanes, left_key) + _top_field(lanes, right_key)
    # The biases of float32 and of three float64, less the scales of `sizes` and of the digits.
    field = lanes.maximum((leading + roofs - 1226) * lanes.minimum(leading, 1), 1)
    power = roofs - field - 1007
    pieces = [(limb, power - 24 * n) for n, limb in enumerate(limbs)]
    (first, second, third), rest = _limbs(lanes, pieces, 3)
    rounds_ties_up = third >> 16 & 1 | lanes.minimum(lanes.bitcast(rest, dt.int32), 1)
    first, second, third = _carried([first, second, third + rounds_ties_up + 0x7FFF])
    fits = field - 2047 >> 31
    high = (field - 1 << 20) + first & fits | _INFINITY & ~fits
    larger_field = lanes.maximum(_field(lanes, left_key), _field(lanes, right_key))
    high = high | sign_bit | 2046 - larger_field >> 31 & _NAN
    return [lanes.joined((second << 8 | third >> 16) & fits, high)]
