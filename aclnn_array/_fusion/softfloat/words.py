"""Steps on int32 words. A *test* is a word that is negative where it holds. `&` joins tests."""

from __future__ import annotations

from typing import cast

from aclnn_array._core import dtypes as dt
from aclnn_array._fusion.ir import Node, Operand

SIGN = -(1 << 31)


def ones(count: int) -> int:
    return (1 << count) - 1


def applied(opcode: str, x: Node, *more: Operand) -> Node:
    return cast("Node", x.builder.apply(opcode, x, *more))


def joined(dtype: dt.DType, low: Node, high: Node) -> Node:
    return cast("Node", low.builder.join(dtype, low, high))


def chosen(condition: Node, first: Operand, second: Operand) -> Node:
    return cast("Node", condition.builder.where(condition, first, second))


def least(x: Node, y: Operand) -> Node:
    return applied("quick_min", x, y)


def most(x: Node, y: Operand) -> Node:
    return applied("quick_max", x, y)


def estimated_ratio(x: Operand, y: Node) -> Node:
    return cast("Node", y.builder.apply("quick_divide", x, y))


def holds(test: Node) -> Node:
    """A test as a bool."""
    return applied("unmask", test >> 31)


def nonzero(x: Node) -> Node:
    """A test."""
    return x | (0 - x)


def borrows(x: Node, y: Node) -> Node:
    """The test of `x < y` without signs."""
    inverse = ~x
    return (inverse & y) | ((inverse | y) & (x - y))


def as_float(x: Node) -> Node:
    return x.convert(dt.float32)


def truncated(x: Node) -> Node:
    return x.convert(dt.int32)


def nearest(x: Node) -> Node:
    return truncated(applied("round", x))


def power_of_two(exponent: Node, sign: int = 1) -> Node:
    """2 ** (sign * exponent) as a float32. Multiplying by it shifts each lane by its own count."""
    return (exponent * (sign << 23) + (127 << 23)).bitcast(dt.float32)
