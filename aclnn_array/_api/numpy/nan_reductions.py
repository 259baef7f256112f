"""Reductions that leave NaN out. Where nothing is left they give NaN, with no warning."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from aclnn_array._api.keywords import with_keywords
from aclnn_array._api.standard import statistics, utility
from aclnn_array._api.standard.elementwise import imag, isnan, multiply, real, sqrt, square
from aclnn_array._api.standard.searching import argmax, argmin
from aclnn_array._api.standard.statistics import cumulative_prod, cumulative_sum, prod
from aclnn_array._core import deferred
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.dtypes import DType, DTypeLike
from aclnn_array._core.movement import as_array, cast
from aclnn_array._core.public import public
from aclnn_array._core.shapes import Axes
from aclnn_array._ops.elementwise import is_inexact
from aclnn_array._ops.matrices import floating
from aclnn_array._ops.nan_reductions import NANMAX, NANMEAN, NANMIN, NANSUM, mean_of, nan_replaced
from aclnn_array._ops.reductions import normal_axes
from aclnn_array._ops.views import reshape


@public
def nanmax(a: Operand, axis: Axes = None, *rest: Any, keepdims: bool = False, **more: Any) -> Array:
    """The largest element along `axis` that is not NaN."""
    if rest or more:
        return with_keywords(nanmax, locals())
    return NANMAX(as_array(a), normal_axes(axis), bool(keepdims))


@public
def nanmin(a: Operand, axis: Axes = None, *rest: Any, keepdims: bool = False, **more: Any) -> Array:
    """The smallest element along `axis` that is not NaN."""
    if rest or more:
        return with_keywords(nanmin, locals())
    return NANMIN(as_array(a), normal_axes(axis), bool(keepdims))


def _position(
    locate: Callable[..., Array], x: Array, loser: float, axis: int | None, keepdims: bool
) -> Array:
    found = locate(nan_replaced(x, loser), axis, keepdims=keepdims)
    if is_inexact(x):
        nothing = utility.all(isnan(x), axis=axis)
        deferred.forbid(nothing, lambda: ValueError("All-NaN slice encountered"))
    return found


@public
def nanargmax(
    a: Operand, axis: int | None = None, *rest: Any, keepdims: bool = False, **more: Any
) -> Array:
    """`argmax` without NaN. A slice of only NaN is a ValueError, and looking for one is a wait."""
    if rest or more:
        return with_keywords(nanargmax, locals())
    return _position(argmax, as_array(a), -math.inf, axis, keepdims)


@public
def nanargmin(
    a: Operand, axis: int | None = None, *rest: Any, keepdims: bool = False, **more: Any
) -> Array:
    """`argmin` without NaN. A slice of only NaN is a ValueError, and looking for one is a wait."""
    if rest or more:
        return with_keywords(nanargmin, locals())
    return _position(argmin, as_array(a), math.inf, axis, keepdims)


@public
def nansum(
    a: Operand,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *rest: Any,
    keepdims: bool = False,
    **more: Any,
) -> Array:
    """`sum`, with NaN counted as 0."""
    if rest or more:
        return with_keywords(nansum, locals())
    x = as_array(a)
    if is_inexact(x) and (dtype is None or dt.as_dtype(dtype) == x.dtype):
        return NANSUM(x, normal_axes(axis), bool(keepdims))
    return statistics.sum(nan_replaced(x, 0), axis, dtype, keepdims=keepdims)


@public
def nanprod(
    a: Operand,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *rest: Any,
    keepdims: bool = False,
    **more: Any,
) -> Array:
    """`prod`, with NaN counted as 1."""
    if rest or more:
        return with_keywords(nanprod, locals())
    return prod(nan_replaced(a, 1), axis, dtype, keepdims=keepdims)


@public
def nancumsum(
    a: Operand, axis: int | None = None, dtype: DTypeLike | None = None, *rest: Any, **more: Any
) -> Array:
    """Running sums, with NaN counted as 0. By default `a` is flattened."""
    if rest or more:
        return with_keywords(nancumsum, locals())
    x = nan_replaced(a, 0)
    return cumulative_sum(reshape(x, -1) if axis is None else x, axis, dtype)


@public
def nancumprod(
    a: Operand, axis: int | None = None, dtype: DTypeLike | None = None, *rest: Any, **more: Any
) -> Array:
    """Running products, with NaN counted as 1. By default `a` is flattened."""
    if rest or more:
        return with_keywords(nancumprod, locals())
    x = nan_replaced(a, 1)
    return cumulative_prod(reshape(x, -1) if axis is None else x, axis, dtype)


def _in_floats(name: str, a: Operand, dtype: DTypeLike | None) -> tuple[Array, DType]:
    """`a` in the dtype that it is computed in, and the dtype of its mean."""
    x = as_array(a)
    result = floating(x.dtype) if dtype is None else dt.as_dtype(dtype)
    if dt.kind(result) not in ("c" if x.dtype.kind == "c" else "fc"):
        raise TypeError(f"{name} of {x.dtype} cannot be computed in {result}")
    return cast(x, dt.widened(result)), result


@public
def nanmean(
    a: Operand,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *rest: Any,
    keepdims: bool = False,
    **more: Any,
) -> Array:
    """The mean along `axis` of the elements that are not NaN."""
    if rest or more:
        return with_keywords(nanmean, locals())
    x, result = _in_floats("nanmean", a, dtype)
    return cast(NANMEAN(x, normal_axes(axis), bool(keepdims)), result)


def _variance(x: Array, axis: Axes, keepdims: bool, ddof: float, correction: float | None) -> Array:
    if correction and ddof:
        raise ValueError("ddof and correction are one setting: give only one of them")
    deviations = x - NANMEAN(x, normal_axes(axis), True)
    if x.dtype.kind == "c":
        squares = square(real(deviations)) + square(imag(deviations))
    else:
        squares = multiply(deviations, deviations, out=deviations)
    return mean_of(squares, x == x, axis, keepdims, float(correction or ddof))


@public
def nanvar(
    a: Operand,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *rest: Any,
    ddof: float = 0,
    keepdims: bool = False,
    correction: float | None = None,
    **more: Any,
) -> Array:
    """The variance along `axis` of the `n` elements that are not NaN, over `n - ddof`."""
    if rest or more:
        return with_keywords(nanvar, locals())
    x, result = _in_floats("nanvar", a, dtype)
    return cast(_variance(x, axis, keepdims, ddof, correction), dt.real_part(result))


@public
def nanstd(
    a: Operand,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *rest: Any,
    ddof: float = 0,
    keepdims: bool = False,
    correction: float | None = None,
    **more: Any,
) -> Array:
    """The square root of `nanvar`."""
    if rest or more:
        return with_keywords(nanstd, locals())
    x, result = _in_floats("nanstd", a, dtype)
    return cast(sqrt(_variance(x, axis, keepdims, ddof, correction)), dt.real_part(result))
