"""Routes on the card for when a kernel is missing, refuses or fails its check.

Each serves only the calls that the kernel would have taken. Where two operations stand in for each
other, each asks for the other's `bare` kernel, so that no route can lead back to itself.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from aclnn_array import Array, reshape, where
from aclnn_array.backend import Call, Composition, Kernel, ops
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.movement import cast, copy, dense, magnitude_bits, reinterpret
from aclnn_array.backend.routes import Op, Table, of_kind
from aclnn_array.backend.shapes import along, as_axes, reduced

_WIDER = {
    **dict.fromkeys((dt.int8, dt.uint8, dt.int16), dt.int32),
    dt.int32: dt.int64,
    dt.float32: dt.float64,
}
_BARE: dict[Op, Op] = {}


def bare(op: Op) -> Op:
    """The operation with its kernels alone."""
    if op not in _BARE:
        _BARE[op] = op.restricted(f"{op.name} by its own kernel", lambda *x: x)
    return _BARE[op]


def _widened(op: Op) -> Composition:
    """For operations whose wider result, rounded or wrapped once, is the same."""

    def function(*operands: Array) -> Array:
        dtype = operands[0].dtype
        return cast(op(*(cast(x, _WIDER[dtype]) for x in operands)), dtype)

    return Composition(function, lambda call: call.dtype in _WIDER)


def _by_halves(combine: Op) -> Composition:
    """A reduction that combines one half of an axis with the other, until one element is left."""

    def function(x: Array, axes: tuple[int, ...] | None, keepdims: bool, *_: object) -> Array:
        counted, rest = as_axes(axes, x.ndim), x
        for axis in counted:
            while half := (whole := rest).shape[axis] // 2:
                low, high = (whole[along(axis, slice(n, n + half))] for n in (0, half))
                rest = combine(low, high)
                if whole.shape[axis] % 2:
                    first = rest[along(axis, slice(1))]
                    combine.into(first, first, whole[along(axis, slice(-1, None))])
        return reshape(copy(x) if rest is x else rest, reduced(x.shape, counted, keepdims))

    return Composition(function)


def _by_doubling(combine: Op) -> Composition:
    """A scan whose every pass doubles the number of terms that each element has taken in."""

    def function(x: Array, axis: int, _: object) -> Array:
        running = copy(x)
        for passes in range((x.shape[axis] - 1).bit_length()):
            later = running[along(axis, slice(2**passes, None))]
            ops.ASSIGN(later, combine(running[along(axis, slice(-(2**passes)))], later))
        return running

    return Composition(function)


def _swapped(op: Op) -> Composition:
    return Composition(lambda x1, x2: op(x2, x1))


def _for(kinds: str, function: Callable[..., Array]) -> Composition:
    return Composition(function, of_kind(kinds))


_add, _subtract, _floor, _astype = map(bare, (ops.ADD, ops.SUBTRACT, ops.FLOOR, ops.ASTYPE))
_and, _or, _xor = map(bare, (ops.BITWISE_AND, ops.BITWISE_OR, ops.BITWISE_XOR))


def _where_by_product(condition: Array, x1: Array, x2: Array) -> Array:
    """Integers wrap, so the difference need not fit."""
    return x2 + (x1 - x2) * _astype(dense(condition), x1.dtype)


def _integer_power(x: Array, exponent: Any) -> Array:
    """By squaring. The exponent is known not to be negative."""
    if type(exponent) is not Array:
        power = x * 0 + 1
        for digit in f"{int(exponent):b}":
            power = power * power * x if digit == "1" else power * power
        return power
    power = where((exponent & 1) != 0, x, 1)
    for bit in range(1, np.iinfo(exponent.dtype).max.bit_length()):
        x = x * x
        power = where((exponent & 1 << bit) != 0, power * x, power)
    return power


SPARES: dict[Op, list[Composition]] = {
    ops.ADD: [Composition(lambda x1, x2: _subtract(x1, -x2)), _widened(ops.ADD)],
    ops.SUBTRACT: [Composition(lambda x1, x2: _add(x1, -x2)), _widened(ops.SUBTRACT)],
    ops.MULTIPLY: [_widened(ops.MULTIPLY)],
    ops.DIVIDE: [_widened(ops.DIVIDE)],
    ops.POW: [
        _widened(ops.POW),
        Composition(
            _integer_power,
            lambda call: call.dtype.kind in "iu" and not call.scalars[0],
            takes_scalars=True,
        ),
    ],
    ops.ABS: [
        _for("f", lambda x: reinterpret(magnitude_bits(x), x.dtype)),
        _for("i", lambda x: where(x < 0, -x, x)),
    ],
    ops.CEIL: [Composition(lambda x: -_floor(-x))],
    ops.GREATER: [_swapped(bare(ops.LESS))],
    ops.GREATER_EQUAL: [_swapped(bare(ops.LESS_EQUAL))],
    ops.LOGICAL_AND: [Composition(_and)],
    ops.LOGICAL_OR: [Composition(_or)],
    ops.LOGICAL_XOR: [Composition(_xor)],
    ops.LOGICAL_NOT: [Composition(bare(ops.BITWISE_INVERT))],
    ops.BITWISE_AND: [
        _for("b", bare(ops.LOGICAL_AND)),
        _for("iu", lambda x1, x2: _or(x1, x2) - _xor(x1, x2)),
    ],
    ops.BITWISE_OR: [
        _for("b", bare(ops.LOGICAL_OR)),
        _for("iu", lambda x1, x2: _xor(x1, x2) + _and(x1, x2)),
    ],
    ops.BITWISE_XOR: [
        _for("b", bare(ops.LOGICAL_XOR)),
        _for("iu", lambda x1, x2: _or(x1, x2) - _and(x1, x2)),
    ],
    ops.BITWISE_INVERT: [
        _for("b", bare(ops.LOGICAL_NOT)),
        _for("iu", lambda x: ~x.dtype.type(0) - x),
    ],
    ops.WHERE: [
        _for("b", lambda condition, x1, x2: (condition & x1) | (~condition & x2)),
        _for("i", _where_by_product),
    ],
    ops.SUM: [_by_halves(ops.ADD)],
    ops.PROD: [_by_halves(ops.MULTIPLY)],
    ops.MAX: [_by_halves(ops.MAXIMUM)],
    ops.MIN: [_by_halves(ops.MINIMUM)],
    ops.MAX_OF_NUMBERS: [_by_halves(ops.MAXIMUM)],
    ops.MIN_OF_NUMBERS: [_by_halves(ops.MINIMUM)],
    ops.ALL: [_by_halves(ops.LOGICAL_AND)],
    ops.ANY: [_by_halves(ops.LOGICAL_OR)],
    ops.CUMULATIVE_SUM: [_by_doubling(ops.ADD)],
    ops.CUMULATIVE_PROD: [_by_doubling(ops.MULTIPLY)],
}


def _in_place_of(kernels: Sequence[Kernel], spare: Composition) -> Composition:
    def applies(call: Call) -> bool:
        return spare.applies(call) and any(kernel.refuses(call) is None for kernel in kernels)

    return spare._replace(applies=applies)


def with_spares(table: Table, spares: dict[Op, list[Composition]]) -> Table:
    """`table` with the spares after its own rows, and with rows for the `bare` operations."""

    def kernels(op: Op) -> list[Any]:
        return [row for row in table[op] if isinstance(row, Kernel)]

    extended = {
        op: [*table[op], *(_in_place_of(kernels(op), spare) for spare in rows)]
        for op, rows in spares.items()
    }
    return table | extended | {alone: kernels(op) for op, alone in _BARE.items()}
