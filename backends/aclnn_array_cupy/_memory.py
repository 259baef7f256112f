"""A card's memory, which comes from whichever allocator is CuPy's at the moment."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

from aclnn_array import OutOfMemoryError
from aclnn_array.backend import MemoryInfo
from aclnn_array_cupy._errors import is_out_of_memory, may_want_memory


class Memory:
    """Call its methods only inside `Card.entered`."""

    def __init__(self, cupy: Any, index: int) -> None:
        self._cupy, self._index = cupy, index
        self._current_allocator = cupy.cuda.get_allocator
        self._peak = 0
        #: Held during a transform, whose plan must not be dropped by another thread.
        self.transforming = threading.RLock()
        # CuPy keeps cuFFT's plans, with their work areas, in a cache for each thread.
        self._plan_caches: dict[int, Any] = {}

    def _pool(self) -> Any:
        """The pool behind the allocator. None for one that tells nothing, such as RMM's."""
        pool = getattr(self._current_allocator(), "__self__", None)
        return pool if hasattr(pool, "used_bytes") else None

    def reserve(self, nbytes: int) -> Any:
        """A buffer: CuPy's own object for an allocation, which all its views of it share."""
        try:
            pointer = self.with_room(self._current_allocator(), nbytes)
        except Exception as error:
            if not is_out_of_memory(error):  # With no pool, it is the runtime's own error.
                raise
            raise self._no_room(nbytes) from None
        self.note_peak()
        buffer = pointer.mem
        if pointer.ptr == buffer.ptr:
            return buffer
        return self._cupy.cuda.UnownedMemory(pointer.ptr, nbytes, pointer, self._index)

    def _no_room(self, nbytes: int) -> OutOfMemoryError:
        (free, total), pool = self._cupy.cuda.runtime.memGetInfo(), self._pool()
        held = f"arrays hold {pool.used_bytes():,}, and " if pool else ""
        limit = pool and pool.get_limit()
        return OutOfMemoryError(
            f"cuda:{self._index} has no room for {nbytes:,} bytes: "
            f"{held}{free:,} of its {total:,} are free"
            + (f". CuPy's pool is limited to {limit:,}" if limit else "")
        )

    def with_room(self, work: Callable[..., Any], *args: Any) -> Any:
        """Runs `work`, and once more with the caches released if it may have lacked memory.

        Libraries and kernels' code take theirs from the driver, which the caches may have drained.
        """
        try:
            return work(*args)
        except Exception as error:
            if not may_want_memory(error):
                raise
        self.release()
        return work(*args)

    def note_peak(self) -> None:
        if (pool := self._pool()) is not None and (used := pool.used_bytes()) > self._peak:
            self._peak = used

    def note_plan_cache(self) -> None:
        """Call it in a thread that makes transforms, while `transforming`."""
        self._plan_caches[threading.get_ident()] = self._cupy.fft.config.get_plan_cache()

    def release(self) -> None:
        """Give all that is only cached back to the driver."""
        with self.transforming:
            while self._plan_caches:
                self._plan_caches.popitem()[1].clear()
        for pool in filter(None, (self._pool(), self._cupy.get_default_memory_pool())):
            pool.free_all_blocks()

    def info(self) -> MemoryInfo:
        if (pool := self._pool()) is None:
            return MemoryInfo(None, None, None)
        self.note_peak()
        return MemoryInfo(pool.used_bytes(), pool.free_bytes(), self._peak)

    def capacity(self) -> int:
        pool = self._pool()
        return int((pool and pool.get_limit()) or self._cupy.cuda.runtime.memGetInfo()[1])
