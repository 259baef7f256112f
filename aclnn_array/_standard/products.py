"""Matrix, tensor and vector products."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence

import aclnn_array as xp
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.movement import ASSIGN, cast, empty_as
from aclnn_array._core.op import Op
from aclnn_array._core.shapes import as_axes, as_axis, broadcast
from aclnn_array._standard.manipulation import on_one_device, permute_dims, reshape
from aclnn_array._standard.statistics import SUM
from aclnn_array._standard.ufuncs import Out, stored

# Products wait to be summed in a temporary of this many elements, or of an operand's size.
_PRODUCTS_AT_ONCE = 1 << 22


def with_axis_last(x: Array, axis: int) -> Array:
    axis = as_axis(axis, x.ndim)
    if axis == x.ndim - 1:
        return x
    return permute_dims(x, (*range(axis), *range(axis + 1, x.ndim), axis))


def _infer_matmul(x1: Given, x2: Given) -> Signature:
    left, right = x1.shape, x2.shape
    if not left or not right:
        raise ValueError("matmul needs at least one axis in each operand: use * for a scalar")
    if left[-1] != right[-2:][0]:
        raise ValueError(
            f"matmul cannot multiply shapes {left} and {right}: "
            f"rows of {left[-1]} elements meet columns of {right[-2:][0]}"
        )
    shape = broadcast(left[:-2], right[:-2]) + left[-2:-1] + right[1:][-1:]
    dtype = dt.promote(x1.dtype, x2.dtype)
    return Signature((dtype, dtype), ((shape, dtype),))


def _infer_vecdot(x1: Given, x2: Given) -> Signature:
    if x1.shape[-1] != x2.shape[-1]:
        raise ValueError(
            f"vecdot needs vectors of one length, not {x1.shape[-1]} and {x2.shape[-1]}"
        )
    dtype = dt.promote(x1.dtype, x2.dtype)
    return Signature((dtype, dtype), ((broadcast(x1.shape[:-1], x2.shape[:-1]), dtype),))


MATMUL = Op("matmul", _infer_matmul, identity=0)
# Along the last axis.
VECDOT = Op("vecdot", _infer_vecdot, identity=0)


def matmul(x1: Operand, x2: Operand, /, out: Out = None) -> Array:
    """The matrix product, `x1 @ x2`. Leading axes broadcast, and integers wrap."""
    return MATMUL(x1, x2) if out is None else stored(MATMUL(x1, x2), out)


def vecdot(x1: Operand, x2: Operand, /, *, axis: int = -1) -> Array:
    """The dot product of the vectors along `axis`, with those of `x1` conjugated."""
    first, second = on_one_device("vecdot", (x1, x2))
    return VECDOT(with_axis_last(first, axis), with_axis_last(second, axis))


def summed_products(x1: Array, x2: Array) -> Array:
    """The sum of `x1 * x2` along their last axis, a stretch at a time to bound the memory."""
    sums = math.prod(broadcast(x1.shape[:-1], x2.shape[:-1]))
    step = max(1, max(_PRODUCTS_AT_ONCE, x1.size, x2.size) // sums)

    def partial_sum(start: int) -> Array:
        stretch = (..., slice(start, start + step))
        return SUM(x1[stretch] * x2[stretch], (-1,), False, x1.dtype)

    total = partial_sum(0)
    for start in range(step, x1.shape[-1], step):
        total += partial_sum(start)
    return total


@VECDOT.composition(lambda call: not dt.is_half(call.dtype))
def _vecdot_by_sums(x1: Array, x2: Array) -> Array:
    return summed_products(xp.conj(x1) if x1.dtype.kind == "c" else x1, x2)


def _contracted_axes(
    axes: int | Sequence[int | Sequence[int]], ndim1: int, ndim2: int
) -> tuple[tuple[int, ...], tuple[int, ...]]:
    if isinstance(axes, Sequence):
        if len(axes) != 2:
            raise ValueError(f"tensordot takes a count or two sequences of axes, not {axes}")
        return as_axes(axes[0], ndim1), as_axes(axes[1], ndim2)
    count = operator.index(axes)
    if not 0 <= count <= min(ndim1, ndim2):
        raise ValueError(f"tensordot cannot contract {count} axes of ranks {ndim1} and {ndim2}")
    return tuple(range(ndim1 - count, ndim1)), tuple(range(count))


def tensordot(x1: Operand, x2: Operand, /, axes: int | Sequence[int | Sequence[int]] = 2) -> Array:
    """The sum of products over pairs of axes: for a count, the last of `x1` and first of `x2`.

    Nothing is conjugated, and paired axes do not broadcast.
    """
    first, second = on_one_device("tensordot", (x1, x2))
    inner1, inner2 = _contracted_axes(axes, first.ndim, second.ndim)
    lengths1, lengths2 = [first.shape[i] for i in inner1], [second.shape[i] for i in inner2]
    if lengths1 != lengths2:
        raise ValueError(f"tensordot cannot pair axes of lengths {lengths1} with {lengths2}")
    outer1 = [i for i in range(first.ndim) if i not in inner1]
    outer2 = [i for i in range(second.ndim) if i not in inner2]
    rows, columns = [first.shape[i] for i in outer1], [second.shape[i] for i in outer2]
    inner = math.prod(lengths1)
    left = reshape(permute_dims(first, (*outer1, *inner1)), (math.prod(rows), inner))
    right = reshape(permute_dims(second, (*inner2, *outer2)), (inner, math.prod(columns)))
    return reshape(MATMUL(left, right), (*rows, *columns))


def outer(x1: Operand, x2: Operand, /) -> Array:
    """The matrix of products of each element of one vector with each of another."""
    first, second = on_one_device("outer", (x1, x2))
    if first.ndim != 1 or second.ndim != 1:
        raise ValueError(f"outer needs two vectors, not shapes {first.shape} and {second.shape}")
    return first[:, None] * second


def cross(x1: Operand, x2: Operand, /, *, axis: int = -1) -> Array:
    """The cross product of the 3-element vectors along `axis`."""
    a, b = (with_axis_last(x, axis) for x in on_one_device("cross", (x1, x2)))
    if a.shape[-1] != 3 or b.shape[-1] != 3:
        raise ValueError(f"cross needs vectors of length 3, not {a.shape[-1]} and {b.shape[-1]}")
    dtype, shape = dt.promote(a.dtype, b.dtype), list(broadcast(a.shape[:-1], b.shape[:-1]))
    if dtype == dt.bool_:
        raise TypeError("cross is not defined for bool")
    shape.insert(as_axis(axis, len(shape) + 1), 3)
    result = empty_as(a, tuple(shape), dtype)
    a, b = (cast(x, dt.float32 if dt.is_half(dtype) else dtype) for x in (a, b))
    for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
        component = a[..., j] * b[..., k]
        component -= a[..., k] * b[..., j]
        ASSIGN(with_axis_last(result, axis)[..., i], component)
    return result
