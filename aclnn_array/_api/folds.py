"""Combining the elements along an axis with a function of two arrays, in few steps."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from aclnn_array._api.arguments import unhalved
from aclnn_array._api.standard import statistics, utility
from aclnn_array._api.standard.creation import full
from aclnn_array._api.standard.data_types import astype
from aclnn_array._api.standard.manipulation import concat, moveaxis
from aclnn_array._api.ufuncs import as_mask, as_out
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, as_scalar
from aclnn_array._core.movement import cast, copy, dense
from aclnn_array._core.shapes import Shape, reduced
from aclnn_array._core.transfer import from_host
from aclnn_array._ops.gathering import gather
from aclnn_array._ops.logic import WHERE
from aclnn_array._ops.reductions import accumulator
from aclnn_array._ops.views import broadcast_to, reshape

Binary = Callable[..., Array]

#: The functions that give the same however their terms are grouped, but for rounding.
ASSOCIATIVE = (
    *("add", "multiply", "maximum", "minimum", "fmax", "fmin", "gcd", "lcm", "hypot"),
    *("logaddexp", "logaddexp2", "logical_and", "logical_or", "logical_xor"),
    *("bitwise_and", "bitwise_or", "bitwise_xor"),
)
_REDUCTIONS: dict[str, Binary] = {
    "add": statistics.sum,
    "multiply": statistics.prod,
    "maximum": statistics.max,
    "minimum": statistics.min,
    "logical_and": utility.all,
    "logical_or": utility.any,
}
_SCANS = {"add": statistics.cumulative_sum, "multiply": statistics.cumulative_prod}


def doublings(length: int) -> list[int]:
    return [1 << power for power in range(max(length - 1, 0).bit_length())]


def taken_in(function: Binary, x: Array, dtype: Any, out: Any) -> Array:
    """`x` in the dtype of the result."""
    if dtype is None:
        target = as_out(out)
        dtype = x.dtype if target is None else dt.promote(x.dtype, target.dtype)
        if target is None and function.__name__ in _SCANS:
            dtype = accumulator(dtype)
    nothing = full(0, 0, dtype, device=x.device)
    return astype(x, function(nothing, nothing).dtype, copy=False)


def _constant(x: Array, value: Any, shape: Shape = ()) -> Array:
    return full(shape, value, x.dtype, device=x.device)


def _in_pairs(function: Binary, x: Array, axes: Shape) -> Array:
    lines = reshape(moveaxis(x, axes, range(len(axes))), (-1, *reduced(x.shape, axes, False)))
    lines = unhalved(lines)
    while (half := len(lines) // 2) > 0:
        paired = function(lines[:half], lines[half : 2 * half])
        lines = concat([paired, lines[-1:]]) if len(lines) % 2 else paired
    return copy(cast(lines[0, ...], x.dtype))


def reduce(
    function: Binary, x: Array, axes: Shape, keepdims: bool, start: Any, where: Any
) -> Array:
    name, shape = function.__name__, reduced(x.shape, axes, bool(keepdims))
    identity = getattr(np, name).identity
    identity = None if identity is None else np.array(identity).astype(x.dtype)[()]
    if start is None and name not in _REDUCTIONS:
        start = identity  # It also takes the sign off a lone term of `gcd` or `hypot`.
    is_empty = not math.prod(x.shape[axis] for axis in axes)
    if identity is None and start is None and (is_empty or where is not True):
        raise ValueError(f"{name} has no identity, so an empty axis or where needs initial")
    if name == "subtract" and len(axes) != 1:
        raise ValueError("subtract depends on the order, so it reduces along exactly one axis")
    if where is not True:
        neutral = {"subtract": 0, "lcm": 1}.get(name, start if identity is None else identity)
        x = WHERE(broadcast_to(as_mask(where, x.device), x.shape), x, _constant(x, neutral))
    if not x.size:
        first = identity if start is None else start
        return as_scalar(_constant(x, 0 if first is None else first, shape))
    if name == "subtract":
        lines = moveaxis(x, axes[0], 0)
        first, lines = (lines[0], lines[1:]) if start is None else (_constant(x, start), lines)
        return as_scalar(reshape(first - statistics.sum(lines, 0, x.dtype), shape))
    if name in _SCANS:
        result = _REDUCTIONS[name](x, axes, x.dtype)
    else:
        result = _REDUCTIONS[name](x, axes) if name in _REDUCTIONS else _in_pairs(function, x, axes)
    result = result if start is None else function(_constant(x, start), result)
    return as_scalar(reshape(result, shape))


def accumulate(function: Binary, x: Array, axis: int) -> Array:
    if function.__name__ in _SCANS:
        return _SCANS[function.__name__](x, axis, x.dtype)
    result = astype(x, dt.widened(x.dtype))
    lines = moveaxis(result, axis, 0)
    if function.__name__ == "subtract":
        lines[1:] = lines[:1] - statistics.cumulative_sum(lines[1:], 0, result.dtype)
    else:
        for step in doublings(len(lines)):
            lines[step:] = function(lines[:-step], lines[step:])
    return cast(result, x.dtype)


def reduceat(function: Binary, x: Array, indices: Any, axis: int) -> Array:
    """Each stretch is cut into runs whose lengths are powers of two, and each length is one step.

    Differences of one running sum would let a large or infinite term spoil later stretches.
    """
    if indices.ndim != 1:
        raise ValueError(f"reduceat needs a vector of indices, not shape {indices.shape}")
    if indices.size and indices.dtype.kind not in "biu":
        raise TypeError(f"reduceat takes integer indices, not {indices.dtype}")
    starts, length = indices.astype(dt.int64), x.shape[axis]
    if ((starts < 0) | (starts >= length)).any():
        raise IndexError(f"an index of reduceat is outside [0, {length})")
    runs = moveaxis(unhalved(x), axis, 0)

    def picked(places: Any) -> Array:
        return gather(runs, from_host(places, x.device))

    # A stretch that would be empty is its first element.
    result, left = picked(starts), np.maximum(np.diff(starts, append=length), 1) - 1
    starts = starts + 1
    for width in doublings(int(left.max(initial=0)) + 1):
        if width > 1:
            runs = function(runs[: -width // 2], runs[width // 2 :])
        if (used := (left & width) > 0).any():
            mask = from_host(used, x.device)[(..., *[None] * (x.ndim - 1))]
            with np.errstate(all="ignore"):
                result = WHERE(mask, function(result, picked(starts * used)), result)
            starts = starts + used * width
    return dense(moveaxis(cast(result, x.dtype), 0, axis))
