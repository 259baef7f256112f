"""`all`, `any`, and what reductions share. Their first two parameters are `axes` and `keepdims`."""

from __future__ import annotations

import math
from functools import lru_cache

from aclnn_array._core import dtypes as dt
from aclnn_array._core.call import Call, Given, Signature
from aclnn_array._core.dtypes import DType
from aclnn_array._core.op import Kind, Op
from aclnn_array._core.shapes import Axes, as_axes, as_integers, reduced

# Sliding windows are reduced a stretch at a time. A stretch has 1.5 times the elements of their
# array, or more if it would be tiny or there would be too many stretches.
_MIN_STRETCH, _MAX_STRETCH, _MAX_STRETCHES = 1 << 15, 1 << 24, 128


def normal_axes(axis: Axes) -> tuple[int, ...] | None:
    return None if axis is None else as_integers(axis)


def reduction_signature(
    x: Given, axes: tuple[int, ...] | None, keepdims: bool, taken_in: DType, result: DType
) -> Signature:
    is_whole = axes is None and not keepdims
    shape = () if is_whole else reduced(x.shape, as_axes(axes, len(x.shape)), keepdims)
    return Signature((taken_in,), ((shape, result),))


def reduced_axes(call: Call) -> tuple[int, ...]:
    """The axes that a reduction runs over: non-negative, ascending, and possibly none."""
    return _ascending(call.param("axes"), call.operands[0].ndim)


@lru_cache(maxsize=1024)
def _ascending(axes: tuple[int, ...] | None, ndim: int) -> tuple[int, ...]:
    return tuple(sorted(as_axes(axes, ndim)))


def accumulator(dtype: DType) -> DType:
    """The dtype of a sum or product when the caller names none."""
    return dt.int64 if dtype.kind in "bi" else dt.uint64 if dtype.kind == "u" else dtype


def terms(call: Call) -> int:
    """How many elements go into each result of a reduction."""
    return math.prod(map(call.operands[0].shape.__getitem__, reduced_axes(call)))


def windows_at_once(count: int, width: int, span: int) -> int:
    """How many of `count` windows of `width` to reduce at once, over `span` elements."""
    share = min(count * width // _MAX_STRETCHES, _MAX_STRETCH)
    return max(1, max(3 * span // 2, share, _MIN_STRETCH) // width)


def _infer_truth(x: Given, axes: tuple[int, ...] | None, keepdims: bool) -> Signature:
    return reduction_signature(x, axes, keepdims, dt.bool_, dt.bool_)


ALL = Op("all", _infer_truth, ["axes", "keepdims"], kind=Kind.REDUCTION, dtypes="b", identity=True)
ANY = Op("any", _infer_truth, ["axes", "keepdims"], kind=Kind.REDUCTION, dtypes="b", identity=False)
