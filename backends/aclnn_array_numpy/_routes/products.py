"""Matrix and vector products."""

from __future__ import annotations

import numpy as np

from aclnn_array.backend import Kernel
from aclnn_array_numpy._kernels import Function

TABLE: dict[str, list[Kernel]] = {
    "matmul": [Function("matmul", np.matmul)],
    "vecdot": [Function("vecdot", np.vecdot)],
}
