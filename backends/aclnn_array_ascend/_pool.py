"""The caching pool of one card's memory. The caller of every method has entered the stream."""

from __future__ import annotations

import gc
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import _cffi_backend

from aclnn_array import OutOfMemoryError
from aclnn_array.backend import MemoryInfo
from aclnn_array_ascend import _abi as abi
from aclnn_array_ascend._abi import ffi
from aclnn_array_ascend._arena import Arena
from aclnn_array_ascend._stream import Stream

_MIB = 1 << 20
_GRAIN = 512
# Kernels may touch this much beyond the end of an array, and aclrtMalloc adds it itself (R16).
_SPARE = 32
# Blocks up to this size wait in a list for their exact size, and merge only when memory runs short.
_SHELVED_BYTES = 64 << 10
_SMALL_BYTES = _MIB
# Idle segments are freed before the pool grows beyond both this many bytes, and so many peaks.
_UNTRIMMED_BYTES, _MAX_PEAKS = 64 * _MIB, 2

# `ffi.gc` without its Python wrapper.
_with_finalizer = _cffi_backend.FFI().gc
_BYTES = ffi.typeof("char[]")


def sized(block: Any, nbytes: int) -> Any:
    """A block as an array's buffer, which keeps it alive, and whose `len` is `nbytes` (R26)."""
    return _cffi_backend.from_buffer(_BYTES, _cffi_backend.buffer(block, nbytes))


def block_size(nbytes: int) -> int:
    spare = nbytes + -nbytes % _SPARE + _SPARE
    return spare + -spare % _GRAIN


def _round_up(size: int, grain: int) -> int:
    return -(-size // grain) * grain


def _segment_size(size: int) -> int:
    if size <= _SMALL_BYTES:
        return 2 * _MIB
    return 20 * _MIB if size < 10 * _MIB else _round_up(size, 2 * _MIB)


class Pool:
    """Lends blocks as `void*` objects, which come back when they are garbage.

    Their finalizer is `list.append`: it runs no Python code, takes no lock and makes no CANN call,
    so any thread may run it at any moment (R18). One stream means a block can be reused at once.
    """

    def __init__(self, stream: Stream, evict: Callable[[], bool]) -> None:
        """`evict` frees blocks that can be done without, and says whether there were any."""
        self._stream, self._evict = stream, evict
        self._in_use = self._peak = 0
        self._returned: list[Any] = []
        self._finalizer = self._returned.append
        self._sizes: dict[Any, int] = {}
        self._shelves: defaultdict[int, list[Any]] = defaultdict(list)
        # Small blocks have segments of their own, so that one of them never pins a large one.
        self._small, self._large = Arena(), Arena()
        # The addresses of small blocks that a full card has put in a large segment all the same.
        self._lodgers: dict[int, bool] = {}

    def take(self, size: int) -> Any:
        """A block of a size that `block_size` gave."""
        if self._returned:
            self._collect()
        shelf = self._shelves.get(size)
        block = _with_finalizer(shelf.pop() if shelf else self._carve(size), self._finalizer)
        self._in_use = in_use = self._in_use + size
        if in_use > self._peak:
            self._peak = in_use
        return block

    def _collect(self) -> None:
        returned = self._returned
        while returned:
            pointer = returned.pop()
            size = self._sizes[pointer]
            self._in_use -= size
            if size <= _SHELVED_BYTES:
                self._shelves[size].append(pointer)
            else:
                self._merge(pointer)

    def _arena(self, size: int) -> Arena:
        return self._small if size <= _SMALL_BYTES else self._large

    def _merge(self, pointer: Any) -> None:
        size = self._sizes.pop(pointer)
        start = int(ffi.cast("uintptr_t", pointer))
        arena = self._large if self._lodgers.pop(start, False) else self._arena(size)
        arena.give_back(start, size)

    def _clear_shelves(self) -> None:
        for shelf in self._shelves.values():
            while shelf:
                self._merge(shelf.pop())

    def _carve(self, size: int) -> Any:
        arena = self._arena(size)
        start = arena.take(size)
        if start is None and arena is self._small:
            self._clear_shelves()
            start = arena.take(size)
        if start is None:
            self._trim(size)
            start = self._from_new_segment(arena, size)
        pointer = ffi.cast("void*", start)
        self._sizes[pointer] = size
        return pointer

    def _trim(self, size: int) -> None:
        """Free idle segments: an array that keeps growing never fits those that it has left."""
        limit = max(_UNTRIMMED_BYTES, _MAX_PEAKS * max(self._peak, self._in_use + size))
        too_large = self._reserved() + _segment_size(size) > limit
        if too_large and self._large.has_idle_segment() and not self._stream.capturing:
            self.release_cache()

    def _reserved(self) -> int:
        return sum(self._small.segments.values()) + sum(self._large.segments.values())

    def _from_new_segment(self, arena: Arena, size: int) -> int:
        failure = self._grow(arena, _segment_size(size))
        if failure:
            gc.collect()  # Arrays in reference cycles may hold the memory.
            self.release_cache()
            if (start := arena.take(size)) is not None:
                return start
            failure = self._grow(arena, _segment_size(size)) and self._grow(arena, size)
        if failure and arena is self._small and (start := self._large.take(size)) is not None:
            self._lodgers[start] = True
            return start
        if failure and self._evict():
            return self._from_new_segment(arena, size)
        if failure:
            raise OutOfMemoryError(self.shortage(f"{size:,} bytes", failure))
        start = arena.take(size)
        assert start is not None
        return start

    def _grow(self, arena: Arena, size: int) -> str | None:
        """Add a segment. Returns CANN's message if the card is out of memory."""
        cann, slot = self._stream.cann, ffi.new("void**")
        try:
            status = cann.aclrtMalloc(slot, min(size - _SPARE, 2**63), abi.MALLOC_HUGE_FIRST)
        finally:  # Also if Ctrl-C arrived during the call.
            if slot[0]:
                arena.add_segment(int(ffi.cast("uintptr_t", slot[0])), size)
        if status and status not in abi.OUT_OF_MEMORY:
            self._stream.fail("aclrtMalloc", status)
        return cann.failure("aclrtMalloc", status) if status else None

    def shortage(self, wanted: str, failure: str) -> str:
        info, memory = self.info(), self._stream.card_memory()
        card = ", and the card has {:,} of {:,} free".format(*memory) if memory else ""
        return (
            f"{self._stream.name} has no room for {wanted}: arrays hold {info.in_use:,}, "
            f"{info.cached:,} are cached between them{card} ({failure})"
        )

    def info(self) -> MemoryInfo:
        self._collect()
        return MemoryInfo(self._in_use, self._reserved() - self._in_use, self._peak)

    def release_cache(self) -> bool:
        """Free every idle segment. Returns whether there was one."""
        released = False
        self._stream.wait()  # aclrtFree does not wait for queued work (R18).
        self._collect()
        self._clear_shelves()
        for arena in (self._small, self._large):
            while segment := arena.remove_idle_segment():
                self._stream.call("aclrtFree", ffi.cast("void*", segment[0]))
                released = True
        return released

    def make_room(self) -> bool:
        """Give the driver some memory, if there is any to give."""
        return self.release_cache() or (self._evict() and self.release_cache())

    def close(self) -> None:
        """Free every segment, in use or not. The stream is idle, and will never be used again."""
        for arena in (self._small, self._large):
            while arena.segments:
                self._stream.cann.attempt(
                    "aclrtFree", ffi.cast("void*", arena.segments.popitem()[0])
                )
