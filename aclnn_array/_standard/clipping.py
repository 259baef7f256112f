"""The larger or smaller of two elements, and `clip`. A NaN in any operand gives NaN."""

from __future__ import annotations

from typing import Any, Unpack

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import SCALAR_TYPES, Array, Operand, as_scalar
from aclnn_array._core.backend import Composition
from aclnn_array._core.call import Given, Signature, common_device, promotable
from aclnn_array._core.device import opened
from aclnn_array._core.dtypes import DType
from aclnn_array._core.movement import cast, copy
from aclnn_array._core.op import Op
from aclnn_array._core.tracing import plain
from aclnn_array._core.transfer import as_operand
from aclnn_array._standard.classification import isnan
from aclnn_array._standard.comparison import GREATER, GREATER_EQUAL, LESS, LESS_EQUAL
from aclnn_array._standard.logic import logical_and, logical_or, where
from aclnn_array._standard.ufuncs import (
    Keywords,
    Out,
    apply,
    elementwise_signature,
    of_kind,
    stored,
    ufunc_op,
    with_methods,
)

_KIND_RANKS = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}


def _extreme(name: str, ufunc: np.ufunc, beats: Op, yields_to: Op) -> Op:
    def by_order(x1: Any, x2: Any) -> Array:
        if type(x2) is not Array and x2 == x2:
            return where(yields_to(x1, x2), x2, x1)
        if type(x1) is not Array and x1 == x1:
            return where(beats(x1, x2), x1, x2)
        if type(x1) is not Array:
            return by_order(x2, x1)
        wins = beats(x1, x2)
        return where(wins | isnan(x1) if dt.kind(x1.dtype) == "f" else wins, x1, x2)

    op = ufunc_op(name, ufunc)
    op.compositions.append(Composition(by_order, of_kind("iuf"), takes_scalars=True))
    return op


def _infer_clip(*operands: Given) -> Signature:
    return elementwise_signature(operands, *[dt.promote(*(x.dtype for x in operands))] * 4)


MAXIMUM = _extreme("maximum", np.maximum, GREATER, LESS_EQUAL)
MINIMUM = _extreme("minimum", np.minimum, LESS, GREATER_EQUAL)
CLIP = Op("clip", _infer_clip, elementwise=True)


@with_methods
def maximum(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The larger of each pair, or NaN if either is. Of 0.0 and -0.0 it may give either."""
    return apply(MAXIMUM, out, keywords, x1, x2)


@with_methods
def minimum(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The smaller of each pair, or NaN if either is. Of 0.0 and -0.0 it may give either."""
    return apply(MINIMUM, out, keywords, x1, x2)


def clip(
    x: Operand, /, min: Operand | None = None, max: Operand | None = None, out: Out = None
) -> Array:
    """Each element limited to the range from `min` to `max`. Where they cross, `max` wins.

    The result has the dtype of `x`, unless a bound is of a higher kind (a float for integers, say).
    """
    if type(x) is not Array:
        x = as_operand(x, opened(common_device("clip", (min, max, out))))
    if min is None:
        if max is None:
            return stored(as_scalar(copy(x)), out)
        return minimum(x, _as_bound(max, x), out)
    if max is None:
        return maximum(x, _as_bound(min, x), out)
    return apply(CLIP, out, {}, x, _as_bound(min, x), _as_bound(max, x))


def _as_bound(bound: Any, x: Array) -> Any:
    """`bound` as the nearest values that do not promote `x`, unless it is of a higher kind."""
    if type(plain(bound)) is float:
        return bound
    if isinstance(bound, int | np.integer) and x.dtype.kind in "iu":
        return _nearest_integer(int(bound), x.dtype)
    if type(bound) is not Array and not isinstance(bound, SCALAR_TYPES):
        bound = as_operand(bound, x.device)
    dtype = promotable(bound)
    if isinstance(dtype, type) or _KIND_RANKS[dt.kind(dtype)] > _KIND_RANKS[dt.kind(x.dtype)]:
        return bound
    if type(bound) is not Array:
        return bound.item() if isinstance(bound, np.generic) else bound
    if x.dtype.kind in "iu" and not dt.can_cast(dtype, x.dtype, "safe"):
        limits = np.iinfo(x.dtype)
        bound = clip(bound, limits.min, limits.max)
    return cast(bound, x.dtype)


def _nearest_integer(value: int, dtype: DType) -> int:
    limits = np.iinfo(dtype)
    return min(max(value, limits.min), limits.max)


MAXIMUM.compositions.append(Composition(logical_or, of_kind("b")))
MINIMUM.compositions.append(Composition(logical_and, of_kind("b")))


@CLIP.composition(takes_scalars=True)
def _clip_by_extremes(x: Array, low: Any, high: Any) -> Array:
    return minimum(maximum(x, low), high)
