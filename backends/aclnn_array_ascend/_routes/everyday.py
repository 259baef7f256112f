"""Tallies, histograms and convolutions."""

from __future__ import annotations

from functools import partial
from typing import Any

import aclnn_array as xp
from aclnn_array import Array
from aclnn_array.backend import Call, Composition, ops
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.movement import cast, dense, empty_as, filled
from aclnn_array.backend.routes import Table, by_windows
from aclnn_array_ascend._kernel import Aclnn, Spare, backend_of
from aclnn_array_ascend._launch import TensorList
from aclnn_array_ascend._routes.indexing import scatter_elements_arguments
from aclnn_array_ascend._routes.limits import AI_CPU_WORK, composed, exceeds, host_limit, on_samples
from aclnn_array_ascend._routes.rows import as_they_are, half_floats

_WINDOW = 64
_WINDOWS_ON_AI_CORE, _WINDOWS_ON_AI_CPU = (
    host_limit(
        f"sums over windows on the {unit}",
        default,
        [2**power for power in powers],
        on_samples(
            lambda x, v: xp.convolve(x, v), dtype, lambda n: [(n - _WINDOW + 1,), (_WINDOW,)]
        ),
        lambda n: n * _WINDOW,
    )
    for unit, default, dtype, powers in (
        ("AI Core", 2**30, "float32", range(10, 25, 2)),
        ("AI CPU", AI_CPU_WORK, "float64", range(9, 20, 2)),
    )
)


def _tally_arguments(call: Call) -> list[Any]:
    totals, weights, bins = as_they_are(call)
    return [totals, TensorList((bins,)), weights, True, False]


def _has_one_weight(call: Call) -> bool:
    weights = call.operands[1]
    return call.dtype == dt.int64 and weights.repeats and weights.size < 2**31


def _count_in_int32(totals: Array, weights: Array, bins: Array) -> Array:
    """Adding int64 by index is work for the AI CPU."""
    counts, ones = filled(totals, 0, dt.int32), filled(totals, 1, dt.int32, ())
    ops.NARROW_TALLY(counts, xp.broadcast_to(ones, bins.shape), dense(bins))
    totals += cast(counts, dt.int64) * weights[0]
    return totals


def _sorts_on_ai_core(call: Call) -> bool:
    return call.dtype == dt.float32 and not backend_of(call).saturates


def _histogram_by_sorting(x: Array, edges: Array) -> Array:
    """Sorts the edges in among the values, since aclnnSearchSorted runs on the AI CPU.

    The sort is stable, so a value that equals an edge follows it, unless that is the last edge.
    """
    # Adding zero turns -0.0 into 0.0, which aclnnSort does not promise to take as equal.
    order = xp.argsort(xp.concat([edges[:-1], x, edges[-1:]]) + 0.0, stable=True)
    ranks = ops.SCATTER_UNORDERED(empty_as(order), xp.arange(order.size, device=x.device), order)
    places = xp.concat([ranks[: edges.size - 1], ranks[-1:]])
    return places[1:] - places[:-1] - 1


def _too_long(call: Call) -> str | None:
    is_slow = call.dtype in (dt.float64, dt.complex128)
    limit = (_WINDOWS_ON_AI_CPU if is_slow else _WINDOWS_ON_AI_CORE).of(call.device)
    if not exceeds(call, call.result.size * call.operands[1].size, limit):
        return None
    return f"sums over windows of {call.dtype} are used only up to {limit:,} multiply-adds"


TABLE: Table = {
    ops.TALLY: [
        Composition(_count_in_int32, _has_one_weight),
        Composition(
            lambda totals, weights, bins: ops.TALLY(totals, dense(weights), dense(bins)),
            lambda call: not all(x.forward for x in call.operands[1:]),
        ),
        Aclnn("IndexPutImpl", _tally_arguments, row="accumulate=true"),
        Spare("InplaceScatter", partial(scatter_elements_arguments, adds=True)),
    ],
    ops.NARROW_TALLY: [Aclnn("IndexPutImpl", _tally_arguments, row="accumulate=true")],
    ops.HISTOGRAM: [Composition(_histogram_by_sorting, _sorts_on_ai_core)],
    ops.CONVOLVE: composed(by_windows, half_floats, _too_long),
}
