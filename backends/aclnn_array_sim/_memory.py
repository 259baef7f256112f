"""Device and pinned memory: addresses, junk, and who is using which bytes."""

from __future__ import annotations

import hashlib
import itertools
import mmap
import sys
from bisect import bisect_right, insort
from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from aclnn_array_sim._dtypes import Values
from aclnn_array_sim._status import OUT_OF_MEMORY, Failure, Violation

if TYPE_CHECKING:
    from aclnn_array_sim._graph import Graph
    from aclnn_array_sim._queue import Stream

ALIGNMENT = 64

Ranges = dict[tuple[int, int], int]

# Each device block has a window of its own, above anything that a host process can map.
_WINDOW_BITS = 40
_FIRST_WINDOW = 1 << 17
_WINDOWS = 1 << 22
FIRST_DEVICE_ADDRESS = _FIRST_WINDOW << _WINDOW_BITS
_window_numbers = itertools.count()

_CHUNK = 1 << 16
_JUNK = np.frombuffer(hashlib.shake_128(b"junk").digest(_CHUNK), np.uint8) | 0x41
_MAP_NORESERVE = 0x4000


def is_device_address(address: int) -> bool:
    return address >= FIRST_DEVICE_ADDRESS


def padded(size: int) -> int:
    """The bytes that a buffer of this size must own (R16)."""
    return (size + 31) // 32 * 32 + 32


def scribble(target: Values) -> None:
    for start in range(0, len(target), _CHUNK):
        piece = target[start : start + _CHUNK]
        piece[:] = _JUNK[: len(piece)]


def _untouched_bytes(size: int) -> Values:
    """Host memory that costs nothing until it is written."""
    try:
        if sys.platform == "linux" and size > _CHUNK:
            pages = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | _MAP_NORESERVE)
            return np.frombuffer(pages, np.uint8)
        return np.empty(size, np.uint8)
    except (MemoryError, OSError, OverflowError) as error:
        raise Failure(OUT_OF_MEMORY, f"the host cannot back {size} bytes: {error}") from error


class Block:
    """One allocation. Pinned blocks have no card."""

    __slots__ = ("_data", "_junked", "card", "size", "start", "unwritten", "uses", "workspaces")

    def __init__(self, start: int, size: int, card: int | None, data: Values) -> None:
        self.start = start
        self.size = size
        self.card = card
        # For each stream, the last task that read each range, and the last that wrote each.
        self.uses: dict[Stream, tuple[Ranges, Ranges]] = {}
        # Outputs that an operator skipped because its input was empty (R29).
        self.unwritten: list[tuple[int, int, str]] = []
        # The ranges that live graphs use as workspaces (R51).
        self.workspaces: dict[Graph, set[tuple[int, int]]] = {}
        self._data = data
        self._junked = bytearray(-(-len(data) // _CHUNK))

    def bytes(self, low: int, high: int) -> Values:
        """A range of the block, which gets its junk when it is first touched."""
        chunk, last = low // _CHUNK, (high - 1) // _CHUNK + 1
        while (chunk := self._junked.find(0, chunk, last)) >= 0:
            scribble(self._data[chunk * _CHUNK : (chunk + 1) * _CHUNK])
            self._junked[chunk] = 1
        return self._data[low:high]


class Access(NamedTuple):
    """A range of a block that a copy or a kernel reads or writes."""

    block: Block
    low: int
    high: int
    writes: bool

    def bytes(self) -> Values:
        return self.block.bytes(self.low, self.high)

    def races(self, stream: Stream | None) -> bool:
        """Whether it conflicts with work that neither the host nor `stream` has waited for."""
        block, low, high, writes = self
        for other, (read, written) in block.uses.items():
            if other is stream:
                continue
            done = max(other.waited, stream.after.get(other, 0) if stream else 0)
            if done < other.submitted and any(
                task > done and start < high and low < end
                for ranges in ((read, written) if writes else (written,))
                for (start, end), task in ranges.items()
            ):
                return True
        return False

    def track_unwritten(self) -> None:
        block, low, high, writes = self
        for skipped in [s for s in block.unwritten if s[0] < high and low < s[1]]:
            if not writes:
                raise Violation(29, f"reads an output that {skipped[2]} skipped on empty input")
            block.unwritten.remove(skipped)

    def track_recycling(self, by: Graph | None = None) -> None:
        block, low, high, writes = self
        for graph, ranges in block.workspaces.items() if writes else ():
            if graph is not by and any(start < high and low < end for start, end in ranges):
                graph.recycled = True


class Memory:
    """All the allocations of one machine."""

    def __init__(self, bytes_per_card: int) -> None:
        self.bytes_per_card = bytes_per_card
        self.reserved: Counter[int] = Counter()
        self.device: dict[int, Block] = {}
        self.pinned: dict[int, Block] = {}
        self._pinned_starts: list[int] = []

    def allocate(self, size: int, card: int) -> Block:
        free = self.bytes_per_card - self.reserved[card]
        if padded(size) > free:
            raise Failure(OUT_OF_MEMORY, f"card {card} has {free} bytes free, {size} were asked")
        while (window := _FIRST_WINDOW + next(_window_numbers) % _WINDOWS) in self.device:
            pass
        # No better aligned than CANN promises.
        start = (window << _WINDOW_BITS) + ALIGNMENT
        block = self.device[window] = Block(start, size, card, _untouched_bytes(padded(size)))
        self.reserved[card] += padded(size)
        return block

    def allocate_pinned(self, size: int) -> Block:
        if size > self.bytes_per_card:
            raise Failure(OUT_OF_MEMORY, f"cannot pin {size} bytes")
        data = _untouched_bytes(size + ALIGNMENT)
        data = data[-data.ctypes.data % ALIGNMENT :][:size]
        block = Block(data.ctypes.data, size, None, data)
        block.bytes(0, size)  # the host writes here unseen, so the junk cannot come later
        self.pinned[block.start] = block
        insort(self._pinned_starts, block.start)
        return block

    def release(self, block: Block) -> None:
        for stream in block.uses:
            stream.blocks.discard(block)
        if block.card is None:
            del self.pinned[block.start]
            self._pinned_starts.remove(block.start)
        else:
            del self.device[block.start >> _WINDOW_BITS]
            self.reserved[block.card] -= padded(block.size)

    def holds(self, block: Block) -> bool:
        if block.card is None:
            return self.pinned.get(block.start) is block
        return self.device.get(block.start >> _WINDOW_BITS) is block

    def device_block(self, address: int, card: int) -> Block:
        block = self.device.get(address >> _WINDOW_BITS)
        if block is None or address < block.start:
            if is_device_address(address):
                raise Violation(18, f"{address:#x} is freed, or was never allocated")
            raise Violation(19, f"{address:#x} is a host address where device memory is needed")
        if block.card != card:
            raise Violation(22, f"memory of card {block.card} is used from card {card}")
        return block

    def pinned_block(self, address: int) -> Block | None:
        index = bisect_right(self._pinned_starts, address)
        if not index:
            return None
        block = self.pinned[self._pinned_starts[index - 1]]
        return block if address < block.start + block.size else None
