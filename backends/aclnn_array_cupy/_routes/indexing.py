"""Rows that move elements: by index, by mask, and side by side."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from aclnn_array import Array
from aclnn_array.backend import Call, Layout, Plan, layout_of, new_array, ops
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.routes import NOT_APPLICABLE, Refusal, Table
from aclnn_array.backend.shapes import Shape, broadcast, broadcast_strides
from aclnn_array_cupy._card import address, card_of
from aclnn_array_cupy._programs import THREADS, OwnKernel, Program, ceil_div, launcher, struct
from aclnn_array_cupy._through_cupy import Function, Move
from aclnn_array_cupy._walk import Indexing, Walk

# A table of winners up to this size is always worth its memory. Beyond it, a few picks are sorted.
_SMALL_TABLE, _PLACES_PER_PICK = 1 << 24, 16


def _launcher(
    call: Call,
    name: str,
    entry: str,
    shape: Shape,
    rows: Sequence[Sequence[int]],
    steps: Sequence[int],
) -> Callable[..., None]:
    """An entry of kernels/indexed.cu, for a walk over `shape` with these rows of strides."""
    walk, picks = Walk.in_order(shape, *rows), len(rows) - 2
    size, indexing = walk.size, Indexing.of(walk)
    program = Program.of(
        "walk",
        "indexed",
        BYTES=call.dtype.itemsize,
        PICKS=picks,
        THREADS=THREADS,
        **indexing.macros,
    )
    last = size, struct([*steps, *[0] * (2 * picks - len(steps))])
    route = indexing.struct(walk)
    return launcher(card_of(call), name, program, entry, ceil_div(size, THREADS), *last, route)


def _picking(x: Layout, indices: Sequence[Layout], axis: int) -> list[tuple[int, ...]]:
    """The strides of `x`, and of each index, along the axes of what the indices pick from `x`."""
    picked = broadcast(*(index.shape for index in indices))
    before, after = x.strides[:axis], x.strides[axis + len(indices) :]
    spread = (broadcast_strides(index.shape, index.strides, picked) for index in indices)
    return [
        (*before, *[0] * len(picked), *after),
        *((*[0] * len(before), *strides, *[0] * len(after)) for strides in spread),
    ]


def _addresses(indices: Sequence[Array]) -> Any:
    """An `Indices`. CuPy passes an integer, which has the same bytes as one, sooner."""
    return struct([*map(address, indices)]) if len(indices) > 1 else address(indices[0])


class Gather(OwnKernel):
    """One launch for any number of indices, with no copy of a strided operand."""

    name = "cuda.gather"

    def bind(self, call: Call) -> Plan:
        card, layout, axis = card_of(call), call.result, call.param("axis")
        source, *picks = call.operands
        if call.op is ops.GATHER_ALONG:
            beside = (*source.strides[:axis], 0, *source.strides[axis + 1 :])
            rows = [beside, picks[0].strides]
        else:
            rows = _picking(source, picks, axis)
        steps = source.strides[axis : axis + len(picks)]
        launch = _launcher(call, self.name, "gather", layout.shape, [layout.strides, *rows], steps)

        def run(x: Array, *indices: Array) -> Array:
            out = card.reserve(layout.nbytes)
            launch(out.ptr, address(x), _addresses(indices))
            return new_array(out, layout)

        return card.entered(run)


class Scatter(OwnKernel):
    """If it is `ordered`, the last value of a repeated index wins, where CuPy lets them race."""

    name = "cuda.scatter"

    def __init__(self, ordered: bool) -> None:
        self.ordered = ordered

    def refuses(self, call: Call) -> Refusal | None:
        target, values, *picks = call.operands
        places = math.prod(target.shape[: len(picks)])
        is_sparse = places > max(_SMALL_TABLE, _PLACES_PER_PICK * values.size)
        return NOT_APPLICABLE if self.ordered and is_sparse else None

    def bind(self, call: Call) -> Plan:
        card, (into, given, *picks) = card_of(call), call.operands
        count, picked = len(picks), broadcast(*(index.shape for index in picks))
        table = layout_of(call.device, dt.int64, into.shape[:count])
        steps = (*into.strides[:count], *table.strides)
        rows = [given.strides, *_picking(into, picks, 0)]
        scatter = _launcher(call, self.name, "scatter", given.shape, rows, steps)
        leading = [strides[: len(picked)] for strides in rows]
        claim = _launcher(call, self.name, "claim", picked, leading, steps)
        row = math.prod(into.shape[count:])

        def run(target: Array, values: Array, *indices: Array) -> Array:
            addresses = _addresses(indices)
            if self.ordered:
                winners = card.reserve(table.nbytes)
                claim(winners.ptr, 0, addresses)
                claim(winners.ptr, 1, addresses)
                scatter(address(target), address(values), winners.ptr, row, addresses)
            else:
                scatter(address(target), address(values), 0, row, addresses)
            return target

        return card.entered(run)


def _fill_where(cupy: Any, target: Any, mask: Any, values: Any) -> None:
    cupy.copyto(target, values, where=mask)


def _roll(cupy: Any, x: Any, shifts: tuple[int, ...]) -> Any:
    axes = tuple(axis for axis, shift in enumerate(shifts) if shift)
    return cupy.roll(x, tuple(shifts[axis] for axis in axes), axes)


TABLE: Table = {
    ops.GATHER: [Gather()],
    ops.GATHER_ALONG: [Gather()],
    ops.SCATTER: [Scatter(ordered=True)],
    ops.SCATTER_UNORDERED: [Scatter(ordered=False)],
    ops.FILL_WHERE: [Move("copyto", _fill_where)],
    ops.NONZERO: [Function("argwhere", lambda cupy, x: cupy.argwhere(x).T, waits=True)],
    ops.CONCAT: [Move("concatenate", lambda cupy, *args: cupy.concatenate(args[:-1], args[-1]))],
    ops.ROLL: [Move("roll", _roll)],
}
