"""Streams and events, to wait and to time.

Each device has one queue, so all streams are that queue. Any order that a program asks for holds
already, and nothing overlaps.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, ClassVar, Self

from aclnn_array._api.cupy.lacking import PartOfCuda
from aclnn_array._core.controls import synchronize
from aclnn_array._core.device import Device, opened
from aclnn_array._core.errors import UnsupportedError


class Event(PartOfCuda):
    """A point in a device's queue. Recording one waits for the device, unless it is not timed."""

    def __init__(
        self, block: bool = False, disable_timing: bool = False, interprocess: bool = False
    ) -> None:
        if interprocess:
            raise UnsupportedError("processes cannot share an event: use multiprocessing.Event")
        self._is_timed = not disable_timing
        self._device: Device | None = None
        self._seconds: float | None = None

    def record(self, stream: Stream | None = None) -> None:
        self._device = opened((stream or get_current_stream())._device)
        if self._is_timed:
            synchronize(self._device)
            self._seconds = time.perf_counter()

    def synchronize(self) -> None:
        if self._device is not None and not self._is_timed:
            synchronize(self._device)

    @property
    def done(self) -> bool:
        """True, after a wait if need be."""
        self.synchronize()
        return True


def get_elapsed_time(start_event: Event, end_event: Event) -> float:
    """The milliseconds between two events, by the host's clock."""
    if start_event._seconds is None or end_event._seconds is None:
        raise ValueError("both events must have been recorded, and without disable_timing")
    return 1000 * (end_event._seconds - start_event._seconds)


class Stream(PartOfCuda):
    """The queue of the device that is current when this is made."""

    null: ClassVar[Stream]
    ptds: ClassVar[Stream]

    def __init__(
        self, null: bool = False, non_blocking: bool = False, ptds: bool = False, priority: int = 0
    ) -> None:
        #: None: whichever is current at each use.
        self._device = None if null or ptds else opened(None)

    def __enter__(self) -> Self:
        _entered.set((*_entered.get(), self))
        return self

    def __exit__(self, *_: object) -> None:
        _entered.set(_entered.get()[:-1])

    def use(self) -> Self:
        _entered.set((*_entered.get()[:-1], self))
        return self

    def synchronize(self) -> None:
        synchronize(self._device)

    @property
    def done(self) -> bool:
        """True, after a wait."""
        self.synchronize()
        return True

    def launch_host_func(self, callback: Callable[[Any], object], arg: Any) -> None:
        """Wait, and then call it in this thread."""
        self.synchronize()
        callback(arg)

    def record(self, event: Event | None = None) -> Event:
        event = event or Event(disable_timing=True)
        event.record(self)
        return event

    def wait_event(self, event: Event) -> None:
        if event._device is not opened(self._device):
            event.synchronize()


Stream.null, Stream.ptds = Stream(null=True), Stream(ptds=True)
_entered: ContextVar[tuple[Stream, ...]] = ContextVar("streams", default=(Stream.null,))


def get_current_stream() -> Stream:
    return _entered.get()[-1]
