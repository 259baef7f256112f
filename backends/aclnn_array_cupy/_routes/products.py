"""Matrix products."""

from __future__ import annotations

import os

import numpy as np

import aclnn_array as xp
from aclnn_array import Array
from aclnn_array.backend import Call, Composition, Layout, Plan, layout_of, new_array, ops
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.routes import NOT_APPLICABLE, Refusal, Table, summed_products
from aclnn_array.backend.shapes import broadcast, broadcast_strides
from aclnn_array_cupy._card import address, card_of
from aclnn_array_cupy._programs import THREADS, OwnKernel, Program, accumulating, ceil_div, launcher
from aclnn_array_cupy._routes.elementwise import in_double
from aclnn_array_cupy._through_cupy import Function, cupy_plan, is_half, is_narrow
from aclnn_array_cupy._walk import Indexing, Walk

# cuBLAS counts in `int`.
_MAX_LENGTH = 2**31 - 1
# CuPy's integer kernel has a block for each 64 rows, along an axis of the grid that ends at 65,535.
_INTEGER_TILE, _MAX_INTEGER_TILES = 64, 65535
# Sums no longer than this gain nothing from tiles, and lose no accuracy by being added in a row.
_SHORT_SUM = 32
# cuBLAS's numbers for a dtype, and for computing in that very precision.
_TYPES = {dt.float32: (0, 68), dt.float64: (1, 70), dt.complex64: (4, 68), dt.complex128: (5, 70)}
_DEFAULT_ALGORITHM = -1


def _as_matrices(call: Call) -> tuple[Layout, Layout]:
    """The operands, with a vector as a row on the left and as a column on the right."""
    left, right = call.operands
    if left.ndim == 1:
        left = layout_of(call.device, left.dtype, (1, *left.shape), (0, *left.strides))
    if right.ndim == 1:
        right = layout_of(call.device, right.dtype, (*right.shape, 1), (*right.strides, 0))
    return left, right


def _for_cublas(matrix: Layout) -> tuple[bool, int] | None:
    """Whether its transpose must be transposed again to be column-major, and the leading length."""
    (rows, columns), (down, across) = matrix.shape, matrix.strides
    if (across == 1 or columns == 1) and (rows == 1 or columns <= down <= _MAX_LENGTH):
        return False, down if rows > 1 else columns
    if (down == 1 or rows == 1) and (columns == 1 or rows <= across <= _MAX_LENGTH):
        return True, across if columns > 1 else rows
    return None


def _is_too_long(call: Call) -> bool:
    batch = call.result.shape[: max(x.ndim for x in _as_matrices(call)) - 2]
    lengths = (int(np.prod(batch)), *call.operands[0].shape[-2:], *call.operands[1].shape[-2:])
    return max(lengths) > _MAX_LENGTH and call.result.size > 1


def _is_beyond_integer_tiles(call: Call) -> bool:
    """CuPy's integer kernel finds an element with an `int`, even up to a tile past the edge."""
    left, right = _as_matrices(call)
    (rows, length), columns = left.shape[-2:], right.shape[-1]
    _, middle, longest = sorted(side + _INTEGER_TILE for side in (rows, length, columns))
    overflows = middle * longest > _MAX_LENGTH and call.result.size > 1
    return overflows or rows > _INTEGER_TILE * _MAX_INTEGER_TILES or _is_too_long(call)


class Gemm(OwnKernel):
    """One product of matrices that cuBLAS can read where they are. It never uses TF32."""

    name = "cublas.gemm"

    def refuses(self, call: Call) -> Refusal | None:
        suits = call.dtype in _TYPES and call.result.size > 1 and not _is_too_long(call)
        suits = suits and all(x.ndim == 2 and _for_cublas(x) for x in _as_matrices(call))
        return None if suits else NOT_APPLICABLE

    def bind(self, call: Call) -> Plan:
        card, layout, (left, right) = card_of(call), call.result, _as_matrices(call)
        (rows, length), columns = left.shape, right.shape[1]
        (turn_left, lead_left), (turn_right, lead_right) = filter(
            None, map(_for_cublas, (left, right))
        )
        kind, precision = _TYPES[call.dtype]
        cuda, factors = card.cupy.cuda, np.array([1, 0], call.dtype)
        one, zero = factors.ctypes.data, factors[1:].ctypes.data

        # In column-major terms, the result is the transpose of the right times that of the left.
        def run(x1: Array, x2: Array, kept: object = factors) -> Array:
            out = card.reserve(layout.nbytes)
            cuda.cublas.gemmEx(
                cuda.device.get_cublas_handle(), turn_right, turn_left, columns, rows, length,
                one, address(x2), kind, lead_right, address(x1), kind, lead_left,
                zero, out.ptr, kind, columns, precision, _DEFAULT_ALGORITHM,
            )  # fmt: skip
            return new_array(out, layout)

        return cupy_plan(card, self.name, run)


class Products(OwnKernel):
    """A thread for each result, for what the libraries do badly or cannot launch."""

    name = "cuda.matmul"

    def refuses(self, call: Call) -> Refusal | None:
        is_short = call.operands[0].shape[-1] <= _SHORT_SUM
        if call.dtype.kind in "biu":
            return None if is_short or _is_beyond_integer_tiles(call) else NOT_APPLICABLE
        return None if is_short and _is_too_long(call) else NOT_APPLICABLE

    def bind(self, call: Call) -> Plan:
        card, layout, (left, right) = card_of(call), call.result, _as_matrices(call)
        batch, length = broadcast(left.shape[:-2], right.shape[:-2]), left.shape[-1]
        first, second = (
            broadcast_strides(x.shape[:-2], x.strides[:-2], batch) for x in (left, right)
        )
        shape = (*batch, left.shape[-2], right.shape[-1])
        walk = Walk.in_order(shape, (*first, left.strides[-2], 0), (*second, 0, right.strides[-1]))
        steps = left.strides[-1], right.strides[-2]
        indexing = Indexing.of(walk, Walk.in_order((length,), steps[:1], steps[1:]))
        types = {"Element": call.dtype, "Working": accumulating(call.dtype)}
        program = Program.of("walk", "products", **types, **indexing.macros, THREADS=THREADS)
        work = indexing.struct(walk.size, length, steps if length > 1 else (0, 0), walk)
        launch = launcher(card, self.name, program, "matmul", ceil_div(walk.size, THREADS), work)

        def run(x1: Array, x2: Array) -> Array:
            out = card.reserve(layout.nbytes)
            launch(out.ptr, address(x1), address(x2))
            return new_array(out, layout)

        return card.entered(run)


def _is_narrow_dot(call: Call) -> bool:
    """CuPy multiplies one row by one column in a kernel of its own, which flushes subnormals."""
    return call.result.size == 1 and is_narrow(call.dtype) and not is_half(call)


def _dot(x1: Array, x2: Array) -> Array:
    shape = (1,) * (max(x1.ndim, x2.ndim, 2) - (x1.ndim == 1) - (x2.ndim == 1))
    return xp.reshape(summed_products(xp.reshape(x1, -1), xp.reshape(x2, -1)), shape)


def _is_beyond_cupy(call: Call) -> bool:
    """cuBLAS may round the partial sums of 16-bit floats, and CUPY_TF32 has it round operands."""
    uses_tf32 = is_narrow(call.dtype) and int(os.environ.get("CUPY_TF32", "0")) > 0
    is_too_large = _is_beyond_integer_tiles if call.dtype.kind in "biu" else _is_too_long
    return is_half(call) or uses_tf32 or is_too_large(call)


TABLE: Table = {
    ops.MATMUL: [
        Composition(_dot, _is_narrow_dot),
        Gemm(),
        Products(),
        Function("matmul", lambda cupy, a, b: cupy.matmul(a, b), _is_beyond_cupy, checked=True),
        in_double(ops.MATMUL),
    ],
    ops.INT8_MATMUL: [Composition(lambda a, b, scale: xp.astype(a.mT, xp.int32) @ b)],
}
