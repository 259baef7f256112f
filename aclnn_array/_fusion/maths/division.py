"""Rounded quotients and remainders, with NumPy's values for every operand."""

from __future__ import annotations

import math

from aclnn_array._core import dtypes as dt
from aclnn_array._fusion.builder import subroutine
from aclnn_array._fusion.ir import Node
from aclnn_array._fusion.maths.floats import (
    Pair,
    apply,
    builder_of,
    copysign,
    format_of,
    frexp,
    is_ordinary,
    ldexp,
    less_product,
    like,
    power_of_two,
    where,
)


def _quotient_bits(x: Node) -> int:
    """The estimate of a quotient this long is within 3/8 of it."""
    return format_of(x).fraction - 3


def _less_nearest_multiple(a: Node, b: Node) -> Node:
    """Exact, and smaller than `b` in size."""
    rounder = format_of(a).rounder
    return less_product(a, apply("quick_divide", a, b) + rounder - rounder, b)


def _made_positive(rest: Node, divisor: Node) -> Node:
    return where(rest < 0, rest + divisor, rest)


@subroutine
def _long_fmod(x: Node, y: Node) -> Node:
    """Long division of the mantissas, by many bits at a time."""
    (a, a_exponent), (b, b_exponent) = frexp(x), frexp(y)

    def step(rest: Node, left: Node) -> Pair:
        taken = apply("minimum", left, _quotient_bits(x) - 1)
        rest *= power_of_two(taken + format_of(x).bias)
        return _less_nearest_multiple(rest, b), left - taken

    first = step(a, apply("maximum", a_exponent - b_exponent, 0))
    rest, _ = builder_of(x).while_any(lambda _, left: left > 0, step, *first)
    return ldexp(_made_positive(rest, b), b_exponent)


def fmod(x: Node, y: Node) -> Node:
    a, b = abs(x), abs(y)
    rest = _made_positive(_less_nearest_multiple(a, b), b)
    # Near the largest float, the nearest multiple may overflow.
    is_long = (a > b * 2.0 ** _quotient_bits(x)) | (a > 2.0 ** (format_of(x).bias - 1))
    is_valid = (a < math.inf) & (b > 0)
    (rest,) = builder_of(x).if_any(is_long & is_valid, lambda: _long_fmod(a, b), rest)
    return where(is_valid, copysign(where(a < b, a, rest), x), math.nan)


def _overshoots(rest: Node, divisor: Node) -> Node:
    """Where rounding the quotient toward zero did not round it down."""
    return where(divisor < 0, rest > 0, rest < 0)


def remainder(x: Node, y: Node) -> Node:
    rest = apply("fmod", x, y)
    return copysign(where(_overshoots(rest, y), rest + y, rest), y)


def floor_divide(x: Node, y: Node) -> Node:
    """At an infinity, the standard prefers the plain quotient."""
    rest = apply("fmod", x, y)
    nearly_whole = (x - rest) / y
    nearly_whole = where(_overshoots(rest, y), nearly_whole - 1, nearly_whole)
    whole = apply("floor", nearly_whole)
    whole = where(nearly_whole - whole > 0.5, whole + 1, whole)
    plain = apply("quick_divide", x, y)
    return where(is_ordinary(abs(x)) & is_ordinary(abs(y)), copysign(whole, plain), plain)


def div_trunc(x: Node, y: Node) -> Node:
    return apply("trunc", x / y)


def div_floor(x: Node, y: Node) -> Node:
    return apply("floor", x / y)


def _unsigned_quotient(a: Node, b: Node) -> Node:
    """For unsigned numbers in signed words, from two estimates in floats that never overshoot."""
    form = format_of(a)

    def as_float(n: Node) -> Node:
        rounded = n.convert(form.dtype)
        return where(n < 0, rounded + 2.0**form.bits, rounded)

    inverse = apply("quick_divide", 1 - 2.0 ** (3 - form.fraction), as_float(b))
    first = (a.shift_right_logical(1).convert(form.dtype) * inverse).convert(a.dtype) << 1
    quotient = first + (as_float(a - first * b) * inverse).convert(a.dtype)
    is_enough = a - quotient * b + form.sign_bit < b + form.sign_bit
    return where(is_enough, quotient, quotient + 1)


def integer_div_trunc(x: Node, y: Node) -> Node:
    """Zero for a divisor of zero."""
    if x.dtype.itemsize < 4:
        return apply("div_trunc", x.convert(dt.int32), y.convert(dt.int32)).convert(x.dtype)
    if x.dtype.kind == "u":
        word = dt.signed(x.dtype)
        quotient = _unsigned_quotient(x.bitcast(word), y.bitcast(word)).bitcast(x.dtype)
    else:
        quotient = _unsigned_quotient(abs(x), abs(y))
        quotient = where((x ^ y) < 0, -quotient, quotient)
    return where(y == 0, 0, quotient)


def _power_of_two(divisor: Node) -> int | None:
    """The exponent, if the divisor is a constant power of two."""
    number = int(divisor.number or 0)
    return number.bit_length() - 1 if number > 0 and number.bit_count() == 1 else None


def integer_fmod(x: Node, y: Node) -> Node:
    return where(y == 0, like(x, 0), x - apply("div_trunc", x, y) * y)


def integer_floor_divide(x: Node, y: Node) -> Node:
    if (exponent := _power_of_two(y)) is not None:
        return x >> exponent
    quotient = apply("div_trunc", x, y)
    if x.dtype.kind == "u":
        return quotient
    return where(_overshoots(integer_fmod(x, y), y), quotient - 1, quotient)


def integer_div_floor(x: Node, y: Node) -> Node:
    return apply("floor_divide", x, y)


def integer_remainder(x: Node, y: Node) -> Node:
    if _power_of_two(y) is not None:
        return x & (y - 1)
    rest = integer_fmod(x, y)
    return rest if x.dtype.kind == "u" else where(_overshoots(rest, y), rest + y, rest)
