"""Sorting, by CuPy's stable sort, and binary search."""

from __future__ import annotations

from typing import Any

import aclnn_array as xp
from aclnn_array import Array
from aclnn_array.backend import Call, Composition, Plan, layout_of, new_array, ops
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.movement import copy, dense, empty_as
from aclnn_array.backend.ops import ARGSORT, ASSIGN
from aclnn_array.backend.routes import NOT_APPLICABLE, Refusal, Table, describe, gather_along
from aclnn_array_cupy._card import address, card_of
from aclnn_array_cupy._expression import Expression
from aclnn_array_cupy._programs import THREADS, OwnKernel, Program, ceil_div, launcher
from aclnn_array_cupy._through_cupy import cupy_plan

# CuPy sorts a vector by its bits, which puts a NaN whose sign bit is set first.
_ONE_NAN = Expression("sort_keys", "a != a ? __uint_as_float(0x7fc00000) : a")


class Sort(OwnKernel):
    """Sorts a row-major copy with the axis last. Reversing before and after makes it descend."""

    def __init__(self, name: str) -> None:
        self.name = f"cupy.{name}"

    def refuses(self, call: Call) -> Refusal | None:
        return NOT_APPLICABLE if dt.is_half(call.dtype) else None

    def bind(self, call: Call) -> Plan:
        card, (axis, descending), source = card_of(call), call.params, call.operands[0]
        is_float, gives_values = call.dtype.kind == "f", call.op is not ARGSORT

        def lines_of(x: Array) -> Array:
            return xp.moveaxis(x, axis, -1)[..., :: -1 if descending else 1]

        blank = lines_of(new_array(None, source))
        rows = layout_of(call.device, call.dtype, blank.shape)
        copying = describe(ASSIGN, call.device, [new_array(None, rows), blank], ())
        prepare = _ONE_NAN.bind(copying) if is_float else ASSIGN

        def sort(keys: Array) -> Array:
            card.native(keys).sort()
            return keys

        def argsort(keys: Array) -> Array:
            order = card.cupy.argsort(card.native(keys))
            return card.own(order, layout_of(call.device, dt.int64, rows.shape))

        work = cupy_plan(card, self.name, sort if gives_values else argsort)

        def run(x: Array) -> Any:
            lines = lines_of(x)
            if is_float or gives_values:  # CuPy's argsort makes a copy of its own.
                lines = prepare(empty_as(lines), lines)
            result = work(lines)
            if not descending:
                return dense(xp.moveaxis(result, -1, axis))
            result = xp.moveaxis(result[..., ::-1], -1, axis)
            return copy(result) if gives_values else dense(rows.shape[-1] - 1 - result)

        return card.entered(run)


class Search(OwnKernel):
    """CuPy's search steps through NaNs one by one, and has another order for complex ones."""

    def __init__(self, entry: str) -> None:
        self.name = f"cuda.{entry}"
        self.entry = entry

    def bind(self, call: Call) -> Plan:
        card, layout, is_membership = card_of(call), call.result, self.entry == "isin"
        program = Program.of(
            "search", Element=call.dtype, Working=dt.widened(call.dtype), THREADS=THREADS
        )
        last = call.operands[is_membership].size, layout.size, *(s == "right" for s in call.params)
        blocks = ceil_div(layout.size, THREADS)
        launch = launcher(card, self.name, program, self.entry, blocks, *last)

        def run(x1: Array, x2: Array) -> Array:
            ordered, values = map(dense, (xp.sort(x2, None), x1) if is_membership else (x1, x2))
            out = card.reserve(layout.nbytes)
            launch(out.ptr, address(ordered), address(values))
            return new_array(out, layout)

        return card.entered(run)


def _sort_with_indices(x: Array, axis: int, descending: bool) -> tuple[Array, Array]:
    order = ARGSORT(x, axis, descending)
    return gather_along(x, order, axis), order


TABLE: Table = {
    ops.SORT: [Sort("sort")],
    ops.ARGSORT: [Sort("argsort")],
    ops.SORT_WITH_INDICES: [Composition(_sort_with_indices)],
    ops.SEARCHSORTED: [Search("searchsorted")],
    ops.ISIN: [Search("isin")],
}
