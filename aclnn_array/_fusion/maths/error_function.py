"""The error function, its complement and the normal distribution."""

from __future__ import annotations

import math

from aclnn_array._fusion.ir import Node
from aclnn_array._fusion.maths import constants
from aclnn_array._fusion.maths.exponentials import exp_of_sum, negative_expm1
from aclnn_array._fusion.maths.floats import (
    Pair,
    apply,
    copysign,
    exact_product,
    format_of,
    mad,
    polynomial,
    where,
)

# By width. The polynomials are fitted up to here.
_ERF_IS_ONE = {32: 4.0, 64: 6.0}
_ERFC_IS_ZERO = {32: 10.25, 64: 27.5}
_ROOT_HALF = math.sqrt(0.5)


def _up_to_one(x: Node) -> Node:
    return mad(x, polynomial(x * x, constants.ERF[format_of(x).bits]), x)


def erf(x: Node) -> Node:
    bits, size = format_of(x).bits, abs(x)
    past_one = apply("minimum", size, _ERF_IS_ONE[bits]) - 1
    large = negative_expm1(polynomial(past_one, constants.ERF_TAIL[bits]))
    return where(size > 1, copysign(large, x), _up_to_one(x))


def _tail(size: Node, exponent: Pair) -> Node:
    """erfc(size), given -size^2 as a sum: rounding it would cost most of the digits."""
    terms = constants.ERFC[format_of(size).bits]
    nearly_level = polynomial(apply("quick_divide", size - 3, size + 3), terms)
    return exp_of_sum(*exponent, apply("quick_divide", nearly_level, size + 0.5))


def _complement(x: Node, tail: Node) -> Node:
    return where(abs(x) < 0.5, 1 - _up_to_one(x), where(x < 0, 2 - tail, tail))


def erfc(x: Node) -> Node:
    size = apply("minimum", abs(x), _ERFC_IS_ZERO[format_of(x).bits])
    return _complement(x, _tail(size, exact_product(-size, size)))


def ndtr(x: Node) -> Node:
    size = apply("minimum", abs(x), _ERFC_IS_ZERO[format_of(x).bits] / _ROOT_HALF)
    tail = _tail(size * _ROOT_HALF, exact_product(size * -0.5, size))
    return _complement(x * -_ROOT_HALF, tail) * 0.5
