"""Everyday functions for which NumPy's own is much faster than a composition."""

from __future__ import annotations

import numpy as np

from aclnn_array.backend import ops
from aclnn_array.backend.routes import Table
from aclnn_array_numpy._kernels import Function

TABLE: Table = {
    ops.TALLY: [Function("add.at", lambda totals, weights, bins: np.add.at(totals, bins, weights))],
    ops.HISTOGRAM: [Function("histogram", lambda x, edges: np.histogram(x, edges)[0])],
    ops.INTERP: [Function("interp", np.interp)],
    ops.CONVOLVE: [Function("convolve", np.convolve)],
    ops.NANMAX: [Function("nanmax", lambda x, axes, keepdims: np.fmax.reduce(x, axes))],
    ops.NANMIN: [Function("nanmin", lambda x, axes, keepdims: np.fmin.reduce(x, axes))],
}
