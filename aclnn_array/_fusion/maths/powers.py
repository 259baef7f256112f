"""Powers and roots."""

from __future__ import annotations

import math

from aclnn_array._fusion.ir import Node
from aclnn_array._fusion.maths import constants
from aclnn_array._fusion.maths.exponentials import exp_of_sum
from aclnn_array._fusion.maths.floats import (
    Pair,
    apply,
    bits_of,
    builder_of,
    centred_frexp,
    clamp,
    copysign,
    exact_product,
    format_of,
    is_ordinary,
    less_product,
    like,
    mad,
    polynomial,
    power_of_two,
    where,
)
from aclnn_array._fusion.maths.logarithms import long_log

# Each factor adds its rounding error, so higher powers go through the logarithm.
MOST_FACTORS = 4


def by_squaring(x: Node, count: int) -> Node:
    if count < 2:
        return x if count else like(x, 1)
    half = by_squaring(x, count // 2)
    return x * (half * half) if count % 2 else half * half


def _small_power(x: Node, y: float) -> Node:
    """For a whole or half-whole exponent."""
    if y % 1 == 0:
        return by_squaring(1 / x if y < 0 else x, int(abs(y)))
    # Unlike the square root, the power takes -0 and -inf as positive.
    x = where(x == -math.inf, math.inf, x + 0.0)
    root = apply("sqrt", x)
    if y < 0:
        root = 1 / root
        x = root * root
    return root if abs(y) < 1 else by_squaring(x, int(abs(y))) * root


def pow_(x: Node, y: Node) -> Node:
    if y.number is not None and abs(y.number) <= MOST_FACTORS and y.number % 0.5 == 0:
        return _small_power(x, float(y.number))
    size = abs(x)
    # Any larger exponent is even, and takes every base but 1 out of range.
    reach = 2.0 ** (format_of(x).fraction + 13)
    y = clamp(y, -reach, reach)
    log_high, log_low = long_log(size)
    high, low = exact_product(y, log_high)
    high = where(is_ordinary(size), high, y * where(size == 0, -math.inf, size))
    # The low part is only large when the high one saturates.
    power = exp_of_sum(high, clamp(mad(y, log_low, low), -(2.0**-10), 2.0**-10))

    is_whole, half = apply("trunc", y) == y, y * 0.5
    power = where(is_whole & (apply("trunc", half) != half), copysign(power, x), power)
    power = where(~is_whole & is_ordinary(-x), math.nan, power)
    return where((x == 1) | (y == 0), 1, power)


def integer_pow(x: Node, y: Node) -> Node:
    """It wraps. A negative exponent, which the caller refuses, counts as unsigned."""
    if y.number is not None and y.number >= 0:
        return by_squaring(x, int(y.number))

    def step(power: Node, square: Node, left: Node) -> tuple[Node, Node, Node]:
        power = where((left & 1) != 0, power * square, power)
        return power, square * square, left.shift_right_logical(1)

    return builder_of(x).while_any(lambda _, __, left: left != 0, step, like(x, 1), x, y)[0]


def cbrt(x: Node) -> Node:
    form, size = format_of(x), abs(x)
    mantissa, exponent = centred_frexp(size)
    rounder = form.rounder + form.bias
    shifted = mad(exponent, 1 / 3, rounder)
    left = mad(shifted - rounder, -3, exponent)  # -1, 0 or 1

    def two_to_the_left(exponent: float) -> Node:
        up, down = 2**exponent, 2**-exponent
        return polynomial(left, (1, (up - down) / 2, (up + down) / 2 - 1))

    # The guess has half the digits, and Newton's step doubles them.
    guess = polynomial(mantissa - 1, constants.CBRT[form.bits]) * two_to_the_left(1 / 3)
    square, square_low = exact_product(guess, guess)
    short = less_product(mantissa * two_to_the_left(1), square, guess) - square_low * guess
    root = guess + apply("quick_divide", short, square * 3)
    return where(is_ordinary(size), copysign(root * power_of_two(bits_of(shifted)), x), x)


def moderating_scale(size: Node) -> Pair:
    """An even power of two that brings a size's square well into range, and its reciprocal."""
    exponent = 3 * (format_of(size).bias + 1) // 8
    is_large, is_small = size > 2.0**exponent, size < 2.0**-exponent
    up, down = like(size, 4.0**exponent), like(size, 4.0**-exponent)
    return (
        where(is_large, down, where(is_small, up, 1)),
        where(is_large, up, where(is_small, down, 1)),
    )


def hypot(x: Node, y: Node) -> Node:
    a, b = abs(x), abs(y)
    scale, back = moderating_scale(a + b)
    length = apply("sqrt", mad(a * scale, a * scale, (b * scale) * (b * scale))) * back
    return where((a == math.inf) | (b == math.inf), math.inf, length)  # Even beside a NaN.
