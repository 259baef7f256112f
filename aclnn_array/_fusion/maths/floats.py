"""What the functions share: the fields of a float, polynomials, and exact sums and products."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from aclnn_array._core import dtypes as dt
from aclnn_array._core.dtypes import DType
from aclnn_array._fusion.builder import Builder
from aclnn_array._fusion.ir import Node, Operand

Pair = tuple[Node, Node]
# From this many terms on, the wait for each product in turn costs more than one more square.
_LONG_POLYNOMIAL = 8


class Format(NamedTuple):
    """An IEEE format, and the signed integer of its width."""

    dtype: DType
    integer: DType
    bits: int
    #: The bits that are stored after the point.
    fraction: int
    bias: int

    @property
    def sign_bit(self) -> int:
        return -1 << self.bits - 1

    @property
    def fraction_mask(self) -> int:
        return (1 << self.fraction) - 1

    @property
    def smallest_normal(self) -> float:
        return 2.0 ** (1 - self.bias)

    @property
    def rounder(self) -> float:
        """A sum with this is rounded to a whole number, which its lowest bits then hold."""
        return 1.5 * 2.0**self.fraction


FORMATS = {
    32: Format(dt.float32, dt.int32, 32, 23, 127),
    64: Format(dt.float64, dt.int64, 64, 52, 1023),
}


def format_of(x: Node) -> Format:
    return FORMATS[8 * x.dtype.itemsize]


def builder_of(x: Node) -> Builder:
    builder: Builder = x.builder
    return builder


def apply(opcode: str, *operands: Operand) -> Node:
    return builder_of(next(x for x in operands if isinstance(x, Node))).apply(opcode, *operands)


def where(condition: Node, first: Operand, second: Operand) -> Node:
    return builder_of(condition).where(condition, first, second)


def like(x: Node, number: float) -> Node:
    return builder_of(x).constant(number, x.dtype)


def bits_of(x: Node) -> Node:
    return x.bitcast(dt.signed(x.dtype))


def mad(a: Operand, b: Operand, c: Operand) -> Node:
    """a * b + c, rounded once or twice."""
    return apply("multiply_add", a, b, c)


def copysign(x: Operand, sign: Node) -> Node:
    return apply("copysign", x, sign)


def clamp(x: Node, low: float, high: float) -> Node:
    """NaN stays NaN."""
    return apply("maximum", apply("minimum", x, high), low)


def polynomial(x: Node, coefficients: Sequence[float]) -> Node:
    """The coefficients start at the constant term."""

    def horner(x: Node, terms: Sequence[float]) -> Node:
        return reduce(lambda total, term: mad(total, x, term), terms[-2::-1], like(x, terms[-1]))

    if len(coefficients) < _LONG_POLYNOMIAL:
        return horner(x, coefficients)
    # The first terms matter most, and Horner's rule rounds them best.
    square = x * x
    rest = mad(horner(square, coefficients[3::2]), x, horner(square, coefficients[2::2]))
    return mad(mad(rest, x, coefficients[1]), x, coefficients[0])


def ordered_sum(larger: Node, smaller: Node) -> Pair:
    """The rounded sum and its error. `larger` may also be zero."""
    total = larger + smaller
    return total, (larger - total) + smaller


def _halves(x: Node) -> Pair:
    """Two numbers of half the digits each. Unlike a product, rounding the bits cannot overflow."""
    dropped = format_of(x).fraction // 2 + 1
    high = ((bits_of(x) + (1 << dropped - 1)) & (-1 << dropped)).bitcast(x.dtype)
    return high, x - high


def exact_product(a: Node, b: Node) -> Pair:
    """The rounded product and its error, for numbers well inside the range. By Dekker's method."""
    product = a * b
    if builder_of(a).has_fma:
        return product, apply("fma", a, b, -product)
    (a_high, a_low), (b_high, b_low) = _halves(a), _halves(b)
    return product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low


def less_product(c: Node, a: Node, b: Node) -> Node:
    """c - a * b, rounded once, for a product within a factor of two of `c`, or zero."""
    if builder_of(a).has_fma:
        return apply("fma", -a, b, c)
    product, error = exact_product(a, b)
    return (c - product) - error


def power_of_two(biased: Node) -> Node:
    """The float with this exponent field. Higher bits, but for one that is the sign, drop out."""
    form = format_of(biased)
    return (biased << form.fraction).bitcast(form.dtype)


def scaled(x: Node, twice_biased: Node) -> Node:
    """x * 2^n, given n + 2 * bias. Two factors reach both the subnormals and infinity."""
    half = twice_biased.shift_right_logical(1)
    return x * power_of_two(half) * power_of_two(twice_biased - half)


def ldexp(x: Node, exponent: Node) -> Node:
    """x * 2^exponent, for an x of moderate size and any exponent."""
    bias = format_of(x).bias
    return scaled(x, clamp(exponent + 2 * bias, 2, 4 * bias))


def _normal_bits(size: Node) -> Pair:
    """The bits of a positive float, scaled up if it is subnormal, and whether it was."""
    form = format_of(size)
    is_tiny = size < form.smallest_normal
    return bits_of(where(is_tiny, size * 2.0**form.fraction, size)), is_tiny


def frexp(size: Node) -> Pair:
    """m in [1, 2) and an integer e, for a positive finite m * 2^e."""
    form = format_of(size)
    bits, is_tiny = _normal_bits(size)
    mantissa = (bits & form.fraction_mask) | (form.bias << form.fraction)
    offset = where(is_tiny, like(bits, form.bias + form.fraction), form.bias)
    return mantissa.bitcast(size.dtype), bits.shift_right_logical(form.fraction) - offset


def centred(bits: Node) -> Pair:
    """m between the roots of 1/2 and 2, and e + bias, for the bits of a normal m * 2^e."""
    form = format_of(bits)
    step = int((2 - math.sqrt(2)) * 2**form.fraction)
    moved = bits + step
    mantissa = (moved & form.fraction_mask) + ((form.bias << form.fraction) - step)
    return mantissa.bitcast(form.dtype), moved.shift_right_logical(form.fraction)


def unbiased(biased: Node, bias: Operand) -> Node:
    """A small integer, less `bias`, as a float. Few processors convert vectors of int64."""
    form = format_of(biased)
    if form.bits == 32:
        return biased.convert(form.dtype) - bias
    whole = 2.0**form.fraction
    return (
        (biased | (form.bias + form.fraction << form.fraction)).bitcast(form.dtype) - whole - bias
    )


def centred_frexp(size: Node) -> Pair:
    """m between the roots of 1/2 and 2, and a float e, for a positive finite m * 2^e."""
    form = format_of(size)
    bits, is_tiny = _normal_bits(size)
    mantissa, biased = centred(bits)
    bias = where(is_tiny, like(size, form.bias + form.fraction), form.bias)
    return mantissa, unbiased(biased, bias)


def is_ordinary(size: Node) -> Node:
    """Whether a float is above zero and finite."""
    return (size > 0) & (size < math.inf)
