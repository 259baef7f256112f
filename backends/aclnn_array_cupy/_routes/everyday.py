"""Rows for NumPy's everyday functions.

CuPy's own flush subnormals, and its `convolve` may take a transform, which rounds integers and
spreads NaN.
"""

from __future__ import annotations

from collections.abc import Callable

from aclnn_array import Array
from aclnn_array.backend import Call, Composition, Plan, new_array, ops
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.movement import dense
from aclnn_array.backend.routes import NOT_APPLICABLE, Refusal, Table, by_windows, of_kind
from aclnn_array.backend.shapes import overhang
from aclnn_array_cupy._card import address, card_of
from aclnn_array_cupy._programs import THREADS, OwnKernel, Program, accumulating, ceil_div, launcher
from aclnn_array_cupy._routes.reductions import Reduce


def _launcher(call: Call, entry: str, count: int, *arguments: int) -> Callable[..., None]:
    """A thread for each of `count` items."""
    working = accumulating(call.dtype)
    program = Program.of("search", "everyday", Element=call.dtype, Working=working, THREADS=THREADS)
    blocks = ceil_div(count, THREADS)
    return launcher(card_of(call), f"cuda.{entry}", program, entry, blocks, *arguments, count)


def _from_dense_operands(call: Call, entry: str, *arguments: int) -> Plan:
    card, layout = card_of(call), call.result
    launch = _launcher(call, entry, layout.size, *arguments)

    def run(*operands: Array) -> Array:
        packed = list(map(dense, operands))
        out = card.reserve(layout.nbytes)
        launch(out.ptr, *map(address, packed))
        return new_array(out, layout)

    return card.entered(run)


class Convolve(OwnKernel):
    name = "cuda.convolve"

    def refuses(self, call: Call) -> Refusal | None:
        """A few long sums would leave most of the card idle."""
        return NOT_APPLICABLE if call.result.size < call.operands[1].size else None

    def bind(self, call: Call) -> Plan:
        length, width = (x.size for x in call.operands)
        before, _ = overhang(call.param("mode"), width)
        return _from_dense_operands(call, "convolve", length, width, width - 1 - before)


class Interpolate(OwnKernel):
    name = "cuda.interp"

    def bind(self, call: Call) -> Plan:
        return _from_dense_operands(call, "interp", call.operands[1].size)


TABLE: Table = {
    ops.CONVOLVE: [Convolve(), Composition(by_windows, lambda call: not dt.is_half(call.dtype))],
    ops.INTERP: [Interpolate()],
    ops.NANMAX: [Reduce("nanmax", "NanMax", of_kind("f"))],
    ops.NANMIN: [Reduce("nanmin", "NanMin", of_kind("f"))],
    ops.NANSUM: [Reduce("nansum", "NanSum", of_kind("f"))],
    ops.NANMEAN: [Reduce("nanmean", "NanMean", of_kind("f"))],
}
