"""Medians and quantiles, from one sort. `overwrite_input` is a permission that is never used."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from aclnn_array._api.arguments import require_real, setting
from aclnn_array._api.keywords import with_keywords
from aclnn_array._api.standard import elementwise
from aclnn_array._api.standard.data_types import astype
from aclnn_array._api.standard.elementwise import isfinite, isnan, maximum
from aclnn_array._api.standard.manipulation import moveaxis
from aclnn_array._api.standard.searching import count_nonzero, where
from aclnn_array._api.standard.sorting import sort
from aclnn_array._api.standard.statistics import mean
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand, as_scalar
from aclnn_array._core.movement import as_array, cast, dense
from aclnn_array._core.public import public
from aclnn_array._core.shapes import Axes, Shape, as_axes, reduced
from aclnn_array._core.tracing import plain
from aclnn_array._core.transfer import as_operand
from aclnn_array._ops.elementwise import filled, is_inexact
from aclnn_array._ops.gathering import gather, gather_along
from aclnn_array._ops.matrices import floating, not_a_number, widened
from aclnn_array._ops.views import reshape

# Where quantile `q` lies among `n` sorted values, counted from 0. `ns` has the rounding functions.
_Position = Callable[[Any, Any, Any], Any]
# The relative error that working out a position can leave in it.
_ROUNDING = 2.0**-50


def _plotting_position(alpha: float, beta: float) -> _Position:
    return lambda ns, n, q: n * q + (alpha + q * (1 - alpha - beta)) - 1


_PICKING: dict[str, _Position] = {
    "lower": lambda ns, n, q: ns.floor((n - 1) * q),
    "higher": lambda ns, n, q: ns.ceil((n - 1) * q),
    "nearest": lambda ns, n, q: ns.round((n - 1) * q),
    "inverted_cdf": lambda ns, n, q: ns.ceil(n * q - 1),
    "closest_observation": lambda ns, n, q: ns.round(n * q) - 1,
}
_METHODS: dict[str, _Position] = {
    "linear": lambda ns, n, q: (n - 1) * q,
    "midpoint": lambda ns, n, q: (ns.floor((n - 1) * q) + ns.ceil((n - 1) * q)) / 2,
    "averaged_inverted_cdf": lambda ns, n, q: (ns.ceil(n * q - 1) + ns.floor(n * q)) / 2,
    "interpolated_inverted_cdf": _plotting_position(0, 1),
    "hazen": _plotting_position(1 / 2, 1 / 2),
    "weibull": _plotting_position(0, 0),
    "median_unbiased": _plotting_position(1 / 3, 1 / 3),
    "normal_unbiased": _plotting_position(3 / 8, 3 / 8),
    **_PICKING,
}


def _sorted_lanes(x: Array, axis: Axes, keepdims: bool) -> tuple[Array, Shape]:
    """A sorted row for each result, with NaN last, and the shape of the results."""
    axes = as_axes(axis, x.ndim)
    shape = reduced(x.shape, axes, keepdims)
    lanes = moveaxis(x, axes, range(-len(axes), 0))
    length = math.prod(x.shape[i] for i in axes)
    return sort(reshape(lanes, (math.prod(shape), length))), shape


def _numbers_in(lanes: Array) -> Array:
    """A column of how many are not NaN. It is at least 1, so that a row of only NaN gives NaN."""
    return maximum(count_nonzero(lanes == lanes, 1, keepdims=True), 1)


def _spoilt_by_nan(results: Array, lanes: Array) -> Array:
    last = lanes[:, -1:]
    return where(isnan(last), last, results) if is_inexact(lanes) else results


def _midpoint(low: Array, high: Array) -> Array:
    """Halving first would lose the last bit of a tiny number, so it is only for an overflow."""
    with np.errstate(all="ignore"):
        total = low + high
        return where(isfinite(total), total / 2, low / 2 + high / 2)


def _median(x: Array, axis: Axes, keepdims: bool, *, skip_nan: bool) -> Array:
    lanes, shape = _sorted_lanes(x, axis, keepdims)
    dtype, length = floating(x.dtype), lanes.shape[1]
    if not lanes.size:
        return as_scalar(filled(x, not_a_number(dtype), dtype, shape))
    if skip_nan and is_inexact(x):
        count = _numbers_in(lanes)
        low, high = (widened(gather_along(lanes, n >> 1, 1)) for n in (count - 1, count))
        middle = cast(where(low == high, low, _midpoint(low, high)), dtype)
    elif dt.kind(x.dtype) == "f" and length % 2 == 0:
        low, high = (widened(lanes[:, i : i + 1]) for i in (length // 2 - 1, length // 2))
        middle = _spoilt_by_nan(cast(_midpoint(low, high), dtype), lanes)
    else:
        central = lanes[:, (length - 1) // 2 : length // 2 + 1]
        middle = _spoilt_by_nan(mean(central, 1, keepdims=True), lanes)
    return as_scalar(reshape(middle, shape))


@public
def median(
    a: Operand,
    axis: Axes = None,
    *rest: Any,
    overwrite_input: bool = False,
    keepdims: bool = False,
    **more: Any,
) -> Array:
    """The middle value along `axis`, or the mean of the middle two. NaN if there is one."""
    if rest or more:
        return with_keywords(median, locals())
    return _median(as_array(a), axis, keepdims, skip_nan=False)


@public
def nanmedian(
    a: Operand,
    axis: Axes = None,
    *rest: Any,
    overwrite_input: bool = False,
    keepdims: bool = False,
    **more: Any,
) -> Array:
    """`median` of the elements that are not NaN."""
    if rest or more:
        return with_keywords(nanmedian, locals())
    return _median(as_array(a), axis, keepdims, skip_nan=True)


def _between(low: Array, high: Array, fraction: Array) -> Array:
    """Measured from the nearer end, so that both ends are exact."""
    gap = high - low
    return where(fraction < 0.5, low + gap * fraction, high - gap * (1 - fraction))


def _across_wide_gap(low: Array, high: Array, fraction: Array) -> Array:
    """`_between` where `high - low` is not finite. An end that has no weight is left out."""
    mixed = low * (1 - fraction) + high * fraction
    return where(fraction == 0, low, where(fraction == 1, high, mixed))


def _quantile(
    a: Operand, q: Any, whole: int, axis: Axes, method: str, keepdims: bool, *, skip_nan: bool
) -> Array:
    x, given = as_array(a), setting(q)
    require_real("a quantile", x, given)
    if method not in _METHODS:
        raise ValueError(f"{method!r} is no method of quantiles: use one of {', '.join(_METHODS)}")
    levels = given.astype(dt.float64).reshape(-1) / whole
    if not ((levels >= 0) & (levels <= 1)).all():
        raise ValueError(f"q must be in the range [0, {whole}], not {given}")
    picks = method in _PICKING or (method == "linear" and whole == 1 and given.dtype.kind in "biu")
    dtype = x.dtype if picks else floating(x.dtype)
    if not picks and type(plain(q)) not in (int, float):
        dtype = dt.promote(x.dtype, floating(given.dtype))
    lanes, shape = _sorted_lanes(x, axis, keepdims)
    shape = given.shape + shape
    if not lanes.size:
        return as_scalar(filled(x, math.nan, floating(dtype), shape))

    # Unless NaN is left out, all rows have the same positions, which the host works out.
    ragged = skip_nan and is_inexact(x)
    ns: Any = elementwise if ragged else np
    convert: Any = astype if ragged else np.astype
    choose: Any = where if ragged else np.where
    count = cast(_numbers_in(lanes), dt.float64) if ragged else lanes.shape[1]
    wanted = as_operand(levels, x.device) if ragged else levels
    position = ns.clip(_METHODS[method](ns, count, wanted), 0, count - 1)

    def at(places: Any) -> Array:
        index = as_operand(convert(places, dt.int64), x.device)
        return gather_along(lanes, index, 1) if ragged else gather(lanes, index, axis=1)

    below = ns.floor(position)
    results = at(below)
    if not picks:
        work = dt.promote(dtype, dt.float32)
        low, high = widened(results), widened(at(ns.minimum(below + 1, count - 1)))

        def fraction(places: Any) -> Array:
            return as_operand(convert(places - below, work), x.device)

        with np.errstate(all="ignore"):
            results = _between(low, high, fraction(position))
            if is_inexact(x):
                # 7% of 100 is 7.000000000000001, which must not give an infinite neighbour weight.
                nearest = ns.round(position)
                meant = choose(abs(position - nearest) <= _ROUNDING * nearest, nearest, position)
                wide = _across_wide_gap(low, high, fraction(meant))
                results = where(isfinite(high - low), results, wide)
        results = cast(results, dtype)
    results = results if ragged else _spoilt_by_nan(results, lanes)
    return as_scalar(reshape(dense(results.T), shape))


def _quantile_function(name: str, whole: int, doc: str) -> Callable[..., Array]:
    def function(
        a: Operand,
        q: Any,
        axis: Axes = None,
        *rest: Any,
        overwrite_input: bool = False,
        method: str = "linear",
        keepdims: bool = False,
        **more: Any,
    ) -> Array:
        if rest or more:
            return with_keywords(function, locals())
        return _quantile(a, q, whole, axis, method, keepdims, skip_nan=name.startswith("nan"))

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"{doc} The axes of `q` come first, and a `q` on a device is read."
    return function


quantile = public(
    _quantile_function("quantile", 1, "Quantiles `q`, from 0 to 1, by NumPy's `method`.")
)
percentile = public(_quantile_function("percentile", 100, "`quantile`, with `q` from 0 to 100."))
nanquantile = public(
    _quantile_function("nanquantile", 1, "`quantile` of the elements that are not NaN.")
)
nanpercentile = public(_quantile_function("nanpercentile", 100, "`percentile`, leaving NaN out."))
