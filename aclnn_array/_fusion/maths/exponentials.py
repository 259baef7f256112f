"""Exponentials, and the hyperbolic functions that are made of them."""

from __future__ import annotations

import math

from aclnn_array._fusion.ir import Node
from aclnn_array._fusion.maths import constants
from aclnn_array._fusion.maths.floats import (
    Pair,
    apply,
    bits_of,
    clamp,
    copysign,
    format_of,
    like,
    mad,
    ordered_sum,
    polynomial,
    power_of_two,
    scaled,
    where,
)

_LN_2 = math.log(2)


def _doublings(x: Node, offset: int) -> Pair:
    """The whole number n nearest to x / ln 2, and an integer that ends in n + offset."""
    rounder = format_of(x).rounder + offset
    shifted = mad(x, 1 / _LN_2, rounder)
    return shifted - rounder, bits_of(shifted)


def _reduced(x: Node, offset: int) -> Pair:
    """x - n ln 2, and an integer that ends in n + offset."""
    count, field = _doublings(x, offset)
    high, low = constants.LN_2[format_of(x).bits]
    return mad(count, -low, mad(count, -high, x)), field


def _curvature(rest: Node) -> Node:
    """(exp(rest) - 1 - rest) / rest^2"""
    return polynomial(rest, constants.EXP[format_of(rest).bits])


def _near_one(rest: Node) -> Node:
    return mad(mad(_curvature(rest), rest, 1), rest, 1)


def _saturated(x: Node, unit: float = _LN_2) -> Node:
    """Beyond these, the power is zero or infinite."""
    form = format_of(x)
    return clamp(x, -(form.bias + form.fraction + 2) * unit, (form.bias + 2) * unit)


def _unless_tiny(x: Node, result: Node) -> Node:
    """For a function that starts as x, and whose formula loses subnormals or a zero's sign."""
    return where(abs(x) < 2.0 ** -(format_of(x).fraction + 2), x, result)


def exp(x: Node) -> Node:
    rest, field = _reduced(_saturated(x), 2 * format_of(x).bias)
    return scaled(_near_one(rest), field)


def exp2(x: Node) -> Node:
    form, x = format_of(x), _saturated(x, 1)
    rounder = form.rounder + 2 * form.bias
    shifted = x + rounder
    return scaled(_near_one((x - (shifted - rounder)) * _LN_2), bits_of(shifted))


def expit(x: Node) -> Node:
    small = apply("exp", -abs(x))
    lower = apply("quick_divide", small, small + 1)
    return where(x < 0, lower, 1 - lower)


def exp_of_sum(high: Node, low: Node, factor: Node | None = None) -> Node:
    """factor * exp(high + low), for a small `low`. What a float can hold exactly comes out so."""
    form, high = format_of(high), _saturated(high)
    count, field = _doublings(high, 2 * form.bias)
    ln_high, ln_low = constants.LN_2[form.bits]
    head, tail = mad(count, -ln_high, high), mad(count, -ln_low, low)
    rest = head + tail
    total, error = ordered_sum(like(high, 1), head)
    power = total + mad(rest * rest, _curvature(rest), error + tail)
    return scaled(power if factor is None else power * factor, field)


def _half_expm1(x: Node) -> Node:
    """Halved, since 2^n overflows a little before the result does. `x` must be in range."""
    rest, field = _reduced(x, format_of(x).bias - 1)
    scale = power_of_two(field)
    return mad(mad(rest * rest, _curvature(rest), rest), scale, scale - 0.5)


def expm1(x: Node) -> Node:
    form = format_of(x)
    bounded = clamp(x, -(form.fraction + 4) * _LN_2, (form.bias + 1.25) * _LN_2)
    return _unless_tiny(x, _half_expm1(bounded) * 2)


def negative_expm1(x: Node) -> Node:
    """1 - exp(x), for an x well below zero and well above underflow."""
    rest, field = _reduced(x, format_of(x).bias)
    return mad(-_near_one(rest), power_of_two(field), 1)


def _hyperbolic(x: Node) -> Pair:
    """sinh and cosh of |x| = n ln 2 + rest, by their addition theorems."""
    form = format_of(x)
    # An eighth of 2^n cannot overflow, and where that of 2^-n underflows it no longer counts.
    size = apply("minimum", abs(x), (form.bias + 3) * _LN_2)
    rest, field = _reduced(size, form.bias - 3)
    field &= 2 * form.bias + 1
    up = power_of_two(field)
    down = power_of_two(apply("maximum", 2 * (form.bias - 3) - field, 0))
    square, terms = rest * rest, constants.EXP[form.bits]
    even = square * polynomial(square, terms[::2])
    odd = mad(square * rest, polynomial(square, terms[1::2]), rest)
    minus, plus = up - down, up + down
    return (
        (mad(plus, odd, minus * even) + minus) * 4,
        (mad(minus, odd, plus * even) + plus) * 4,
    )


def sinh(x: Node) -> Node:
    return _unless_tiny(x, copysign(_hyperbolic(x)[0], x))


def cosh(x: Node) -> Node:
    return _hyperbolic(x)[1]


def tanh(x: Node) -> Node:
    size = apply("minimum", abs(x), (format_of(x).fraction + 4) * _LN_2 / 2)
    half = _half_expm1(size + size)
    # Taken from 1, the larger results can neither pass it nor stop short of it.
    is_large = half > 1
    quotient = apply("quick_divide", where(is_large, -1, half), half + 1)
    return _unless_tiny(x, copysign(where(is_large, quotient + 1, quotient), x))
