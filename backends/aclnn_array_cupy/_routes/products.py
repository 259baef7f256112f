"""Matrix products."""

from __future__ import annotations

import os

import aclnn_array as xp
from aclnn_array import Array
from aclnn_array._core import dtypes as dt
from aclnn_array._standard.products import summed_products
from aclnn_array.backend import Call, Composition
from aclnn_array_cupy._card import Routes
from aclnn_array_cupy._routes.elementwise import in_double
from aclnn_array_cupy._through_cupy import Function, is_narrow


def _is_half(call: Call) -> bool:
    return dt.is_half(call.dtype)


def _is_narrow_dot(call: Call) -> bool:
    """CuPy multiplies one row by one column in a kernel of its own, which flushes subnormals."""
    return call.result.size == 1 and is_narrow(call.dtype) and not _is_half(call)


def _dot(x1: Array, x2: Array) -> Array:
    shape = (1,) * (max(x1.ndim, x2.ndim, 2) - (x1.ndim == 1) - (x2.ndim == 1))
    return xp.reshape(summed_products(xp.reshape(x1, -1), xp.reshape(x2, -1)), shape)


def _loses_precision(call: Call) -> bool:
    """cuBLAS may round the partial sums of 16-bit floats, and CUPY_TF32 has it round operands."""
    uses_tf32 = is_narrow(call.dtype) and int(os.environ.get("CUPY_TF32", "0")) > 0
    return _is_half(call) or uses_tf32


TABLE: dict[str, Routes] = {
    "matmul": [
        Composition(_dot, _is_narrow_dot),
        Function("matmul", lambda cupy, a, b: cupy.matmul(a, b), _loses_precision, checked=True),
        in_double("matmul"),
    ],
}
