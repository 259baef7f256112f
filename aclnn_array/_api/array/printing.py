"""Arrays as text, with NumPy's formatting and print options."""

from __future__ import annotations

import multiprocessing
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, view
from aclnn_array._core.conversion import asnumpy
from aclnn_array._core.errors import DeviceError


def _is_summarised(x: Array) -> bool:
    return x.size > np.get_printoptions()["threshold"]


def _shown(x: Array) -> NDArray[Any]:
    """The values that NumPy would print, with one filler wherever it prints "..."."""
    edge = np.get_printoptions()["edgeitems"]
    long_axes = [axis for axis, n in enumerate(x.shape) if n > 2 * edge + 2 and _is_summarised(x)]
    # Each long axis becomes two: which end, and the place within that end.
    shape: list[int] = []
    strides: list[int] = []
    for axis, (length, stride) in enumerate(zip(x.shape, x._layout.strides, strict=True)):
        shape += [2, edge + 1] if axis in long_axes else [length]
        strides += [(length - edge - 1) * stride, stride] if axis in long_axes else [stride]
    values = asnumpy(view(x, tuple(shape), tuple(strides)))
    values = values.reshape([2 * edge + 2 if i in long_axes else n for i, n in enumerate(x.shape)])
    return values.astype(dt.float32) if dt.is_bfloat16(x.dtype) else values


def _format(x: Array, **style: Any) -> str:
    return np.array2string(_shown(x), threshold=0 if _is_summarised(x) else None, **style)


def stringify(x: Array) -> str:
    return _format(x) if x.ndim else str(_shown(x))


def represent(x: Array) -> str:
    shape = f"shape={x.shape}, " if _is_summarised(x) or (not x.size and x.ndim > 1) else ""
    try:
        values = _format(x, separator=", ", prefix="Array(")
    except DeviceError as error:
        # A pool's worker reports a result that it cannot pickle by its repr, and must survive that.
        if multiprocessing.parent_process() is None:
            raise
        values = f"<{error}>"
    return f"Array({values}, {shape}dtype={x.dtype}, device='{x.device}')"
