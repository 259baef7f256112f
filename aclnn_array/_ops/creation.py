"""Evenly spaced numbers, and the diagonals and triangles of matrices."""

from __future__ import annotations

import operator

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, allocate, view
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.device import Device
from aclnn_array._core.layout import layout_of
from aclnn_array._core.movement import cast
from aclnn_array._core.op import Kind, Op
from aclnn_array._ops.elementwise import filled
from aclnn_array._ops.logic import WHERE
from aclnn_array._ops.matrices import WIDE_INEXACT


def _infer_iota(out: Given) -> Signature:
    return Signature((out.dtype,), ((out.shape, out.dtype),))


def _infer_ramp(line: Given, length: int) -> Signature:
    return Signature((line.dtype,), (((length,), line.dtype),))


def _infer_triangle(x: Given, k: int) -> Signature:
    return Signature((x.dtype,), ((x.shape, x.dtype),))


# Writes 0, 1, 2 and so on into a row-major vector.
IOTA = Op("arange", _infer_iota, kind=Kind.CREATION, dtypes=(dt.int64,), mutates=True)
# Takes the vector [step, start]. Gives i * step + start, with the product rounded by itself.
RAMP = Op("ramp", _infer_ramp, ["length"], kind=Kind.CREATION, dtypes=(dt.int64, *WIDE_INEXACT))
TRIL = Op("tril", _infer_triangle, ["k"], kind=Kind.MOVEMENT, widens=False)
TRIU = Op("triu", _infer_triangle, ["k"], kind=Kind.MOVEMENT, widens=False)


def diagonal_view(x: Array, offset: int = 0) -> Array:
    """A writable view of a diagonal of the last two axes."""
    offset = operator.index(offset)
    corner = from_diagonal(x, offset) if offset else x
    shape, strides = corner._layout.shape, corner._layout.strides
    length, step = min(shape[-2:]), strides[-2] + strides[-1]
    return view(corner, (*shape[:-2], length), (*strides[:-2], step))


def from_diagonal(x: Array, offset: int) -> Array:
    """The view of `x` whose main diagonal is diagonal `offset` of its last two axes."""
    return x[..., offset:] if offset >= 0 else x[..., -offset:, :]


def iota(length: int, device: Device) -> Array:
    """0, 1, ..., length - 1 in int64."""
    return IOTA(allocate(layout_of(device, dt.int64, (length,))))


@RAMP.composition()
def _scale_and_shift(line: Array, length: int) -> Array:
    values = cast(iota(length, line.device), line.dtype)
    values *= line[0]
    values += line[1]
    return values


def _columns_and_diagonal(x: Array, k: int) -> tuple[Array, Array]:
    """Each column's number, and for each row the column in which diagonal `k` crosses it."""
    return iota(x.shape[-1], x.device), iota(x.shape[-2], x.device)[:, None] + k


@TRIL.composition()
def _select_lower(x: Array, k: int) -> Array:
    return WHERE(operator.le(*_columns_and_diagonal(x, k)), x, filled(x, 0, x.dtype, ()))


@TRIU.composition()
def _select_upper(x: Array, k: int) -> Array:
    return WHERE(operator.ge(*_columns_and_diagonal(x, k)), x, filled(x, 0, x.dtype, ()))
