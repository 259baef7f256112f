"""The largest and smallest elements, and where they are. NaN counts as both."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.dtypes import DType
from aclnn_array._core.op import Kind, Op
from aclnn_array._core.shapes import as_axes
from aclnn_array._ops.creation import iota
from aclnn_array._ops.elementwise import of_kind
from aclnn_array._ops.logic import WHERE
from aclnn_array._ops.reductions import reduction_signature
from aclnn_array._ops.views import reshape


def _extreme(name: str, result: DType | None = None) -> Op:
    def infer(x: Given, axes: tuple[int, ...] | None, keepdims: bool) -> Signature:
        if not all(x.shape[axis] for axis in as_axes(axes, len(x.shape))):
            raise ValueError(f"{name} has no answer along an empty axis of shape {x.shape}")
        return reduction_signature(
            x, axes, keepdims, x.dtype, x.dtype if result is None else result
        )

    return Op(name, infer, ["axes", "keepdims"], kind=Kind.REDUCTION)


def without_nan(x: np.ndarray[Any, Any]) -> tuple[Any]:
    return (np.where(x == x, x, np.ones_like(x)),)


MAX = _extreme("max")
MIN = _extreme("min")
# Where there is a NaN, these may give any value.
MAX_OF_NUMBERS = MAX.restricted("max of numbers", without_nan)
MIN_OF_NUMBERS = MIN.restricted("min of numbers", without_nan)
# Their `axes` are one axis, or None for an index into the flattened array.
ARGMAX = _extreme("argmax", dt.int64)
ARGMIN = _extreme("argmin", dt.int64)


def _first_equal_to(extreme: Op) -> Callable[..., Array]:
    def function(x: Array, axes: tuple[int] | None, keepdims: bool) -> Array:
        counted = as_axes(axes, x.ndim)
        shape = [length if axis in counted else 1 for axis, length in enumerate(x.shape)]
        positions = reshape(iota(math.prod(shape), x.device), shape)
        return MIN(WHERE(x == extreme(x, axes, True), positions, x.size), axes, keepdims)

    return function


ARGMAX.composition(of_kind("biu"))(_first_equal_to(MAX))
ARGMIN.composition(of_kind("biu"))(_first_equal_to(MIN))
