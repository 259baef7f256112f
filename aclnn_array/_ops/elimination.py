"""Blocked LU with partial pivoting, for systems and determinants.

Nothing waits, and no data can make an index invalid.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, permuted
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.movement import ASSIGN, cast, copy, dense, empty_as, reinterpret
from aclnn_array._core.shapes import broadcast
from aclnn_array._ops.classification import ISFINITE, magnitude_bits
from aclnn_array._ops.clipping import MAXIMUM
from aclnn_array._ops.complex_numbers import on_both_parts
from aclnn_array._ops.creation import TRIL, diagonal_view, iota
from aclnn_array._ops.elementwise import filled
from aclnn_array._ops.exponentials import EXP, LOG
from aclnn_array._ops.extremes import ARGMAX, MAX, MIN_OF_NUMBERS
from aclnn_array._ops.gathering import GATHER, SCATTER_UNORDERED
from aclnn_array._ops.joining import CONCAT, stack_arrays
from aclnn_array._ops.linear_systems import SLOGDET
from aclnn_array._ops.logic import WHERE
from aclnn_array._ops.matrices import divided_by_real, not_a_number
from aclnn_array._ops.panels import blocked_op, later_lines, minus_product, padded, panel_of
from aclnn_array._ops.reductions import ALL, ANY
from aclnn_array._ops.screened import screen
from aclnn_array._ops.sorting import ARGSORT
from aclnn_array._ops.statistics import PROD, SUM
from aclnn_array._ops.views import broadcast_to, reshape


def _infer_solve(a: Given, b: Given) -> Signature:
    return Signature((a.dtype, a.dtype), ((b.shape, a.dtype), (a.shape[:1], dt.bool_)))


def _infer_determinant(x: Given) -> Signature:
    dtypes, (sign, log) = SLOGDET.infer(x)
    return Signature(dtypes, (sign, log, sign))


BLOCKED_SOLVE = blocked_op("solve", _infer_solve)
# Gives the sign, the log of the magnitude, and the determinant, of finite matrices.
BLOCKED_DETERMINANT = blocked_op("determinant", _infer_determinant)


def _flat(rows: Array, starts: Array | None) -> Array:
    """Row numbers within each matrix, as numbers within the stack."""
    return reshape(rows if starts is None else rows + starts, -1)


def _starts(x: Array, count: int, length: int) -> Array | None:
    return iota(count, x.device)[:, None] * length if count > 1 else None


def _take_rows(x: Array, rows: Array) -> Array:
    count, length, width = x.shape
    taken = GATHER(reshape(x, (count * length, width)), _flat(rows, _starts(x, count, length)), 0)
    return reshape(taken, (*rows.shape, width))


def _sizes(column: Array) -> Array:
    """Integers that rank the elements by their larger part."""
    if column.dtype.kind != "c":
        return magnitude_bits(column)
    return MAX(magnitude_bits(reinterpret(column, dt.real_part(column.dtype))), (2,), False)


def _eliminate(panel: Array, width: int) -> tuple[Array, Array]:
    """Elimination with partial pivoting. Gives the pivot rows, and their numbers.

    No row moves. A pivot row is subtracted from itself too, and as a row of zeros it is not chosen
    again, unless the matrix is singular. Each column is left as it was when its turn came.
    """
    height, count, length = panel.shape
    starts, ones = _starts(panel, count, length), filled(panel, 1, panel.dtype, (count, 1))
    rows, numbers = [], []
    for j in range(width):
        numbers.append(ARGMAX(_sizes(panel[j]), (1,), True))
        chosen = _flat(numbers[j], starts)
        rows.append(GATHER(reshape(panel, (height, -1)), chosen, 1)[..., None])
        if j + 1 < width:
            lines = later_lines(j, width)
            factors, later = panel[j] / rows[j][j], panel[lines]
            if panel.dtype != dt.float64:  # Only a correctly rounded x / x is sure to be 1.
                SCATTER_UNORDERED(reshape(factors, (-1, 1)), ones, chosen)
            later -= rows[j][lines] * factors
    return permuted(stack_arrays(rows, 0)[:, :width, :, 0], (2, 0, 1)), CONCAT(*numbers, 1)


def _pivots_first(numbers: Array, length: int) -> Array:
    """The order of rows that starts with `numbers`, and keeps the others as they were."""
    width = numbers.shape[1]
    places = cast(iota(length, numbers.device), dt.float32)  # Accelerators sort floats fastest.
    is_pivot = cast(numbers, dt.float32)[..., None] == places
    ranks = WHERE(is_pivot, places[:width, None] - width, places)
    return ARGSORT(MIN_OF_NUMBERS(ranks, (1,), False), 1, False)


def _forward_substitution(lower: Array, sides: Array) -> Array:
    """Reads only what is below the diagonal of `lower`, and takes the diagonal for ones."""
    (count, width, length), work = sides.shape, panel_of(sides)
    columns = padded(permuted(lower, (2, 1, 0)), (width, len(work), count))[..., None]
    for j in range(width - 1):
        lines = later_lines(j, width)
        later = work[lines]
        later -= columns[j, lines] * work[j]
    return permuted(work, (1, 0, 2))[:, :width, :length]


def _back_substitution(upper: Array, sides: Array) -> Array:
    work, columns = copy(permuted(sides, (1, 0, 2))), copy(permuted(upper, (2, 1, 0)))[..., None]
    for j in reversed(range(len(work))):
        row, earlier = work[j], work[:j]
        row /= columns[j, j]
        if j:
            earlier -= columns[j, :j] * row
    return permuted(work, (1, 0, 2))


def row_scales(stack: Array) -> Array:
    """The largest part in each row, but never a subnormal, which a device may take for zero."""
    real = dt.real_part(stack.dtype)
    if stack.dtype != real:
        stack = reshape(reinterpret(stack, real), (*stack.shape[:2], -1))
    return MAXIMUM(MAX(abs(stack), (2,), True), float(dt.float_limits(real).smallest_normal))


class _Lifts(NamedTuple):
    """What raises a row so far below the largest that its multipliers would underflow.

    It is a quotient, which may not fit in the dtype. Other rows get 1 / 1, since scaling them
    would choose worse pivots where it is the columns that differ.
    """

    old: Array
    new: Array

    @classmethod
    def of(cls, x: Array) -> _Lifts:
        sizes = row_scales(x)
        limits = dt.float_limits(sizes.dtype)
        floor = MAXIMUM(MAX(sizes, (1,), True), 1) * float(limits.smallest_normal / limits.eps)
        low = sizes < floor
        return cls(WHERE(low, sizes, 1), WHERE(low, floor, 1))

    def applied(self, x: Array) -> Array:
        if x.dtype.kind != "c":
            return x / self.old * self.new
        return on_both_parts(lambda parts: parts / self.old[..., None] * self.new[..., None], x)

    def log(self) -> Array:
        """What they add to the log of each determinant."""
        old, new = (LOG(cast(x, dt.float64)) for x in self)
        return SUM(new - old, (1, 2), False, None)


class _BlockRow(NamedTuple):
    """The rows of U that one panel gives."""

    #: On the diagonal. Only its upper triangle counts.
    block: Array
    #: All that lies to the right of that.
    beside: Array
    #: The pivots' numbers among the rows that were left.
    numbers: Array


def _block_rows(rest: Array, width: int) -> Iterator[_BlockRow]:
    """LU, from the top. Columns beyond the square are right sides, so L need not be kept."""
    while length := rest.shape[1]:
        width = min(width, length)
        panel = panel_of(rest[..., :width].mT)
        block, numbers = _eliminate(panel, width)
        if rest.shape[2] == width:
            yield _BlockRow(block, rest[..., :0], numbers)
            return
        order, pivots = _pivots_first(numbers, length), diagonal_view(block)[:, None]
        moved = _take_rows(rest[..., width:], order)
        beside = _forward_substitution(block / pivots, moved[:, :width])
        yield _BlockRow(block, beside, numbers)
        if length == width:
            return
        below = _take_rows(permuted(panel[:width], (1, 2, 0)), order[:, width:]) / pivots
        rest = minus_product(moved[:, width:], below, beside)


def _pivots(rows: list[_BlockRow]) -> Array:
    """After a zero, the rest are junk."""
    return CONCAT(*(diagonal_view(row.block) for row in rows), 1)


@BLOCKED_SOLVE.composition()
def _solve(a: Array, b: Array, width: int) -> tuple[Array, Array]:
    safe = screen(a)
    lifts = _Lifts.of(safe.matrices)
    a, b = lifts.applied(safe.matrices), lifts.applied(b)
    finite = ALL(ISFINITE(b), (1,), True)
    rows = list(_block_rows(CONCAT(a, WHERE(finite, b, 0), 2), width))
    solution, sides = empty_as(b), b.shape[2]
    for number, (block, beside, _) in reversed(list(enumerate(rows))):
        start, end = number * width, (number + 1) * width
        known = minus_product(beside[..., -sides:], beside[..., :-sides], solution[:, end:])
        ASSIGN(solution[:, start:end], _back_substitution(block, known))
    pivots = _pivots(rows)
    singular = ANY(pivots == 0, (1,), False)
    # A pivot that has overflowed would give zeros, which look like an answer.
    solved = finite & (ALL(ISFINITE(pivots), (1,), False) & ~singular)[:, None, None]
    return safe.restore(WHERE(solved, solution, not_a_number(a.dtype))), singular


def as_one_system(solve: Callable[..., Any], a: Array, b: Array) -> tuple[Array, Array]:
    """`SOLVE`, by a function for two stacks of one length. No matrix is factorised twice."""
    batch, order = broadcast(a.shape[:-2], b.shape[:-2]), a.shape[-1]
    rank, lengths = len(batch), (1,) * (len(batch) + 2 - a.ndim) + a.shape[:-2]
    own, more_sides = ([i for i in range(rank) if (lengths[i] > 1) is has] for has in (True, False))
    axes = [*own, rank, *more_sides, rank + 1]
    sides = permuted(broadcast_to(b, batch + b.shape[-2:]), axes)
    stack = reshape(a, (-1, order, order))
    solution, singular = solve(stack, reshape(sides, (len(stack), order, -1)))
    solution = permuted(reshape(solution, sides.shape), [*map(axes.index, range(rank + 2))])
    return dense(solution), reshape(singular, a.shape[:-2])


def _exchanges(numbers: Array) -> Array:
    """How many exchanges of neighbours bring these rows to the top, in their order."""
    passed = TRIL(numbers[:, None, :] < numbers[:, :, None], 0)
    return SUM(numbers - SUM(passed, (2,), False, dt.int64), (1,), False, None)


@BLOCKED_DETERMINANT.composition()
def _determinant(x: Array, width: int) -> tuple[Array, Array, Array]:
    lifts = _Lifts.of(x)
    rows = list(_block_rows(lifts.applied(x), width))
    # The exponential of a float32 log would lose several digits.
    pivots = cast(_pivots(rows), dt.promote(x.dtype, dt.float64))
    sizes, singular = abs(pivots), ANY(pivots == 0, (1,), False)
    first, *others = (_exchanges(row.numbers) for row in rows)
    sign = PROD(divided_by_real(pivots, sizes), (1,), False, None)
    sign = divided_by_real(sign, abs(sign))
    sign = WHERE(singular, 0, WHERE(sum(others, first) & 1 == 1, -sign, sign))
    log = WHERE(singular, -math.inf, SUM(LOG(sizes), (1,), False, None) - lifts.log())
    value = cast(sign * EXP(log), x.dtype)
    return cast(sign, x.dtype), cast(log, dt.real_part(x.dtype)), value
