"""The circular functions and their inverses."""

from __future__ import annotations

from aclnn_array._fusion.ir import Node
from aclnn_array._fusion.maths import constants
from aclnn_array._fusion.maths.angles import reduced
from aclnn_array._fusion.maths.floats import (
    apply,
    bits_of,
    copysign,
    format_of,
    like,
    mad,
    polynomial,
    where,
)


def _is_odd(count: Node) -> Node:
    return (count & 1) != 0


def _turned_sine(rest: Node, quarters: Node) -> Node:
    form, square = format_of(rest), rest * rest
    # As a product, the sine keeps the sign of a zero.
    sine = rest * mad(polynomial(square, constants.SIN[form.bits]), square, 1)
    cosine = mad(polynomial(square, constants.COS[form.bits]), square, 1)
    flip = (quarters << form.bits - 2) & form.sign_bit
    # Adding the sign bit flips it, and not every target has xor.
    return (bits_of(where(_is_odd(quarters), cosine, sine)) + flip).bitcast(rest.dtype)


def sin(x: Node) -> Node:
    return _turned_sine(*reduced(x))


def cos(x: Node) -> Node:
    rest, quarters = reduced(x)
    return _turned_sine(rest, quarters + 1)


def tan(x: Node) -> Node:
    rest, quarters = reduced(x)
    square, is_odd = rest * rest, _is_odd(quarters)
    bits = format_of(x).bits
    # With d = rest * cot(rest), the tangent is rest / d, and a quarter turn later -d / rest.
    ratio = mad(polynomial(square, constants.COT[bits]), square, 1)
    return apply("quick_divide", where(is_odd, -ratio, rest), where(is_odd, rest, ratio))


def _angle(quarters: Node, x: Node, square: Node, table: constants.Table) -> Node:
    """quarters * pi / 2 + x + x * square * P(square), for 0, 1 or 2 quarters."""
    bits = format_of(x).bits
    high, low = constants.HALF_PI[bits]
    tail = mad(x * square, polynomial(square, table[bits]), quarters * low)
    return mad(quarters, high, x) + tail


def _folded(size: Node) -> tuple[Node, Node, Node]:
    """Whether the size is over 1/2, where asin(size) = pi / 2 - 2 asin(s); s^2 or size^2; 2 s."""
    is_large, gap = size > 0.5, mad(size, -0.5, 0.5)
    return is_large, where(is_large, gap, size * size), apply("quick_sqrt", gap) * 2


def asin(x: Node) -> Node:
    size = abs(x)
    is_large, square, root = _folded(size)
    quarters = where(is_large, like(x, 1), 0)
    return copysign(_angle(quarters, where(is_large, -root, size), square, constants.ASIN), x)


def acos(x: Node) -> Node:
    is_large, square, root = _folded(abs(x))
    quarters = where(is_large, 1 - copysign(1, x), 1)
    return _angle(quarters, where(is_large, copysign(root, x), -x), square, constants.ASIN)


def atan(x: Node) -> Node:
    size = abs(x)
    is_large = size > 1
    slope = where(is_large, apply("quick_divide", -1, size), size)
    quarters = where(is_large, like(x, 1), 0)
    return copysign(_angle(quarters, slope, slope * slope, constants.ATAN), x)


def atan2(y: Node, x: Node) -> Node:
    rise, run = abs(y), abs(x)
    is_steep = rise > run
    slope = apply("quick_divide", where(is_steep, -run, rise), where(is_steep, rise, run))
    # Two zeros and two infinities have no quotient.
    slope = where(rise == run, where(run == 0, run, 1), slope)
    side = copysign(1, x)
    quarters = where(is_steep, 1, 1 - side)
    return copysign(_angle(quarters, slope * side, slope * slope, constants.ATAN), y)
