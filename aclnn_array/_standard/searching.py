"""Counting and binary search."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

import aclnn_array as xp
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import SCALAR_TYPES, Array, Operand, as_scalar
from aclnn_array._core.call import Given, Signature, common_device, promotable
from aclnn_array._core.device import Device, opened
from aclnn_array._core.movement import cast
from aclnn_array._core.op import Op
from aclnn_array._core.scalars import host_scalar
from aclnn_array._core.shapes import Axes
from aclnn_array._core.tracing import plain
from aclnn_array._core.transfer import as_operand, fed, from_host, host_data
from aclnn_array._standard.reductions import normal_axes, reduction_signature
from aclnn_array._standard.statistics import SUM
from aclnn_array._standard.ufuncs import filled


def _infer_count(x: Given, axes: tuple[int, ...] | None, keepdims: bool) -> Signature:
    return reduction_signature(x, axes, keepdims, x.dtype, dt.int64)


def _infer_search(x1: Given, x2: Given, side: str) -> Signature:
    dtype = dt.promote(x1.dtype, x2.dtype)
    return Signature((dtype, dtype), ((x2.shape, dt.int64),))


COUNT_NONZERO = Op("count_nonzero", _infer_count, ["axes", "keepdims"], identity=0)
# Its first operand is a sorted vector.
SEARCHSORTED = Op("searchsorted", _infer_search, ["side"], identity=0)


def count_nonzero(x: Operand, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """How many elements along `axis` are not zero. NaN is not zero."""
    return COUNT_NONZERO(x, normal_axes(axis), bool(keepdims))


@COUNT_NONZERO.composition()
def _count_by_sum(x: Array, axes: tuple[int, ...] | None, keepdims: bool) -> Array:
    return SUM(cast(x, dt.bool_), axes, keepdims, None)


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
    return xp.take(x, indices)


def beside(x: Array, other: Operand) -> Array:
    """`other` as an array on the device of `x`. A Python scalar adapts to the dtype of `x`."""
    if isinstance(number := plain(other), SCALAR_TYPES):
        return _scalar_array(other, dt.promote(x.dtype, promotable(number)), x.device)
    return as_operand(other, x.device)


def strong_beside(x: Array, other: Operand) -> Array:
    """`other` as an array on the device of `x`. A Python scalar promotes as `asarray` of it does.

    It is converted straight to the common dtype, so `default_float` never rounds it on the way.
    """
    if isinstance(number := plain(other), SCALAR_TYPES):
        own = host_data(0.0 if _is_huge(number) else number).dtype
        return _scalar_array(other, dt.promote(x.dtype, own), x.device)
    return as_operand(other, x.device)


def _is_huge(number: Any) -> bool:
    """An integer that no dtype holds is taken as a float."""
    return type(number) is int and not -(2**63) <= number < 2**64


def _scalar_array(number: Any, dtype: dt.DType, device: Device) -> Array:
    x = fed(number, dtype, device)
    return from_host(host_scalar(number, dtype), device) if x is None else x
