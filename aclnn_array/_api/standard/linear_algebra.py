"""The standard's linear algebra functions that need no extension."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

from aclnn_array._api.arguments import on_one_device
from aclnn_array._api.keywords import with_keywords
from aclnn_array._api.standard.manipulation import permute_dims
from aclnn_array._api.ufuncs import Out, stored
from aclnn_array._core.array import Array, Operand, view
from aclnn_array._core.movement import as_array
from aclnn_array._core.public import public
from aclnn_array._core.shapes import as_axes, as_axis
from aclnn_array._ops.products import MATMUL, VECDOT
from aclnn_array._ops.views import reshape


@public(also="linalg.matrix_transpose")
def matrix_transpose(x: Operand, /) -> Array:
    """A view with the last two axes swapped."""
    source = x if type(x) is Array else as_array(x)
    shape, strides = source._layout.shape, source._layout.strides
    if len(shape) < 2:
        raise ValueError(f"a matrix transpose needs at least 2 axes, not shape {shape}")
    return view(source, shape[:-2] + shape[:-3:-1], strides[:-2] + strides[:-3:-1])


def with_axis_last(x: Array, axis: int) -> Array:
    axis = as_axis(axis, x.ndim)
    if axis == x.ndim - 1:
        return x
    return permute_dims(x, (*range(axis), *range(axis + 1, x.ndim), axis))


@public(also="linalg.matmul")
def matmul(x1: Operand, x2: Operand, /, out: Out = None, *rest: Any, **more: Any) -> Array:
    """The matrix product, `x1 @ x2`. Leading axes broadcast, and integers wrap."""
    if rest or more:
        return with_keywords(matmul, locals())
    return MATMUL(x1, x2) if out is None else stored(MATMUL(x1, x2), out)


@public(also="linalg.vecdot")
def vecdot(x1: Operand, x2: Operand, /, *rest: Any, axis: int = -1, **more: Any) -> Array:
    """The dot product of the vectors along `axis`, with those of `x1` conjugated."""
    if rest or more:
        return with_keywords(vecdot, locals())
    first, second = on_one_device("vecdot", (x1, x2))
    return VECDOT(with_axis_last(first, axis), with_axis_last(second, axis))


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


@public(also="linalg.tensordot")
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
