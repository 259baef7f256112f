"""Logarithms, and the inverse hyperbolic functions that are made of them."""

from __future__ import annotations

import math

from aclnn_array._fusion.ir import Node
from aclnn_array._fusion.maths import constants
from aclnn_array._fusion.maths.floats import (
    Pair,
    apply,
    bits_of,
    centred,
    centred_frexp,
    copysign,
    exact_product,
    format_of,
    is_ordinary,
    less_product,
    like,
    mad,
    ordered_sum,
    polynomial,
    power_of_two,
    unbiased,
    where,
)

_LN_2 = math.log(2)


def _near_zero(f: Node) -> Node:
    """log(1 + f) = 2 atanh(s). As f less a correction, it hardly feels the error of s."""
    s = apply("quick_divide", f, f + 2)
    square = s * s
    return mad(s, mad(square, polynomial(square, constants.LOG[format_of(f).bits]), -f), f)


def _at_edges(x: Node, otherwise: Node) -> Node:
    return where(x == 0, -math.inf, where(x < 0, math.nan, otherwise))


def _parts(x: Node) -> Pair:
    """e and log(m), for x = m * 2^e. Where the logarithm is not finite, e is its value."""
    mantissa, exponent = centred_frexp(x)
    return where(is_ordinary(x), exponent, _at_edges(x, x)), _near_zero(mantissa - 1)


def log(x: Node) -> Node:
    exponent, rest = _parts(x)
    return mad(exponent, _LN_2, rest)


def log2(x: Node) -> Node:
    exponent, rest = _parts(x)
    return mad(rest, 1 / _LN_2, exponent)


def log10(x: Node) -> Node:
    exponent, rest = _parts(x)
    # With two pieces, a power of ten gives a whole number.
    high, low = constants.LOG10_2[format_of(x).bits]
    return mad(exponent, high, mad(rest, math.log10(math.e), exponent * low))


def _log1p(x: Node, doublings: Node | int = 0) -> Node:
    """log(1 + x) + doublings * ln 2"""
    form, total = format_of(x), x + 1
    mantissa, biased = centred(bits_of(total))
    inverse_scale = power_of_two(apply("maximum", 2 * form.bias - biased, 0))
    f = mad(x - (total - 1), inverse_scale, mantissa - 1)  # With what the sum lost.
    result = mad(unbiased(biased, form.bias - doublings), _LN_2, _near_zero(f))
    return where(is_ordinary(total) & (x != 0), result, _at_edges(total, x))


def log1p(x: Node) -> Node:
    return _log1p(x)


def logaddexp(x: Node, y: Node) -> Node:
    gap = where(x == y, 0, -abs(x - y))  # Equal infinities have no difference.
    return apply("maximum", x, y) + _log1p(apply("exp", gap))


def _log1p_or_twice(size: Node, moderate: Node) -> Node:
    """log1p(moderate), or log(2 size) for a size whose square might overflow."""
    is_huge = size > 2.0 ** (format_of(size).fraction + 2)
    return _log1p(where(is_huge, size, moderate), where(is_huge, like(size, 1), 0))


def asinh(x: Node) -> Node:
    size, square = abs(x), x * x
    excess = apply("quick_divide", square, apply("quick_sqrt", square + 1) + 1)
    return copysign(_log1p_or_twice(size, size + excess), x)


def acosh(x: Node) -> Node:
    gap = where(x < 1, math.nan, x - 1)
    return _log1p_or_twice(x, gap + apply("quick_sqrt", mad(gap, gap, gap + gap)))


def atanh(x: Node) -> Node:
    size = abs(x)
    twice = size + size
    # 2 size / (1 - size), in a form that leaves a small size's leading term unrounded.
    ratio = mad(twice, apply("quick_divide", size, 1 - size), twice)
    return copysign(_log1p(where(size > 1, math.nan, ratio)) * 0.5, x)


def long_log(x: Node) -> Pair:
    """The logarithm of a positive finite float as a sum, with about 11 more bits than a float."""
    bits = format_of(x).bits
    mantissa, exponent = centred_frexp(x)
    f, divisor = mantissa - 1, mantissa + 1
    inverse = apply("quick_divide", 1, divisor)
    s = f * inverse
    s_low = mad(s, (divisor - 1) - mantissa, less_product(f, s, divisor)) * inverse

    square, square_low = exact_product(s, s)
    cube, cube_low = exact_product(square, s)
    thirds, thirds_low = constants.TWO_THIRDS[bits]
    higher = mad(square, polynomial(square, constants.LONG_LOG[bits]), thirds_low)
    term, low = exact_product(cube, like(x, thirds))
    low = mad(mad(square_low, s, cube_low), higher + thirds, low)
    low = mad(s_low, polynomial(square, (2, 2, 2)), low)  # The slope of 2 atanh(s).

    ln_high, ln_low = constants.LN_2[bits]
    total, first_error = ordered_sum(exponent * ln_high, s + s)
    total, second_error = ordered_sum(total, term)
    low = mad(exponent, ln_low, low + first_error + second_error)
    return ordered_sum(total, mad(cube, higher, low))
