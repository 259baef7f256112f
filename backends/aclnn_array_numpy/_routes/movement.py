"""Copies, casts and counting."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from aclnn_array._core.scalars import host_scalar
from aclnn_array.backend import Kernel
from aclnn_array_numpy._kernels import Function, never


def _assign(target: NDArray[Any], source: Any) -> None:
    target[...] = source if type(source) is np.ndarray else host_scalar(source, target.dtype)


TABLE: dict[str, list[Kernel]] = {
    "assign": [Function("copyto", _assign, never, casts=True, takes_scalars=True)],
    "astype": [Function("astype", lambda x, dtype: x.astype(dtype, order="C"), never)],
    "arange": [Function("arange", lambda out: _assign(out, np.arange(out.size)))],
}
