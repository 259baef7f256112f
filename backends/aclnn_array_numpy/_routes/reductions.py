"""Reductions."""

from __future__ import annotations

from typing import Any

import numpy as np

from aclnn_array._standard.reductions import accumulator
from aclnn_array.backend import Kernel
from aclnn_array_numpy._kernels import Function


def _sum(x: Any, axes: Any, keepdims: bool, dtype: Any) -> Any:
    return np.add.reduce(x, axes, accumulator(x.dtype) if dtype is None else dtype)


TABLE: dict[str, list[Kernel]] = {
    "sum": [Function("sum", _sum, casts=True)],
    "all": [Function("all", lambda x, axes, keepdims: np.logical_and.reduce(x, axes))],
    "any": [Function("any", lambda x, axes, keepdims: np.logical_or.reduce(x, axes))],
}
