"""Joining, rolling, repeating and triangles."""

from __future__ import annotations

import numpy as np

from aclnn_array.backend import Kernel
from aclnn_array_numpy._kernels import Function, never

TABLE: dict[str, list[Kernel]] = {
    "concat": [Function("concatenate", lambda *args: np.concatenate(args[:-1], args[-1]), never)],
    "roll": [Function("roll", lambda x, shifts: np.roll(x, shifts, tuple(range(x.ndim))), never)],
    "repeat": [Function("repeat", np.repeat, never)],
    "repeat_each": [Function("repeat", lambda x, n, total, axis: x.repeat(n, axis), never)],
    "tril": [Function("tril", np.tril, never)],
    "triu": [Function("triu", np.triu, never)],
}
