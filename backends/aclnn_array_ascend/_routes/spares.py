"""Routes on the card for when a kernel is missing, refuses or fails its check.

Each serves only the calls that the kernel would have taken. Where two operations stand in for each
other, each asks for the other's `bare` kernel, so that no route can lead back to itself.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from aclnn_array import Array
from aclnn_array._api.standard.searching import where
from aclnn_array._core import dtypes as dt
from aclnn_array._core.movement import ASSIGN, ASTYPE, cast, copy, dense, reinterpret
from aclnn_array._core.op import Op
from aclnn_array._core.registry import OPS
from aclnn_array._core.shapes import as_axes, reduced
from aclnn_array._ops.classification import magnitude_bits
from aclnn_array._ops.elementwise import of_kind
from aclnn_array._ops.joining import along
from aclnn_array._ops.views import reshape
from aclnn_array.backend import Call, Composition, Kernel
from aclnn_array_ascend._routes.rows import Table

_WIDER = {
    **dict.fromkeys((dt.int8, dt.uint8, dt.int16), dt.int32),
    dt.int32: dt.int64,
    dt.float32: dt.float64,
}
_BARE: dict[str, Op] = {}


@cache
def bare(name: str) -> Op:
    """The operation with its kernels alone."""
    op = _BARE[name] = OPS[name].restricted(f"{name} by its own kernel", lambda *x: x)
    return op


def _widened(name: str) -> Composition:
    """For operations whose wider result, rounded or wrapped once, is the same."""

    def function(*operands: Array) -> Array:
        dtype = operands[0].dtype
        return cast(OPS[name](*(cast(x, _WIDER[dtype]) for x in operands)), dtype)

    return Composition(function, lambda call: call.dtype in _WIDER)


def _by_halves(name: str) -> Composition:
    """A reduction that combines one half of an axis with the other, until one element is left."""
    combine = OPS[name]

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


def _by_doubling(name: str) -> Composition:
    """A scan whose every pass doubles the number of terms that each element has taken in."""
    combine = OPS[name]

    def function(x: Array, axis: int, _: object) -> Array:
        running = copy(x)
        for passes in range((x.shape[axis] - 1).bit_length()):
            later = running[along(axis, slice(2**passes, None))]
            ASSIGN(later, combine(running[along(axis, slice(-(2**passes)))], later))
        return running

    return Composition(function)


def _swapped(op: Op) -> Composition:
    return Composition(lambda x1, x2: op(x2, x1))


def _for(kinds: str, function: Callable[..., Array]) -> Composition:
    return Composition(function, of_kind(kinds))


_add, _subtract, _floor, _astype = map(bare, ("add", "subtract", "floor", ASTYPE.name))
_and, _or, _xor = map(bare, ("bitwise_and", "bitwise_or", "bitwise_xor"))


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


SPARES: dict[str, list[Composition]] = {
    "add": [Composition(lambda x1, x2: _subtract(x1, -x2)), _widened("add")],
    "subtract": [Composition(lambda x1, x2: _add(x1, -x2)), _widened("subtract")],
    "multiply": [_widened("multiply")],
    "divide": [_widened("divide")],
    "pow": [
        _widened("pow"),
        Composition(
            _integer_power,
            lambda call: call.dtype.kind in "iu" and not call.scalars[0],
            takes_scalars=True,
        ),
    ],
    "abs": [
        _for("f", lambda x: reinterpret(magnitude_bits(x), x.dtype)),
        _for("i", lambda x: where(x < 0, -x, x)),
    ],
    "ceil": [Composition(lambda x: -_floor(-x))],
    "greater": [_swapped(bare("less"))],
    "greater_equal": [_swapped(bare("less_equal"))],
    "logical_and": [Composition(_and)],
    "logical_or": [Composition(_or)],
    "logical_xor": [Composition(_xor)],
    "logical_not": [Composition(bare("bitwise_invert"))],
    "bitwise_and": [
        _for("b", bare("logical_and")),
        _for("iu", lambda x1, x2: _or(x1, x2) - _xor(x1, x2)),
    ],
    "bitwise_or": [
        _for("b", bare("logical_or")),
        _for("iu", lambda x1, x2: _xor(x1, x2) + _and(x1, x2)),
    ],
    "bitwise_xor": [
        _for("b", bare("logical_xor")),
        _for("iu", lambda x1, x2: _or(x1, x2) - _and(x1, x2)),
    ],
    "bitwise_invert": [_for("b", bare("logical_not")), _for("iu", lambda x: ~x.dtype.type(0) - x)],
    "where": [
        _for("b", lambda condition, x1, x2: (condition & x1) | (~condition & x2)),
        _for("i", _where_by_product),
    ],
    "sum": [_by_halves("add")],
    "prod": [_by_halves("multiply")],
    "max": [_by_halves("maximum")],
    "min": [_by_halves("minimum")],
    "max of numbers": [_by_halves("maximum")],
    "min of numbers": [_by_halves("minimum")],
    "all": [_by_halves("logical_and")],
    "any": [_by_halves("logical_or")],
    "cumulative_sum": [_by_doubling("add")],
    "cumulative_prod": [_by_doubling("multiply")],
}


def _in_place_of(kernels: Sequence[Kernel], spare: Composition) -> Composition:
    def applies(call: Call) -> bool:
        return spare.applies(call) and any(kernel.refuses(call) is None for kernel in kernels)

    return spare._replace(applies=applies)


def with_spares(table: Table, spares: dict[str, list[Composition]]) -> Table:
    """`table` with the spares after its own rows, and with rows for the `bare` operations."""

    def kernels(name: str) -> list[Any]:
        return [row for row in table[name] if isinstance(row, Kernel)]

    extended = {
        name: [*table[name], *(_in_place_of(kernels(name), spare) for spare in rows)]
        for name, rows in spares.items()
    }
    return table | extended | {op.name: kernels(name) for name, op in _BARE.items()}
