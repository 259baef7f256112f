"""Memory for the results and temporaries of fused code.

The system takes a large block back when it is freed, and must clear each page of the next one. That
costs a light kernel as much as its work, so the most recent large blocks are used again.
"""

from __future__ import annotations

import sys
from collections import deque
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aclnn_array import OutOfMemoryError

#: The bytes of a cache line.
LINE = 64
#: The least block that is kept, and the most that all of them hold together.
MIN_KEPT, MAX_KEPT = 1 << 20, 1 << 29
_MAX_BLOCKS = 32
# A thread takes a block out while it looks at it, so no lock is needed.
_kept: deque[NDArray[np.uint8]] = deque()


def _unused(size: int) -> NDArray[np.uint8] | None:
    """Every view of a block refers to it, so a block that nothing else refers to is free."""
    with suppress(IndexError):
        for _ in range(len(_kept)):
            block, fresh = _kept.popleft(), object()
            if block.size == size and sys.getrefcount(block) == sys.getrefcount(fresh):
                return block
            _kept.append(block)
    return None


def _keep(block: NDArray[np.uint8]) -> None:
    _kept.append(block)
    with suppress(IndexError):
        while len(_kept) > _MAX_BLOCKS or sum(x.size for x in _kept.copy()) > MAX_KEPT:
            _kept.popleft()


def _fresh(size: int) -> NDArray[np.uint8]:
    for _ in range(2):
        with suppress(MemoryError):
            return np.empty(size, np.uint8)
        release()
    raise OutOfMemoryError(f"cpu has no room for {size - LINE:,} bytes")


def aligned_empty(nbytes: int) -> Any:
    """Bytes that start on a cache line."""
    size = nbytes + LINE
    is_kept = MIN_KEPT <= size <= MAX_KEPT
    block = _unused(size) if is_kept else None
    if block is None:
        block = _fresh(size)
    if is_kept:
        _keep(block)
    start = -block.ctypes.data % LINE
    return block[start : start + nbytes]


def release() -> None:
    _kept.clear()
