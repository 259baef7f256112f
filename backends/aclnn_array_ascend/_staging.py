"""Uploads that do not wait: bytes pass through a ring of pinned slabs (R20)."""

from __future__ import annotations

from typing import Any

from aclnn_array.backend import Bytes
from aclnn_array_ascend import _abi as abi
from aclnn_array_ascend._abi import ffi
from aclnn_array_ascend._stream import Stream

_SLAB_BYTES = 4 << 20
_SLABS = 4
_ALIGNMENT = 64


class _Slab:
    def __init__(self) -> None:
        # CANN writes the handles into these, so none is lost if Ctrl-C follows the call.
        self.memory = ffi.new("void**")
        self.event = ffi.new("aclrtEvent*")
        self.used = 0


class Staging:
    """The caller of every method has entered the stream."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._slabs = [_Slab() for _ in range(_SLABS)]
        self._current = 0
        self._drains_seen = 0

    def upload(self, target: Any, data: Bytes) -> None:
        stream = self._stream
        for start in range(0, data.size, _SLAB_BYTES):
            piece = data[start : start + _SLAB_BYTES]
            pinned = self._reserve(piece.size)
            ffi.memmove(pinned, piece, piece.size)
            stream.queued["upload"] = True
            stream.call(
                "aclrtMemcpyAsync",
                *(target + start, piece.size, pinned, piece.size),
                *(abi.HOST_TO_DEVICE, stream.handle),
            )
            # Marked again: a finalizer that ran meanwhile may have waited, and cleared the mark.
            stream.queued["upload"], self._drains_seen = True, stream.drains

    def _reserve(self, size: int) -> Any:
        if self._drains_seen != self._stream.drains:  # A wait has finished every copy.
            for slab in self._slabs:
                slab.used = 0
            self._current, self._drains_seen = 0, self._stream.drains
        if self._slabs[self._current].used + size > _SLAB_BYTES:
            self._advance()
        slab = self._slabs[self._current]
        if not slab.memory[0]:
            self._stream.call("aclrtMallocHost", slab.memory, _SLAB_BYTES)
        start, slab.used = slab.used, slab.used + size + -size % _ALIGNMENT
        return ffi.cast("char*", slab.memory[0]) + start

    def _advance(self) -> None:
        """Mark the end of this slab's copies, and move on once the next one's have ended."""
        stream, full = self._stream, self._slabs[self._current]
        if not full.event[0]:
            stream.call("aclrtCreateEventExWithFlag", full.event, abi.EVENT_SYNC)
        stream.queued["upload"] = True
        stream.call("aclrtRecordEvent", full.event[0], stream.handle)
        following = (self._current + 1) % _SLABS
        slab = self._slabs[following]
        if slab.used:
            status = ffi.new("int*")
            stream.call("aclrtQueryEventStatus", slab.event[0], status)
            if status[0] != abi.EVENT_COMPLETE:
                stream.wait_in("aclrtSynchronizeEvent", slab.event[0])
            slab.used = 0
        self._current = following

    def close(self) -> None:
        for slab in self._slabs:
            if slab.memory[0]:
                self._stream.cann.attempt("aclrtFreeHost", slab.memory[0])
            if slab.event[0]:
                self._stream.cann.attempt("aclrtDestroyEvent", slab.event[0])
