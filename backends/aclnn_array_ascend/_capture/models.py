"""The life of a card's captured graphs, which CANN calls models (R49 to R51).

The caller of every method has entered the stream.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from aclnn_array_ascend import _abi as abi
from aclnn_array_ascend._abi import ffi
from aclnn_array_ascend._stream import Stream

# Each takes at least one of the card's 1,984 streams, which all processes share (R23).
MAX_MODELS = 256
# A program that never waits is made to, once it has left this many behind.
_MAX_RETIRED = 16


class NotCapturedError(Exception):
    """Says why planned launches are used instead."""


class Model:
    def __init__(self) -> None:
        #: Null unless it is captured. CANN writes it, so it is not lost if Ctrl-C follows the call.
        self.handle = ffi.new("aclmdlRI*")
        #: All the memory whose addresses it has frozen.
        self.blocks: list[Any] = []
        #: A call is between its first copy and its last.
        self.busy = False
        #: How often a full card has taken its memory.
        self.evictions = 0


class Models:
    """Captures on a stream of its own, so that no eager work can be recorded, whoever starts it."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._recorder = ffi.new("aclrtStream*")
        self._live: dict[Any, Model] = {}
        stream.dispose = self._dispose

    def owner_of(self, model: Model) -> Any:
        """Once this object is garbage, the next wait destroys the model.

        As in the pool, its finalizer runs no Python code, takes no lock and makes no CANN call.
        """
        return ffi.gc(model.handle, self._stream.retired.add)

    def capture(self, model: Model, prepare: Callable[[Any], Callable[[], None]]) -> None:
        """`prepare` takes a stream, and gives a function whose launches on it become `model`."""
        stream = self._stream
        self._make_ready()
        recorder = self._recorder[0]
        try:
            stream.capturing, self._live[model.handle] = True, model
            launch = prepare(recorder)
            # Any other mode would bar the synchronous copies of other code in this process (R50).
            stream.call("aclmdlRICaptureBegin", recorder, abi.CAPTURE_RELAXED)
            launch()
            stream.call("aclmdlRICaptureEnd", recorder, model.handle)
        except BaseException:
            self._stop_recording(model)
            self._destroy(model)
            raise
        finally:
            stream.capturing = False

    def _make_ready(self) -> None:
        stream = self._stream
        if len(stream.retired) >= (1 if len(self._live) >= MAX_MODELS else _MAX_RETIRED):
            stream.wait()
        if len(self._live) >= MAX_MODELS:
            raise NotCapturedError(f"{stream.name} already holds {MAX_MODELS} captured graphs")
        # A new stream takes the card's current overflow mode, which must match ours (R47).
        if stream.card_saturates() != stream.saturates:
            raise NotCapturedError("another client has changed the card's overflow mode")
        if not self._recorder[0]:
            stream.call("aclrtCreateStream", self._recorder)

    def _stop_recording(self, model: Model) -> None:
        cann, status = self._stream.cann, ffi.new("int*", abi.CAPTURE_ACTIVE)
        cann.attempt("aclmdlRICaptureGetInfo", self._recorder[0], status, ffi.new("aclmdlRI*"))
        if status[0] != abi.CAPTURE_NONE:
            cann.attempt("aclmdlRICaptureEnd", self._recorder[0], model.handle)

    def _destroy(self, model: Model) -> None:
        """No replay of it is queued."""
        cann = self._stream.cann
        if model.handle[0]:
            destroy = cann.aclmdlRIDestroy
            handle, model.handle[0] = model.handle[0], ffi.NULL
            if status := destroy(handle):
                cann.failure("aclmdlRIDestroy", status)  # It is never replayed again.
        model.blocks.clear()
        self._live.pop(model.handle, None)

    def _dispose(self, handle: Any) -> None:
        if model := self._live.get(handle):
            self._destroy(model)

    def release(self, *, evicting: bool = False) -> bool:
        """Destroy every model that no call is using. Returns whether there was one."""
        stream = self._stream
        idle = [] if stream.capturing else [m for m in [*self._live.values()] if not m.busy]
        for model in idle:
            try:
                model.busy = True  # So that no finalizer of the user's replays it meanwhile.
                stream.wait()
                self._destroy(model)
            finally:
                model.busy = False
            model.evictions += evicting
        return bool(idle)

    def close(self) -> None:
        """The stream is idle, and will never be used again."""
        for model in [*self._live.values()]:
            self._destroy(model)
        if self._recorder[0]:
            self._stream.cann.attempt("aclrtDestroyStream", self._recorder[0])
