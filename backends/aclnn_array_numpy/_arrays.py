"""Our arrays as NumPy's, and back. A buffer is any row-major NumPy array."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from aclnn_array import Array, Device
from aclnn_array.backend import Bytes, layout_of, new_array
from aclnn_array.backend.dtypes import as_dtype


def as_bytes(buffer: NDArray[Any]) -> Bytes:
    return buffer.reshape(-1).view(np.uint8)


def native(x: Any) -> Any:
    """An array as a NumPy view of its memory. A scalar stays as it is."""
    if type(x) is not Array:
        return x
    if x._native is None:
        layout, memory = x._layout, x._buffer
        if not layout.size:
            return np.empty(layout.shape, layout.dtype)
        if layout.dense and layout.size == memory.size and layout.dtype is memory.dtype:
            x._native = memory.reshape(layout.shape)
            return x._native
        width = layout.dtype.itemsize
        strides = [stride * width for stride in layout.strides]
        # NumPy's own buffer protocol does not know bfloat16, so the memory goes as bytes.
        memory = as_bytes(memory) if memory.dtype.kind == "V" else memory
        x._native = np.ndarray(layout.shape, layout.dtype, memory, x._offset * width, strides)
    return x._native


def share(data: NDArray[Any], device: Device) -> Array | None:
    """An array over the memory of `data`; None if its strides are not whole elements."""
    dtype, width = as_dtype(data.dtype), data.itemsize
    data = np.asarray(data).view()  # A new object, since the caller may reshape theirs in place.
    if data.flags.c_contiguous:
        return new_array(data, layout_of(device, dtype, data.shape), 0, data)
    if any(stride % width for stride in data.strides):
        return None
    layout = layout_of(device, dtype, data.shape, tuple(s // width for s in data.strides))
    lowest = data[tuple(slice(-1, None) if s < 0 else slice(1) for s in data.strides)]
    span = as_strided(lowest.view(f"V{width}"), (layout.high - layout.low,), (width,))
    return new_array(span.view(np.uint8), layout, -layout.low, data)
