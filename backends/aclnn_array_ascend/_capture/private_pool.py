"""The memory of one captured graph."""

from __future__ import annotations

from typing import Any

from aclnn_array_ascend._abi import ffi
from aclnn_array_ascend._arena import Arena
from aclnn_array_ascend._capture.models import NotCapturedError
from aclnn_array_ascend._pool import Pool

MAX_BYTES = 64 << 20


class PrivatePool:
    """Lends the same memory again and again within a graph, and to nothing outside it (R51).

    The memory is blocks of the card's pool, which go back there when `blocks` is emptied.
    """

    def __init__(self, pool: Pool, blocks: list[Any]) -> None:
        self._pool, self._blocks = pool, blocks
        self._arena = Arena()
        self._returned: list[Any] = []
        self._sizes: dict[Any, int] = {}
        self.reserved = 0

    def take(self, size: int) -> Any:
        """As `Pool.take`."""
        while self._returned:
            pointer = self._returned.pop()
            self._arena.give_back(int(ffi.cast("uintptr_t", pointer)), self._sizes.pop(pointer))
        while (start := self._arena.take(size)) is None:
            self._grow(size)
        pointer = ffi.cast("void*", start)
        self._sizes[pointer] = size
        return ffi.gc(pointer, self._returned.append)

    def _grow(self, size: int) -> None:
        self.reserved += size
        if self.reserved > MAX_BYTES:
            raise NotCapturedError(f"a captured graph would reserve over {MAX_BYTES >> 20} MiB")
        self._blocks.append(self._pool.take(size))
        self._arena.add_segment(int(ffi.cast("uintptr_t", self._blocks[-1])), size)
