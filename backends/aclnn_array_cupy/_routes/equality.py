"""`array_equal` as one pass that stops at the first difference."""

from __future__ import annotations

from aclnn_array import Array
from aclnn_array.backend import Call, Plan, new_array, ops
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.routes import NOT_APPLICABLE, Refusal, Table
from aclnn_array_cupy._card import address, card_of
from aclnn_array_cupy._programs import (
    PACK_BYTES,
    THREADS,
    OwnKernel,
    Program,
    ceil_div,
    launcher,
)
from aclnn_array_cupy._walk import Indexing, Walk

_DEPTH = 4
# Enough to keep the memory busy. More would read further before an early difference stops them.
_BLOCKS_PER_MULTIPROCESSOR = 4
# Up to this size one block does it all, and the answer needs no setting beforehand.
_ONE_BLOCK_SIZE = 8192


class ArrayEqual(OwnKernel):
    name = "cuda.array_equal"

    def refuses(self, call: Call) -> Refusal | None:
        return None if call.dtypes[0] == call.dtypes[1] else NOT_APPLICABLE

    def bind(self, call: Call) -> Plan:
        card, layout, dtype, size = card_of(call), call.result, call.dtype, call.size
        walk = Walk.over(call.operands[0].shape, call.operands)
        indexing, width = Indexing.of(walk), PACK_BYTES // dtype.itemsize
        types = {"Element": dtype, "Working": dt.widened(dtype)}
        program = Program.of(
            "walk",
            "equality",
            **types,
            **indexing.macros,
            THREADS=THREADS,
            WIDTH=width,
            DEPTH=_DEPTH,
        )
        shared = size > _ONE_BLOCK_SIZE
        most = card.multiprocessors * _BLOCKS_PER_MULTIPROCESSOR if shared else 1

        def form(entry: str, each: int, *last: object) -> Plan:
            blocks = min(most, ceil_div(size, THREADS * _DEPTH * each))
            return launcher(card, self.name, program, entry, blocks, size, *call.params, *last)

        strided = form("strided", 1, indexing.struct(walk))
        aligned = form("packed", width) if walk.is_one_run else strided
        set_bytes, stream = card.cupy.cuda.runtime.memsetAsync, card.stream.ptr

        def run(x1: Array, x2: Array) -> Array:
            answer, a, b = card.reserve(1), address(x1), address(x2)
            if shared:
                set_bytes(answer.ptr, 1, 1, stream)
            (strided if (a | b) % PACK_BYTES else aligned)(answer.ptr, a, b)
            return new_array(answer, layout)

        return card.entered(run)


TABLE: Table = {ops.ARRAY_EQUAL: [ArrayEqual()]}
