"""Correctly rounded quotients and square roots, from estimates that may be one place off.

An estimate's residual is small, so integer arithmetic gives it exactly, though it wraps.
"""

from __future__ import annotations

from aclnn_array._fusion.ir import Node
from aclnn_array._fusion.maths.floats import (
    apply,
    copysign,
    format_of,
    frexp,
    is_ordinary,
    ldexp,
    power_of_two,
    where,
)


def _digits(mantissa: Node) -> Node:
    form = format_of(mantissa)
    return (mantissa * 2.0**form.fraction).convert(form.integer)


def _moved(digits: Node, room_above: Node, room_below: Node) -> Node:
    """The mantissa, one place up or down if the room on that side is negative."""
    form = format_of(digits)
    digits = digits - (room_above >> form.bits - 1) + (room_below >> form.bits - 1)
    return digits.convert(form.dtype) * 2.0**-form.fraction


def divide(x: Node, y: Node) -> Node:
    """A subnormal quotient is rounded twice."""
    form, estimate = format_of(x), apply("quick_divide", x, y)
    (a, a_exponent), (b, b_exponent) = frexp(abs(x)), frexp(abs(y))
    is_less = a < b
    a, exponent = where(is_less, a + a, a), a_exponent - b_exponent
    digits, divisor = _digits(apply("quick_divide", a, b)), _digits(b)
    twice_residual = ((_digits(a) << form.fraction) - digits * divisor) << 1
    mantissa = _moved(digits, divisor - twice_residual, divisor + twice_residual)
    quotient = copysign(ldexp(mantissa, where(is_less, exponent - 1, exponent)), estimate)
    return where(is_ordinary(abs(x)) & is_ordinary(abs(y)), quotient, estimate)


def sqrt(x: Node) -> Node:
    form = format_of(x)
    mantissa, exponent = frexp(x)
    mantissa *= power_of_two((exponent & 1) + form.bias)
    digits = _digits(apply("quick_sqrt", mantissa))
    residual = (_digits(mantissa) << form.fraction) - digits * digits
    root = _moved(digits, digits - residual, digits + residual - 1)
    root *= power_of_two((exponent >> 1) + form.bias)
    return where(is_ordinary(x), root, apply("quick_sqrt", x))
