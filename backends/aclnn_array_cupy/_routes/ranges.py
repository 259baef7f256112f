"""Evenly spaced numbers, in one launch."""

from __future__ import annotations

from collections.abc import Callable

from aclnn_array import Array
from aclnn_array.backend import Call, Plan, new_array, ops
from aclnn_array.backend.routes import Table
from aclnn_array_cupy._card import address, card_of
from aclnn_array_cupy._programs import THREADS, OwnKernel, Program, accumulating, ceil_div, launcher
from aclnn_array_cupy._through_cupy import Function


def _launcher(call: Call, entry: str) -> Callable[..., None]:
    types = {"Element": call.dtype, "Working": accumulating(call.dtype)}
    program, size = Program.of("ranges", **types, THREADS=THREADS), call.result.size
    last = call.operands[0].strides[0], size
    return launcher(card_of(call), "cuda.arange", program, entry, ceil_div(size, THREADS), *last)


class Count(OwnKernel):
    name = "cuda.arange"

    def bind(self, call: Call) -> Plan:
        launch = _launcher(call, "arange")

        def run(out: Array) -> Array:
            launch(address(out))
            return out

        return card_of(call).entered(run)


class Ramp(OwnKernel):
    name = "cuda.arange"

    def bind(self, call: Call) -> Plan:
        card, layout, launch = card_of(call), call.result, _launcher(call, "ramp")

        def run(line: Array) -> Array:
            out = card.reserve(layout.nbytes)
            launch(out.ptr, address(line))
            return new_array(out, layout)

        return card.entered(run)


TABLE: Table = {
    ops.IOTA: [
        Count(),
        Function("arange", lambda cupy, out: cupy.copyto(out, cupy.arange(out.size), "unsafe")),
    ],
    ops.RAMP: [Ramp()],
}
