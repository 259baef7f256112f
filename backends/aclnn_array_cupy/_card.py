"""One open NVIDIA card: its stream, its copies, and the arrays that it shares with CuPy."""

from __future__ import annotations

import ctypes
import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from aclnn_array import Array, Device
from aclnn_array.backend import (
    Backend,
    Bytes,
    Call,
    KernelRefusedError,
    Layout,
    MemoryInfo,
    Plan,
    layout_of,
    new_array,
    record,
)
from aclnn_array.backend.dtypes import as_dtype
from aclnn_array.backend.movement import CopyNeededError, need_values
from aclnn_array.backend.runtime import settle
from aclnn_array_cupy import _dlpack
from aclnn_array_cupy._errors import raise_as_ours
from aclnn_array_cupy._memory import Memory

# Uploads in flight hold at most this much pinned memory. Beyond it, an upload waits.
MAX_STAGED_BYTES = 256 << 20
# What the smallest upload takes from CuPy's pinned pool.
_SMALLEST_STAGE = 512


class Card(Backend):
    """All work goes to one stream, so threads that share arrays need no ordering of their own."""

    def __init__(self, cupy: Any, index: int, fingerprint: str | None) -> None:
        super().__init__()
        self.cupy, self.index, self.fingerprint = cupy, index, fingerprint
        self.dlpack_device = (_dlpack.CUDA, index)
        #: Our kernels that are loaded on this card, by program.
        self.modules: dict[Any, Any] = {}
        #: Modules of garbage-collected compiled functions. The next wait unloads them safely.
        self.retired: set[Any] = set()
        #: Whether work was queued since the last wait. Whoever queues some sets it, afterwards.
        self.queued = False
        with cupy.cuda.Device(index) as device:
            self.multiprocessors: int = device.attributes["MultiProcessorCount"]
            # The null stream orders us with plain CuPy code, unless it is one for each thread.
            per_thread = int(os.environ.get("CUPY_CUDA_PER_THREAD_DEFAULT_STREAM", "0"))
            self.stream = cupy.cuda.Stream() if per_thread else cupy.cuda.Stream.null
        self.memory = Memory(cupy, index)
        #: `allocate`, for code that runs inside `entered`.
        self.reserve = self.memory.reserve
        self._staged: deque[tuple[Any, Any, int]] = deque()
        self._staged_bytes = 0
        self._staging = threading.RLock()
        self._copy_out = self.entered(self._download)

    def entered(self, work: Callable[..., Any]) -> Plan:
        """`work`, run with this card and its stream current, and raising our errors."""
        cuda, index, stream = self.cupy.cuda, self.index, self.stream
        current_device, current_stream = cuda.runtime.getDevice, cuda.get_current_stream

        def run(*args: Any) -> Any:
            try:
                if current_device() == index and current_stream(index) is stream:
                    return work(*args)
                return self._visit(work, args)
            except Exception as error:
                raise_as_ours(error, index)
                raise

        return run

    def _visit(self, work: Callable[..., Any], args: Sequence[Any]) -> Any:
        with self.cupy.cuda.Device(self.index):
            theirs = self.cupy.cuda.get_current_stream(self.index)
            if theirs is self.stream:
                return work(*args)
            # The caller's stream may use the same memory, before this and after it.
            self.stream.wait_event(theirs.record())
            self.stream.use()  # Leaving a `with` would forget a stream chosen by `use`.
            try:
                return work(*args)
            finally:
                theirs.use()
                theirs.wait_event(self.stream.record())

    def constant(self, value: Any) -> Any:
        """A kernel argument that serves many launches. CuPy takes microseconds to wrap one."""
        return self.cupy.cuda.function.CNumpyArray(np.asarray(value))

    def allocate(self, nbytes: int) -> Any:
        return self.entered(self.reserve)(nbytes)

    def upload(self, buffer: Any, start: int, data: Bytes) -> None:
        self.entered(self._upload)(self.cupy.cuda.MemoryPointer(buffer, start), data)

    def _upload(self, target: Any, data: Bytes) -> None:
        held = max(data.size, _SMALLEST_STAGE)
        with self._staging:
            pinned = self._stage(held)
            if pinned is not None:
                np.frombuffer(pinned, np.uint8, data.size)[:] = data
                target.copy_from_host_async(pinned.ptr, data.size, self.stream)
                self._staged.append((self.stream.record(), pinned, held))
                self._staged_bytes += held
                self.queued = True
                return
        target.copy_from_host_async(data.ctypes.data, data.size, self.stream)
        self.queued = True
        self._wait()

    def _stage(self, nbytes: int) -> Any:
        """Pinned memory for an upload, or None if there is no more to be had."""
        self._release_staged()
        if self._staged_bytes + nbytes > MAX_STAGED_BYTES:
            return None
        try:
            return self.cupy.cuda.alloc_pinned_memory(nbytes)
        except self.cupy.cuda.runtime.CUDARuntimeError:
            return None

    def _release_staged(self) -> None:
        with self._staging:
            while self._staged and self._staged[0][0].done:
                self._staged_bytes -= self._staged.popleft()[2]

    def download(self, buffer: Any, start: int, nbytes: int) -> Bytes:
        data = np.empty(nbytes, np.uint8)
        self._copy_out(buffer.ptr + start, data)
        return data

    def _download(self, source: int, data: Bytes) -> None:
        self._wait()
        runtime = self.cupy.cuda.runtime
        target = ctypes.addressof(ctypes.c_char.from_buffer(data.data))
        runtime.memcpyAsync(target, source, data.size, runtime.memcpyDeviceToHost, self.stream.ptr)
        self.stream.synchronize()

    def synchronize(self) -> None:
        self.entered(self._wait)()

    def _wait(self) -> None:
        retired = self.retired.copy()
        # The stream is asked too, for CuPy's own work and for another thread's unfinished wait.
        if self.queued or not self.stream.done:
            self.queued = False
            record("waits")
            self.stream.synchronize()
        self.retired.difference_update(retired)

    def time_on_device(self, work: Callable[[], object]) -> float:
        def timed() -> float:
            cuda = self.cupy.cuda
            start, end = cuda.Event(), cuda.Event()
            self.stream.record(start)
            work()
            self.stream.record(end)
            self.queued = True
            self._wait()
            return float(cuda.get_elapsed_time(start, end))

        milliseconds: float = self.entered(timed)()
        return milliseconds / 1000

    def memory_info(self) -> MemoryInfo:
        info: MemoryInfo = self.entered(self.memory.info)()
        return info

    def _capacity(self) -> int:
        capacity: int = self.entered(self.memory.capacity)()
        return capacity

    def empty_cache(self) -> None:
        self.synchronize()
        self._release_staged()
        self.entered(self.memory.release)()
        self.cupy.get_default_pinned_memory_pool().free_all_blocks()

    def adopt(self, foreign: Any, device: Device) -> Array | None:
        if not isinstance(foreign, self.cupy.ndarray) or foreign.data.device_id != self.index:
            return None
        dtype, memory = as_dtype(foreign.dtype), foreign.data
        if not foreign.size:
            return new_array(None, layout_of(device, dtype, foreign.shape))
        width, buffer = dtype.itemsize, memory.mem
        if type(owner := getattr(buffer, "_owner", None)) is Array:
            buffer = owner._buffer  # CuPy's view of an array of ours must be seen to overlap it.
        steps = zip(foreign.shape, foreign.strides, strict=True)
        reaches = [(length - 1) * stride for length, stride in steps]
        lowest = memory.ptr + sum(reach for reach in reaches if reach < 0)
        if lowest < buffer.ptr:  # What came through DLPack starts at its first element.
            nbytes = width + sum(map(abs, reaches))
            buffer = self.cupy.cuda.UnownedMemory(lowest, nbytes, buffer, self.index)
        start = memory.ptr - buffer.ptr
        if any(step % width for step in (memory.ptr, start, *foreign.strides)):
            raise ValueError(
                f"this CuPy array is not aligned to whole elements of {dtype}: pass a copy of it"
            )
        strides = tuple(stride // width for stride in foreign.strides)
        self.entered(lambda: None)()  # Orders our stream after the one that is filling the array.
        return new_array(buffer, layout_of(device, dtype, foreign.shape, strides), start // width)

    def export_dlpack(
        self, x: Array, stream: Any, max_version: tuple[int, int] | None, copy: bool | None
    ) -> Any:
        if stream is not None and (type(stream) is not int or stream < -1):
            raise ValueError(f"stream must be None, -1 or a CUDA stream's number, not {stream!r}")
        source = x.__copy__() if copy else x

        def export() -> Any:
            theirs = self.native(source) if x.size else self.cupy.empty(x.shape, x.dtype)
            # CuPy makes `stream` wait for the current one, which is ours. PyTorch passes 0 for 1.
            consumer = stream or _dlpack.LEGACY_STREAM
            return theirs.__dlpack__(stream=consumer, max_version=max_version and (*max_version,))

        capsule = self.entered(export)()
        header = _dlpack.header_of(capsule)
        header.flags |= _dlpack.IS_COPIED if copy else _dlpack.READ_ONLY * x._layout.repeats
        return capsule

    def import_dlpack(self, foreign: Any, device: Device, copy: bool | None) -> Array:
        # Through a capsule, two views of one CuPy allocation would not be seen to overlap.
        if (shared := self.adopt(foreign, device)) is not None:
            return shared
        capsule = self.entered(_dlpack.capsule_of)(
            foreign, self.stream.ptr or _dlpack.LEGACY_STREAM
        )
        read_only = _dlpack.header_of(capsule).flags & _dlpack.READ_ONLY
        if read_only and copy is False:
            raise CopyNeededError("copy=False, but read-only memory cannot be shared")
        shared = self.adopt(self.cupy.from_dlpack(capsule), device)
        if shared is None:
            raise BufferError(f"this memory is said to be on {device}, but is on another card")
        return shared.__copy__() if read_only else shared

    def _cuda_array_interface(self, x: Array) -> dict[str, Any]:
        need_values(x)
        settle(x.device)
        return {
            "version": 3,
            "shape": x.shape,
            "typestr": x.dtype.str,
            "strides": None if x._layout.dense else x.strides,
            "data": (address(x) if x.size else 0, x._layout.overlaps),
            "stream": self.stream.ptr or _dlpack.LEGACY_STREAM,
        }

    def native(self, x: Array) -> Any:
        """A non-empty array as CuPy's view of its memory."""
        if x._native is None:
            layout = x._layout
            width = layout.dtype.itemsize
            memory = self.cupy.cuda.MemoryPointer(x._buffer, x._offset * width)
            strides = tuple([stride * width for stride in layout.strides])
            x._native = self.cupy.ndarray(layout.shape, layout.dtype, memory, strides)
        return x._native

    def own(self, result: Any, layout: Layout) -> Array:
        """A new CuPy array as ours, if it has the shape and dtype of a row-major `layout`."""
        _require_like(result, layout)
        if not layout.size:
            return new_array(None, layout)
        result = self.cupy.asarray(result, layout.dtype, order="C")
        self.memory.note_peak()
        memory = result.data
        return new_array(memory.mem, layout, (memory.ptr - memory.mem.ptr) // layout.dtype.itemsize)

    def view(self, result: Any, layout: Layout) -> Array:
        """`own` with no copy: the array keeps CuPy's strides."""
        _require_like(result, layout)
        shared = self.adopt(result, layout.device)
        assert shared is not None
        return shared


def _require_like(result: Any, layout: Layout) -> None:
    if result.shape != layout.shape or result.dtype != layout.dtype:
        raise KernelRefusedError(
            f"CuPy gave {result.dtype} of shape {result.shape}, "
            f"not {layout.dtype} of shape {layout.shape}"
        )


def card_on(device: Device) -> Card:
    card = device._backend
    assert isinstance(card, Card)
    return card


def card_of(call: Call) -> Card:
    return card_on(call.device)


def address(x: Array) -> int:
    """Where the first element is."""
    start: int = x._buffer.ptr
    return start + x._offset * x._layout.dtype.itemsize
