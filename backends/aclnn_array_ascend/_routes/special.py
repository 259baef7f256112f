"""Error and gamma functions."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aclnn_array import Array, where
from aclnn_array.backend import Call, Composition, Kernel, ops
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.routes import Op, Table
from aclnn_array_ascend import _facts as facts
from aclnn_array_ascend._kernel import Aclnn
from aclnn_array_ascend._routes.rows import (
    broadcast_together,
    half_floats,
    in_float64,
    in_wide_floats,
)


class _KnownFromDocs(Aclnn):
    """The docs list dtypes without their unit, but an AI Core has no float64."""

    def unit(self, call: Call) -> str | None:
        return facts.AI_CPU if call.dtype == dt.float64 else super().unit(call)


def _rows(op: Op, operator: str) -> Table:
    kernel: Kernel = _KnownFromDocs(operator, broadcast_together, half_floats, writes_out=True)
    return {op: [kernel, in_float64(op)]}


def _without_minus_infinity(x: NDArray[Any]) -> tuple[NDArray[Any]]:
    return (np.where(x == -np.inf, np.ones_like(x), x),)


LGAMMA = ops.GAMMALN.restricted("gammaln of other than -inf", _without_minus_infinity)


def _gammaln(x: Array) -> Array:
    """At -inf, C's lgamma gives inf and SciPy -inf."""
    return where(x < np.finfo(x.dtype).min, -math.inf, LGAMMA(x))


TABLE: Table = {
    **_rows(ops.ERF, "Erf"),
    **_rows(ops.ERFC, "Erfc"),
    **_rows(LGAMMA, "Lgamma"),
    ops.GAMMALN: [Composition(_gammaln, in_wide_floats)],
}
