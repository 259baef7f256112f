"""The standard's searching functions."""

from __future__ import annotations

import operator
from typing import Any, Literal, overload

import numpy as np

from aclnn_array._api.arguments import beside
from aclnn_array._api.keywords import with_keywords
from aclnn_array._api.standard.indexing import take
from aclnn_array._api.standard.manipulation import unstack
from aclnn_array._core import deferred
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand, as_scalar, not_scalar
from aclnn_array._core.call import common_device
from aclnn_array._core.device import host_device, opened
from aclnn_array._core.movement import as_array, copy
from aclnn_array._core.public import public
from aclnn_array._core.shapes import Axes
from aclnn_array._core.transfer import as_operand
from aclnn_array._ops.elementwise import filled
from aclnn_array._ops.extremes import ARGMAX, ARGMIN
from aclnn_array._ops.logic import WHERE
from aclnn_array._ops.reductions import normal_axes
from aclnn_array._ops.searching import COUNT_NONZERO, NONZERO, SEARCHSORTED


@public
def argmax(
    x: Operand, /, axis: int | None = None, *rest: Any, keepdims: bool = False, **more: Any
) -> Array:
    """The index of the first NaN along `axis`, or else of the first largest element."""
    if rest or more:
        return with_keywords(argmax, locals())
    return ARGMAX(x, None if axis is None else (operator.index(axis),), bool(keepdims))


@public
def argmin(
    x: Operand, /, axis: int | None = None, *rest: Any, keepdims: bool = False, **more: Any
) -> Array:
    """The index of the first NaN along `axis`, or else of the first smallest element."""
    if rest or more:
        return with_keywords(argmin, locals())
    return ARGMIN(x, None if axis is None else (operator.index(axis),), bool(keepdims))


@public
def nonzero(x: Operand, /) -> tuple[Array, ...]:
    """The indices of the elements that are not zero, one array for each axis. It waits."""
    source = as_array(x)
    if not source.ndim:
        raise ValueError("nonzero needs at least one axis: reshape a 0-d array first")
    found = NONZERO(source)
    deferred.settle(source.device, source)
    if source.device is not host_device() and 2 * found.shape[1] < source.size:
        found = copy(found)
    return unstack(found)


@public
def count_nonzero(x: Operand, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """How many elements along `axis` are not zero. NaN is not zero."""
    return COUNT_NONZERO(x, normal_axes(axis), bool(keepdims))


@public
def searchsorted(
    x1: Operand,
    x2: Operand,
    /,
    side: Literal["left", "right"] = "left",
    sorter: Operand | None = None,
) -> Array:
    """Where each element of `x2` would go in the vector `x1`, which is in the order of `sort`.

    `sorter` holds the indices that sort `x1`. They are checked like those of `take`. As the
    standard says, a Python float is first rounded to the dtype of a floating `x1`.
    """
    if side not in ("left", "right"):
        raise ValueError(f"side must be 'left' or 'right', not {side!r}")
    device = opened(common_device("searchsorted", (x1, x2, sorter)))
    ordered = as_operand(x1, device)
    if ordered.ndim != 1:
        raise ValueError(f"searchsorted searches a vector, not an array of shape {ordered.shape}")
    if sorter is not None:
        ordered = _in_order(ordered, sorter)
    if isinstance(x2, int) and ordered.dtype.kind in "iu":
        limits = np.iinfo(ordered.dtype)
        if not limits.min <= x2 <= limits.max:
            return as_scalar(filled(ordered, ordered.size if x2 > 0 else 0, dt.int64, ()))
    return SEARCHSORTED(ordered, beside(ordered, x2), side)


def _in_order(x: Array, sorter: Any) -> Array:
    indices = sorter if type(sorter) is Array else np.asarray(sorter)
    if indices.dtype.kind not in "iu":
        raise TypeError(f"sorter must hold integers, not {indices.dtype}")
    if indices.shape != x.shape:
        raise ValueError(f"sorter has shape {indices.shape}, but the vector has {x.shape}")
    return take(x, indices)


@overload
def where(condition: Operand, x1: Operand, x2: Operand, /) -> Array: ...
@overload
def where(condition: Operand, /) -> tuple[Array, ...]: ...
@public
def where(
    condition: Operand, x1: Operand | None = None, x2: Operand | None = None, /
) -> Array | tuple[Array, ...]:
    """Elements of `x1` where `condition` is true, and of `x2` elsewhere; alone, its `nonzero`."""
    if x1 is None or x2 is None:
        if x1 is not x2:
            raise ValueError("where takes both x1 and x2, or neither")
        return nonzero(condition)
    result = WHERE(condition, x1, x2)
    return result if result._layout.shape else not_scalar(result)
