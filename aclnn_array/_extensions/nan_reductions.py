"""Reductions that leave NaN out. Where nothing is left they give NaN, with no warning."""

from __future__ import annotations

import math
from collections.abc import Callable

import aclnn_array as xp
from aclnn_array._core import deferred
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.backend import Composition
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.dtypes import DType, DTypeLike
from aclnn_array._core.movement import as_array, cast
from aclnn_array._core.op import Op
from aclnn_array._core.shapes import Axes
from aclnn_array._extensions.operands import is_inexact
from aclnn_array._standard.extremes import MAX, MIN
from aclnn_array._standard.matrices import floating
from aclnn_array._standard.reductions import normal_axes, reduction_signature
from aclnn_array._standard.statistics import MEAN


def _replaced(a: Operand, value: float) -> Array:
    x = as_array(a)
    if not is_inexact(x):
        return x
    # A complex infinity must be beyond every number in both of its parts.
    fill = complex(value, value) if x.dtype.kind == "c" and math.isinf(value) else value
    return xp.where(xp.isnan(x), fill, x)


def _extreme(name: str, plain: Op, loser: float) -> Op:
    def composed(x: Array, axes: tuple[int, ...] | None, keepdims: bool) -> Array:
        if not is_inexact(x):
            return plain(x, axes, keepdims)
        nothing = xp.all(xp.isnan(x), axis=axes, keepdims=keepdims)
        return xp.where(nothing, math.nan, plain(_replaced(x, loser), axes, keepdims))

    op = Op(name, plain.infer, plain.params)
    op.compositions.append(Composition(composed))
    return op


NANMAX = _extreme("nanmax", MAX, -math.inf)
NANMIN = _extreme("nanmin", MIN, math.inf)


def _infer_total(x: Given, axes: tuple[int, ...] | None, keepdims: bool) -> Signature:
    if dt.kind(x.dtype) not in "fc":
        raise TypeError(f"{x.dtype} has no NaN to leave out")
    return reduction_signature(x, axes, keepdims, x.dtype, x.dtype)


NANSUM = Op("nansum", _infer_total, ["axes", "keepdims"], identity=0)
NANMEAN = Op("nanmean", _infer_total, ["axes", "keepdims"], shortcut=MEAN.shortcut)


@NANSUM.composition()
def _sum_with_zeros(x: Array, axes: tuple[int, ...] | None, keepdims: bool) -> Array:
    return xp.sum(_replaced(x, 0), axes, keepdims=keepdims)


@NANMEAN.composition(lambda call: not dt.is_half(call.dtype))
def _mean_of_numbers(x: Array, axes: tuple[int, ...] | None, keepdims: bool) -> Array:
    return _mean_of(x, x == x, axes, keepdims)


def nanmax(a: Operand, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """The largest element along `axis` that is not NaN."""
    return NANMAX(as_array(a), normal_axes(axis), bool(keepdims))


def nanmin(a: Operand, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """The smallest element along `axis` that is not NaN."""
    return NANMIN(as_array(a), normal_axes(axis), bool(keepdims))


def _position(
    locate: Callable[..., Array], x: Array, loser: float, axis: int | None, keepdims: bool
) -> Array:
    found = locate(_replaced(x, loser), axis, keepdims=keepdims)
    if is_inexact(x):
        nothing = xp.all(xp.isnan(x), axis=axis)
        deferred.forbid(nothing, lambda: ValueError("All-NaN slice encountered"))
    return found


def nanargmax(a: Operand, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """`argmax` without NaN. A slice of only NaN is a ValueError, and looking for one is a wait."""
    return _position(xp.argmax, as_array(a), -math.inf, axis, keepdims)


def nanargmin(a: Operand, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """`argmin` without NaN. A slice of only NaN is a ValueError, and looking for one is a wait."""
    return _position(xp.argmin, as_array(a), math.inf, axis, keepdims)


def nansum(
    a: Operand, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
) -> Array:
    """`sum`, with NaN counted as 0."""
    x = as_array(a)
    if is_inexact(x) and (dtype is None or dt.as_dtype(dtype) == x.dtype):
        return NANSUM(x, normal_axes(axis), bool(keepdims))
    return xp.sum(_replaced(x, 0), axis, dtype, keepdims=keepdims)


def nanprod(
    a: Operand, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
) -> Array:
    """`prod`, with NaN counted as 1."""
    return xp.prod(_replaced(a, 1), axis, dtype, keepdims=keepdims)


def nancumsum(a: Operand, axis: int | None = None, dtype: DTypeLike | None = None) -> Array:
    """Running sums, with NaN counted as 0. By default `a` is flattened."""
    x = _replaced(a, 0)
    return xp.cumulative_sum(xp.reshape(x, -1) if axis is None else x, axis, dtype)


def nancumprod(a: Operand, axis: int | None = None, dtype: DTypeLike | None = None) -> Array:
    """Running products, with NaN counted as 1. By default `a` is flattened."""
    x = _replaced(a, 1)
    return xp.cumulative_prod(xp.reshape(x, -1) if axis is None else x, axis, dtype)


def _in_floats(name: str, a: Operand, dtype: DTypeLike | None) -> tuple[Array, DType]:
    """`a` in the dtype that it is computed in, and the dtype of its mean."""
    x = as_array(a)
    result = floating(x.dtype) if dtype is None else dt.as_dtype(dtype)
    if dt.kind(result) not in ("c" if x.dtype.kind == "c" else "fc"):
        raise TypeError(f"{name} of {x.dtype} cannot be computed in {result}")
    return cast(x, dt.float32 if dt.is_half(result) else result), result


def _mean_of(x: Array, kept: Array, axis: Axes, keepdims: bool, ddof: float = 0) -> Array:
    """The sum of the kept elements over their count less `ddof`; NaN unless that is positive."""
    total = xp.sum(xp.where(kept, x, 0), axis, keepdims=keepdims)
    count = cast(xp.count_nonzero(kept, axis, keepdims=keepdims), dt.real_part(x.dtype))
    if ddof:
        count -= ddof
    return total / xp.where(count > 0, count, math.nan)


def nanmean(
    a: Operand, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
) -> Array:
    """The mean along `axis` of the elements that are not NaN."""
    x, result = _in_floats("nanmean", a, dtype)
    return cast(NANMEAN(x, normal_axes(axis), bool(keepdims)), result)


def _variance(x: Array, axis: Axes, keepdims: bool, ddof: float, correction: float | None) -> Array:
    if correction and ddof:
        raise ValueError("ddof and correction are one setting: give only one of them")
    deviations = x - NANMEAN(x, normal_axes(axis), True)
    if x.dtype.kind == "c":
        squares = xp.square(xp.real(deviations)) + xp.square(xp.imag(deviations))
    else:
        squares = xp.multiply(deviations, deviations, out=deviations)
    return _mean_of(squares, x == x, axis, keepdims, float(correction or ddof))


def nanvar(
    a: Operand,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
    correction: float | None = None,
) -> Array:
    """The variance along `axis` of the `n` elements that are not NaN, over `n - ddof`."""
    x, result = _in_floats("nanvar", a, dtype)
    return cast(_variance(x, axis, keepdims, ddof, correction), dt.real_part(result))


def nanstd(
    a: Operand,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
    correction: float | None = None,
) -> Array:
    """The square root of `nanvar`."""
    x, result = _in_floats("nanstd", a, dtype)
    return cast(xp.sqrt(_variance(x, axis, keepdims, ddof, correction)), dt.real_part(result))
