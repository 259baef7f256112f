"""Matrix and vector products."""

from __future__ import annotations

import numpy as np

from aclnn_array.backend import ops
from aclnn_array.backend.routes import Table
from aclnn_array_numpy._kernels import Function, is_half
from aclnn_array_numpy._summation import blocked_vecdot, is_long_dot

TABLE: Table = {
    ops.MATMUL: [Function("matmul", np.matmul)],
    ops.VECDOT: [
        Function("vecdot", np.vecdot, lambda call: is_half(call) or is_long_dot(call)),
        Function("vecdot", blocked_vecdot),
    ],
}
