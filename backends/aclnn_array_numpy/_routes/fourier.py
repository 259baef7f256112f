"""Fourier transforms."""

from __future__ import annotations

import numpy as np

from aclnn_array.backend import ops
from aclnn_array.backend.routes import Table
from aclnn_array_numpy._kernels import Function

TABLE: Table = {
    ops.FFTN: [Function("fft.fftn", np.fft.fftn)],
    ops.IFFTN: [Function("fft.ifftn", np.fft.ifftn)],
    ops.RFFTN: [Function("fft.rfftn", np.fft.rfftn)],
    ops.IRFFTN: [Function("fft.irfftn", np.fft.irfftn)],
}
