"""`linalg.inv`: in registers for small orders, and by cuBLAS or cuSOLVER above them."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import aclnn_array as xp
from aclnn_array import Array
from aclnn_array._core import dtypes as dt
from aclnn_array._core.dtypes import DType
from aclnn_array._core.movement import dense, empty_as
from aclnn_array.backend import Call, Kernel, Plan, new_array
from aclnn_array_cupy._card import Routes, address, card_of
from aclnn_array_cupy._programs import OwnKernel, Program, ceil_div, launcher
from aclnn_array_cupy._through_cupy import cupy_plan

# What a thread can keep in registers, beside its working values, without spilling.
_REGISTER_BYTES = 512
_THREADS = 64
_MAX_ORDER_BY_THREAD = 8
_PREFIXES = {dt.float32: "s", dt.float64: "d", dt.complex64: "c", dt.complex128: "z"}
# cuBLAS gives each matrix one block, which pays while a batch has a matrix for this many elements.
_ELEMENTS_PER_BATCHED_MATRIX = 1 << 16
_NOT_TRANSPOSED = 0


def _order(call: Call) -> int:
    return call.result.shape[-1]


def _fits_a_thread(order: int, dtype: DType) -> bool:
    return order <= _MAX_ORDER_BY_THREAD and order**2 * dtype.itemsize <= _REGISTER_BYTES


class Inverse(OwnKernel):
    """Gauss-Jordan elimination with partial pivoting. A thread holds a matrix, or one row of it."""

    def __init__(self, by_thread: bool) -> None:
        self.by_thread = by_thread
        self.file = "inverse_by_thread" if by_thread else "inverse_by_rows"
        self.name = f"cuda.{self.file}"

    def refuses(self, call: Call) -> str | None:
        order, dtype = _order(call), call.dtype
        fits = order <= _THREADS and order * dtype.itemsize <= _REGISTER_BYTES
        suits = fits and dtype in _PREFIXES and _fits_a_thread(order, dtype) == self.by_thread
        return None if suits else ""

    def bind(self, call: Call) -> Plan:
        card, (layout, flags), order = card_of(call), call.results, _order(call)
        team = 1 if self.by_thread else 1 << (order - 1).bit_length()
        # A tile of the smallest matrices needs more threads to keep enough loads in flight.
        threads = 4 * _THREADS if order**2 * call.dtype.itemsize <= 128 else _THREADS
        program = Program.of(
            *("elimination", self.file),
            Element=call.dtype,
            Real=dt.real_part(call.dtype),
            N=order,
            THREADS=threads,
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
    """The calls behind CuPy's `inv`, which itself tells of a zero pivot only by waiting."""

    def __init__(self, batched: bool) -> None:
        self.batched = batched
        self.name = "cublas.getriBatched" if batched else "cusolver.getrs"

    def refuses(self, call: Call) -> str | None:
        count = call.results[1].size
        batched = count > 1 and count * _ELEMENTS_PER_BATCHED_MATRIX >= _order(call) ** 2
        return None if call.dtype in _PREFIXES and batched == self.batched else ""

    def bind(self, call: Call) -> Plan:
        card, dtype, batch = card_of(call), call.dtype, call.results[1].shape
        method = _by_cublas if self.batched else _by_cusolver
        invert = cupy_plan(card, self.name, lambda *arrays: method(card.cupy, *arrays))
        nan = complex(math.nan, math.nan) if dtype.kind == "c" else math.nan

        def run(x: Array) -> tuple[Array, Array]:
            finite = xp.all(xp.isfinite(x), axis=(-2, -1))
            # The libraries overwrite a column-major copy, and are shown no infinity or NaN.
            factors = xp.where(finite[..., None, None], x.mT, 0)
            inverses, info = empty_as(factors), empty_as(x, batch, dt.int32)
            invert(factors, inverses, info, empty_as(x, (*batch, x.shape[-1] + 1), dt.int32))
            failed = info != 0
            return xp.where(failed[..., None, None], nan, inverses.mT), failed & finite

        return card.entered(run)


def _starts(matrices: Array) -> range:
    """The address of each matrix."""
    first, step = address(matrices), matrices.shape[-1] ** 2 * matrices.dtype.itemsize
    return range(first, first + matrices._layout.nbytes, step)


def _by_cublas(cupy: Any, factors: Array, inverses: Array, info: Array, scratch: Array) -> None:
    order, count, prefix = factors.shape[-1], info.size, _PREFIXES[factors.dtype]
    cublas, handle = cupy.cuda.cublas, cupy.cuda.device.get_cublas_handle()
    sources, targets = (
        cupy.arange(starts.start, starts.stop, starts.step, dtype=np.uintp)
        for starts in map(_starts, (factors, inverses))
    )
    pivots = address(scratch)
    unread = pivots + count * order * 4
    factorise, invert = (getattr(cublas, f"{prefix}{name}Batched") for name in ("getrf", "getri"))
    factorise(handle, order, sources.data.ptr, order, pivots, address(info), count)
    invert(handle, order, sources.data.ptr, order, pivots, targets.data.ptr, order, unread, count)


def _by_cusolver(cupy: Any, factors: Array, inverses: Array, info: Array, scratch: Array) -> None:
    order, dtype = factors.shape[-1], factors.dtype
    cusolver, handle = cupy.cuda.cusolver, cupy.cuda.device.get_cusolver_handle()
    measure, factorise, solve = (
        getattr(cusolver, _PREFIXES[dtype] + name)
        for name in ("getrf_bufferSize", "getrf", "getrs")
    )
    inverses[...] = 0
    xp.reshape(inverses, (-1, order * order))[:, :: order + 1] = 1
    room = measure(handle, order, order, address(factors), order)
    work = empty_as(factors, (max(room, 1),))
    pivots = address(scratch)
    unread = pivots + order * 4
    for index, (lu, inverse) in enumerate(zip(_starts(factors), _starts(inverses), strict=True)):
        factorise(handle, order, order, lu, order, address(work), pivots, address(info) + 4 * index)
        solve(handle, _NOT_TRANSPOSED, order, order, lu, order, pivots, inverse, order, unread)


TABLE: dict[str, Routes] = {
    "linalg.inv": [
        Inverse(by_thread=True),
        Inverse(by_thread=False),
        LibraryInverse(batched=True),
        LibraryInverse(batched=False),
    ],
}
