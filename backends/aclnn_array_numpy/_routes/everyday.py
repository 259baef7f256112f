"""Everyday functions for which NumPy's own is much faster than a composition."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from aclnn_array.backend import ops
from aclnn_array.backend.routes import Table
from aclnn_array_numpy._kernels import Function


def _tally(totals: NDArray[Any], weights: NDArray[Any], bins: NDArray[Any]) -> None:
    if weights.strides == (0,) and totals.dtype.kind == "i" and weights[0] == 1:
        totals += np.bincount(bins, None, len(totals))  # Several times as fast.
    else:
        np.add.at(totals, bins, weights)


TABLE: Table = {
    ops.TALLY: [Function("add.at", _tally)],
    ops.HISTOGRAM: [Function("histogram", lambda x, edges: np.histogram(x, edges)[0])],
    ops.INTERP: [Function("interp", np.interp)],
    ops.CONVOLVE: [Function("convolve", np.convolve)],
    ops.NANMAX: [Function("nanmax", lambda x, axes, keepdims: np.fmax.reduce(x, axes))],
    ops.NANMIN: [Function("nanmin", lambda x, axes, keepdims: np.fmin.reduce(x, axes))],
}
