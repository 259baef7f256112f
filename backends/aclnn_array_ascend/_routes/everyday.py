"""Tallies and convolutions."""

from __future__ import annotations

from typing import Any

from aclnn_array._core import dtypes as dt
from aclnn_array._core.movement import dense
from aclnn_array._extensions.convolution import by_windows
from aclnn_array._extensions.counting import TALLY
from aclnn_array.backend import Call, Composition
from aclnn_array_ascend._kernel import Aclnn
from aclnn_array_ascend._launch import TensorList
from aclnn_array_ascend._routes.limits import AI_CPU_WORK, composed, exceeds
from aclnn_array_ascend._routes.rows import Table, as_they_are, half_floats

# Not tuned on an NPU.
_AI_CORE_WORK = 2**30


def _tally_arguments(call: Call) -> list[Any]:
    totals, weights, bins = as_they_are(call)
    return [totals, TensorList((bins,)), weights, True, False]


def _too_long(call: Call) -> str | None:
    is_slow = call.dtype in (dt.float64, dt.complex128)
    limit = AI_CPU_WORK if is_slow else _AI_CORE_WORK
    if not exceeds(call, call.result.size * call.operands[1].size, limit):
        return None
    return f"sums over windows of {call.dtype} are used only up to {limit:,} multiply-adds"


TABLE: Table = {
    "tally": [
        Composition(
            lambda totals, weights, bins: TALLY(totals, dense(weights), dense(bins)),
            lambda call: not all(x.forward for x in call.operands[1:]),
        ),
        Aclnn("IndexPutImpl", _tally_arguments, row="accumulate=true"),
    ],
    "convolve": composed(by_windows, half_floats, _too_long),
}
