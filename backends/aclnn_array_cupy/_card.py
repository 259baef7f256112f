"""One open NVIDIA card: its stream, its memory and copies.

A buffer is CuPy's own object for an allocation, which all of CuPy's views of it share.
"""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from aclnn_array import Array, Device, OutOfMemoryError
from aclnn_array._core.dtypes import as_dtype
from aclnn_array._core.tables import collected
from aclnn_array._standard.dlpack import CopyNeededError
from aclnn_array.backend import (
    Backend,
    Bytes,
    Call,
    Composition,
    DeviceFaultError,
    Kernel,
    Layout,
    MemoryInfo,
    Plan,
    layout_of,
    new_array,
    record,
)
from aclnn_array_cupy import _dlpack

if TYPE_CHECKING:
    from aclnn_array._compile.graph import Graph, Program

#: An operation's entry in the `TABLE` of any module of `_routes`, best route first.
Routes: TypeAlias = list[Kernel | Composition]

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
        self.table = collected("aclnn_array_cupy._routes", "TABLE")
        #: Our kernels that are loaded on this card, by program.
        self.modules: dict[Any, Any] = {}
        #: The modules of dropped functions. They are unloaded at a wait, when none of them runs.
        self.retired: set[Any] = set()
        #: Whether work was queued since the last wait. Whoever queues some sets it, afterwards.
        self.queued = False
        with cupy.cuda.Device(index) as device:
            self.multiprocessors: int = device.attributes["MultiProcessorCount"]
            # The null stream orders us with plain CuPy code, unless it is one for each thread.
            per_thread = int(os.environ.get("CUPY_CUDA_PER_THREAD_DEFAULT_STREAM", "0"))
            self.stream = cupy.cuda.Stream() if per_thread else cupy.cuda.Stream.null
        self._pool = cupy.get_default_memory_pool()
        self._peak = 0
        self._staged: deque[tuple[Any, Any, int]] = deque()
        self._staged_bytes = 0
        self._staging = threading.RLock()

    def entered(self, work: Callable[..., Any]) -> Plan:
        """`work`, run with this card and its stream current, and raising our errors."""
        cuda, index, stream = self.cupy.cuda, self.index, self.stream
        current_device, current_stream = cuda.runtime.getDevice, cuda.get_current_stream

        def run(*args: Any) -> Any:
            try:
                if current_device() == index and current_stream(index) is stream:
                    return work(*args)
                return self._visit(work, args)
            except cuda.memory.OutOfMemoryError as error:
                raise OutOfMemoryError(f"cuda:{index} has no room. {error}") from None
            except (cuda.runtime.CUDARuntimeError, cuda.driver.CUDADriverError) as error:
                raise DeviceFaultError(f"cuda:{index} has failed: {error}") from error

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

    def reserve(self, nbytes: int) -> Any:
        """`allocate`, for code that has entered the card."""
        try:
            buffer = self._pool.malloc(nbytes).mem
        except self.cupy.cuda.memory.OutOfMemoryError:
            # The pool has already released its cache and tried again.
            free, total = self.cupy.cuda.runtime.memGetInfo()
            limit = self._pool.get_limit()
            raise OutOfMemoryError(
                f"cuda:{self.index} has no room for {nbytes:,} bytes: arrays hold "
                f"{self._pool.used_bytes():,}, and {free:,} of its {total:,} are free"
                + (f". CuPy's pool is limited to {limit:,}" if limit else "")
            ) from None
        used = self._pool.used_bytes()
        if used > self._peak:
            self._peak = used
        return buffer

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
        self.entered(self._download)(self.cupy.cuda.MemoryPointer(buffer, start), data)
        return data

    def _download(self, source: Any, data: Bytes) -> None:
        self._wait()
        source.copy_to_host_async(data.ctypes.data, data.size, self.stream)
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

    def describe(self) -> dict[str, str]:
        from aclnn_array_cupy._provider import card_name, software

        facts = {"chip": card_name(self.cupy, self.index), **software(self.cupy)}
        return {name: str(value) for name, value in facts.items()}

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
        pool = self._pool
        used, cached = self.entered(lambda: (pool.used_bytes(), pool.free_bytes()))()
        self._peak = max(self._peak, used)
        return MemoryInfo(used, cached, self._peak)

    def _capacity(self) -> int:
        _, total = self.entered(self.cupy.cuda.runtime.memGetInfo)()
        return int(self._pool.get_limit() or total)

    def empty_cache(self) -> None:
        self.synchronize()
        self._release_staged()
        self.entered(self._pool.free_all_blocks)()
        self.cupy.get_default_pinned_memory_pool().free_all_blocks()

    def adopt(self, foreign: Any, device: Device) -> Array | None:
        if not isinstance(foreign, self.cupy.ndarray) or foreign.data.device_id != self.index:
            return None
        dtype, memory = as_dtype(foreign.dtype), foreign.data
        if not foreign.size:
            return new_array(None, layout_of(device, dtype, foreign.shape))
        width, buffer = dtype.itemsize, memory.mem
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
            # CuPy makes `stream` wait for the current one, which is ours. 0 is PyTorch's slip.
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

    def _fuses(self, call: Call) -> bool:
        from aclnn_array_cupy._fusion.formulas import obstacle

        return obstacle(call) is None

    def _compile(self, graph: Graph) -> Program:
        from aclnn_array_cupy._fusion.program import compile_graph

        return compile_graph(self, graph)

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
        """A new CuPy array with as many elements as a row-major `layout`, as ours."""
        if not layout.size:
            return new_array(None, layout)
        result = self.cupy.asarray(result, layout.dtype, order="C")
        self._peak = max(self._peak, self._pool.used_bytes())
        memory = result.data
        return new_array(memory.mem, layout, (memory.ptr - memory.mem.ptr) // layout.dtype.itemsize)


def card_of(call: Call) -> Card:
    card = call.device._backend
    assert isinstance(card, Card)
    return card


def address(x: Array) -> int:
    """Where the first element is."""
    start: int = x._buffer.ptr
    return start + x._offset * x._layout.dtype.itemsize
