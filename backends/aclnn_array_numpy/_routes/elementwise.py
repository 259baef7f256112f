"""Elementwise functions: NumPy's, corrected where the standard prefers another answer."""

from __future__ import annotations

from typing import Any

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array.backend import Kernel
from aclnn_array_numpy._kernels import Function, Ufunc, is_bfloat16, never

_UFUNCS: dict[str, np.ufunc] = {
    "abs": np.absolute,
    "add": np.add,
    "bitwise_and": np.bitwise_and,
    "bitwise_invert": np.invert,
    "bitwise_or": np.bitwise_or,
    "bitwise_xor": np.bitwise_xor,
    "ceil": np.ceil,
    "divide": np.divide,
    "equal": np.equal,
    "floor": np.floor,
    "fmod": np.fmod,
    "greater": np.greater,
    "greater_equal": np.greater_equal,
    "isfinite": np.isfinite,
    "isinf": np.isinf,
    "isnan": np.isnan,
    "less": np.less,
    "less_equal": np.less_equal,
    "logical_and": np.logical_and,
    "logical_not": np.logical_not,
    "logical_or": np.logical_or,
    "logical_xor": np.logical_xor,
    "multiply": np.multiply,
    "negative": np.negative,
    "not_equal": np.not_equal,
    "positive": np.positive,
    "pow": np.power,
    "remainder": np.remainder,
    "subtract": np.subtract,
    "trunc": np.trunc,
}


def _float_floor_divide(x1: Any, x2: Any) -> Any:
    """NumPy follows Python at infinity, where the standard prefers the plain quotient."""
    infinite = np.isinf(x1) | np.isinf(x2)
    if not np.count_nonzero(infinite):
        return np.floor_divide(x1, x2)
    result = np.divide(x1, x2, out=np.empty(infinite.shape, x1.dtype), where=infinite)
    return np.floor_divide(x1, x2, out=result, where=~infinite)


TABLE: dict[str, list[Kernel]] = {
    **{name: [Ufunc(ufunc)] for name, ufunc in _UFUNCS.items()},
    "floor_divide": [
        Ufunc(np.floor_divide, lambda call: dt.kind(call.dtype) == "f"),
        Function(
            "floor_divide",
            _float_floor_divide,
            lambda call: is_bfloat16(call) or call.dtype.kind != "f",
        ),
    ],
    "where": [Function("where", np.where, never)],
}
