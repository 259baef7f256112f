"""Padding the ends of axes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from aclnn_array._api.arguments import setting, together
from aclnn_array._api.conversion import asarray
from aclnn_array._api.numpy.quantiles import median
from aclnn_array._api.standard import elementwise, statistics
from aclnn_array._api.standard.elementwise import floor
from aclnn_array._api.standard.manipulation import flip
from aclnn_array._api.standard.statistics import mean
from aclnn_array._core.array import Array, Operand, arrays_within
from aclnn_array._core.errors import UnsupportedFormError
from aclnn_array._core.movement import ASSIGN, as_array, cast, empty_as
from aclnn_array._core.public import public
from aclnn_array._core.shapes import as_axis
from aclnn_array._core.transfer import from_host
from aclnn_array._ops.creation import iota
from aclnn_array._ops.elementwise import is_inexact
from aclnn_array._ops.gathering import gather
from aclnn_array._ops.joining import along
from aclnn_array._ops.matrices import widened
from aclnn_array._ops.views import broadcast_to

_STATISTICS: dict[str, Callable[..., Array]] = {
    "maximum": statistics.max,
    "minimum": statistics.min,
    "mean": mean,
    "median": median,
}
# The one keyword that each mode takes, and its default.
_KEYWORDS: dict[str, tuple[str | None, Any]] = {
    "constant": ("constant_values", 0),
    "linear_ramp": ("end_values", 0),
    **dict.fromkeys(("reflect", "symmetric"), ("reflect_type", "even")),
    **dict.fromkeys(("edge", "wrap", "empty"), (None, None)),
    **dict.fromkeys(_STATISTICS, ("stat_length", None)),
}


@public
def pad(array: Operand, pad_width: Any, mode: str = "constant", **kwargs: Any) -> Array:
    """A copy with `pad_width` elements before and after each axis, filled as NumPy's `mode` says.

    The mode cannot be a function, and `reflect_type` cannot be "odd".
    """
    x = as_array(array)
    widths, options = _widths(pad_width, x.ndim), _options(x, mode, kwargs)
    inside = [slice(before, before + n) for (before, _), n in zip(widths, x.shape, strict=True)]
    shape = tuple(n + sum(pair) for pair, n in zip(widths, x.shape, strict=True))
    result = empty_as(x, shape)
    ASSIGN(result[(*inside, ...)], x)
    for axis, pair in enumerate(widths):
        if mode == "empty" or not any(pair):
            continue
        if mode != "constant" and not x.shape[axis]:
            raise ValueError(f"pad cannot extend the empty axis {axis} in mode {mode!r}")
        # Earlier axes are padded already, and later ones will fill the corners.
        lines = result[(*[slice(None)] * (axis + 1), *inside[axis + 1 :])]
        source = lines[along(axis, inside[axis])]
        for side, part in enumerate([slice(pair[0]), slice(inside[axis].stop, None)]):
            if (margin := lines[along(axis, part)]).size:
                option = options[axis, side]
                margin[...] = _margin(source, axis, side, pair[side], mode, option)
    return result


def _pairs(name: str, values: Any, ndim: int) -> Any:
    """A value for before and after each axis."""
    try:
        spread: Any = broadcast_to if type(values) is Array else np.broadcast_to
        return spread(values, (ndim, 2))
    except ValueError:
        raise ValueError(
            f"{name} must be one value, a pair, or a pair for each of {ndim} axes, "
            f"not of shape {values.shape}"
        ) from None


def _counts(name: str, given: Any, ndim: int, least: int) -> Any:
    counts = setting(given)
    if counts.size and counts.dtype.kind not in "iu":
        raise TypeError(f"{name} must hold integers, not {counts.dtype}")
    if (counts < least).any():
        raise ValueError(f"{name} must be at least {least}, not {counts.min()}")
    return _pairs(name, counts, ndim)


def _widths(pad_width: Any, ndim: int) -> list[list[int]]:
    if isinstance(pad_width, dict):
        by_axis = {as_axis(axis, ndim): width for axis, width in pad_width.items()}
        pad_width = [np.broadcast_to(by_axis.get(axis, 0), 2) for axis in range(ndim)]
    return list(_counts("pad_width", pad_width, ndim, 0).tolist())


def _options(x: Array, mode: str, keywords: dict[str, Any]) -> Any:
    """The value of the mode's keyword for each end of each axis."""
    if callable(mode):
        raise UnsupportedFormError("pad takes no function as its mode")
    if mode not in _KEYWORDS:
        raise ValueError(f"pad has no mode {mode!r}: use one of {', '.join(_KEYWORDS)}")
    name, default = _KEYWORDS[mode]
    if unknown := set(keywords) - {name}:
        raise ValueError(f"pad in mode {mode!r} does not take {', '.join(sorted(unknown))}")
    value = keywords.get(name or "", default)
    if name == "reflect_type" and value != default:
        raise UnsupportedFormError(f"pad supports only reflect_type='even', not {value!r}")
    if name == "stat_length" and value is not None:
        return _counts(name, value, x.ndim, 1)
    on_device = type(value) is Array or arrays_within(value)
    return _pairs(str(name), together("pad", x, value)[1] if on_device else setting(value), x.ndim)


def _margin(source: Array, axis: int, side: int, width: int, mode: str, option: Any) -> Any:
    """What goes before (side 0) or after (side 1) `source`, broadcastable to `width`."""
    if mode == "constant":
        return option
    length = source.shape[axis]

    def nearest(count: int) -> Array:
        return source[along(axis, slice(-count, None) if side else slice(count))]

    if mode == "edge":
        return nearest(1)
    if mode in _STATISTICS:
        value = _STATISTICS[mode](nearest(int(option or length)), axis, keepdims=True)
        return (
            elementwise.round(value) if source.dtype.kind in "iu" and is_inexact(value) else value
        )
    if mode == "linear_ramp":
        edge = widened(nearest(1))
        end = asarray(option, edge.dtype, device=edge.device)
        steps = cast(iota(width, edge.device), edge.dtype)[(..., *[None] * (edge.ndim - axis - 1))]
        ramp = (flip(steps, 0) if side else steps) * ((edge - end) / width) + end
        return floor(ramp) if source.dtype.kind in "iu" else ramp
    places = np.arange(width) + (length if side else -width)
    period = {"wrap": length, "symmetric": 2 * length, "reflect": max(2 * length - 2, 1)}[mode]
    places %= period
    places = np.where(places < length, places, period - places - (mode == "symmetric"))
    return gather(source, from_host(places, source.device, share=True), axis=axis)
