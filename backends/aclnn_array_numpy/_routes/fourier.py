"""Fourier transforms."""

from __future__ import annotations

import numpy as np

from aclnn_array.backend import Kernel
from aclnn_array_numpy._kernels import Function

TABLE: dict[str, list[Kernel]] = {
    f"fft.{name}": [Function(f"fft.{name}", getattr(np.fft, name))]
    for name in ("fftn", "ifftn", "rfftn", "irfftn")
}
