"""Sharing a card's memory with torch_npu through DLPack (R52).

Neither side's stream waits for the other's (R23). So each exchange waits, and memory that one side
lets go of is parked until both have finished their queued work.
"""

from __future__ import annotations

import ctypes
from contextlib import suppress
from typing import Any

import cffi
import numpy as np

from aclnn_array import Array, Device
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend import layout_of, new_array
from aclnn_array.backend.dtypes import DType
from aclnn_array_ascend import _abi as abi
from aclnn_array_ascend._abi import ffi
from aclnn_array_ascend._pool import sized
from aclnn_array_ascend._stream import Stream

_DECLARATIONS = """
typedef struct {
    uintptr_t data;
    int32_t device_type, device_id, ndim;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} Tensor;
typedef struct {
    uint32_t major, minor;
    void *context, *deleter;
    uint64_t flags;
    Tensor tensor;
} Versioned;
"""
_structs = cffi.FFI()
_structs.cdef(_DECLARATIONS)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)

_READ_ONLY, _IS_COPY = 1, 2
_TYPE_NAMES = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}
# Of the start of a block, which is the pointer in a descriptor (R16, R25).
_ALIGNMENT = 64


class _Carrier(np.ndarray[Any, Any]):
    """The NumPy array that a capsule keeps alive. It holds the loan, and none of the data."""

    loan: Any


def _parked_when_dropped(stream: Stream, address: int, owner: Any) -> Any:
    """A pointer that keeps `owner` alive. Its finalizer takes no lock and calls no CANN (R18)."""
    return ffi.gc(ffi.cast("void*", address), lambda _: stream.parked.append(owner))


def _first_element(x: Array) -> int:
    return int(ffi.cast("uintptr_t", x._buffer)) + x._offset * x.dtype.itemsize if x.size else 0


def _obstacle(x: Array) -> str | None:
    """torch_npu takes the first element for the start of a block, and has no negative strides."""
    if not x._layout.forward:
        return "it runs backwards through memory"
    if _first_element(x) % _ALIGNMENT:
        return f"its first element is not aligned to {_ALIGNMENT} bytes"
    return None


def lend(stream: Stream, x: Array, max_version: tuple[int, int] | None, copy: bool | None) -> Any:
    """A capsule for `x`. NumPy makes it, so that its deleter is C that any thread may call."""
    obstacle = _obstacle(x)
    if obstacle and copy is False:
        raise BufferError(f"copy=False, but this view cannot be shared, as {obstacle}")
    copied = bool(copy or obstacle)
    if copied:
        x = x.__copy__()
    with stream.entered():
        stream.wait()
    carrier = _Carrier(x.shape, x.dtype, np.empty(1, x.dtype), strides=(0,) * x.ndim)
    carrier.loan = _parked_when_dropped(stream, _first_element(x), x._buffer)
    capsule = carrier.__dlpack__(max_version=max_version)
    if max_version and max_version[0] >= 1:
        managed: Any = _structs.cast("Versioned*", _capsule_pointer(capsule, b"dltensor_versioned"))
        managed.flags = _IS_COPY * copied | _READ_ONLY * x._layout.repeats
        tensor = managed.tensor
    else:
        tensor = _structs.cast("Tensor*", _capsule_pointer(capsule, b"dltensor"))
    tensor.data, tensor.byte_offset = _first_element(x), 0
    tensor.device_type, tensor.device_id = abi.DLPACK_DEVICE_TYPE, stream.index
    if tensor.strides:  # NumPy may leave them out if there is at most one element.
        tensor.strides[0 : x.ndim] = [*map(abs, x._layout.strides)]
    return capsule


def _dtype_of(tensor: Any) -> DType:
    if tensor.lanes == 1:
        with suppress(TypeError):
            name = f"{_TYPE_NAMES.get(tensor.code)}{tensor.bits}"
            return dt.bool_ if name == "bool8" else dt.as_dtype(name)
    raise BufferError(
        f"no dtype matches DLPack's type {tensor.code} of {tensor.lanes} x {tensor.bits} bits"
    )


def borrow(stream: Stream, foreign: Any, device: Device, *, spills: bool) -> Array:
    """An array over the memory of a tensor on this card."""
    # The capsule is kept unconsumed: when it is dropped, its maker's destructor frees the tensor.
    capsule = foreign.__dlpack__()
    tensor: Any = _structs.cast("Tensor*", _capsule_pointer(capsule, b"dltensor"))
    place = (tensor.device_type, tensor.device_id)
    if place != (abi.DLPACK_DEVICE_TYPE, stream.index):
        raise BufferError(f"the memory of DLPack device {place} is not on {device}")
    dtype, shape = _dtype_of(tensor), tuple(tensor.shape[i] for i in range(tensor.ndim))
    strides = tuple(tensor.strides[0 : tensor.ndim]) if tensor.strides else None
    layout = layout_of(device, dtype, shape, strides)
    if not layout.size:
        return new_array(None, layout_of(device, dtype, shape))
    first = tensor.data + tensor.byte_offset
    if first % dtype.itemsize:
        raise BufferError(f"{dtype} at address {first:#x} is not aligned, and cannot be shared")
    with stream.entered():
        if stream.parked:
            stream.wait()  # It frees the parked tensors, which a loop of imports would pile up.
        else:
            stream.wait_for_torch()
    base = (first + layout.low * dtype.itemsize) // _ALIGNMENT * _ALIGNMENT
    # DLPack does not say where the allocation ends. A chip that spills past the end of a storage
    # (R26) is told of one more element, which the spare bytes hold if nothing else does (R16).
    nbytes = first + (layout.high + spills) * dtype.itemsize - base
    buffer = sized(_parked_when_dropped(stream, base, capsule), nbytes)
    return new_array(buffer, layout, (first - base) // dtype.itemsize)
