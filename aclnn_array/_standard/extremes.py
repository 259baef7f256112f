"""The largest and smallest elements, and where they are. NaN counts as both."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.backend import Composition
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.dtypes import DType
from aclnn_array._core.movement import as_array
from aclnn_array._core.op import Op
from aclnn_array._core.shapes import Axes, Shape, as_axes, reduced
from aclnn_array._standard.clipping import maximum, minimum
from aclnn_array._standard.creation import full, iota
from aclnn_array._standard.logic import where
from aclnn_array._standard.manipulation import reshape
from aclnn_array._standard.reductions import normal_axes, reduction_signature
from aclnn_array._standard.ufuncs import Ufunc, of_kind


def _extreme(name: str, result: DType | None = None) -> Op:
    def infer(x: Given, axes: tuple[int, ...] | None, keepdims: bool) -> Signature:
        if not all(x.shape[axis] for axis in as_axes(axes, len(x.shape))):
            raise ValueError(f"{name} has no answer along an empty axis of shape {x.shape}")
        return reduction_signature(
            x, axes, keepdims, x.dtype, x.dtype if result is None else result
        )

    return Op(name, infer, ["axes", "keepdims"])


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


def max(
    x: Operand, /, axis: Axes = None, *, keepdims: bool = False, initial: Operand | None = None
) -> Array:
    """The largest element along `axis`, or NaN if there is one. An empty axis needs `initial`."""
    if initial is not None:
        return _starting_from(MAX, maximum, initial, as_array(x), normal_axes(axis), bool(keepdims))
    return MAX(x, normal_axes(axis), bool(keepdims))


def min(
    x: Operand, /, axis: Axes = None, *, keepdims: bool = False, initial: Operand | None = None
) -> Array:
    """The smallest element along `axis`, or NaN if there is one. An empty axis needs `initial`."""
    if initial is not None:
        return _starting_from(MIN, minimum, initial, as_array(x), normal_axes(axis), bool(keepdims))
    return MIN(x, normal_axes(axis), bool(keepdims))


def _starting_from(
    op: Op, choose: Ufunc, initial: Operand, x: Array, axes: Shape | None, keepdims: bool
) -> Array:
    shape = reduced(x.shape, as_axes(axes, x.ndim), keepdims)
    start = full(shape, initial, x.dtype, device=x.device)
    return choose(start, op(x, axes, keepdims)) if x.size else start


def argmax(x: Operand, /, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """The index of the first NaN along `axis`, or else of the first largest element."""
    return ARGMAX(x, None if axis is None else (operator.index(axis),), bool(keepdims))


def argmin(x: Operand, /, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """The index of the first NaN along `axis`, or else of the first smallest element."""
    return ARGMIN(x, None if axis is None else (operator.index(axis),), bool(keepdims))


def _first_equal_to(extreme: Op) -> Composition:
    def function(x: Array, axes: tuple[int] | None, keepdims: bool) -> Array:
        counted = as_axes(axes, x.ndim)
        shape = [length if axis in counted else 1 for axis, length in enumerate(x.shape)]
        positions = reshape(iota(math.prod(shape), x.device), shape)
        return MIN(where(x == extreme(x, axes, True), positions, x.size), axes, keepdims)

    return Composition(function, of_kind("biu"))


ARGMAX.compositions.append(_first_equal_to(MAX))
ARGMIN.compositions.append(_first_equal_to(MIN))
