"""`linalg.inv`: in registers for small orders, and by cuBLAS or cuSOLVER above them."""

from __future__ import annotations

import aclnn_array as xp
from aclnn_array import Array
from aclnn_array.backend import Call, Kernel, Plan, allocate, new_array, ops
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.dtypes import DType, not_a_number
from aclnn_array.backend.movement import dense
from aclnn_array.backend.routes import NOT_APPLICABLE, Refusal, Table
from aclnn_array_cupy._card import address, card_of
from aclnn_array_cupy._programs import OwnKernel, Program, ceil_div, launcher
from aclnn_array_cupy._screening import Screen, Split
from aclnn_array_cupy._solvers import LU, PREFIXES, suits_batches
from aclnn_array_cupy._through_cupy import cupy_plan

# What a thread can keep in registers, beside its working values, without spilling.
_REGISTER_BYTES = 512
_THREADS = 64
_MAX_ORDER_BY_THREAD = 8
# Several rows in a thread share one pivot search, but leave room for fewer threads.
_MAX_ROWS, _MAX_BYTES_OF_ROWS = 3, 256


def _order(call: Call) -> int:
    return call.result.shape[-1]


def _fits_a_thread(order: int, dtype: DType) -> bool:
    return order <= _MAX_ORDER_BY_THREAD and order**2 * dtype.itemsize <= _REGISTER_BYTES


def _team(order: int, dtype: DType) -> int:
    """The threads that share a matrix by rows: a power of two."""
    rows = min(_MAX_ROWS, max(_MAX_BYTES_OF_ROWS // (order * dtype.itemsize), 1))
    return 1 << (ceil_div(order, rows) - 1).bit_length()


class Inverse(OwnKernel):
    """Gauss-Jordan elimination with partial pivoting. A thread holds a matrix, or a few rows."""

    def __init__(self, by_thread: bool) -> None:
        self.by_thread = by_thread
        self.file = "inverse_by_thread" if by_thread else "inverse_by_rows"
        self.name = f"cuda.{self.file}"

    def refuses(self, call: Call) -> Refusal | None:
        order, dtype = _order(call), call.dtype
        fits = order <= _THREADS and order * dtype.itemsize <= _REGISTER_BYTES
        suits = fits and dtype in PREFIXES and _fits_a_thread(order, dtype) == self.by_thread
        return None if suits else NOT_APPLICABLE

    def bind(self, call: Call) -> Plan:
        card, (layout, flags), order = card_of(call), call.results, _order(call)
        team = 1 if self.by_thread else _team(order, call.dtype)
        # A tile of the smallest matrices needs more threads to keep enough loads in flight.
        threads = 4 * _THREADS if order**2 * call.dtype.itemsize <= 128 else _THREADS
        program = Program.of(
            *("pivoting", "elimination", self.file),
            Element=call.dtype,
            Real=dt.real_part(call.dtype),
            N=order,
            THREADS=threads,
            ROWS=ceil_div(order, team),
            MATRICES=threads // team,
        )
        blocks = ceil_div(flags.size, threads // team)
        launch = launcher(card, self.name, program, "invert", blocks, flags.size, threads=threads)

        def run(x: Array) -> tuple[Array, Array]:
            x = dense(x)
            inverses, singular = card.reserve(layout.nbytes), card.reserve(flags.nbytes)
            launch(inverses.ptr, singular.ptr, address(x))
            return new_array(inverses, layout), new_array(singular, flags)

        return card.entered(run)


class LibraryInverse(Kernel):
    """The library calls behind CuPy's `inv`, without its wait to report a zero pivot."""

    def __init__(self, batched: bool) -> None:
        self.batched = batched
        self.name = "cublas.getriBatched" if batched else "cusolver.getrs"

    def refuses(self, call: Call) -> Refusal | None:
        batched = suits_batches(call.results[1].size, _order(call))
        return None if call.dtype in PREFIXES and batched == self.batched else NOT_APPLICABLE

    def bind(self, call: Call) -> Plan:
        card, order = card_of(call), _order(call)
        screen = Screen(call, call.operands[0], transposed=True)
        columns = Split.of(screen.split.items * order, order)
        finish = screen.launcher("finish_solutions", columns, screen.split.parts, order, order)

        def run(x: Array) -> tuple[Array, Array]:
            matrices, nonfinite = screen(x)
            lu, singular = LU.in_place_of(card.cupy, matrices), allocate(call.results[1])
            # The factors are finished with by then, and their memory takes the result.
            finish(matrices, singular, lu.inverses(), None, nonfinite, lu.info)
            return matrices, singular

        return cupy_plan(card, self.name, run)


class PortableLibraryInverse(LibraryInverse):
    """The same in several more launches, for a card on which our kernels cannot be used."""

    variant = "portable"

    def bind(self, call: Call) -> Plan:
        card, nan = card_of(call), not_a_number(call.dtype)

        def run(x: Array) -> tuple[Array, Array]:
            finite = xp.all(xp.isfinite(x), axis=(-2, -1))
            lu = LU.in_place_of(card.cupy, xp.where(finite[..., None, None], x.mT, 0))
            failed = lu.info != 0
            return xp.where(failed[..., None, None], nan, lu.inverses().mT), failed & finite

        return cupy_plan(card, self.name, run)


TABLE: Table = {
    ops.INV: [
        Inverse(by_thread=True),
        Inverse(by_thread=False),
        LibraryInverse(batched=True),
        LibraryInverse(batched=False),
        PortableLibraryInverse(batched=True),
        PortableLibraryInverse(batched=False),
    ],
}
