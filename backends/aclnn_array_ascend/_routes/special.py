"""Error and gamma functions."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aclnn_array import Array
from aclnn_array._api.standard.searching import where
from aclnn_array._core import dtypes as dt
from aclnn_array._core.op import Op
from aclnn_array._ops.elementwise import in_wide_floats
from aclnn_array._ops.special import ERF, ERFC, GAMMALN
from aclnn_array.backend import Call, Composition, Kernel
from aclnn_array_ascend import _facts as facts
from aclnn_array_ascend._kernel import Aclnn
from aclnn_array_ascend._routes.rows import Table, broadcast_together, half_floats, in_float64


class _KnownFromDocs(Aclnn):
    """The docs list dtypes without their unit, but an AI Core has no float64."""

    def unit(self, call: Call) -> str | None:
        return facts.AI_CPU if call.dtype == dt.float64 else super().unit(call)


def _rows(op: Op, operator: str) -> Table:
    kernel: Kernel = _KnownFromDocs(operator, broadcast_together, half_floats, writes_out=True)
    return {op.name: [kernel, in_float64(op)]}


def _without_minus_infinity(x: NDArray[Any]) -> tuple[NDArray[Any]]:
    return (np.where(x == -np.inf, np.ones_like(x), x),)


LGAMMA = GAMMALN.restricted("gammaln of other than -inf", _without_minus_infinity)


def _gammaln(x: Array) -> Array:
    """At -inf, C's lgamma gives inf and SciPy -inf."""
    return where(x < np.finfo(x.dtype).min, -math.inf, LGAMMA(x))


TABLE: Table = {
    **_rows(ERF, "Erf"),
    **_rows(ERFC, "Erfc"),
    **_rows(LGAMMA, "Lgamma"),
    GAMMALN.name: [Composition(_gammaln, in_wide_floats)],
}
