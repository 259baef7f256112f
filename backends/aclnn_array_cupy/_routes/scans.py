"""Running sums and products. CuPy's flush float32 subnormals, and round 16-bit floats each step."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from aclnn_array import Array
from aclnn_array._core.dtypes import DType
from aclnn_array._core.movement import dense
from aclnn_array._standard.reductions import accumulator
from aclnn_array.backend import Call, Plan, new_array
from aclnn_array_cupy._card import Card, Routes, address, card_of
from aclnn_array_cupy._programs import (
    THREADS,
    WARP,
    OwnKernel,
    Program,
    ceil_div,
    launcher,
    resident_threads,
    struct,
    widened,
)
from aclnn_array_cupy._through_cupy import Function, has_narrow, is_narrow

# The elements that a thread takes in one round, and the fewest rounds that are worth a part.
_DEPTH, _ROUNDS_PER_PART = 4, 4


class Scan(OwnKernel):
    def __init__(self, name: str, operator: str) -> None:
        self.name = f"cuda.{name}"
        self.operator = operator

    def refuses(self, call: Call) -> str | None:
        return None if is_narrow(call.dtype) else ""

    def _scanner(
        self, card: Card, dtype: DType, outer: int, length: int, inner: int
    ) -> Callable[[int, int], None]:
        """Takes two addresses. Lines too few to fill the card are cut, and their parts scanned."""
        total = widened(dtype)
        lanes = 1 if inner >= WARP else min(WARP, 1 << (ceil_div(length, _DEPTH) - 1).bit_length())
        rounds = ceil_div(length, lanes * _DEPTH)
        room = max(1, resident_threads(card) // (outer * inner * lanes))
        rounds_each = min(rounds, max(_ROUNDS_PER_PART, ceil_div(rounds, room)))
        parts, stretch = ceil_div(rounds, rounds_each), rounds_each * lanes * _DEPTH
        program = Program.of(
            "scan", Element=dtype, Total=total, OPERATOR=self.operator, THREADS=THREADS
        )
        items, lines = outer * parts * inner, struct([outer, length, inner, parts, stretch, lanes])
        scan = launcher(card, self.name, program, "scan", ceil_div(items * lanes, THREADS), lines)
        if parts == 1:
            return lambda out, x: scan(out, x, 0)
        scan_parts = self._scanner(card, total, outer, parts, inner)

        def run(out: int, x: int) -> None:
            totals, running = (card.reserve(items * total.itemsize) for _ in range(2))
            scan(0, x, totals.ptr)
            scan_parts(running.ptr, totals.ptr)
            scan(out, x, running.ptr)

        return run

    def bind(self, call: Call) -> Plan:
        card, layout, axis = card_of(call), call.result, call.param("axis")
        outer, inner = math.prod(layout.shape[:axis]), math.prod(layout.shape[axis + 1 :])
        scan = self._scanner(card, call.dtype, outer, layout.shape[axis], inner)

        def run(x: Array) -> Array:
            x, out = dense(x), card.reserve(layout.nbytes)
            scan(out.ptr, address(x))
            return new_array(out, layout)

        return card.entered(run)


def _is_no_plain_scan(call: Call) -> bool:
    odd_cast = call.needs_cast and call.dtype != accumulator(call.operands[0].dtype)
    return has_narrow(call) or odd_cast or call.dtype.kind == "b"


def _routes(name: str, function: str, operator: str) -> Routes:
    def scan(cupy: Any, x: Any, axis: int, dtype: DType | None) -> Any:
        # CuPy has its fast scan only for a vector without an axis.
        total = accumulator(x.dtype) if dtype is None else dtype
        return getattr(cupy, function)(x, axis=axis if x.ndim > 1 else None, dtype=total)

    return [Scan(name, operator), Function(function, scan, _is_no_plain_scan, casts=True)]


TABLE: dict[str, Routes] = {
    "cumulative_sum": _routes("cumulative_sum", "cumsum", "+"),
    "cumulative_prod": _routes("cumulative_prod", "cumprod", "*"),
}
