"""Comparisons, classes and signs of float64."""

from __future__ import annotations

from aclnn_array._core import dtypes as dt
from aclnn_array._fusion.ir import Node
from aclnn_array._fusion.softfloat.significands import INFINITY, rank, size_of
from aclnn_array._fusion.softfloat.words import (
    SIGN,
    borrows,
    chosen,
    holds,
    joined,
    least,
    most,
    nonzero,
)


def _rank(x: Node) -> Node:
    low, high = x.parts
    return rank(low, size_of(high))


def isnan(x: Node) -> Node:
    return holds(INFINITY - _rank(x))


def isfinite(x: Node) -> Node:
    return holds(size_of(x.parts[1]) - INFINITY)


def is_infinity(x: Node, sign: int | None) -> Node:
    """With this sign bit, or with either."""
    low, high = x.parts
    gap = size_of(high) - INFINITY if sign is None else high - (INFINITY + sign)
    return holds(~nonzero(gap | low))


def equal(x: Node, y: Node) -> Node:
    (x_low, x_high), (y_low, y_high) = x.parts, y.parts
    greater = most(_rank(x), _rank(y))
    same = ~nonzero((x_high - y_high) | (x_low - y_low))
    return holds((same | (greater - 1)) & (greater - (INFINITY + 1)))


def _tests_of_order(x: Node, y: Node) -> tuple[Node, Node, Node]:
    """Whether x is before y, with -0 before 0; whether both are numbers; and not both zeros."""
    (x_low, x_high), (y_low, y_high) = x.parts, y.parts
    gap = size_of(x_high) - size_of(y_high)
    smaller = gap + (borrows(x_low, y_low) >> 31)
    larger = ~smaller & nonzero(gap | (x_low - y_low))
    before = (x_high & (~y_high | larger)) | (~(x_high | y_high) & smaller)
    greater = most(_rank(x), _rank(y))
    return before, greater - (INFINITY + 1), 0 - greater


def less(x: Node, y: Node) -> Node:
    before, numbers, not_zeros = _tests_of_order(x, y)
    return holds(before & numbers & not_zeros)


def less_equal(x: Node, y: Node) -> Node:
    after, numbers, not_zeros = _tests_of_order(y, x)
    return holds(~(after & not_zeros) & numbers)


def copysign(x: Node, y: Node) -> Node:
    low, high = x.parts
    return joined(dt.float64, low, size_of(high) | (y.parts[1] & SIGN))


def negative(x: Node) -> Node:
    low, high = x.parts
    return joined(dt.float64, low, high + SIGN)


def absolute(x: Node) -> Node:
    low, high = x.parts
    return joined(dt.float64, low, size_of(high))


def sign(x: Node) -> Node:
    high = ((x.parts[1] & SIGN) + 0x3FF00000) * least(_rank(x), 1)
    return chosen(isnan(x), x, joined(dt.float64, x.builder.constant(0, dt.int32), high))
