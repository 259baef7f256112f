"""CuPy's memory pools. Each device has one pool of its own, which these objects stand for."""

from __future__ import annotations

from typing import Any, NoReturn

from aclnn_array._api.cupy.lacking import PartOfCuda
from aclnn_array._core.controls import empty_cache, memory_info
from aclnn_array._core.errors import UnsupportedError


class _Pool(PartOfCuda):
    def malloc(self, size: int) -> NoReturn:
        raise UnsupportedError("there are no pointers to raw memory: use empty(size, uint8)")


class MemoryPool(_Pool):
    """The current device's pool. The CPU has none, and reports 0 bytes."""

    def used_bytes(self) -> int:
        return memory_info().in_use or 0

    def free_bytes(self) -> int:
        return memory_info().cached or 0

    def total_bytes(self) -> int:
        return self.used_bytes() + self.free_bytes()

    def free_all_blocks(self, stream: Any = None) -> None:
        empty_cache()

    def get_limit(self) -> int:
        """0, which means none."""
        return 0

    def set_limit(self, size: int | None = None, fraction: float | None = None) -> None:
        if size or fraction:
            raise UnsupportedError(
                "the pool takes no limit: remove this call, and give memory back with "
                "free_all_blocks()"
            )


class PinnedMemoryPool(_Pool):
    """Always empty: a backend keeps what pinned memory it needs to itself."""

    def n_free_blocks(self) -> int:
        return 0

    def free_all_blocks(self) -> None:
        """There are none."""


_DEFAULT, _PINNED = MemoryPool(), PinnedMemoryPool()


def get_default_memory_pool() -> MemoryPool:
    return _DEFAULT


def get_default_pinned_memory_pool() -> PinnedMemoryPool:
    return _PINNED


def set_allocator(allocator: Any = None) -> None:
    """Takes the `malloc` of a pool, which is what is in use already."""
    if not isinstance(getattr(allocator, "__self__", None), _Pool):
        raise UnsupportedError(
            "arrays always come from the device's own pool: remove this call, and give memory "
            "back with get_default_memory_pool().free_all_blocks()"
        )
