"""Our stream on one card: its context, its waits, and the faults that end it."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from aclnn_array import DeviceError, OutOfMemoryError
from aclnn_array.backend import DeviceFaultError, record
from aclnn_array_ascend import _abi as abi
from aclnn_array_ascend._abi import ffi
from aclnn_array_ascend._cann import Cann


class Stream:
    """All work on a card goes through one stream, under one lock, so memory is reused in order."""

    def __init__(self, cann: Cann, index: int, name: str) -> None:
        self.cann = cann
        self.index = index
        self.name = name
        self.lock = threading.RLock()
        #: The names of what has been queued since the last wait, in order. Empty means idle.
        #: Each is set to True, and becomes False when a wait for it begins.
        self.queued: dict[str, bool] = {}
        #: How many waits have emptied the stream.
        self.drains = 0
        #: What keeps memory alive that we and another library shared, and one of us has let go
        #: of. Queued work of either may still use it. Any thread may append at any moment.
        self.parked: list[Any] = []
        #: Captured graphs that nothing will replay again. Any thread may add at any moment.
        self.retired: set[Any] = set()
        #: Destroys one of those, once a wait has finished its replays (R51).
        self.dispose: Callable[[Any], None] = lambda graph: None
        #: Whether the thread that holds the lock is capturing, which it does on another stream.
        self.capturing = False
        #: The class and text of the error that all further use raises.
        self.ended: tuple[type[DeviceError], str] | None = None
        self._failed_waits: list[int] = []
        previous = self._current_context()
        cann.call("aclrtSetDevice", index)  # Once for each card (R9).
        try:
            self.context = self._current_context()
            self.saturates = self.card_saturates()  # Before the stream is made (R47).
            handle = ffi.new("aclrtStream*")
            cann.call("aclrtCreateStream", handle)
            self.handle = handle[0]
        except BaseException:
            cann.attempt("aclrtResetDevice", index)
            raise
        finally:
            if previous:
                cann.attempt("aclrtSetCurrentContext", previous)

    def card_saturates(self) -> bool:
        """Whether a stream that was made now would."""
        mode = ffi.new("int*")
        return (
            self.cann.attempt("aclrtGetDeviceSatMode", mode) and mode[0] == abi.OVERFLOW_SATURATES
        )

    def card_memory(self) -> tuple[int, int] | None:
        """The card's free and total bytes, if CANN tells."""
        free, total = ffi.new("size_t*"), ffi.new("size_t*")
        known = self.cann.attempt("aclrtGetMemInfo", abi.HBM_MEMORY, free, total)
        return (free[0], total[0]) if known else None

    def _current_context(self) -> Any:
        """Null on a thread that has none yet (R10)."""
        slot = ffi.new("aclrtContext*")
        if status := self.cann.aclrtGetCurrentContext(slot):
            message = self.cann.failure("aclrtGetCurrentContext", status)
            if status != abi.NO_CONTEXT:
                raise DeviceError(message)
            return ffi.NULL
        return slot[0]

    @contextmanager
    def in_context(self) -> Iterator[None]:
        """Make our context current, and put back any other client's afterwards (R11)."""
        previous = self._current_context()
        if previous == self.context:
            yield
            return
        try:
            self.cann.call("aclrtSetCurrentContext", self.context)
            yield
        finally:
            if previous:
                self.cann.call("aclrtSetCurrentContext", previous)

    @contextmanager
    def entered(self) -> Iterator[None]:
        """The state in which this card's functions may be called."""
        self.require_usable()  # Before the lock, which may be held for ever in a forked child.
        with self.lock:
            self.require_usable()
            with self.in_context():
                self._raise_failed_wait()
                yield

    def within(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call `function` as inside `entered`, whose generators cost more than a launch."""
        self.require_usable()
        with self.lock:
            if not (self.ended or self._failed_waits) and self._current_context() == self.context:
                return function(*arguments)
            with self.entered():
                return function(*arguments)

    def require_usable(self) -> None:
        if self.ended:
            kind, message = self.ended
            raise kind(message)

    def stop(self, reason: str) -> None:
        self.ended = (DeviceError, f"{self.name} cannot be used: {reason}")

    def wait(self) -> None:
        retired = self.retired.copy()
        queued, fresh = self.queued, self.queued.values()
        while queued:
            queued.update(dict.fromkeys(queued, False))
            self.wait_in("aclrtSynchronizeStream", self.handle)
            if True not in fresh:  # A signal handler runs as the wait ends, and may queue more.
                self.drains += 1
                queued.clear()
        if self.capturing:  # torch_npu would wait for the whole device (R50).
            return
        for graph in retired:
            self.dispose(graph)
            self.retired.discard(graph)
        if count := len(self.parked):
            self.wait_for_torch()
            del self.parked[:count]

    def wait_for_torch(self) -> None:
        """torch_npu queues launches on a host thread, so only it can wait for them (R52)."""
        if torch_npu := sys.modules.get("torch_npu"):
            record("waits")
            try:
                torch_npu.npu.synchronize(self.index)
            finally:  # It ends on the card that it remembers for this thread (R11).
                self.cann.call("aclrtSetCurrentContext", self.context)

    def wait_in(self, function: str, handle: Any) -> None:
        record("waits")
        # Stored without running Python code, since Ctrl-C often ends a wait that is going wrong.
        self._failed_waits += filter(None, map(getattr(self.cann, function), [handle]))
        self._raise_failed_wait(function)

    def _raise_failed_wait(self, function: str = "a wait") -> None:
        if self._failed_waits:
            self.fault(self.cann.failure(function, self._failed_waits[0]))

    def call(self, function: str, *arguments: Any) -> None:
        if status := getattr(self.cann, function)(*arguments):
            self.fail(function, status)

    def fail(self, function: str, status: int) -> NoReturn:
        """Raise the error for a status that is not success."""
        message = self.cann.failure(function, status)
        if status in abi.FAULTS:
            self.fault(message)
        if status == abi.RUNTIME_ERROR_IN_OPERATOR:
            self.wait()  # An earlier fault may be the cause, and the wait would raise that.
        if status in abi.OUT_OF_MEMORY:
            raise OutOfMemoryError(f"on {self.name}, {message}")
        raise DeviceError(f"on {self.name}, {message}")

    def fault(self, message: str) -> NoReturn:
        # CANN reports a fault once and carries on with whatever was left in memory (R46).
        self.ended = (
            DeviceFaultError,
            f"{self.name} has faulted, and its arrays are lost until the process restarts: "
            f"{message}. Queued since the last wait: {', '.join(self.queued) or 'nothing'}. "
            "To find the line, run again with ACLNN_ARRAY_LAUNCH_BLOCKING=1",
        )
        raise DeviceFaultError(self.ended[1])
