"""Joining, rolling, repeating and triangles."""

from __future__ import annotations

import numpy as np

from aclnn_array.backend import ops
from aclnn_array.backend.routes import Table
from aclnn_array_numpy._kernels import Function, never

TABLE: Table = {
    ops.CONCAT: [Function("concatenate", lambda *args: np.concatenate(args[:-1], args[-1]), never)],
    ops.ROLL: [Function("roll", lambda x, shifts: np.roll(x, shifts, tuple(range(x.ndim))), never)],
    ops.REPEAT: [Function("repeat", np.repeat, never)],
    ops.REPEAT_EACH: [Function("repeat", lambda x, n, total, axis: x.repeat(n, axis), never)],
    ops.TRIL: [Function("tril", np.tril, never)],
    ops.TRIU: [Function("triu", np.triu, never)],
}
