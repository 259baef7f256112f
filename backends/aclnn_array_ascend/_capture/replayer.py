"""One graph's calls: copy in, replay, copy out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from aclnn_array import Array, DeviceError, OutOfMemoryError
from aclnn_array.backend import DeviceFaultError, new_array, record
from aclnn_array.backend.graphs import Graph, Program, Step, describe_step, planned
from aclnn_array.backend.runtime import Work, profiles
from aclnn_array_ascend import _abi as abi
from aclnn_array_ascend._capture.copies import alias_detector, copier, copy_bytes
from aclnn_array_ascend._capture.models import Model, NotCapturedError
from aclnn_array_ascend._capture.recording import Recording, fed_sizes, prepare
from aclnn_array_ascend._capture.slots import Slots
from aclnn_array_ascend._pool import block_size, sized

if TYPE_CHECKING:
    from aclnn_array_ascend._backend import AscendBackend

#: What may go wrong in a capture and leave the card usable, but for `DeviceFaultError`.
SETBACKS = (NotCapturedError, DeviceError, OutOfMemoryError)

# After this many, capturing again would only lead to the next.
_MAX_EVICTIONS = 3
_REPLAY = "aclmdlRIExecuteAsync"


def _work_of(step: Step) -> Work:
    call, kernel = step.call, step.kernel
    assert kernel is not None
    dtypes = call.dtype.name, step.results[0].layout.dtype.name
    return Work(kernel.name, kernel.unit(call) or "", *dtypes, step.line)


def _label_of(graph: Graph) -> str:
    kernels = ", ".join(dict.fromkeys(step.kernel.name for step in graph.steps if step.kernel))
    return f"the compiled work that starts at {graph.steps[0].line} ({kernels})"


class Replayer:
    def __init__(self, backend: AscendBackend, graph: Graph, slots: Slots) -> None:
        stream, position = backend.stream, graph.arguments.index
        self._backend, self._stream, self._graph, self._slots = backend, stream, graph, slots
        self._loads = [
            (copier(stream, inside, outside), inside.buffer, position(outside.buffer))
            for outside, inside in slots.loads
        ]
        self._stores = [
            (copier(stream, outside, inside), inside.buffer, position(outside.buffer))
            for outside, inside in slots.stores
        ]
        layouts = [graph.buffers[buffer] for buffer in graph.outputs]
        self._outputs = [(block_size(layout.nbytes), layout) for layout in layouts]
        self._aliased = alias_detector(graph)
        self._fed_sizes = fed_sizes(graph)
        self._label, self._work = _label_of(graph), [*map(_work_of, slots.graph.steps)]
        self._model = Model()
        self._owner = backend.models.owner_of(self._model)
        self._recording = Recording({}, None, (), 0)
        #: The fed values that the graph's memory holds.
        self._fed: bytes | None = None
        self._planned: Program | None = None
        #: Why it has gone over to planned launches for good.
        self.objection: str | None = None

    def capture(self) -> None:
        """Capture the graph. If this call interrupted another capture, a later call does it."""
        backend, model = self._backend, self._model

        def launches_on(recorder: Any) -> Callable[[], None]:
            launch = prepare(backend, self._slots.graph, model.blocks, recorder)

            def launch_and_note() -> None:
                self._fed, self._recording = None, launch()

            return launch_and_note

        with self._stream.entered():
            if model.evictions >= _MAX_EVICTIONS:
                raise NotCapturedError("arrays keep needing the memory of its captured graph")
            if not self._stream.capturing:
                backend.models.capture(model, launches_on)

    def run(self, *inputs: Any) -> Sequence[Array]:
        model = self._model
        if self.objection is None and not (self._aliased and self._aliased(inputs)):
            with self._stream.entered():
                # If it is busy, a finalizer or signal handler has broken into a call.
                if self.objection is None and not model.busy:
                    try:
                        model.busy = True
                        if not model.handle[0]:
                            self._capture_again()
                        if model.handle[0] and (outputs := self._replay(inputs)) is not None:
                            return outputs
                    finally:
                        model.busy = False
        self._planned = self._planned or planned(self._graph)
        return self._planned.run(*inputs)

    def _capture_again(self) -> None:
        try:
            self.capture()
        except DeviceFaultError:
            raise
        except SETBACKS as error:
            self.objection = str(error)

    def _replay(self, inputs: Sequence[Any]) -> list[Array] | None:
        """None if CANN would not replay, and nothing of the user's has been written."""
        stream, take = self._stream, self._backend.pool.take
        slots, _, results, _ = self._recording
        outputs = [new_array(sized(take(size), x.nbytes), x) for size, x in self._outputs]
        for copy, slot, position in self._loads:
            copy(slots[slot], inputs[position])
        if self._fed_sizes:
            self._feed(inputs[-len(self._fed_sizes) :])
        stream.queued[self._label] = True
        status = stream.cann.aclmdlRIExecuteAsync(self._model.handle[0], stream.handle)
        # Marked again: a finalizer that ran meanwhile may have waited, and cleared the mark.
        stream.queued[self._label] = True
        if status:
            self._give_up(status)
            return None
        if profiles:
            record("launches", _REPLAY, kernels=self._work)
        for copy, slot, position in self._stores:
            copy(inputs[position], slots[slot])
        for output, result in zip(outputs, results, strict=True):
            copy_bytes(stream, output._buffer, result._buffer, output._layout.nbytes)
        return outputs

    def _feed(self, values: Sequence[Any]) -> None:
        pieces = zip(values, self._fed_sizes, strict=True)
        data = b"".join([value.tobytes().ljust(size) for value, size in pieces])
        if data != self._fed:
            self._fed = None
            self._backend.upload(self._recording.fed, 0, np.frombuffer(data, np.uint8))
            self._fed = data
            record("bytes to device", amount=len(data))

    def _give_up(self, status: int) -> None:
        self._owner = None
        self.objection = f"{_REPLAY} failed"
        try:
            self._stream.fail(_REPLAY, status)
        except DeviceFaultError:
            raise
        except SETBACKS as error:
            self.objection = str(error)
            # Held arrays are written where they are, so part of the work may have been done.
            if not (abi.is_refusal(status) or self._graph.written.isdisjoint(self._graph.held)):
                raise

    def describe(self) -> Sequence[str]:
        if self.objection is not None:
            return planned(self._graph, self.objection).describe()
        copies_out = len(self._stores) + len(self._outputs)
        heading = (
            f"{len(self._graph.steps)} launches captured as one graph, which reserves "
            f"{self._recording.reserved:,} bytes. Each call replays it, with {len(self._loads)} "
            f"copies in and {copies_out} out"
        )
        return [heading, *(f"  {describe_step(step)}" for step in self._slots.graph.steps)]
