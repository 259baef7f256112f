"""Running sums and products, in a fixed order and at most three launches.

CuPy's flush float32 subnormals, round 16-bit floats at each step, and need not repeat their bits.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from aclnn_array import Array
from aclnn_array.backend import Call, Composition, Kernel, Plan, new_array, ops
from aclnn_array.backend.dtypes import DType, accumulator
from aclnn_array.backend.movement import dense
from aclnn_array.backend.routes import NOT_APPLICABLE, Refusal, Table
from aclnn_array_cupy._card import Card, address, card_of
from aclnn_array_cupy._programs import (
    LARGE,
    THREADS,
    OwnKernel,
    Program,
    ceil_div,
    launcher,
    resident_threads,
    struct,
)
from aclnn_array_cupy._reduction import Axis, Division, Reduction, reducer
from aclnn_array_cupy._through_cupy import Function, has_narrow

# The elements that a thread takes in one round, and the fewest rounds that are worth a part.
_DEPTH, _ROUNDS_PER_PART = 8, 4
# What the memory delivers at least.
_SECTOR_BYTES = 32


class _Lines(NamedTuple):
    """A row-major array, scanned along the middle of three axes."""

    outer: int
    length: int
    inner: int

    def lanes(self, itemsize: int) -> int:
        """The threads of a line: one, if its neighbours then read whole sectors together."""
        if self.inner * itemsize >= _SECTOR_BYTES and math.prod(self) >= LARGE:
            return 1
        return min(THREADS, 1 << (ceil_div(self.length, _DEPTH) - 1).bit_length())

    def stretch(self, lanes: int, parts: int) -> int:
        """The length, in whole rounds, of each of at most so many parts."""
        rounds = ceil_div(self.length, lanes * _DEPTH)
        return min(rounds, max(_ROUNDS_PER_PART, ceil_div(rounds, parts))) * lanes * _DEPTH


class Scan(OwnKernel):
    """Lines too few to fill the card are cut into parts, whose totals are scanned first."""

    casts = True

    def __init__(self, name: str, functor: str, operator: str) -> None:
        self.name = f"cuda.{name}"
        self.functor = functor
        self.operator = operator

    def refuses(self, call: Call) -> Refusal | None:
        return NOT_APPLICABLE if call.dtype.kind == "b" else None

    def _launcher(
        self, card: Card, reduction: Reduction, lines: _Lines, lanes: int, stretch: int
    ) -> Callable[..., None]:
        program = Program.of(
            "scan",
            Element=reduction.element,
            Taken=reduction.taken,
            Total=reduction.working,
            Result=reduction.result,
            OPERATOR=self.operator,
            THREADS=THREADS,
        )
        parts = ceil_div(lines.length, stretch)
        blocks = ceil_div(lines.outer * parts * lines.inner * lanes, THREADS)
        work = struct([*lines, parts, stretch, lanes])
        return launcher(card, self.name, program, "scan", blocks, work)

    def _scanner(self, call: Call, lines: _Lines) -> Callable[[int, int], None]:
        """Takes the addresses of the result and the operand."""
        card, (outer, length, inner) = card_of(call), lines
        reduction = Reduction(self.functor, call.operands[0].dtype, call.dtype, call.dtype)
        lanes, total = lines.lanes(reduction.element.itemsize), reduction.working
        stretch = lines.stretch(lanes, max(1, resident_threads(card) // (outer * inner * lanes)))
        scan = self._launcher(card, reduction, lines, lanes, stretch)
        if stretch >= length:
            return lambda out, x: scan(out, x, 0)
        totals = _Lines(outer * inner, ceil_div(length, stretch) - 1, 1)
        kept = [Axis(outer, length * inner), Axis(inner, 1), Axis(totals.length, stretch * inner)]
        parts = Division(kept, [Axis(stretch, inner)])
        reduce = reducer(
            call.device, self.name, reduction._replace(result=total), parts, splits=False
        )
        few = totals.lanes(total.itemsize)
        plain = Reduction(self.functor, total, total, total)
        scan_totals = self._launcher(card, plain, totals, few, totals.stretch(few, 1))

        def run(out: int, x: int) -> None:
            of_parts, running = reduce(x), card.reserve(math.prod(totals) * total.itemsize)
            scan_totals(running.ptr, of_parts.ptr, 0)
            scan(out, x, running.ptr)

        return run

    def bind(self, call: Call) -> Plan:
        card, layout, axis = card_of(call), call.result, call.param("axis")
        outer, inner = math.prod(layout.shape[:axis]), math.prod(layout.shape[axis + 1 :])
        scan = self._scanner(call, _Lines(outer, layout.shape[axis], inner))

        def run(x: Array) -> Array:
            x, out = dense(x), card.reserve(layout.nbytes)
            scan(out.ptr, address(x))
            return new_array(out, layout)

        return card.entered(run)


def _is_no_plain_scan(call: Call) -> bool:
    return has_narrow(call) or call.needs_cast or call.dtype.kind == "b"


def _routes(name: str, function: str, functor: str, operator: str) -> list[Kernel | Composition]:
    def scan(cupy: Any, x: Any, axis: int, dtype: DType | None) -> Any:
        total = accumulator(x.dtype) if dtype is None else dtype
        return getattr(cupy, function)(x, axis=axis, dtype=total)

    return [Scan(name, functor, operator), Function(function, scan, _is_no_plain_scan)]


TABLE: Table = {
    ops.CUMULATIVE_SUM: _routes("cumulative_sum", "cumsum", "Subtotal", "+"),
    ops.CUMULATIVE_PROD: _routes("cumulative_prod", "cumprod", "Product", "*"),
}
