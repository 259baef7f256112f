"""Carves address ranges out of segments, best fit first, and merges them as they come back."""

from __future__ import annotations

from bisect import bisect_left, insort

# An idle segment this large is not split for a much smaller request, which could pin all of it.
_KEEP_WHOLE_BYTES = 256 << 20


class Arena:
    """Only `_free` says what is free, so Ctrl-C can leak a range but never lend it twice."""

    def __init__(self) -> None:
        self.segments: dict[int, int] = {}
        self._free: dict[int, int] = {}
        self._start_by_end: dict[int, int] = {}
        self._by_size: list[tuple[int, int]] = []

    def add_segment(self, start: int, size: int) -> None:
        self.segments[start] = size
        self._list(start, size)

    def take(self, size: int) -> int | None:
        """The start of a free range of `size` bytes, or None."""
        position = bisect_left(self._by_size, (size, 0))
        while position < len(self._by_size):
            found, start = self._by_size[position]
            if self._free.get(start) != found:
                del self._by_size[position]
                continue
            if found > max(_KEEP_WHOLE_BYTES, 4 * size) and self.segments.get(start) == found:
                position += 1
                continue
            self._unlist(start)
            if found > size:
                self._list(start + size, found - size)
            return start
        return None

    def give_back(self, start: int, size: int) -> None:
        if start + size in self._free and start + size not in self.segments:
            size += self._unlist(start + size)
        before = self._start_by_end.get(start)
        if (
            before is not None
            and start not in self.segments
            and self._free.get(before) == start - before
        ):
            start, size = before, size + self._unlist(before)
        self._list(start, size)

    def has_idle_segment(self) -> bool:
        return any(self._free.get(start) == size for start, size in self.segments.items())

    def remove_idle_segment(self) -> tuple[int, int] | None:
        """The start and size of a segment that was wholly free, and is no longer ours."""
        for start, size in self.segments.items():
            if self._free.get(start) == size:
                self._unlist(start)
                del self.segments[start]
                return start, size
        return None

    def _list(self, start: int, size: int) -> None:
        insort(self._by_size, (size, start))
        self._start_by_end[start + size] = start
        self._free[start] = size

    def _unlist(self, start: int) -> int:
        size = self._free.pop(start)
        self._start_by_end.pop(start + size, None)
        del self._by_size[bisect_left(self._by_size, (size, start))]
        return size
