"""Correctly rounded sums, products, quotients and square roots, with no branch.

Long products are made of limbs of 15 bits, three of whose products fit in an unsigned word.
"""

from __future__ import annotations

from aclnn_array._core import dtypes as dt
from aclnn_array._fusion.builder import subroutine
from aclnn_array._fusion.ir import Node
from aclnn_array._fusion.softfloat.significands import (
    INFINITY,
    exponent_of,
    fitted,
    leading_bits,
    length_of,
    packed,
    rank,
    rounded,
    shifted_left,
    shifted_right,
    significand,
    size_of,
    top_bits,
)
from aclnn_array._fusion.softfloat.words import (
    SIGN,
    applied,
    as_float,
    borrows,
    estimated_ratio,
    least,
    most,
    nearest,
    ones,
    power_of_two,
)

_LIMB = ones(15)


def _swapped(x: Node, y: Node, mask: Node) -> tuple[Node, Node]:
    step = (y - x) & mask
    return x + step, y - step


def _limbs(word: Node) -> tuple[Node, Node]:
    return word & _LIMB, (word >> 15) & _LIMB


@subroutine
def add(a: Node, b: Node) -> Node:
    (a_low, a_high), (b_low, b_high) = a.parts, b.parts
    a_size, b_size = size_of(a_high), size_of(b_high)
    gap = a_size - b_size
    opposite = (a_high - b_high - gap) >> 31
    swaps = (gap + (borrows(a_low, b_low) >> 31)) >> 31
    # x is the greater in magnitude.
    x_low, y_low = _swapped(a_low, b_low, swaps)
    x_size, y_size = most(a_size, b_size), least(a_size, b_size)
    x_field, y_field = ((size - leading_bits(size)) >> 20 for size in (x_size, y_size))

    # Limbs of 24 and 31 bits, which end with two guard bits.
    lower = [(y_low & (ones(24) << 5), 2), (y_low & ones(5), 2)]
    y_top, y_rest, lost = shifted_right(x_field - y_field, top_bits(y_low, y_size, 24), lower)
    lost, direction = least(lost, 1), opposite | 1
    rest = ((x_low << 2) & ones(31)) + y_rest * direction - (lost & opposite)
    top = top_bits(x_low, x_size, 24) + (y_top + rest.shift_right_logical(31)) * direction
    rest &= ones(31)
    is_nonzero = least(top | rest, 1)

    # A shift of more than one bit follows only an exact difference.
    fraction, length = length_of(top, rest, 31)
    count = least(150 - least(most(length, 90), 150), x_field)
    top, rest = shifted_left(top, rest, fraction, power_of_two(count))
    # One guard bit is kept: of two, or of three after a carry.
    carry = top >> 24
    factor = 2 - carry
    top, rest = top * factor, (rest & ones(31)) * factor
    top, rest = top + rest.shift_right_logical(31), rest & ones(31)
    low, high = rounded(top >> 2, ((top & 3) << 29) + (rest >> 2), (rest & 3) | lost)

    field = (x_field - count + carry) * is_nonzero
    # An exact zero is negative only as the sum of two negative ones.
    sign = ((a_high + (swaps & opposite & SIGN)) & SIGN) * most(is_nonzero, opposite + 1)
    finite = rank(x_low, x_size) - INFINITY
    return packed(low, high, field, sign, finite, finite - is_nonzero)


@subroutine
def multiply(a: Node, b: Node) -> Node:
    (a_low, a_high), (b_low, b_high) = a.parts, b.parts
    a_size, b_size = size_of(a_high), size_of(b_high)
    gap = a_size - b_size
    # Only the smaller, y, is normalised: if x is subnormal too, the product is zero.
    x_low, y_low = _swapped(a_low, b_low, gap >> 31)
    x_size, y_size = most(a_size, b_size), least(a_size, b_size)
    y = significand(y_low, y_size)
    (y0, y1), y2, y3 = _limbs(y.low), y.top & _LIMB, y.top >> 15
    x0, x1 = _limbs(x_low)
    x2 = ((x_size << 2) + x_low.shift_right_logical(30)) & _LIMB
    x3 = ((x_size >> 13) & 127) + 128

    c0 = x0 * y0
    c1 = x0 * y1 + x1 * y0 + (c0 >> 15)
    c2 = x0 * y2 + x1 * y1 + x2 * y0 + (c1 >> 15)
    c3 = x0 * y3 + x1 * y2 + x2 * y1 + x3 * y0 + c2.shift_right_logical(15)
    c4 = x1 * y3 + x2 * y2 + x3 * y1 + c3.shift_right_logical(15)
    c5 = x2 * y3 + x3 * y.top

    is_nonzero = y.top >> 22
    fields = (x_size + y_size - leading_bits(y_size)).shift_right_logical(20)
    deficit = 1172 - (fields * is_nonzero + y.length)
    result = fitted(c5 + (c4 >> 15), (c5 << 15) + c4, c3, (c0 | c1 | c2) & _LIMB, deficit)
    finite = most(rank(a_low, a_size), rank(b_low, b_size)) - INFINITY
    return packed(*result, a_high - b_high - gap, finite, finite - is_nonzero)


def _carried(digits: list[Node]) -> tuple[Node, Node, Node]:
    """Four digits of 15 bits and either sign, first to last, as the words that `fitted` takes."""
    first, second, third, last = digits
    third += last >> 15
    head = (first << 15) + second
    return head + (third >> 15), (head << 15) + third, last


@subroutine
def divide(a: Node, b: Node) -> Node:
    """Long division. float32 guesses each digit, and the exact remainder corrects the next."""
    (x_low, x_high), (y_low, y_high) = a.parts, b.parts
    x_size, y_size = size_of(x_high), size_of(y_high)
    x, y = significand(x_low, x_size), significand(y_low, y_size)
    y_top = y.top | (1 << 22)
    reciprocal = estimated_ratio(2.0**15, as_float(y_top))
    (y0, y1), (r0, r1), remainder = _limbs(y.low), _limbs(x.low), x.top
    digits = []
    for _ in range(4):
        digit = nearest(as_float(remainder) * reciprocal)
        c0 = digit * (0 - y0)
        c1 = r0 - digit * y1 + (c0 >> 15)
        remainder = (remainder << 15) + r1 - digit * y_top + (c1 >> 15)
        r0, r1 = c0 & _LIMB, c1 & _LIMB
        digits.append(digit)
    digits[-1] += remainder >> 31

    x_rank, y_rank = rank(x_low, x_size), rank(y_low, y_size)
    huge, tiny = (INFINITY - 1 - x_rank) | (y_rank - 1), (INFINITY - 1 - y_rank) | (x_rank - 1)
    deficit = exponent_of(y_size, y) - exponent_of(x_size, x) - 1021 + ((tiny >> 31) & 4096)
    result = fitted(*_carried(digits), size_of(remainder | r1 | r0), deficit)
    number = ~((INFINITY - most(x_rank, y_rank)) | (huge & tiny))
    return packed(*result, (x_high - x_size) + (y_high - y_size), ~huge & number, number)


@subroutine
def sqrt(a: Node) -> Node:
    """Digit by digit, as `divide`. A remainder is small, so the steps to it may wrap."""
    low, high = a.parts
    size = size_of(high)
    x = significand(low, size)
    exponent = exponent_of(size, x) + 1023
    factor = (exponent & 1) + 1
    rest = (x.low & ones(30)) * factor
    head = (((x.top | (1 << 22)) * factor) << 6) + (rest >> 24)
    root = applied("quick_sqrt", as_float(head))
    slope = estimated_ratio(0.5, root)

    q0 = nearest(root)
    twice = q0 * 2
    head = ((head - q0 * q0) << 15) + ((rest >> 9) & _LIMB)
    q1 = nearest(estimated_ratio(as_float(head), root + as_float(q0)))
    head = ((head - twice * q1) << 15) + ((rest & ones(9)) << 6) - q1 * q1
    q2 = nearest(as_float(head) * slope)
    head = ((head - twice * q2) << 15) - q1 * q2 * 2
    q3 = nearest(as_float(head - ((q2 * q2) >> 15)) * slope)
    c0 = q3 * (0 - q3)
    c1 = q2 * q3 * -2 + (c0 >> 15)
    c2 = q1 * q3 * -2 - q2 * q2 + (c1 >> 15)
    remainder = head - twice * q3 + (c2 >> 15)

    top, wrapped, last = _carried([q0, q1, q2, q3 + (remainder >> 31)])
    guarded = ((wrapped & ones(22)) << 9) + ((last & _LIMB) >> 6)
    # No root lies halfway between two numbers, so a set guard bit always rounds up.
    root_low, root_high = rounded(top >> 7, guarded, a.builder.constant(1, dt.int32))
    is_nonzero, ranked = x.top >> 22, rank(low, size)
    number = (ranked - (INFINITY + 1)) & ~(high * is_nonzero)
    root_low, root_high, field = (
        w * is_nonzero for w in (root_low, root_high, (exponent >> 1) - 1)
    )
    sign = (high - size) * (1 - is_nonzero)
    return packed(root_low, root_high, field, sign, (ranked - INFINITY) & number, number)
