"""Copies, casts, selection and counting."""

from __future__ import annotations

from typing import Any

from aclnn_array import Array, arange, broadcast_to, where
from aclnn_array.backend import Call, Composition, layout_of, new_array, ops
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.dtypes import DType
from aclnn_array.backend.movement import cast, copy, part, reinterpret
from aclnn_array.backend.routes import NOT_APPLICABLE, Refusal, Table
from aclnn_array.backend.shapes import broadcast_strides, merge_axes
from aclnn_array_ascend import _facts as facts
from aclnn_array_ascend._abi import DATA_TYPES
from aclnn_array_ascend._kernel import Aclnn, Spare, backend_of
from aclnn_array_ascend._launch import AclScalar, IntArray, Tensor
from aclnn_array_ascend._routes.ranks import COPY_IN_PIECES
from aclnn_array_ascend._routes.rows import (
    as_they_are,
    broadcast_together,
    elementwise,
    only_dtypes,
    saturating_floats,
)

# Other dtypes move as integers: that keeps them off the AI CPU, and clear of R41's gaps.
_MOVED_AS_THEY_ARE = (
    dt.bool_,
    dt.uint8,
    dt.int8,
    dt.int16,
    dt.int32,
    dt.int64,
    dt.float16,
    dt.float32,
)


def moves_as_integers(call: Call) -> bool:
    return call.dtype not in _MOVED_AS_THEY_ARE


def as_integers(x: Array) -> Array:
    """The same bits as signed integers. complex128 gains a last axis of 2."""
    return reinterpret(x, dt.int64 if x.dtype == dt.complex128 else dt.signed(x.dtype))


def from_integers(x: Array, dtype: DType) -> Array:
    """Undoes `as_integers`, for a new result."""
    shape = x.shape[:-1] if dtype == dt.complex128 else x.shape
    return new_array(x._buffer, layout_of(x.device, dtype, shape))


def _copy_row(call: Call) -> str:
    target, source = call.operands
    if not target.dense:
        return "dst=strided"
    if source.size != target.size or source.repeats:
        return "src=broadcast"
    return "" if source.dense else "src=strided"


def _flip_arguments(call: Call) -> list[Any]:
    target, source = call.operands
    shape, (written, read) = merge_axes(target.shape, target.strides, source.strides)
    backwards = tuple(axis for axis, step in enumerate(read) if step < 0)
    forwards = Tensor(1, source.dtype, shape, tuple(map(abs, read)), source.low)
    return [forwards, IntArray(backwards), Tensor(0, target.dtype, shape, written)]


def _is_plain_flip(call: Call) -> bool:
    target, source = call.operands
    return target.dense and not source.forward and source.shape == target.shape


def _flip_by_gathering(target: Array, source: Array) -> Array:
    steps = source._layout.strides
    flipped = source[tuple(slice(None, None, -1 if step < 0 else 1) for step in steps)]
    for axis, length in enumerate(source.shape):
        if steps[axis] < 0 and length > 1:
            flipped = ops.GATHER(flipped, length - 1 - arange(length, device=source.device), axis)
    return ops.ASSIGN(target, flipped)


def _assign_backwards(target: Array, source: Array) -> Array:
    """Writing backwards is writing the mirrored source forwards."""
    mirror = tuple(slice(None, None, -1 if step < 0 else 1) for step in target._layout.strides)
    ops.ASSIGN(target[mirror], broadcast_to(source, target.shape)[mirror])
    return target


def _assign_as_integers(target: Array, source: Array) -> Array:
    ops.ASSIGN(as_integers(target), as_integers(source))
    return target


def _where_as_integers(condition: Array, x1: Array, x2: Array) -> Array:
    if x1.dtype == dt.complex128:
        condition = condition[..., None]
    return from_integers(where(condition, as_integers(x1), as_integers(x2)), x1.dtype)


def _casts(call: Call) -> tuple[DType, DType]:
    return call.dtype, call.result.dtype


def _needs_dense_input(call: Call) -> bool:
    return call.dtype.kind in "bc" and not call.operands[0].dense


def _inexact_cast(call: Call) -> Refusal | None:
    source, target = _casts(call)
    if _needs_dense_input(call) or (dt.kind(source) in "fc" and target == dt.bool_):
        return NOT_APPLICABLE
    if (source, target) == (dt.int32, dt.int8):
        return "aclnnCast from int32 to int8 is exact only for small values"
    if backend_of(call).chip == "310p" and {source, target} == {dt.int64, dt.float32}:
        return "aclnnCast between int64 and float32 is exact only within int32's range on this chip"
    return None


def _cast_row(call: Call) -> str:
    return f"to={dt.name_of(call.result.dtype)}"


def _cast_arguments(call: Call) -> list[Any]:
    x, out = broadcast_together(call)
    return [x, DATA_TYPES[dt.name_of(out.dtype)], out]


def _copy_by_cast_arguments(call: Call) -> list[Any]:
    target, source = broadcast_together(call)
    strides = broadcast_strides(source.shape, source.strides, target.shape)
    source = source._replace(shape=target.shape, strides=strides)
    return [source, DATA_TYPES[dt.name_of(target.dtype)], target]


def _copy_by_cast(dtype: DType) -> Spare:
    """Booleans go as int8, since aclnnCast takes only dense ones."""
    return Spare("Cast", _copy_by_cast_arguments, only_dtypes(dtype), row=f"to={dtype}")


class _CastByCopy(Spare):
    """aclnnInplaceCopy converts as aclnnCast does, so the facts of that operator hold."""

    def _support(self, call: Call) -> facts.Support | None:
        return facts.support("aclnnCast", _cast_row(call), backend_of(call).chip, call.dtype.name)


def _count_by_doubling(out: Array) -> Array:
    ops.ASSIGN(out[:1], 0)
    for done in (1 << n for n in range((out.size - 1).bit_length())):
        ops.ASSIGN(out[done : 2 * done], out[: min(done, out.size - done)] + done)
    return out


def _arange_arguments(call: Call) -> list[Any]:
    return [*(AclScalar(n, dt.int64) for n in (0, call.result.size, 1)), *as_they_are(call)]


plainly_moved = only_dtypes(*_MOVED_AS_THEY_ARE)

TABLE: Table = {
    ops.ASSIGN: [
        Composition(_assign_as_integers, moves_as_integers),
        Aclnn("InplaceCopy", broadcast_together, plainly_moved, row=_copy_row),
        Aclnn(
            "Flip",
            _flip_arguments,
            plainly_moved,
            lambda call: None if _is_plain_flip(call) else NOT_APPLICABLE,
            reads_reversed=True,
        ),
        Composition(_assign_backwards, lambda call: not call.operands[0].forward),
        Composition(
            lambda target, source: ops.ASSIGN(target, copy(source)),
            lambda call: (
                call.operands[0].forward
                and not call.operands[1].forward
                and not _is_plain_flip(call)
            ),
        ),
        COPY_IN_PIECES,
        Composition(_flip_by_gathering, _is_plain_flip),
        *(_copy_by_cast(dtype) for dtype in _MOVED_AS_THEY_ARE if dtype != dt.bool_),
        Composition(_assign_as_integers, lambda call: call.dtype == dt.bool_),
    ],
    ops.ASTYPE: [
        Aclnn("Cast", _cast_arguments, _inexact_cast, row=_cast_row),
        Composition(lambda x, dtype: cast(copy(x), dtype), _needs_dense_input),
        Composition(
            lambda x, dtype: copy(part(x, dtype, 0)),
            lambda call: _casts(call) == (dt.int32, dt.int8),
        ),
        Composition(
            lambda x, dtype: cast(cast(x, dt.float64), dtype),
            lambda call: _casts(call) == (dt.float32, dt.int64),
        ),
        _CastByCopy("InplaceCopy", lambda call: broadcast_together(call)[::-1], _inexact_cast),
    ],
    ops.WHERE: [
        elementwise(
            "SWhere",
            lambda call: (
                NOT_APPLICABLE if call.dtype.itemsize > 4 and call.dtype != dt.int64 else None
            ),
            saturating_floats,
        ),
        Composition(_where_as_integers, lambda call: call.dtype.kind not in "bi"),
    ],
    ops.IOTA: [Aclnn("Arange", _arange_arguments), Composition(_count_by_doubling)],
}
