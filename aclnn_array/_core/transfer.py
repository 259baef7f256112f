"""Moves data between NumPy and devices."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aclnn_array._core import dtypes as dt
from aclnn_array._core import hooks, tracing
from aclnn_array._core.array import Array, allocate, arrays_within, byte_range
from aclnn_array._core.backend import Bytes
from aclnn_array._core.device import Device, host_device
from aclnn_array._core.dtypes import DType
from aclnn_array._core.errors import UnsupportedDtypeError
from aclnn_array._core.layout import layout_of
from aclnn_array._core.options import option
from aclnn_array._core.profiling import record


def default_float() -> DType:
    return dt.float32 if option("default_float") == "float32" else dt.float64


def default_dtype(natural: DType) -> DType:
    """The dtype for Python numbers that NumPy would store as `natural`."""
    if natural in (dt.float64, dt.complex128) and default_float() == dt.float32:
        return dt.float32 if natural.kind == "f" else dt.complex64
    return natural


def _is_python_data(data: Any) -> bool:
    while isinstance(data, list | tuple) and data:
        data = data[0]
    return type(tracing.plain(data)) in (bool, int, float, complex, list, tuple)


def _is_all_python(data: Any) -> bool:
    if isinstance(data, list | tuple):
        return all(map(_is_all_python, data))
    return _is_python_data(data)


def host_data(data: Any, dtype: DType | None = None, copy: bool | None = None) -> NDArray[Any]:
    """Anything that NumPy reads as an array, in one of our dtypes."""
    if isinstance(data, np.ma.MaskedArray):
        raise UnsupportedDtypeError("a masked array would lose its mask: pass data.filled(value)")
    if dtype is None or not _is_python_data(data):
        natural = np.asarray(data, copy=False if copy is False else None)
        if natural.dtype == object and _is_python_data(data):
            np.asarray(data, dtype=dt.int64)  # Names the cause: a huge integer, or no number.
        found = dt.as_dtype(natural.dtype)
        if dtype is None:
            narrowed = default_dtype(found)
            dtype = narrowed if narrowed != found and _is_all_python(data) else found
        data = natural
    return np.asarray(data, dtype=dtype, copy=copy)


def _as_bytes(data: NDArray[Any]) -> Bytes:
    return np.ascontiguousarray(data).reshape(-1).view(np.uint8)


def _upload(x: Array, start: int, data: Bytes) -> None:
    x.device._backend.upload(x._buffer, start, data)
    if x.device._real is None and x.device is not host_device():
        record("bytes to device", amount=data.size)


def from_host(
    data: NDArray[Any], device: Device, share: bool = False, *, lasting: bool = False
) -> Array:
    """A NumPy array of one of our dtypes on `device`: a copy, unless it may and can share.

    A `lasting` array is for a cache, so it is a real one even while a function is traced.
    """
    if tracing.tracers and device._real is None and (tracer := tracing.current()):
        with tracing.untraced():
            x = from_host(data, device)
        return x if lasting or not x.size else tracer.constant(x)
    if share and (shared := device._backend.adopt(data, device)) is not None:
        return shared
    x = allocate(layout_of(device, dt.as_dtype(data.dtype), data.shape))
    if x.size:
        _upload(x, 0, _as_bytes(data))
    return x


def fed(data: Any, dtype: DType | None, device: Device) -> Array | None:
    """Host data that holds traced floats, as an array that each call rebuilds. Otherwise None."""
    tracer = tracing.current() if tracing.tracers and device._real is None else None
    return tracer.feed(data, dtype, device) if tracer else None


def as_operand(data: Any, device: Device) -> Array:
    """Host data as an operand on `device`, which nothing will write to.

    Arrays stay where they are, and so does a list of them.
    """
    if type(data) is Array:
        return data
    if arrays_within(data) or hasattr(data, "__cuda_array_interface__"):
        return hooks.asarray(data)
    if (x := fed(data, None, device)) is not None:
        return x
    return from_host(host_data(data), device, share=True)


def read_span(x: Array) -> tuple[Bytes, NDArray[Any]]:
    """The bytes from the lowest element of `x` to its highest, and `x` as a view of them."""
    layout = x._layout
    start, end = byte_range(x)
    span = layout.device._backend.download(x._buffer, start, end - start)
    if layout.device._real is None:
        record("bytes to host", amount=span.size)
    width = layout.dtype.itemsize
    strides = [stride * width for stride in layout.strides]
    return span, np.ndarray(layout.shape, layout.dtype, span, -layout.low * width, strides)


def need_values(x: Array) -> None:
    """The host is about to read `x`, which in a trace is a graph break."""
    if tracing.tracers and (tracer := tracing.tracer_for((x,))):
        tracer.interrupt("the host needs an array's values, as for a branch, a shape or a print")


def host_memory(x: Array) -> NDArray[Any] | None:
    """A NumPy view of `x` if it is in host memory. None in a trace, where `x` has no values."""
    if tracing.tracers and tracing.current():
        return None
    return x._layout.device._backend.host_view(x)


def in_one_pass(function: Callable[..., Any], *arrays: Array) -> tuple[Array, ...] | None:
    """The results of a NumPy function of checked operands, if those are in host memory.

    It serves where NumPy has one loop for what a card does in several operations.
    """
    if (first := host_memory(arrays[0])) is None:
        return None
    device = arrays[0]._layout.device
    backend = device._backend
    found = function(first, *map(backend.host_view, arrays[1:]))
    if found is None:  # It wrote in place.
        return ()
    every = found if type(found) is tuple else (found,)
    results: list[Any] = [backend.adopt(np.asarray(x, order="C"), device) for x in every]
    return tuple(results)


def read(x: Array, share: bool = False) -> NDArray[Any]:
    """`x` in NumPy, using no kernel: a row-major copy, unless it may and can share."""
    if tracing.tracers:
        need_values(x)
    shared = x._layout.device._backend.host_view(x)
    if shared is not None:
        return shared if share else shared.copy()
    if not x.size:
        return np.empty(x.shape, x.dtype)
    return np.asarray(read_span(x)[1], order="C")


def write(x: Array, data: NDArray[Any]) -> None:
    """Store `data`, broadcast, in a non-empty array of its dtype, using no kernel."""
    start, _ = byte_range(x)
    if x._layout.dense:
        _upload(x, start, _as_bytes(np.broadcast_to(data, x.shape)))
        return
    with x.device._backend.lock:
        span, target = read_span(x)
        target[...] = data
        _upload(x, start, span)
