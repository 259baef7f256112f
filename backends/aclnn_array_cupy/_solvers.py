"""LU, Cholesky and the SVD by cuBLAS and cuSOLVER. CuPy tells of a failure only by waiting.

The libraries are column-major, and overwrite their operands. Each `info` stays on the device.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

import aclnn_array as xp
from aclnn_array import Array
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.movement import empty_as
from aclnn_array_cupy._card import address

PREFIXES = {dt.float32: "s", dt.float64: "d", dt.complex64: "c", dt.complex128: "z"}
# cuBLAS gives each matrix one block, which pays while a batch has a matrix for this many elements.
_ELEMENTS_PER_BATCHED_MATRIX = 1 << 16
_NOT_TRANSPOSED, _UPPER = 0, 1
_INT_BYTES = 4
# The largest side that cuSOLVER's batched SVD takes.
_JACOBI_SIDE = 32


def suits_batches(count: int, order: int) -> bool:
    return count > 1 and count * _ELEMENTS_PER_BATCHED_MATRIX >= order**2


def suits_jacobi(count: int, rows: int, columns: int) -> bool:
    return count > 1 and max(rows, columns) <= _JACOBI_SIDE


def _starts(matrices: Array) -> range:
    """The address of each matrix."""
    first, (rows, columns) = address(matrices), matrices.shape[-2:]
    return range(first, first + matrices._layout.nbytes, rows * columns * matrices.dtype.itemsize)


def _pointers(cupy: Any, matrices: Array) -> Any:
    starts = _starts(matrices)
    return cupy.arange(starts.start, starts.stop, starts.step, dtype=np.uintp)


def _routine(library: Any, name: str, matrices: Array) -> Any:
    return getattr(library, PREFIXES[matrices.dtype] + name)


class LU(NamedTuple):
    """The factors of the transposes of row-major matrices."""

    cupy: Any
    factors: Array
    pivots: Array
    #: Not zero for a matrix with a zero pivot.
    info: Array
    #: CuPy's array of the factors' addresses, if they are batched.
    pointers: Any = None

    @classmethod
    def in_place_of(cls, cupy: Any, factors: Array) -> LU:
        batch, order = factors.shape[:-2], factors.shape[-1]
        pivots, info = (empty_as(factors, shape, dt.int32) for shape in ((*batch, order), batch))
        lu = cls(cupy, factors, pivots, info)
        if lu.is_batched:
            handle, matrices = cupy.cuda.device.get_cublas_handle(), _pointers(cupy, factors)
            _routine(cupy.cuda.cublas, "getrfBatched", factors)(
                handle, order, matrices.data.ptr, order, address(pivots), address(info), info.size
            )
            return lu._replace(pointers=matrices)
        cusolver, handle = cupy.cuda.cusolver, cupy.cuda.device.get_cusolver_handle()
        measure, factorise = (_routine(cusolver, n, factors) for n in ("getrf_bufferSize", "getrf"))
        work = empty_as(factors, (max(measure(handle, order, order, address(factors), order), 1),))
        for index, (matrix, swaps) in enumerate(lu._each()):
            flag = address(info) + _INT_BYTES * index
            factorise(handle, order, order, matrix, order, address(work), swaps, flag)
        return lu

    @property
    def order(self) -> int:
        return self.factors.shape[-1]

    @property
    def is_batched(self) -> bool:
        return suits_batches(self.info.size, self.order)

    def _each(self) -> list[tuple[int, int]]:
        """The addresses of each matrix and of its pivots."""
        return list(zip(_starts(self.factors), _starts(self.pivots[..., None]), strict=True))

    def solve_in_place(self, sides: Array) -> None:
        """Each row of the row-major `sides` is a right side."""
        cuda, order, count = self.cupy.cuda, self.order, sides.shape[-2]
        if self.is_batched:
            matrices, targets = self.pointers, _pointers(self.cupy, sides)
            on_host = np.empty(1, np.int32)  # It tells only of a wrong argument.
            _routine(cuda.cublas, "getrsBatched", sides)(
                *(cuda.device.get_cublas_handle(), _NOT_TRANSPOSED, order, count),
                *(matrices.data.ptr, order, address(self.pivots), targets.data.ptr, order),
                *(on_host.ctypes.data, self.info.size),
            )
            return
        solve, unread = _routine(cuda.cusolver, "getrs", sides), empty_as(self.info, ())
        first = cuda.device.get_cusolver_handle(), _NOT_TRANSPOSED, order, count
        for (matrix, swaps), target in zip(self._each(), _starts(sides), strict=True):
            solve(*first, matrix, order, swaps, target, order, address(unread))

    def inverses(self) -> Array:
        order, inverses = self.order, empty_as(self.factors)
        if self.is_batched:
            matrices, targets = self.pointers, _pointers(self.cupy, inverses)
            unread = empty_as(self.info)
            _routine(self.cupy.cuda.cublas, "getriBatched", inverses)(
                *(self.cupy.cuda.device.get_cublas_handle(), order, matrices.data.ptr, order),
                *(address(self.pivots), targets.data.ptr, order, address(unread), unread.size),
            )
        else:
            inverses[...] = 0
            xp.reshape(inverses, (-1, order * order))[:, :: order + 1] = 1
            self.solve_in_place(inverses)
        return inverses


def cholesky_in_place(cupy: Any, matrices: Array) -> Array:
    """Factorises the lower triangles of row-major matrices. Gives non-zero where that fails."""
    cusolver, handle = cupy.cuda.cusolver, cupy.cuda.device.get_cusolver_handle()
    order, info = matrices.shape[-1], empty_as(matrices, matrices.shape[:-2], dt.int32)
    if info.size > 1:
        pointers = _pointers(cupy, matrices)
        factorise = _routine(cusolver, "potrfBatched", matrices)
        factorise(handle, _UPPER, order, pointers.data.ptr, order, address(info), info.size)
        return info
    first = handle, _UPPER, order, address(matrices), order
    room = _routine(cusolver, "potrf_bufferSize", matrices)(*first)
    work = empty_as(matrices, (max(room, 1),))
    _routine(cusolver, "potrf", matrices)(*first, address(work), room, address(info))
    return info


def svd_by_jacobi(
    cupy: Any, transposes: Array, values: Array, has_vectors: bool
) -> tuple[Array, Array, Array]:
    """Fills `values` for a batch of small matrices. Gives stacks of square U and V, and info."""
    cusolver, handle = cupy.cuda.cusolver, cupy.cuda.device.get_cusolver_handle()
    columns, rows = transposes.shape[-2:]
    count = transposes.size // (rows * columns)
    u, v = (empty_as(transposes, (count, side, side)) for side in (rows, columns))
    info = empty_as(transposes, (count,), dt.int32)
    first = (
        *(handle, int(has_vectors), rows, columns, address(transposes), rows, address(values)),
        *(address(u), rows, address(v), columns),
    )
    settings = cusolver.createGesvdjInfo()
    try:
        room = _routine(cusolver, "gesvdjBatched_bufferSize", transposes)(*first, settings, count)
        work = empty_as(transposes, (max(room, 1),))
        factorise = _routine(cusolver, "gesvdjBatched", transposes)
        factorise(*first, address(work), room, address(info), settings, count)
    finally:
        cusolver.destroyGesvdjInfo(settings)
    return u.mT, v.mT, info


def svd_in_turn(
    cupy: Any, transposes: Array, values: Array, vectors: int
) -> tuple[Array, Array, Array]:
    """Fills `values` for tall or square matrices. Gives stacks of U and Vh, and info.

    U has `vectors` columns: one for each row, one for each value, or none, and then Vh is junk too.
    """
    cusolver, handle = cupy.cuda.cusolver, cupy.cuda.device.get_cusolver_handle()
    columns, rows = transposes.shape[-2:]
    count = transposes.size // (rows * columns)
    job = ord("A" if vectors == rows else "S" if vectors else "N")
    shapes = [(vectors, rows), (columns, columns)] if vectors else [(1, 1)] * 2
    u, vh = (empty_as(transposes, (count, *shape)) for shape in shapes)
    room = _routine(cusolver, "gesvd_bufferSize", transposes)(handle, rows, columns)
    work, info = empty_as(transposes, (max(room, 1),)), empty_as(transposes, (count,), dt.int32)
    factorise = _routine(cusolver, "gesvd", transposes)
    stacks = transposes, values[..., None], u, vh, info[:, None, None]
    for matrix, spectrum, left, right, flag in zip(*map(_starts, stacks), strict=True):
        factorise(
            *(handle, job, job, rows, columns, matrix, rows, spectrum, left, rows, right, columns),
            *(address(work), room, 0, flag),
        )
    return u.mT, vh.mT, info
