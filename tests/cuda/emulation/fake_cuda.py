"""A stand-in for `cupy.cuda`: cards, streams, pools and modules, over host memory.

Work runs at once. What a real card would get wrong in silence is noted in `violations`.
"""

import copy
import ctypes
import threading
import time
import weakref
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace

import numpy as np

from tests.cuda.emulation import fake_lapack
from tests.cuda.emulation.host_compiler import GENERATED, CNumpyArray, CompileException, run_kernel

_GUARD, _JUNK = 512, 0xA5


class CUDARuntimeError(RuntimeError):
    def __init__(self, status):
        super().__init__(f"cudaError {status}")
        self.status = status


class CUDADriverError(RuntimeError):
    def __init__(self, status):
        super().__init__(f"CUresult {status}")
        self.status = status


class CUBLASError(RuntimeError):
    pass


class CUSOLVERError(RuntimeError):
    pass


class CuFFTError(RuntimeError):
    pass


class OutOfMemoryError(MemoryError):
    pass


class Memory:
    """Junk between two guards, which are looked at when it is freed and after each test."""

    def __init__(self, cuda, size):
        self.cuda, self.size, self.device_id = cuda, size, cuda.current.device
        self._raw = np.full(size + 3 * _GUARD, _JUNK, np.uint8)
        self._start = _GUARD + -self._raw.ctypes.data % _GUARD
        self.ptr = self._raw.ctypes.data + self._start
        cuda.used[self.device_id] += size
        cuda.live.add(self)
        cuda.extents[self.ptr] = size

    def check(self):
        guards = self._raw[: self._start], self._raw[self._start + self.size :]
        if any(guard.tobytes().strip(bytes([_JUNK])) for guard in guards):
            self.cuda.violations.append("a write outside an allocation")

    def __del__(self):
        self.check()
        del self.cuda.extents[self.ptr]
        self.cuda.used[self.device_id] -= self.size
        self.cuda.cached[self.device_id] += self.size


class PooledMemory:
    """Like CuPy's, it cannot be referred to weakly."""

    __slots__ = ("_memory", "cuda", "device_id", "ptr", "size")

    def __init__(self, memory):
        self._memory, self.cuda, self.device_id = memory, memory.cuda, memory.device_id
        self.ptr, self.size = memory.ptr, memory.size


class UnownedMemory:
    def __init__(self, cuda, ptr, size, owner, device_id):
        self.cuda, self.ptr, self.size, self.device_id = cuda, ptr, size, device_id
        self._owner = owner


class MemoryPointer:
    def __init__(self, mem, offset):
        self.mem, self.ptr, self.device_id = mem, mem.ptr + offset, mem.device_id

    def _copy(self, target, source, size, stream):
        assert self.mem.ptr <= self.ptr <= self.mem.ptr + self.mem.size - size
        self.mem.cuda.queue(self.device_id, stream)
        ctypes.memmove(target, source, size)

    def copy_from_host_async(self, mem, size, stream=None):
        self._copy(self.ptr, mem, size, stream)


class _Pinned(bytearray):
    @property
    def ptr(self):
        return np.frombuffer(self, np.uint8).ctypes.data


class _Event:
    def __init__(self, stream):
        self.stream, self.position = stream, stream.queued

    @property
    def done(self):
        return self.stream.finished >= self.position


def _elapsed_time(start, end):
    """One millisecond for each piece of work between the two."""
    assert start.stream is end.stream
    assert end.done
    return float(end.position - start.position)


class _Stream:
    """Its work counts as unfinished until someone waits."""

    def __init__(self, cuda, non_blocking=False):
        self.cuda, self.ptr, self.is_non_blocking = cuda, id(self), non_blocking
        #: The launches so far, while it is capturing.
        self.captured = None
        self.queued = self.finished = 0
        #: The streams that it has been told to wait for.
        self.awaited = []

    @property
    def done(self):
        return self.finished == self.queued

    def synchronize(self):
        if self.cuda.fault is not None:
            raise CUDARuntimeError(self.cuda.fault)
        self.finished = self.queued

    def record(self, event=None):
        event = event or _Event(self)
        event.stream, event.position = self, self.queued
        return event

    def wait_event(self, event):
        self.awaited.append(event.stream)

    def use(self):
        self.cuda.current.streams[self.cuda.current.device] = self
        return self

    def begin_capture(self, mode=None):
        if not self.is_non_blocking:
            self.cuda.violations.append("a capture that work on the null stream would spoil")
        self.cuda.fail_if_told("begin_capture")
        self.captured = []
        self.cuda.capturing.add(self)

    def end_capture(self):
        launches, self.captured = self.captured, None
        self.cuda.capturing.remove(self)
        self.cuda.fail_if_told("end_capture")
        return _Graph(self.cuda, launches)


class _Graph:
    """Like CUDA's, it has copies of its kernels' arguments, and does not keep their modules."""

    def __init__(self, cuda, launches):
        self.cuda, self.launches = cuda, launches
        cuda.graphs.add(self)

    def launch(self, stream=None):
        time.sleep(0)  # A chance for another thread to get in first.
        for module, *launch in self.launches:
            module()._run(*launch, stream)


class _Current(threading.local):
    def __init__(self):
        self.device, self.streams, self.allocator, self.plan_caches = 0, {}, None, {}


class _Device:
    def __init__(self, cuda, index):
        self.current, self.id = cuda.current, index
        # So few that small arrays already need more than one round of blocks.
        self.attributes = {"MultiProcessorCount": 2}

    def __enter__(self):
        self.previous, self.current.device = self.current.device, self.id
        return self

    def __exit__(self, *error):
        self.current.device = self.previous


class _Module:
    def __init__(self, cuda):
        self.cuda, self.last_launch = cuda, None
        cuda.modules.add(self)

    def __del__(self):
        """CuPy unloads it at once, from whichever context is current."""
        if self.last_launch and not self.last_launch.done:
            self.cuda.violations.append("a module is unloaded while its kernel is queued")
        elif self.last_launch and self.device != self.cuda.current.device:
            self.cuda.violations.append("a module is unloaded while another card is current")

    def load(self, cubin):
        self.library, self.device = ctypes.CDLL(cubin.decode()), self.cuda.current.device

    def get_function(self, name):
        def function(grid, block, args, shared_mem=0, stream=None):
            if stream is None or stream.captured is None:
                self._run(name, grid, block, args, stream)
            else:
                self.cuda.fail_if_told("captured launch")
                stream.captured.append((weakref.ref(self), name, grid, block, copy.deepcopy(args)))

        return function

    def _run(self, name, grid, block, args, stream):
        cuda = self.cuda
        cuda.fail_if_told("launch")
        cuda.queue(self.device, stream)
        cuda.entries.append(name)
        self.last_launch = _Event(stream or cuda.get_current_stream(self.device))
        extents = cuda.extents.copy().items() if name == GENERATED else ()
        guards = [(x, x + _GUARD) for start, n in extents for x in (start - _GUARD, start + n)]
        if fault := run_kernel(self.library, name, *grid, *block, args, guards):
            cuda.violations.append(f"{name}: {fault}")


class _Pool:
    def __init__(self, cuda):
        self.cuda = cuda

    def malloc(self, size):
        cuda = self.cuda
        if self.used_bytes() + size > cuda.capacity:
            raise OutOfMemoryError(f"Out of memory allocating {size:,} bytes")
        cuda.note_stream(
            cuda.get_current_stream(cuda.current.device)
        )  # CuPy keeps free blocks by stream.
        cuda.cached[cuda.current.device] = max(0, self.free_bytes() - size)
        return MemoryPointer(PooledMemory(Memory(cuda, size)), 0)

    def used_bytes(self):
        return self.cuda.used[self.cuda.current.device]

    def free_bytes(self):
        return self.cuda.cached[self.cuda.current.device]

    def free_all_blocks(self):
        self.cuda.cached[self.cuda.current.device] = 0

    def get_limit(self):
        return 0


def _gemm(cuda, handle, turn_a, turn_b, m, n, k, alpha, *rest):
    a, a_type, lda, b, b_type, ldb, beta, c, c_type, ldc, precision, _ = rest
    dtype = np.dtype({0: "f4", 1: "f8", 4: "c8", 5: "c16"}[c_type])
    assert a_type == b_type == c_type
    assert precision == (68 if dtype.char in "fF" else 70)

    def matrix(start, rows, columns, lead, turned=False):
        if turned:
            return matrix(start, columns, rows, lead).T
        if lead < rows:
            raise CUBLASError("CUBLAS_STATUS_INVALID_VALUE")
        memory = (ctypes.c_char * ((lead * (columns - 1) + rows) * dtype.itemsize)).from_address(
            start
        )
        return np.ndarray(
            (rows, columns), dtype, memory, 0, (dtype.itemsize, lead * dtype.itemsize)
        )

    assert (matrix(alpha, 1, 1, 1), matrix(beta, 1, 1, 1)) == (1, 0)
    cuda.queue(cuda.current.device)
    with np.errstate(all="ignore"):
        matrix(c, m, n, ldc)[...] = matrix(a, m, k, lda, turn_a) @ matrix(b, k, n, ldb, turn_b)


class FakeCuda:
    MemoryPointer = MemoryPointer
    memory = SimpleNamespace(OutOfMemoryError=OutOfMemoryError)
    driver = SimpleNamespace(CUDADriverError=CUDADriverError)

    def __init__(self, compiler, cards, capacity):
        self.capacity, self.current, self.pool = capacity, _Current(), _Pool(self)
        self.used, self.cached, self.live = [0] * cards, [0] * cards, weakref.WeakSet()
        self.violations, self.modules = [], weakref.WeakSet()
        #: The size of each allocation, by its address.
        self.extents = {}
        #: The entry point of each launch, and the streams that memory or work has gone to.
        self.entries, self.streams_used = [], set()
        #: Without them, CuPy's own kernels do not compile.
        self.has_headers = True
        #: The status with which every wait fails.
        self.fault = None
        #: The capturing streams, the graphs that exist, and the step of a capture that fails.
        self.capturing, self.graphs, self.failing = set(), weakref.WeakSet(), None
        self.Stream = lambda non_blocking=False: _Stream(self, non_blocking)
        self.Stream.null = _Stream(self)
        self.Event, self.get_elapsed_time = lambda: _Event(_Stream(self)), _elapsed_time
        self.Stream.null.ptr = 0
        #: The current stream and the consumer's, for each export through DLPack.
        self.exports = []
        self.Device = lambda index: _Device(self, index)
        self.UnownedMemory = partial(UnownedMemory, self)
        self.Module = lambda: _Module(self)
        self.alloc_pinned_memory = _Pinned
        self.nvrtc = SimpleNamespace(getVersion=lambda: (0, 0))
        self.compiler = SimpleNamespace(
            CompileException=CompileException,
            compile_using_nvrtc=lambda source, options, cache_in_memory: (
                compiler.compile(source),
                None,
            ),
        )
        self.runtime = SimpleNamespace(
            CUDARuntimeError=CUDARuntimeError,
            getDevice=lambda: self.current.device,
            getDeviceCount=lambda: cards,
            driverGetVersion=lambda: 12090,
            getDeviceProperties=lambda index: {"name": b"No GPU", "major": 0, "minor": 0},
            memGetInfo=lambda: (capacity - self.pool.used_bytes(), capacity),
            memcpyAsync=self._copy_out,
            memcpyDeviceToHost=2,
            memsetAsync=lambda ptr, value, size, stream: ctypes.memset(ptr, value, size),
        )
        self.device = SimpleNamespace(get_cublas_handle=lambda: 1, get_cusolver_handle=lambda: 2)
        self.cublas, self.cusolver = fake_lapack.cublas(), fake_lapack.cusolver()
        self.cublas.gemmEx = partial(_gemm, self)
        self.cufft = SimpleNamespace(getVersion=lambda: 0)
        self.function = SimpleNamespace(CNumpyArray=CNumpyArray)

    def _copy_out(self, target, source, size, kind, stream):
        assert kind == 2
        owners = [m for m in list(self.live) if m.ptr <= source < m.ptr + m.size]
        assert all(source + size <= m.ptr + m.size for m in owners)
        device = owners[0].device_id if owners else self.current.device
        current = self.get_current_stream(self.current.device)
        assert stream == current.ptr
        self.queue(device, current)
        ctypes.memmove(target, source, size)

    def get_allocator(self):
        return self.current.allocator or self.pool.malloc

    @contextmanager
    def using_allocator(self, allocator):
        before, self.current.allocator = self.current.allocator, allocator
        try:
            yield
        finally:
            self.current.allocator = before

    def get_current_stream(self, device_id):
        return self.current.streams.get(device_id, self.Stream.null)

    def fail_if_told(self, step):
        if self.failing == step:
            statuses = {"launch": 701, "captured launch": 901}
            raise CUDADriverError(statuses[step]) if step in statuses else CUDARuntimeError(901)

    def note_stream(self, stream):
        self.streams_used.add(stream)

    def queue(self, device, stream=None):
        """Note work on memory or a module of `device`."""
        if device != self.current.device:
            self.violations.append(f"work for card {device} while {self.current.device} is current")
        stream = stream or self.get_current_stream(self.current.device)
        self.note_stream(stream)
        stream.queued += 1

    def assert_sound(self):
        for memory in list(self.live):
            memory.check()
        assert self.violations == []
        assert not self.capturing
