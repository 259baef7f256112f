"""Gaussian elimination with partial pivoting, with a whole matrix in each lane.

Rows are exchanged by selecting, never by addressing. A pivot row is scaled only at the end, and a
multiplier is a true quotient. So a row that repeats another cancels exactly, and gives the zero
pivot that it should. Each routine takes and gives matrices in row-major order.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Sequence
from functools import cache, reduce
from typing import Any

from aclnn_array._core import dtypes as dt
from aclnn_array._fusion.ir import Function, Node
from aclnn_array._ops.matrices import not_a_number

# A determinant's partial products are kept between this and its reciprocal.
_SCALE = 2.0**32


def _weight(x: Node) -> Node:
    return abs(x.parts[0]) + abs(x.parts[1]) if x.dtype.kind == "c" else abs(x)


def _multiplier(x: Node, pivot: Node) -> Any:
    return x.builder.where(x == pivot, 1, x / pivot) if x.dtype.kind == "c" else x / pivot


def _less_product(x: Node, factor: Node, y: Node) -> Any:
    return x.builder.apply("multiply_add", -factor, y, x)


def _exchanged(wanted: Node, x: Node, y: Node) -> tuple[Node, Node]:
    return x.builder.where(wanted, y, x), x.builder.where(wanted, x, y)


def _are_finite(elements: Iterable[Node]) -> Node:
    tests: list[Node] = [x.builder.apply("isfinite", x) for x in elements]
    return reduce(operator.and_, tests)


def _rows(elements: Sequence[Node], count: int) -> list[list[Node]]:
    width = len(elements) // count
    return [list(elements[row * width :][:width]) for row in range(count)]


def _scaled(x: Node, factor: Node) -> Any:
    """By parts if it is complex, so that a power of two scales it exactly."""
    if x.dtype.kind != "c":
        return x * factor
    return x.builder.join(x.dtype, *(part * factor for part in x.parts))


def _larger(x: Node, y: Any) -> Any:
    return x.builder.where(x > y, x, y)


def _lift_small_rows(rows: list[list[Node]]) -> list[Node]:
    """Scale up each row whose multipliers would underflow. Gives the factors that undo that.

    Only in single precision, which NumPy widens to double.
    """
    b, order, limits = rows[0][0].builder, len(rows), dt.float_limits(rows[0][0].dtype)
    if limits.bits > 32 or order == 1:
        return []
    tiny, shares = float(limits.smallest_normal), []
    sizes = [reduce(_larger, map(_weight, row[:order])) for row in rows]
    floor = _larger(reduce(_larger, sizes), 1) * (tiny / float(limits.eps))
    for row, size in zip(rows, sizes, strict=True):
        low, share = (size < floor) & (floor < math.inf), _larger(size / floor, tiny)
        lift = b.where(low, 1 / share, 1)
        row[:] = [_scaled(x, lift) for x in row]
        shares.append(b.where(low, share, 1))
    return shares


class _Elimination:
    """With `inverts`, each finished column holds one of the inverse, as in Gauss-Jordan."""

    def __init__(self, rows: list[list[Node]], *, inverts: bool = False) -> None:
        self.rows, order = rows, len(rows)
        self.builder, self.dtype = rows[0][0].builder, rows[0][0].dtype
        self.finite = _are_finite(x for row in rows for x in row[:order])
        # An inverse of such rows overflows, and so shows that it failed.
        self.shares = [] if inverts else _lift_small_rows(rows)
        self.pivots: list[Node] = []
        #: Two rows, and whether they were exchanged.
        self.exchanges: list[tuple[int, int, Node]] = []
        for k in range(order):
            columns = range(0 if inverts else k, len(rows[0]))
            for i in range(k + 1, order):
                better = _weight(rows[i][k]) > _weight(rows[k][k])
                self.exchanges.append((k, i, better))
                for j in columns:
                    rows[k][j], rows[i][j] = _exchanged(better, rows[k][j], rows[i][j])
            self.pivots.append(rows[k][k])
            rows[k][k] = self.builder.constant(1, self.dtype)
            for row in rows[:k] * inverts + rows[k + 1 :]:
                factor = _multiplier(row[k], self.pivots[k])
                for j in columns:
                    row[j] = 0 - factor if j == k else _less_product(row[j], factor, rows[k][j])
        met_zero = reduce(operator.or_, (pivot == 0 for pivot in self.pivots))
        self.singular, self.failed = met_zero & self.finite, met_zero | ~self.finite

    def or_nan(self, spoilt: Node, x: Node) -> Any:
        return self.builder.where(spoilt, not_a_number(self.dtype), x)


def inverse(*elements: Node) -> list[Node]:
    """The inverse, and then whether the matrix is singular."""
    done = _Elimination(_rows(elements, math.isqrt(len(elements))), inverts=True)
    scales = [done.or_nan(done.failed, 1 / pivot) for pivot in done.pivots]
    rows = [[x * scale for x in row] for row, scale in zip(done.rows, scales, strict=True)]
    for first, second, exchanged in reversed(done.exchanges):
        for row in rows:
            row[first], row[second] = _exchanged(exchanged, row[first], row[second])
    return [*(x for row in rows for x in row), done.singular]


@cache
def solver(order: int) -> Function:
    """For a matrix and then its right sides, which may be none. The flag comes last."""

    def solve(*elements: Node) -> list[Node]:
        sides = _rows(elements[order**2 :], order)
        matrix = _rows(elements[: order**2], order)
        done = _Elimination([left + right for left, right in zip(matrix, sides, strict=True)])
        solution = [row[order:] for row in done.rows]
        for column in range(len(sides[0])):
            for i in reversed(range(order)):
                x = solution[i][column]
                for j in range(i + 1, order):
                    x = _less_product(x, done.rows[i][j], solution[j][column])
                solution[i][column] = x / done.pivots[i]
            spoilt = done.failed | ~_are_finite(row[column] for row in sides)
            for row in solution:
                row[column] = done.or_nan(spoilt, row[column])
        return [*(x for row in solution for x in row), done.singular]

    return solve


def _rescaled(x: Node, power: Node, goes_on: Function, goes_up: Function) -> Any:
    """Other values for which `x * _SCALE**power` is the same."""

    def step(x: Node, power: Node) -> list[Node]:
        b, up = x.builder, goes_up(x, power)
        factor = b.where(up, b.constant(_SCALE, dt.real_part(x.dtype)), 1 / _SCALE)
        return [_scaled(x, factor), b.where(up, power - 1, power + 1)]

    return x.builder.while_any(goes_on, step, x, power)


def _is_far(x: Node, limit: float) -> Node:
    return (_weight(x) > limit) | (_weight(x) < 1 / limit)


def _near_one(x: Node, power: Node) -> list[Node]:
    def goes_on(x: Node, power: Node) -> Node:
        return _is_far(x, _SCALE) & (x != 0) & _are_finite([x])

    return [*_rescaled(x, power, goes_on, lambda x, power: _weight(x) < 1)]


def _careful_product(factors: Sequence[Node]) -> Any:
    """It overflows and underflows only if the whole product does."""
    b = factors[0].builder
    total, power = b.constant(1, factors[0].dtype), b.constant(0, dt.int32)
    for factor in factors:
        near, power = b.call(_near_one, factor, power)
        total, power = b.call(_near_one, total * near, power)
    return _rescaled(total, power, lambda x, power: power != 0, lambda x, power: power > 0)[0]


def determinant(*elements: Node) -> list[Node]:
    """NaN unless the matrix is finite."""
    done = _Elimination(_rows(elements, math.isqrt(len(elements))))
    b, total = done.builder, done.pivots[0]
    limit, is_risky = 2.0 ** (-dt.float_limits(done.dtype).minexp), b.constant(False, dt.bool_)
    for pivot in done.pivots[1:-1]:
        total *= pivot
        is_risky |= _is_far(total, limit)
    if len(done.pivots) > 1:
        total *= done.pivots[-1]
    is_risky = reduce(operator.or_, (share < 1 for share in done.shares), is_risky)
    factors = [*done.pivots, *(_scaled(b.constant(1, done.dtype), x) for x in done.shares)]
    (total,) = b.if_any(is_risky & ~done.failed, lambda: _careful_product(factors), total)
    is_odd = reduce(operator.xor, (x for *_, x in done.exchanges), b.constant(False, dt.bool_))
    return [done.or_nan(~done.finite, b.where(done.singular, 0, b.where(is_odd, -total, total)))]
