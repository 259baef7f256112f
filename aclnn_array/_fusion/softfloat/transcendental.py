"""exp, log, sin and cos of float64 in fixed point, which is far shorter than a chain of floats."""

from __future__ import annotations

from aclnn_array._core import dtypes as dt
from aclnn_array._fusion.builder import subroutine
from aclnn_array._fusion.ir import Node
from aclnn_array._fusion.maths import constants
from aclnn_array._fusion.maths.angles import limb_of_two_over_pi
from aclnn_array._fusion.softfloat.fixed import (
    LIMBS,
    WIDTH,
    Fixed,
    carried,
    choose,
    constant,
    normalised,
    polynomial,
    product,
    slid,
    times,
    to_float64,
    total,
)
from aclnn_array._fusion.softfloat.significands import (
    INFINITY,
    exponent_of,
    rank,
    significand,
    size_of,
)
from aclnn_array._fusion.softfloat.words import (
    SIGN,
    chosen,
    holds,
    least,
    most,
    ones,
    power_of_two,
    truncated,
)

_HALF = 1 << WIDTH - 1
# No float64 is within 2^-62 of a quarter turn, so these leave the rest enough bits.
_TURN_PLACES = 9


def _size(exponent: int) -> int:
    """The high word of 2^exponent."""
    return 1023 + exponent << 20


def _split(low: Node, size: Node, lowest: int) -> tuple[Fixed, Node]:
    """m in places 0 to 4 and n, for a size of m * 2^(14 (n + lowest)). n must not be negative."""
    offset = (size >> 20) - (1023 - 4 + WIDTH * lowest)
    count = (offset * 4682) >> 16  # A division by 14.
    limbs = [
        (size >> 10 & ones(10)) + (1 << 10),
        ((size << 4) + low.shift_right_logical(28)) & ones(WIDTH),
        low >> WIDTH & ones(WIDTH),
        low & ones(WIDTH),
    ]
    factor = truncated(power_of_two(offset - count * WIDTH))
    return carried(times(dict(enumerate(limbs, 1)), factor), 0, 4), count


def _whole_and_rest(columns: Fixed, last: int) -> tuple[Node, Fixed]:
    """The nearest whole number, and what is left."""
    rest = carried(columns | {1: columns[1] + _HALF}, 0, last)
    rest[1] -= _HALF
    return rest.pop(0), rest


@subroutine
def exp(x: Node) -> Node:
    low, high = x.parts
    size, zero = size_of(high), x.builder.constant(0, dt.int32)
    # Below this range the result is 1, and above it zero or infinite.
    mantissa, count = _split(low, least(most(size, _size(-64)), _size(10)), -6)
    padded = [zero] * 6 + [mantissa[p] for p in range(5)] + [zero] * 2
    argument = dict(enumerate(slid(padded, count, 3)))
    argument = times(argument, (high >> 31) | 1)
    log2_e = constant(low, constants.FIXED_LOG2_E, 0, LIMBS)
    whole, rest = _whole_and_rest(product(argument, log2_e, LIMBS), LIMBS)
    number = rank(low, size) - (INFINITY + 1)
    return to_float64(polynomial(rest, 0.5, constants.FIXED_EXP2), whole, zero, number, number)


@subroutine
def log(x: Node) -> Node:
    low, high = x.parts
    size = size_of(high)
    digits = significand(low, size)
    # Halved from about the root of two on, the significand is 1 + f for a small f.
    halves = (0x5A827A - digits.top) >> 31
    limbs = [digits.top >> 9, digits.top << 5, digits.low >> 11, digits.low << 3]
    limbs[1:] = [
        (limbs[1] & ones(WIDTH)) + (digits.low >> 25 & ones(5)),
        *(limb & ones(WIDTH) for limb in limbs[2:]),
    ]
    f = times(dict(enumerate(limbs, 1)), halves + 2)
    f = carried(f | {1: f[1] - (1 << WIDTH)}, 1, 4)
    exponent = exponent_of(size, digits) - 1023 - halves

    doublings = times(constant(low, constants.FIXED_LN_2, 1, LIMBS), exponent)
    columns = total(doublings, product(f, polynomial(f, 0.4143, constants.FIXED_LOG), 8))
    is_below_one = (size - _size(0)) >> 31
    magnitude, scale = normalised(carried(times(columns, is_below_one | 1), 0, 8))
    is_nonzero, ranked = digits.top >> 22, rank(low, size)
    number = (ranked - (INFINITY + 1)) & ~(high * is_nonzero)
    finite = (ranked - INFINITY) & number & (0 - is_nonzero)
    nothing = x.builder.constant(0, dt.int32)
    scale -= ((magnitude[1] - 1) >> 31) & 4096  # The logarithm of 1 underflows to zero.
    return to_float64(magnitude | {0: nothing}, scale, is_below_one & SIGN, finite, number)


def _window(count: Node, steps: int) -> list[Node]:
    """Pairs of limbs of 2^(14 (count - 2)) * 2 / pi from place -4 on, for an even count."""
    length = (LIMBS + _TURN_PLACES + 4) // 2 + (1 << steps) - 1
    pairs = [limb_of_two_over_pi(place - 3, 2 * WIDTH) for place in range(length)]
    return slid([count.builder.constant(pair, dt.int32) for pair in pairs], count >> 1, steps)


@subroutine
def _turned_sine(x: Node, quarters: Node) -> Node:
    """sin(|x| + quarters * pi / 2), by Payne and Hanek's reduction. x must not be tiny."""
    low, high = x.parts
    size = size_of(high)
    angle, count = _split(low, most(size, _size(-27)), -2)
    pairs = x.builder.if_any(holds(3 - count), lambda: _window(count, 6), *_window(count, 1))
    limbs = [limb for pair in pairs for limb in (pair >> WIDTH, pair & ones(WIDTH))]
    # Higher places would only add whole turns.
    ratio = dict(enumerate(slid(limbs[1:], count, 1), -4))
    columns = {p: v for p, v in product(angle, ratio, _TURN_PLACES).items() if p >= 0}
    whole, rest = _whole_and_rest(columns, _TURN_PLACES)
    quarters += whole
    is_cosine, is_negative = (quarters << 31) >> 31, rest[1] >> 31

    square = carried(product(rest, rest, LIMBS), 1, LIMBS)
    level = polynomial(square, 0.25, constants.FIXED_SIN, (is_cosine, constants.FIXED_COS))
    factor, exponent = normalised(carried(times(rest, is_negative | 1), 1, _TURN_PLACES))
    result = carried(product(factor, level, LIMBS), 0, LIMBS)
    result = {p: choose(is_cosine, level[p], limb) for p, limb in result.items()}
    sign = ((quarters << 30) + (is_negative & ~is_cosine & SIGN)) & SIGN
    finite = size - INFINITY
    return to_float64(result, exponent & ~is_cosine, sign, finite, finite)


def _is_tiny(x: Node) -> Node:
    return holds(size_of(x.parts[1]) - _size(-27))


def sin(x: Node) -> Node:
    return chosen(_is_tiny(x), x, _turned_sine(x, x.parts[1] >> 31 & 2))


def cos(x: Node) -> Node:
    return chosen(_is_tiny(x), 1, _turned_sine(x, x.builder.constant(1, dt.int32)))
