"""Counting values into bins."""

from __future__ import annotations

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.movement import cast
from aclnn_array._core.op import Cost, Kind, Op
from aclnn_array._ops.elementwise import filled
from aclnn_array._ops.logic import WHERE
from aclnn_array._ops.searching import SEARCHSORTED
from aclnn_array._ops.views import broadcast_to, reshape

# Some devices limit the indices of one launch.
_TALLIED_AT_ONCE = 50_000_000


def _infer_tally(totals: Given, weights: Given, bins: Given) -> Signature:
    return Signature((totals.dtype, totals.dtype, dt.int64), ((totals.shape, totals.dtype),))


def _infer_histogram(x: Given, edges: Given) -> Signature:
    if len(x.shape) != 1:
        raise ValueError(f"histogram counts a vector, not an array of shape {x.shape}")
    dtype = dt.promote(x.dtype, edges.dtype)
    return Signature((dtype, dtype), (((edges.shape[0] - 1,), dt.int64),))


# `add.at(totals, bins, weights)` for three vectors. Every bin is in range, and not negative.
TALLY = Op(
    "tally",
    _infer_tally,
    kind=Kind.INDEXING,
    dtypes=(dt.int64, dt.float64),
    widens=False,
    mutates=True,
)
# The same in int32, for a device that adds nothing wider atomically.
NARROW_TALLY = TALLY.restricted("tally in int32", lambda *operands: operands, (dt.int32,))
# Takes two vectors: the values, and ascending edges.
HISTOGRAM = Op(
    "histogram", _infer_histogram, kind=Kind.SEARCH, dtypes="iuf", cost=Cost.EXPENSIVE, identity=0
)


def tally(bins: Array, weights: Array | None, length: int) -> Array:
    if weights is None:
        terms = broadcast_to(filled(bins, 1, dt.int64, ()), bins._layout.shape)
    else:
        terms = cast(reshape(weights, -1), dt.int64 if weights.dtype.kind in "iu" else dt.float64)
    totals = filled(bins, 0, terms.dtype, (length,))
    if 0 < bins.size <= _TALLIED_AT_ONCE:
        return TALLY(totals, terms, bins)
    for start in range(0, bins.size, _TALLIED_AT_ONCE):
        piece = slice(start, start + _TALLIED_AT_ONCE)
        TALLY(totals, terms[piece], bins[piece])
    return totals


@HISTOGRAM.composition()
def binned(x: Array, edges: Array, weights: Array | None = None) -> Array:
    """Values below and above the edges, and NaN, go to two more bins, which are dropped."""
    bins = WHERE(x == edges[-1], edges.size - 1, SEARCHSORTED(edges, x, "right"))
    return tally(bins, weights, edges.size + 1)[1:-1]
