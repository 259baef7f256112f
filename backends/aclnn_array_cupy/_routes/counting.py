"""Tallies and histograms, whose counts are private to a block until it has finished."""

from __future__ import annotations

from collections.abc import Callable

from aclnn_array import Array
from aclnn_array.backend import Call, Plan, new_array, ops
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.dtypes import DType
from aclnn_array.backend.movement import dense
from aclnn_array.backend.routes import Table
from aclnn_array_cupy._card import address, card_of
from aclnn_array_cupy._programs import THREADS, OwnKernel, Program, ceil_div, launcher

# So many fit a multiprocessor's shared memory. More would only add to the merging.
_BLOCKS_PER_MULTIPROCESSOR = 6
_VALUES_PER_THREAD = 8


def _launcher(
    call: Call, entry: str, count: DType, size: int, *arguments: int
) -> Callable[..., None]:
    card, totals = card_of(call), call.result
    program = Program.of(
        *("search", "counting"),
        Element=call.dtype,
        Working=dt.widened(call.dtype),
        Total=totals.dtype,
        Count=count,
        THREADS=THREADS,
    )
    most = card.multiprocessors * _BLOCKS_PER_MULTIPROCESSOR
    # A block's count has 32 bits.
    blocks = max(min(most, ceil_div(size, THREADS * _VALUES_PER_THREAD)), ceil_div(size, 2**31))
    return launcher(card, f"cuda.{entry}", program, entry, blocks, *arguments, totals.size, size)


class Tally(OwnKernel):
    name = "cuda.tally"

    def bind(self, call: Call) -> Plan:
        steps = [x.strides[0] for x in call.operands]
        only_counts = call.dtype == dt.int64 and not steps[1]
        count = dt.uint32 if only_counts else call.dtype
        launch = _launcher(call, "tally", count, call.operands[2].size, *steps)

        def run(totals: Array, weights: Array, bins: Array) -> Array:
            launch(address(totals), address(weights), address(bins))
            return totals

        return card_of(call).entered(run)


class Histogram(OwnKernel):
    name = "cuda.histogram"

    def bind(self, call: Call) -> Plan:
        card, layout, values = card_of(call), call.result, call.operands[0]
        launch = _launcher(call, "histogram", dt.uint32, values.size, values.strides[0])

        def run(x: Array, edges: Array) -> Array:
            edges, counts = dense(edges), card.reserve(layout.nbytes)
            card.cupy.cuda.runtime.memsetAsync(counts.ptr, 0, layout.nbytes, card.stream.ptr)
            launch(counts.ptr, address(x), address(edges))
            return new_array(counts, layout)

        return card.entered(run)


TABLE: Table = {ops.TALLY: [Tally()], ops.HISTOGRAM: [Histogram()]}
