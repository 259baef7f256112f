"""Signs, classes, neighbours and rounding, for a target that has no instruction for them."""

from __future__ import annotations

import math

from aclnn_array._fusion.ir import Node
from aclnn_array._fusion.maths.floats import apply, bits_of, format_of, like, where


def _sign_bit(x: Node) -> int:
    return -1 << 8 * x.dtype.itemsize - 1


def _magnitude(x: Node) -> Node:
    return bits_of(x) & ~_sign_bit(x)


def _infinity(x: Node) -> Node:
    return bits_of(like(x, math.inf))


def isnan(x: Node) -> Node:
    return _magnitude(x) > _infinity(x)


def isinf(x: Node) -> Node:
    return _magnitude(x) == _infinity(x)


def isfinite(x: Node) -> Node:
    return _magnitude(x) < _infinity(x)


def isposinf(x: Node) -> Node:
    return bits_of(x) == _infinity(x)


def isneginf(x: Node) -> Node:
    return bits_of(x) == bits_of(like(x, -math.inf))


def signbit(x: Node) -> Node:
    return bits_of(x) < 0


def abs_(x: Node) -> Node:
    return _magnitude(x).bitcast(x.dtype)


def negative(x: Node) -> Node:
    return (bits_of(x) + _sign_bit(x)).bitcast(x.dtype)


def copysign(x: Node, y: Node) -> Node:
    return (_magnitude(x) | bits_of(y) & _sign_bit(y)).bitcast(x.dtype)


def sign(x: Node) -> Node:
    """Either zero gives 0."""
    return where(x > 0, 1, where(x < 0, -1, where(x == 0, 0, x)))


def integer_sign(x: Node) -> Node:
    at_most_one = apply("minimum", x, 1)
    return at_most_one if x.dtype.kind == "u" else apply("maximum", at_most_one, -1)


def nextafter(x: Node, y: Node) -> Node:
    start, goal, size, goal_size = bits_of(x), bits_of(y), _magnitude(x), _magnitude(y)
    shrinks = ((start ^ goal) < 0) | (goal_size < size)
    moved = where(size == 0, goal & _sign_bit(x) | 1, where(shrinks, start - 1, start + 1))
    moved = where((start == goal) | ((size | goal_size) == 0), goal, moved)
    return where(isnan(x) | isnan(y), math.nan, moved.bitcast(x.dtype))


def fmax(x: Node, y: Node) -> Node:
    return where((x >= y) | apply("isnan", y), x, y)


def fmin(x: Node, y: Node) -> Node:
    return where((x <= y) | apply("isnan", y), x, y)


def round_(x: Node) -> Node:
    # Floats from here up are all whole, so the sum is rounded as we want.
    whole, size = 2.0 ** format_of(x).fraction, abs(x)
    return where(size < whole, apply("copysign", size + whole - whole, x), x)


def floor(x: Node) -> Node:
    nearest = apply("round", x)
    return where(nearest > x, nearest - 1, nearest)


def ceil(x: Node) -> Node:
    return -apply("floor", -x)


def trunc(x: Node) -> Node:
    return apply("copysign", apply("floor", abs(x)), x)
