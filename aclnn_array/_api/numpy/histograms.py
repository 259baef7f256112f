"""Counting values into bins."""

from __future__ import annotations

import math
import operator
from functools import partial
from typing import Any

import numpy as np

from aclnn_array._api.arguments import require_real, setting, together, unhalved
from aclnn_array._api.conversion import asarray
from aclnn_array._api.standard import statistics
from aclnn_array._api.standard.data_types import astype
from aclnn_array._api.standard.manipulation import stack
from aclnn_array._api.standard.searching import searchsorted, where
from aclnn_array._api.standard.utility import diff
from aclnn_array._core import deferred
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.conversion import asnumpy
from aclnn_array._core.device import host_device
from aclnn_array._core.errors import UnsupportedFormError
from aclnn_array._core.host_route import note_fallback
from aclnn_array._core.movement import cast
from aclnn_array._core.public import public
from aclnn_array._core.transfer import in_one_pass
from aclnn_array._ops.counting import HISTOGRAM, binned, tally
from aclnn_array._ops.views import reshape


def _with_weights(name: str, values: Operand, weights: Operand | None, *more: Any) -> list[Array]:
    x, w, *others = together(name, values, weights, *more)
    if name == "histogram" and weights is not None and w.dtype.kind == "c":
        raise UnsupportedFormError(f"histogram needs real weights, not {w.dtype}")
    require_real(name, x, x if weights is None else w)
    if weights is not None and w.shape != x.shape:
        raise ValueError(f"{name} needs weights of shape {x.shape}, not {w.shape}")
    return [x, w, *others]


# Up to this many values, copying them out is quicker than launching two reductions.
_MAX_DOWNLOADED = 4096


def _extremes(x: Array) -> np.ndarray[Any, Any]:
    """The smallest and largest elements, in one wait; nothing if there are none."""
    if 0 < x.size <= _MAX_DOWNLOADED and x._layout.dense and x.dtype.kind in "iu":
        values = asnumpy(x).ravel()
        return np.array((values[values.argmin()], values[values.argmax()]))
    return asnumpy(stack([statistics.min(x), statistics.max(x)]) if x.size else x)


@public
def bincount(x: Operand, /, weights: Operand | None = None, minlength: int = 0) -> Array:
    """How often each integer from 0 up occurs, or the sum of its weights. Sizing it is a wait."""
    values, terms = _with_weights("bincount", x, weights)
    if values.ndim != 1:
        raise ValueError(f"bincount needs a vector, not shape {values.shape}")
    if values.dtype.kind not in "biu" and (values.size or hasattr(x, "dtype")):
        raise TypeError(f"bincount counts integers, not {values.dtype}")
    if operator.index(minlength) < 0:
        raise ValueError(f"minlength cannot be negative, got {minlength}")
    bins = cast(values, dt.int64)
    lowest, highest = _extremes(bins).tolist() or (0, -1)
    if lowest < 0:
        raise ValueError(f"bincount cannot count the negative value {lowest}")
    length = max(highest + 1, operator.index(minlength))
    count = partial(np.bincount, minlength=length)
    if weights is None and bins.size and (found := in_one_pass(count, bins)):
        return found[0]
    return tally(bins, terms if weights is None else cast(terms, dt.float64), length)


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
        sample = asnumpy(values)
    else:
        bins = setting(bins)[()]
        sample = np.empty(0, values.dtype) if span or bins.ndim else _extremes(values)
    return np.histogram_bin_edges(sample, bins, span)


def _evenly_binned(
    x: Array, edges: np.ndarray[Any, Any], weights: Array | None
) -> tuple[Array, ...] | None:
    """Bins of one width are found by arithmetic, not by search. Only float64 rounds alike."""
    arrays = [x] if weights is None else [x, reshape(weights, -1)]
    if not x.size or any(one.dtype != dt.float64 for one in arrays) or edges.dtype != dt.float64:
        return None

    def count(values: Any, terms: Any = None) -> Any:
        return np.histogram(values, edges.size - 1, (edges[0], edges[-1]), weights=terms)[0]

    return in_one_pass(count, *arrays)


@public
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
    x = reshape(cast(x, dt.uint8) if x.dtype == dt.bool_ else x, -1)
    is_even = type(bins) is int
    if type(bins) is Array and bins.ndim:
        edges = limits = _checked_edges(bins)
    else:
        known = _host_edges(x, bins, range, weighted=weights is not None)
        edges = limits = asarray(known, device=x.device)
        if x.dtype == dt.float32 != known.dtype and (narrow := _in_float32(known)) is not None:
            limits = asarray(narrow, device=x.device)
    if is_even and (found := _evenly_binned(x, known, terms)):
        counts = found[0]
    elif weights is None:
        counts = HISTOGRAM(x, limits)
    else:
        counts = cast(binned(x, limits, terms), terms.dtype)
    if density:
        counts = counts / cast(diff(edges), dt.float64) / statistics.sum(counts)
    return counts, edges


@public
def digitize(x: Operand, bins: Operand, right: bool = False) -> Array:
    """The bin of each value, for edges that rise or fall. Checking edges on a device is a wait."""
    values, edges = together("digitize", x, bins)
    require_real("digitize", values, edges)
    if edges.ndim != 1:
        raise ValueError(f"the edges of bins must be a vector, not of shape {edges.shape}")
    known = setting(bins)
    changes = known[known != known[:1]] if known.size > 1 else known[:0]
    rising = not changes.size or bool(known[0] < changes[0])  # As in NumPy, a first NaN means no.
    if (known[:-1] > known[1:] if rising else known[:-1] < known[1:]).any():
        raise ValueError("bins must be monotonically increasing or decreasing")
    found = searchsorted(edges if rising else edges[::-1], values, "left" if right else "right")
    return found if rising else edges.size - found


def _is_sequence(bins: Any) -> bool:
    return isinstance(bins, list | tuple) or getattr(bins, "ndim", 0) > 0


def _edges_along(x: Array, bins: Any, span: Any) -> Array:
    if type(bins) is Array and bins.ndim:
        return _checked_edges(bins)
    known = setting(bins)
    if known.ndim:
        if known.ndim > 1 or (known[:-1] > known[1:]).any():
            raise ValueError("the edges of bins must be a vector that increases monotonically")
        return asarray(known, device=x.device)
    if operator.index(known) < 1:
        raise ValueError(f"the number of bins must be positive, not {known}")
    ends = _extremes(unhalved(x) if dt.is_bfloat16(x.dtype) else x) if span is None else span
    low, high = (
        (setting(end)[()] if type(end) is Array else end for end in ends) if len(ends) else (0, 1)
    )
    if not (np.isfinite(low) and np.isfinite(high) and low <= high):
        raise ValueError(f"the range [{low}, {high}] of a histogram must be finite, and not fall")
    low, high = (low - 0.5, high + 0.5) if low == high else (low, high)
    return asarray(np.linspace(low, high, int(known) + 1), device=x.device)


@public
def histogramdd(
    sample: Any,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: Operand | None = None,
) -> tuple[Array, list[Array]]:
    """The float64 count in each cell of a grid, and the edges along each axis.

    `sample` is a matrix with a row for each point, or a sequence of a vector for each axis.
    """
    points, terms = together("histogramdd", sample, weights)
    require_real("histogramdd", points, points if weights is None else terms)
    is_matrix = hasattr(sample, "shape") and points.ndim == 2
    columns = list(
        points.T if is_matrix else points if points.ndim == 2 else reshape(points, (1, -1))
    )
    counts = list(bins) if _is_sequence(bins) else None
    counts, spans = (
        counts or [bins] * len(columns),
        [None] * len(columns) if range is None else range,
    )
    if points.ndim > 2 or not len(columns) == len(counts) == len(spans):
        raise ValueError(f"bins and range need an entry for each axis of a sample {points.shape}")
    if weights is not None and terms.shape != columns[0].shape:
        raise ValueError(
            f"histogramdd needs weights of shape {columns[0].shape}, not {terms.shape}"
        )
    edges = list(map(_edges_along, columns, counts, spans))
    shape = tuple(limits.size + 1 for limits in edges)  # With a bin on either side for the rest.
    cells: Any = 0
    for x, limits in zip(columns, edges, strict=True):
        found = searchsorted(limits, x, "right")
        cells = cells * (limits.size + 1) + where(x == limits[-1], limits.size - 1, found)
    totals = reshape(tally(cells, terms, math.prod(shape)), shape)
    totals = astype(totals[(slice(1, -1),) * len(shape)], dt.float64)
    if density:
        totals = totals / statistics.sum(totals)
        for axis, limits in enumerate(edges):
            totals /= diff(limits)[(..., *[None] * (len(shape) - axis - 1))]
    return totals, edges


@public
def histogram2d(
    x: Operand,
    y: Operand,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: Operand | None = None,
) -> tuple[Array, Array, Array]:
    """`histogramdd` for two vectors. One vector of edges serves for both."""
    if _is_sequence(bins) and len(bins) not in (1, 2):
        bins = [bins, bins]
    first, second, _ = together("histogram2d", x, y, weights)
    totals, edges = histogramdd([first, second], bins, range, density, weights)
    return totals, edges[0], edges[1]
