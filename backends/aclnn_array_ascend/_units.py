"""Calls that CANN moves to the AI CPU although their dtype has a kernel on the AI Core.

The rules are those of CANN 9.1's first phase, and look at the arguments as they are described.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.shapes import merge_axes
from aclnn_array_ascend import _facts as facts
from aclnn_array_ascend._launch import Tensor, tensors_among

_DENSE_COMPLEX_ONLY = ("aclnnAdd", "aclnnSub", "aclnnMul", "aclnnAbs")
# A strided write with gaps along two or three axes needs rows of this many elements.
_MIN_ROW = 32
# aclnnIndexPutImpl is fast for the dtypes that the chip can add atomically.
_ATOMIC_ON_A2 = ("bool", "int8", "int32", "float16", "bfloat16", "float32")
_ATOMIC = {
    "a2": _ATOMIC_ON_A2,
    "a3": _ATOMIC_ON_A2,
    "310b": ("bool", "int32", "float16", "bfloat16", "float32"),
}


def is_dense(tensor: Tensor) -> bool:
    return merge_axes(tensor.shape, tensor.strides)[1][0] in ((), (1,))


def moves_to_ai_cpu(
    operator: str, chip: str | None, arguments: Sequence[Any], written: Sequence[Tensor]
) -> bool:
    """Whether any kernel of this launch, the hidden copies included, leaves the AI Core."""
    if any(_is_stored_by_ai_cpu(tensor, chip) for tensor in written if not is_dense(tensor)):
        return True
    if operator in _DENSE_COMPLEX_ONLY:
        return any(x.dtype == dt.complex64 and not is_dense(x) for x in tensors_among(arguments))
    if operator == "aclnnInplaceScatter":  # Its docs name no unit, but an AI Core has no float64.
        return bool(arguments[0].dtype == dt.float64)
    if operator == "aclnnIndexPutImpl" and chip != "950":
        target, indices, _, accumulates, _ = arguments
        return _is_put_by_ai_cpu(target, indices.members, accumulates, chip or "a2")
    return False


def _is_stored_by_ai_cpu(out: Tensor, chip: str | None) -> bool:
    """For an output that is not dense, which CANN fills from its workspace."""
    axes = sorted(zip(out.strides, out.shape, strict=True), reverse=True)
    strides, shape = zip(*axes, strict=True)
    transposed = is_dense(out._replace(shape=shape, strides=strides))
    row = "src=transposed" if transposed else "dst=strided"
    copy = facts.support("aclnnInplaceCopy", row, chip, out.dtype.name)
    if copy is None or copy.unit == facts.AI_CPU:
        return True
    return not (transposed or chip == "950" or _has_simple_gaps(out))


def _has_simple_gaps(out: Tensor) -> bool:
    """CANN does not skip axes of length 1 here, so their strides count as gaps too."""
    shape, strides = (*out.shape, 1), (*out.strides, 1)
    gaps = [i for i in range(len(out.shape)) if strides[i] != shape[i + 1] * strides[i + 1]]
    row = math.prod(shape[gaps[-1] + 1 :])
    if any(strides[axis] < row for axis in gaps):
        return False
    return len(gaps) == 1 or (len(gaps) <= 3 and row >= _MIN_ROW)


def _is_put_by_ai_cpu(target: Tensor, indices: Sequence[Tensor], adds: bool, chip: str) -> bool:
    if target.dtype.name in _ATOMIC.get(chip, ()):
        return False
    count, row = math.prod(indices[0].shape), math.prod(target.shape[len(indices) :])
    if count > 100 or row > 128:
        adds_floats = adds and target.dtype in (dt.float16, dt.float32)
        return not adds_floats or (count > 20_000 and row <= 1024)
    return row <= 100 and (row > 70 or math.prod(target.shape) > 5_400_000)
