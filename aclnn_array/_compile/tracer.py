"""Records what a function asks of a device, without doing it.

Where the function cannot be followed further, the steps so far are run, its arrays get real memory,
and it goes on eagerly. So neither its Python code nor a write ever runs twice.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from threading import get_ident
from typing import Any, NamedTuple

import numpy as np

from aclnn_array._compile import feeding
from aclnn_array._compile.floats import FloatTrace, SymbolicFloat
from aclnn_array._compile.graph import Graph, Ref, Step
from aclnn_array._compile.passes import eliminate_dead_code
from aclnn_array._compile.replay import call_eagerly, replay_eagerly
from aclnn_array._compile.shared_memory import CHANGED, OVERWRITTEN, SHARED, SharedMemory, span_of
from aclnn_array._core import deferred, planning, router
from aclnn_array._core.array import Array, new_array, view
from aclnn_array._core.backend import Composition, Kernel, Plan
from aclnn_array._core.call import Call, common_device, describe
from aclnn_array._core.callers import current_call
from aclnn_array._core.device import Device
from aclnn_array._core.dtypes import DType, uint8
from aclnn_array._core.layout import Layout, layout_of
from aclnn_array._core.movement import copy
from aclnn_array._core.op import Op
from aclnn_array._core.tracing import Placeholder, fixed, plain, tracers, untraced
from aclnn_array._core.transfer import from_host

MAX_STEPS = 10_000


class GraphBreak(NamedTuple):
    reason: str
    line: str


class DeferredCheck(NamedTuple):
    """An error to raise at the next wait if a flag is set. `views`: the flags, then its details."""

    error: Callable[..., Exception]
    views: tuple[Ref, ...]


class TraceAborted(BaseException):
    """Unwinds a function that may not go on eagerly, past its own `except` clauses."""


def _private_copies(graph: Graph, real: dict[int, Array]) -> dict[int, Array]:
    """Copies of the user's buffers that a graph writes to, for it to write to instead."""
    copies, spans = {}, graph.spans()
    for buffer in graph.written & graph.external:
        x = real[buffer]
        used = layout_of(x.device, uint8, (x._offset * x.itemsize + spans[buffer][1],))
        copies[buffer] = new_array(copy(new_array(x._buffer, used))._buffer, x._layout, x._offset)
    return copies


class Tracer:
    """Between `start` and `stop`, records this thread's operations as the steps of a graph."""

    def __init__(self, float_trace: FloatTrace, *, aborts: bool) -> None:
        """With `aborts`, a graph break raises `TraceAborted` instead of going on eagerly."""
        self.float_trace, self.aborts = float_trace, aborts
        self.graph_break: GraphBreak | None = None
        self.active = False
        #: The names of the settings that were read.
        self.consulted: set[str] = set()
        self.checks: list[DeferredCheck] = []
        self.feeds: dict[int, SymbolicFloat] = {}
        self._device: Device | None = None
        self._buffers: list[Layout] = []
        self._arguments: dict[int, Array] = {}
        self._held: dict[int, Array] = {}
        self._captured: dict[int, int] = {}
        self._read_only: set[int] = set()
        self._written: set[int] = set()
        self._scalars: dict[tuple[int, DType], int] = {}
        self._steps: list[Step] = []
        self._placeholders: list[Placeholder] = []
        self._borrowed: dict[Placeholder, SharedMemory] = {}
        # NumPy arrays that alias an input of the steps and went to a library, and their old values.
        self._aliased: list[tuple[np.ndarray[Any, Any], np.ndarray[Any, Any]]] = []
        #: Whether a NumPy array's memory existed before the call.
        self.is_state: Callable[[np.ndarray[Any, Any]], bool] = lambda ndarray: False

    def start(self) -> None:
        self.active, tracers[get_ident()] = True, self

    def stop(self) -> None:
        if self.active:
            self.active = self.float_trace.recording = False
            del tracers[get_ident()]

    def _new_buffer(self, layout: Layout) -> int:
        self._buffers.append(layout)
        return len(self._buffers) - 1

    def _placeholder(self, buffer: int, origin: int = 0) -> Placeholder:
        self._placeholders.append(Placeholder(self, buffer, origin))
        return self._placeholders[-1]

    def _array(self, buffer: int) -> Array:
        return new_array(self._placeholder(buffer), self._buffers[buffer])

    def note_array(self, x: Array) -> None:
        """Remember a new view, so that `materialise` can give it real memory."""
        if type(x._buffer) is Placeholder:
            x._buffer.arrays.append(weakref.ref(x))

    def argument(self, x: Array) -> Placeholder:
        buffer = self._new_buffer(x._layout)
        self._arguments[buffer] = x
        return self._placeholder(buffer, x._offset * x.itemsize)

    def allocate(self, layout: Layout) -> Array:
        return self._array(self._new_buffer(layout))

    def constant(self, uploaded: Array) -> Array:
        """Host data, uploaded once. Each call gets a copy of its own only if it needs one."""
        buffer = self._new_buffer(uploaded._layout)
        self._held[buffer] = uploaded
        self._read_only.add(buffer)
        return self._array(buffer)

    def borrow(self, data: np.ndarray[Any, Any], device: Device) -> Array | None:
        """A copy of NumPy data that eager `asarray` would share. None if it would not share."""
        with untraced():
            if not data.size or (shared := device._backend.adopt(data, device)) is None:
                return None
            span, layout = span_of(shared), shared._layout
            own, host = copy(span), device._backend.host_view(span)
        assert host is not None
        x = self.constant(own)
        self._borrowed[x._buffer] = SharedMemory(span, host, host.tobytes(), self.is_state(data))
        return x if layout.dense else view(x, layout.shape, layout.strides, -layout.low)

    def sharing_break_reason(self, x: Any, *, exposes: bool) -> str | None:
        """If `x` is from `borrow`, why a copy no longer serves. A write or return `exposes` it."""
        if type(x) is not Array or type(x._buffer) is not Placeholder:
            return None
        if (shared := self._borrowed.get(x._buffer)) is None:
            return None
        if exposes and shared.outlasts_call:
            return SHARED
        if self.has_written(shared.host, besides=x._buffer):
            return OVERWRITTEN
        return CHANGED if shared.has_changed() else None

    def save_if_aliased(self, ndarray: np.ndarray[Any, Any]) -> None:
        """Save a NumPy array that a library is about to get, if the steps so far may read it."""
        real = (*self._arguments.values(), *self._held.values()) if self._steps else ()
        hosts = (x._buffer for x in real if type(x._buffer) is np.ndarray)
        is_new = all(ndarray is not aliased for aliased, _ in self._aliased)
        if (
            is_new
            and ndarray.flags.writeable
            and any(np.may_share_memory(ndarray, x) for x in hosts)
        ):
            self._aliased.append((ndarray, ndarray.copy()))

    def check_aliased(self) -> None:
        if any(ndarray.tobytes() != before.tobytes() for ndarray, before in self._aliased):
            self.interrupt(CHANGED)
        self._aliased = []

    @contextmanager
    def _as_the_steps_saw_it(self) -> Iterator[None]:
        aliased, self._aliased = self._aliased, []
        changed = [(x, old, x.copy()) for x, old in aliased if x.tobytes() != old.tobytes()]
        for ndarray, before, _ in reversed(changed):
            ndarray[...] = before
        try:
            yield
        finally:
            for ndarray, _, now in changed:
                ndarray[...] = now

    def feed(self, data: Any, dtype: DType | None, device: Device) -> Array | None:
        """An array of data that has symbolic floats in it. None if it has none."""
        variable = feeding.nested(self.float_trace, data, dtype)
        return None if variable is None else self._array(self._fed_buffer(variable, device))

    def _fed_buffer(self, variable: SymbolicFloat, device: Device) -> int:
        buffer = self._new_buffer(layout_of(device, variable.value.dtype, variable.value.shape))
        self.feeds[buffer] = variable
        self._read_only.add(buffer)
        return buffer

    def _scalar(self, number: SymbolicFloat, dtype: DType, device: Device) -> Array:
        key = (number.position, dtype)
        if key not in self._scalars or self._buffers[self._scalars[key]].device is not device:
            self._scalars[key] = self._fed_buffer(
                feeding.scalar(self.float_trace, number, dtype), device
            )
        return self._array(self._scalars[key])

    def unshare(self, x: Array) -> None:
        """Before `x` is written to or returned, copy it if it is a constant or a fed value."""
        placeholder = x._buffer
        if type(placeholder) is Placeholder and placeholder.buffer in self._read_only:
            own = copy(self._array(placeholder.buffer))
            if self.active:
                placeholder.buffer = own._buffer.buffer

    def ref(self, x: Array) -> Ref:
        placeholder = x._buffer
        if type(placeholder) is Placeholder:
            buffer, origin = placeholder.buffer, placeholder.origin
        else:
            if id(placeholder) not in self._captured:
                self._captured[id(placeholder)] = self._new_buffer(x._layout)
                self._held[self._captured[id(placeholder)]] = x
            buffer = self._captured[id(placeholder)]
            origin = self._held[buffer]._offset * self._held[buffer].itemsize
        return Ref(buffer, x._layout, x._offset * x.itemsize - origin)

    def is_whole(self, ref: Ref) -> bool:
        """Whether it equals its buffer's own array. Not if 0-d, whose layout may mark a scalar."""
        whole = Ref(ref.buffer, self._buffers[ref.buffer])
        return ref.key == whole.key and ref.layout.ndim > 0

    def call(
        self, op: Op, operands: Sequence[Any], params: Sequence[Any], out: Array | None = None
    ) -> Any:
        """What `Op` does with a call during a trace. Errors are raised as ever, by `planning`."""
        params = tuple(map(fixed, params))
        operands = [x if self.float_trace.owns(x) else plain(x) for x in operands]
        if any(map(self.float_trace.owns, operands)):
            numbers = [*map(plain, operands)]
            device = common_device(op.name, (*operands, out))
            if device and planning.are_ready(op, numbers):
                dtypes = describe(op, device, numbers, params).dtypes
                operands = [
                    self._scalar(x, dtype, device) if self.float_trace.owns(x) else x
                    for x, dtype in zip(operands, dtypes, strict=True)
                ]
        plan = planning.plan(op, operands, params, out)
        return plan(*operands) if out is None else plan(*operands, out)

    def fuses(self, call: Call) -> bool:
        """Whether the call is recorded as one step, whatever its eager route."""
        return call.device._backend._fuses(call)

    def plan(self, call: Call) -> Plan:
        """What stands in for the route of a call. A composition's own steps are traced."""
        name, device = call.op.base.name, call.device
        self._device = self._device or device
        if device is not self._device:
            self.interrupt(f"it works on two devices, {self._device} and {device}")
        elif call.op.sized_by_data:
            self.interrupt(f"the shape that {name} gives depends on the data")
        elif call.out is None and self.fuses(call):
            return partial(self._record, call, None)
        elif isinstance(route := (choice := router.choose(call)).route, Kernel):
            return partial(self._record, call, route)
        elif isinstance(route, Composition):
            return router.bind_composition(call, route)
        else:
            self.interrupt(f"{name} of {call.dtype} runs on the host: {choice.reason}")
        return partial(call_eagerly, call)

    def _record(self, call: Call, kernel: Kernel | None, *args: Any) -> Any:
        target = args[-1] if call.out is not None else args[0] if call.op.mutates else None
        if self.active and len(self._steps) >= MAX_STEPS:
            self.interrupt(f"it has more than {MAX_STEPS:,} operations: compile one turn of a loop")
        if self.active and self._aliased:
            self.check_aliased()
        for x in args if self._borrowed else ():
            if self.active and (reason := self.sharing_break_reason(x, exposes=x is target)):
                self.interrupt(reason)
        if self.active and target is not None:
            self.unshare(target)
        if not self.active:
            return call_eagerly(call, *args)
        results = (*map(self.allocate, call.results),) if target is None else (target,)
        operands = (self.ref(x) if type(x) is Array else x for x in args[: len(call.operands)])
        errstate = self.float_trace.errstate_changes()
        if target is not None:
            self._written.add(self.ref(target).buffer)
        self._steps.append(
            Step(
                call, kernel, (*operands,), (*map(self.ref, results),), current_call()[1], errstate
            )
        )
        return results[0] if len(results) == 1 else results

    def written_on_host(self) -> dict[int, np.ndarray[Any, Any]]:
        """For each of the user's buffers on the CPU that a step writes to, its NumPy storage."""
        real = ((m, self._arguments.get(m, self._held.get(m))) for m in self._written)
        return {m: x._buffer for m, x in real if x is not None and type(x._buffer) is np.ndarray}

    def has_written(
        self, ndarray: np.ndarray[Any, Any], besides: Placeholder | None = None
    ) -> bool:
        """Whether a step, which has yet to run, may write to the memory of a NumPy array."""
        hosts = [*self.written_on_host().values()]
        hosts += (x.host for b, x in self._written_borrowed().items() if b is not besides)
        return any(np.may_share_memory(ndarray, buffer) for buffer in hosts)

    def _written_borrowed(self) -> dict[Placeholder, SharedMemory]:
        return {b: shared for b, shared in self._borrowed.items() if b.buffer in self._written}

    def forbid(
        self, flags: Array, error: Callable[..., Exception], details: Sequence[Array]
    ) -> None:
        """Record a call of `deferred.forbid`, which each replay will make."""
        self.checks.append(DeferredCheck(error, tuple(map(self.ref, (flags, *details)))))

    def note_break(self, reason: str, line: str = "") -> None:
        self.graph_break = self.graph_break or GraphBreak(reason, line or current_call()[1])
        if self.aborts:
            raise TraceAborted

    def interrupt(self, reason: str, line: str = "") -> None:
        """Break the graph here, and go on eagerly."""
        self.note_break(reason, line)
        self.materialise()

    def graph(self, wanted: Iterable[int]) -> Graph | None:
        """The steps so far, with the temporaries among `wanted` as outputs. None if it is empty."""
        given = {*self._arguments, *self._held, *self.feeds}
        outputs = tuple(buffer for buffer in dict.fromkeys(wanted) if buffer not in given)
        if not self._steps and not outputs:
            return None
        device = self._device or self._buffers[outputs[0]].device
        inputs = (*self._arguments,), (*self.feeds,), self._held
        return Graph(device, tuple(self._buffers), *inputs, tuple(self._steps), outputs)

    def _live_arrays(self) -> list[tuple[Placeholder, Array]]:
        alive = (
            (placeholder, weak())
            for placeholder in self._placeholders
            for weak in placeholder.arrays
        )
        return [(placeholder, x) for placeholder, x in alive if x is not None]

    def has_leaked_arrays(self) -> bool:
        """Whether something still holds an array that the function made."""
        return any(
            placeholder.buffer not in self._arguments for placeholder, _ in self._live_arrays()
        )

    def materialise(self, wanted: Iterable[int] = (), *, commits: bool = True) -> dict[int, Array]:
        """End the trace: run its steps eagerly, and give its arrays real memory.

        Unless `commits`, nothing that the user can see is written, and no check is made.
        """
        self.stop()
        live, checks = self._live_arrays(), self.checks if commits else []
        real = {**self._held, **self._arguments}
        needed = [*wanted, *(placeholder.buffer for placeholder, _ in live)]
        needed += [part.buffer for check in checks for part in check.views]
        write_back = self._written_borrowed() if commits else {}
        needed += [placeholder.buffer for placeholder in write_back]
        borrowed, self._borrowed = self._borrowed if commits else {}, {}
        graph = self.graph(needed)
        runs = graph and (commits or graph.outputs)
        self._steps, self._placeholders, self.checks = [], [], []
        try:
            for buffer, variable in self.feeds.items():
                if runs or buffer in needed:
                    real[buffer] = from_host(variable.value, self._buffers[buffer].device)
            if graph and runs:
                held = real if commits else real | _private_copies(graph, real)
                graph = eliminate_dead_code(graph._replace(arguments=(), fed=(), held=held))
                with np.errstate(**self.float_trace.errstate), self._as_the_steps_saw_it():
                    real.update(zip(graph.outputs, replay_eagerly(graph)(), strict=True))
            for placeholder, shared in write_back.items():
                shared.span[...] = real[placeholder.buffer]
            real.update(
                (placeholder.buffer, shared.span) for placeholder, shared in borrowed.items()
            )
        finally:
            for placeholder, x in live:
                if placeholder.buffer in real:
                    moved = self.ref(x).over(real[placeholder.buffer])
                    x._buffer, x._offset = moved._buffer, moved._offset
        for error, views in checks:
            flags, *details = (part.over(real[part.buffer]) for part in views)
            deferred.forbid(flags, error, *details)
        return real
