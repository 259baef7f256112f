"""Reduces an angle of any size to quarter turns and a rest of at most about pi / 4."""

from __future__ import annotations

import math
from functools import reduce
from operator import add

from aclnn_array._fusion.builder import subroutine
from aclnn_array._fusion.ir import Node
from aclnn_array._fusion.maths import constants
from aclnn_array._fusion.maths.floats import (
    Pair,
    bits_of,
    builder_of,
    format_of,
    like,
    mad,
    ordered_sum,
    where,
)

# By width and by whether there is an fma: the angles that the pieces of pi / 2 are enough for.
_MODERATE = {(32, True): 2.0**17, (32, False): 6400.0, (64, True): 2.0**40, (64, False): 2.0**23}
# Limbs after the point. No float32 is within 2^-30 of a quarter turn, and no float64 within 2^-62.
_FRACTION_LIMBS = 5
_ANGLE_LIMBS = 3


def reduced(x: Node) -> Pair:
    """The rest, and an integer whose two lowest bits count the quarter turns."""
    form, b = format_of(x), builder_of(x)
    shifted = mad(x, 2 / math.pi, form.rounder)
    turns, rest = shifted - form.rounder, x
    for piece in (constants.HALF_PI_LONG if b.has_fma else constants.HALF_PI_SHORT)[form.bits]:
        rest = mad(turns, -piece, rest)
    is_huge = abs(x) > _MODERATE[form.bits, b.has_fma]
    rest, quarters = b.if_any(is_huge, lambda: _reduce_huge(x), rest, bits_of(shifted))
    return rest, quarters


def limb_of_two_over_pi(place: int, width: int) -> int:
    """The limb that counts units of 2^(-width * place)."""
    digits = constants.TWO_OVER_PI
    below = 4 * len(digits) - width * place
    return int(digits, 16) >> below & (1 << width) - 1 if below >= 0 else 0


def _window(size: Node, width: int) -> tuple[Node, list[Node]]:
    """`size` over a power of 2^width, and the limbs of that power times 2 / pi that matter.

    The quotient times 2^width is whole, so higher limbs would only add whole turns. Each step
    halves the range of the exponent, which takes no lookup and no shift that differs by lane.
    """
    form, b = format_of(size), builder_of(size)
    lowest = form.fraction - width
    steps = ((form.bias - lowest) // width).bit_length()
    length = _ANGLE_LIMBS + _FRACTION_LIMBS
    limbs = [
        b.constant(limb_of_two_over_pi(place - 1, width), form.integer)
        for place in range(length + (1 << steps) - 1)
    ]
    for step in (1 << n for n in reversed(range(steps))):
        moves = size >= 2.0 ** (lowest + width * step)
        size = where(moves, size * 2.0 ** (-width * step), size)
        limbs = [where(moves, far, near) for near, far in zip(limbs, limbs[step:], strict=False)]
    return size, limbs


@subroutine
def _reduce_huge(x: Node) -> Pair:
    """Payne and Hanek's method, in limbs so short that three products fit in an integer."""
    form = format_of(x)
    width = form.bits // 2 - 2
    mask, half = (1 << width) - 1, 1 << width - 1
    size, window = _window(abs(x), width)
    whole = size.convert(form.integer)
    fraction = ((size - whole.convert(x.dtype)) * 2.0**width).convert(form.integer)
    angle = [fraction, whole & mask, whole >> width]

    carry, limbs = like(whole, 0), []
    for place in reversed(range(_FRACTION_LIMBS + 1)):
        column = reduce(add, (limb * window[place + n] for n, limb in enumerate(angle)), carry)
        if place == 1:  # Half a quarter turn more rounds the count to the nearest.
            column += half
        carry = column >> width
        limbs.append(column & mask)
    quarters, *limbs = reversed(limbs)
    limbs[0] -= half

    first, *terms = (v.convert(x.dtype) * 2.0 ** (-width * n) for n, v in enumerate(limbs, 1))
    high, low = ordered_sum(first, terms[0])
    for term in terms[1:]:
        high, error = ordered_sum(high, term)
        low += error
    pi_high, pi_low = constants.HALF_PI[form.bits]
    rest = mad(high, pi_high, mad(low, pi_high, high * pi_low))
    rest += x - x  # NaN for an infinite angle.
    is_negative = x < 0
    return where(is_negative, -rest, rest), where(is_negative, -quarters, quarters)
