"""The standard's statistical functions. NaN counts as both the largest and the smallest element."""

from __future__ import annotations

from typing import Any

from aclnn_array._api.arguments import with_accumulator
from aclnn_array._api.keywords import with_keywords
from aclnn_array._api.standard.creation import full
from aclnn_array._api.standard.data_types import convertible
from aclnn_array._api.standard.elementwise import maximum, minimum
from aclnn_array._api.ufuncs import Ufunc
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.dtypes import DTypeLike
from aclnn_array._core.errors import UnsupportedFormError
from aclnn_array._core.movement import ASSIGN, as_array, cast, empty_as
from aclnn_array._core.op import Op
from aclnn_array._core.public import public
from aclnn_array._core.shapes import Axes, Shape, as_axes, as_axis, reduced
from aclnn_array._ops.extremes import MAX, MIN
from aclnn_array._ops.joining import along, resized
from aclnn_array._ops.reductions import normal_axes
from aclnn_array._ops.scans import CUMULATIVE_PROD, CUMULATIVE_SUM
from aclnn_array._ops.statistics import MEAN, PROD, STD, SUM, VAR


@public
def sum(
    x: Operand,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *rest: Any,
    keepdims: bool = False,
    **more: Any,
) -> Array:
    """The sum along `axis`. Integers add up in 64 bits, and 16-bit floats in float32."""
    if rest or more:
        return with_keywords(sum, locals())
    if dtype is not None:
        x, dtype = with_accumulator(x, dtype)
    return SUM(x, None if axis is None else normal_axes(axis), bool(keepdims), dtype)


@public
def prod(
    x: Operand,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *rest: Any,
    keepdims: bool = False,
    **more: Any,
) -> Array:
    """The product along `axis`. Integers multiply in 64 bits, and 16-bit floats in float32."""
    if rest or more:
        return with_keywords(prod, locals())
    x, dtype = with_accumulator(x, dtype)
    return PROD(x, normal_axes(axis), bool(keepdims), dtype)


@public
def mean(
    x: Operand,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *rest: Any,
    keepdims: bool = False,
    **more: Any,
) -> Array:
    """The arithmetic mean along `axis`. Integers give float64, and an empty axis gives NaN."""
    if rest or more:
        return with_keywords(mean, locals())
    return MEAN(x if dtype is None else _taken_in(x, dtype), normal_axes(axis), bool(keepdims))


@public
def var(
    x: Operand,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *rest: Any,
    correction: float = 0.0,
    ddof: float = 0,
    keepdims: bool = False,
    **more: Any,
) -> Array:
    """The variance along `axis`, with the divisor `n - correction`. NaN if that is not positive.

    `ddof` is NumPy's name for `correction`.
    """
    if rest or more:
        return with_keywords(var, locals())
    source = x if dtype is None else _taken_in(x, dtype)
    return VAR(source, normal_axes(axis), bool(keepdims), _as_correction(correction, ddof))


@public
def std(
    x: Operand,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *rest: Any,
    correction: float = 0.0,
    ddof: float = 0,
    keepdims: bool = False,
    **more: Any,
) -> Array:
    """The standard deviation along `axis`: the square root of `var`."""
    if rest or more:
        return with_keywords(std, locals())
    source = x if dtype is None else _taken_in(x, dtype)
    return STD(source, normal_axes(axis), bool(keepdims), _as_correction(correction, ddof))


def _taken_in(x: Operand, dtype: DTypeLike) -> Array:
    source, chosen = as_array(x), dt.as_dtype(dtype)
    if dt.kind(chosen) not in "fc":
        raise UnsupportedFormError(
            f"a mean or spread is computed in a floating dtype, not in {chosen}"
        )
    return cast(convertible(source, chosen), chosen)


def _as_correction(correction: float, ddof: float) -> float:
    if ddof != 0:
        if correction != 0:
            raise ValueError("ddof and correction are the same thing: give only one")
        correction = ddof
    if not hasattr(correction, "__float__"):  # `float` would also read text.
        raise TypeError(f"correction must be a real number, not {correction!r}")
    return float(correction)


@public(also="amax")
def max(
    x: Operand,
    /,
    axis: Axes = None,
    *rest: Any,
    keepdims: bool = False,
    initial: Operand | None = None,
    **more: Any,
) -> Array:
    """The largest element along `axis`, or NaN if there is one. An empty axis needs `initial`."""
    if rest or more:
        return with_keywords(max, locals())
    if initial is not None:
        return _starting_from(MAX, maximum, initial, as_array(x), normal_axes(axis), bool(keepdims))
    return MAX(x, normal_axes(axis), bool(keepdims))


@public(also="amin")
def min(
    x: Operand,
    /,
    axis: Axes = None,
    *rest: Any,
    keepdims: bool = False,
    initial: Operand | None = None,
    **more: Any,
) -> Array:
    """The smallest element along `axis`, or NaN if there is one. An empty axis needs `initial`."""
    if rest or more:
        return with_keywords(min, locals())
    if initial is not None:
        return _starting_from(MIN, minimum, initial, as_array(x), normal_axes(axis), bool(keepdims))
    return MIN(x, normal_axes(axis), bool(keepdims))


def _starting_from(
    op: Op, choose: Ufunc, initial: Operand, x: Array, axes: Shape | None, keepdims: bool
) -> Array:
    shape = reduced(x.shape, as_axes(axes, x.ndim), keepdims)
    start = full(shape, initial, x.dtype, device=x.device)
    return choose(start, op(x, axes, keepdims)) if x.size else start


@public
def cumulative_sum(
    x: Operand,
    /,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    *rest: Any,
    include_initial: bool = False,
    **more: Any,
) -> Array:
    """Running sums along `axis`, in the dtype of `sum`. `include_initial` puts a 0 first."""
    if rest or more:
        return with_keywords(cumulative_sum, locals())
    return _scan(CUMULATIVE_SUM, x, axis, dtype, include_initial)


@public
def cumulative_prod(
    x: Operand,
    /,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    *rest: Any,
    include_initial: bool = False,
    **more: Any,
) -> Array:
    """Running products along `axis`, in the dtype of `prod`. `include_initial` puts a 1 first."""
    if rest or more:
        return with_keywords(cumulative_prod, locals())
    return _scan(CUMULATIVE_PROD, x, axis, dtype, include_initial)


def _scan(
    op: Op, x: Operand, axis: int | None, dtype: DTypeLike | None, include_initial: bool
) -> Array:
    x, dtype = with_accumulator(x, dtype)
    if axis is None and x.ndim > 1:
        raise ValueError(f"{op.name} needs an axis for an array of shape {x.shape}")
    x = x if x.ndim else x[None]
    axis = 0 if axis is None else as_axis(axis, x.ndim)
    running = op(x, axis, dtype)
    if not include_initial:
        return running
    result = empty_as(running, resized(x.shape, axis, x.shape[axis] + 1))
    ASSIGN(result[along(axis, slice(1))], op.identity)
    ASSIGN(result[along(axis, slice(1, None))], running)
    return result
