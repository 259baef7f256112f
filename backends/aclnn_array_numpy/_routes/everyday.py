"""Everyday functions for which NumPy's own is much faster than a composition."""

from __future__ import annotations

import numpy as np

from aclnn_array.backend import Kernel
from aclnn_array_numpy._kernels import Function

TABLE: dict[str, list[Kernel]] = {
    "tally": [Function("add.at", lambda totals, weights, bins: np.add.at(totals, bins, weights))],
    "histogram": [Function("histogram", lambda x, edges: np.histogram(x, edges)[0])],
    "interp": [Function("interp", np.interp)],
    "convolve": [Function("convolve", np.convolve)],
    "nanmax": [Function("nanmax", lambda x, axes, keepdims: np.fmax.reduce(x, axes))],
    "nanmin": [Function("nanmin", lambda x, axes, keepdims: np.fmin.reduce(x, axes))],
}
