"""Counting values into bins."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

import aclnn_array as xp
from aclnn_array._core import deferred
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.device import host_device
from aclnn_array._core.host_route import note_fallback
from aclnn_array._core.movement import cast
from aclnn_array._core.op import Op
from aclnn_array._extensions.operands import require_real, setting, together, unhalved
from aclnn_array._standard.ufuncs import filled

# Some devices limit the indices of one launch.
_TALLIED_AT_ONCE = 50_000_000


def _infer_tally(totals: Given, weights: Given, bins: Given) -> Signature:
    if totals.dtype not in (dt.int64, dt.float64):
        raise TypeError(f"totals are kept in int64 or float64, not {totals.dtype}")
    return Signature((totals.dtype, totals.dtype, dt.int64), ((totals.shape, totals.dtype),))


def _infer_narrow_tally(totals: Given, weights: Given, bins: Given) -> Signature:
    return Signature((dt.int32, dt.int32, dt.int64), ((totals.shape, dt.int32),))


def _infer_histogram(x: Given, edges: Given) -> Signature:
    dtype = dt.promote(x.dtype, edges.dtype)
    if dtype.kind in "bc":
        raise TypeError(f"histogram is not defined for {dtype}")
    return Signature((dtype, dtype), (((edges.shape[0] - 1,), dt.int64),))


# `add.at(totals, bins, weights)` for three vectors. Every bin is in range, and not negative.
TALLY = Op("tally", _infer_tally, widens=False, mutates=True)
# The same in int32, for a device that adds nothing wider atomically.
NARROW_TALLY = TALLY.restricted("tally in int32", lambda *operands: operands)
NARROW_TALLY.infer = _infer_narrow_tally
# Takes two vectors: the values, and ascending edges.
HISTOGRAM = Op("histogram", _infer_histogram, identity=0)


def _tally(bins: Array, weights: Array | None, length: int) -> Array:
    if weights is None:
        terms = xp.broadcast_to(filled(bins, 1, dt.int64, ()), bins.shape)
    else:
        terms = cast(
            xp.reshape(weights, -1), dt.int64 if weights.dtype.kind in "iu" else dt.float64
        )
    totals = filled(bins, 0, terms.dtype, (length,))
    for start in range(0, bins.size, _TALLIED_AT_ONCE):
        piece = slice(start, start + _TALLIED_AT_ONCE)
        TALLY(totals, terms[piece], bins[piece])
    return totals


def _with_weights(name: str, values: Operand, weights: Operand | None, *more: Any) -> list[Array]:
    x, w, *others = together(name, values, weights, *more)
    require_real(name, x, x if weights is None else w)
    if weights is not None and w.shape != x.shape:
        raise ValueError(f"{name} needs weights of shape {x.shape}, not {w.shape}")
    return [x, w, *others]


def _extremes(x: Array) -> np.ndarray[Any, Any]:
    """The smallest and largest elements, in one wait; nothing if there are none."""
    return xp.asnumpy(xp.stack([xp.min(x), xp.max(x)]) if x.size else x)


def bincount(x: Operand, /, weights: Operand | None = None, minlength: int = 0) -> Array:
    """How often each integer from 0 up occurs, or the sum of its weights. Sizing it is a wait."""
    values, terms = _with_weights("bincount", x, weights)
    if values.dtype.kind not in "biu" and (values.size or hasattr(x, "dtype")):
        raise TypeError(f"bincount counts integers, not {values.dtype}")
    if values.ndim != 1:
        raise ValueError(f"bincount needs a vector, not shape {values.shape}")
    if operator.index(minlength) < 0:
        raise ValueError(f"minlength cannot be negative, got {minlength}")
    bins = cast(values, dt.int64)
    lowest, highest = _extremes(bins).tolist() or (0, -1)
    if lowest < 0:
        raise ValueError(f"bincount cannot count the negative value {lowest}")
    terms = terms if weights is None else cast(terms, dt.float64)
    return _tally(bins, terms, max(highest + 1, operator.index(minlength)))


def _binned(x: Array, edges: Array, weights: Array | None = None) -> Array:
    """Values below and above the edges, and NaN, go to two more bins, which are dropped."""
    bins = xp.where(x == edges[-1], edges.size - 1, xp.searchsorted(edges, x, side="right"))
    return _tally(bins, weights, edges.size + 1)[1:-1]


HISTOGRAM.composition(lambda call: not dt.is_half(call.dtype))(_binned)


def _checked_edges(bins: Array) -> Array:
    if bins.ndim != 1 or not bins.size:
        raise ValueError(f"the edges of bins must be a vector, not of shape {bins.shape}")
    require_real("histogram", bins)
    deferred.forbid(bins[:-1] > bins[1:], lambda: ValueError("bins must increase monotonically"))
    return bins


def _in_float32(edges: np.ndarray[Any, Any]) -> np.ndarray[Any, Any] | None:
    """Edges that bin float32 values as these do, so that the values need not be widened."""
    with np.errstate(all="ignore"):
        near = edges.astype(dt.float32)
        narrow = np.where(near < edges, np.nextafter(near, np.inf), near)
        narrow[-1:] = np.where(near > edges, np.nextafter(near, -np.inf), near)[-1:]
    return narrow if (narrow[:-1] <= narrow[1:]).all() else None


def _host_edges(x: Array, bins: Any, span: Any, *, weighted: bool) -> np.ndarray[Any, Any]:
    values = unhalved(x) if dt.is_bfloat16(x.dtype) else x
    span = (
        None if span is None else [setting(end)[()] if type(end) is Array else end for end in span]
    )
    if isinstance(bins, str):
        if weighted:
            raise TypeError(f"the rule {bins!r} cannot choose bins for weighted values")
        if x.device is not host_device():
            note_fallback("histogram", x.dtype, x.device, f"NumPy applies the rule {bins!r}")
        sample = xp.asnumpy(values)
    else:
        bins = setting(bins)[()]
        sample = np.empty(0, values.dtype) if span or bins.ndim else _extremes(values)
    return np.histogram_bin_edges(sample, bins, span)


def histogram(
    a: Operand,
    bins: Any = 10,
    range: tuple[float, float] | None = None,
    density: bool | None = None,
    weights: Operand | None = None,
) -> tuple[Array, Array]:
    """The count in each bin, and the edges. Only the last bin includes its upper edge.

    Finding the range, or checking edges that are on a device, is a wait. A rule for `bins`, such as
    "auto", is a host fallback.
    """
    x, terms, _ = _with_weights("histogram", a, weights, bins if type(bins) is Array else None)
    x = xp.reshape(cast(x, dt.uint8) if x.dtype == dt.bool_ else x, -1)
    if type(bins) is Array and bins.ndim:
        edges = limits = _checked_edges(bins)
    else:
        known = _host_edges(x, bins, range, weighted=weights is not None)
        edges = limits = xp.asarray(known, device=x.device)
        if x.dtype == dt.float32 != known.dtype and (narrow := _in_float32(known)) is not None:
            limits = xp.asarray(narrow, device=x.device)
    if weights is None:
        counts = HISTOGRAM(x, limits)
    else:
        counts = cast(_binned(x, limits, terms), terms.dtype)
    if density:
        counts = counts / cast(xp.diff(edges), dt.float64) / xp.sum(counts)
    return counts, edges


def digitize(x: Operand, bins: Operand, right: bool = False) -> Array:
    """The bin of each value, for edges that rise or fall. Checking edges on a device is a wait."""
    values, edges = together("digitize", x, bins)
    require_real("digitize", values, edges)
    if edges.ndim != 1:
        raise ValueError(f"the edges of bins must be a vector, not of shape {edges.shape}")
    known = setting(bins)
    rising = not (known[:-1] > known[1:]).any()
    if not rising and (known[:-1] < known[1:]).any():
        raise ValueError("bins must be monotonically increasing or decreasing")
    found = xp.searchsorted(edges if rising else edges[::-1], values, "left" if right else "right")
    return found if rising else edges.size - found
