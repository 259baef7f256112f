"""Streams, events and waits."""

import math

from aclnn_array_sim import _status
from aclnn_array_sim._exports import Pointer, export, on_host
from aclnn_array_sim._machine import Machine, look_up, new_handle
from aclnn_array_sim._queue import Event, Stream, reach, wait
from aclnn_array_sim._status import Failure, Violation

_EVENT_SYNC = 1
_EVENT_TIME_LINE = 8
_EVENT_FLAGS = _EVENT_SYNC | 2 | _EVENT_TIME_LINE | 32


@export("aclrtCreateStream", "uintptr_t*", fails_with=_status.NO_STREAMS_LEFT)
def create_stream(machine: Machine, handle: Pointer) -> None:
    context = machine.context()
    machine.check_stream_left(context.card)
    on_host(handle)[0] = new_handle()
    machine.streams[handle[0]] = stream = Stream(context)
    context.streams.append(stream)


@export("aclrtDestroyStream", "uintptr_t")
def destroy_stream(machine: Machine, handle: int) -> None:
    stream = machine.stream(handle)
    if not handle:
        raise Violation(23, "the default stream cannot be destroyed", _status.INVALID_PARAM)
    stream.check_not_capturing("destroys a stream")
    if stream.busy:
        raise Violation(13, "destroys a stream with work still queued")
    stream.context.streams.remove(stream)
    del machine.streams[handle]


@export("aclrtSynchronizeStream", "uintptr_t")
def synchronize_stream(machine: Machine, handle: int) -> None:
    stream = machine.stream(handle)
    stream.check_not_capturing("waits for a stream")
    wait(stream.now())


@export("aclrtSynchronizeDevice", "void")
def synchronize_device(machine: Machine) -> None:
    streams = machine.context().streams
    for stream in streams:
        stream.check_not_capturing("waits for the device")
    wait({stream: stream.submitted for stream in streams})


def _add_event(machine: Machine, handle: Pointer, event: Event) -> None:
    on_host(handle)[0] = new_handle()
    machine.events[handle[0]] = event


def _event(machine: Machine, handle: int) -> Event:
    machine.context()
    return look_up(machine.events, handle, "event", 24)


def _uncaptured_event(machine: Machine, handle: int) -> Event:
    event = _event(machine, handle)
    if event.captured_in and event.captured_in.capturing:
        raise event.captured_in.spoiled("asks about a captured event", _status.EVENT_CAPTURED)
    return event


@export("aclrtCreateEvent", "uintptr_t*", fails_with=_status.NO_EVENTS_LEFT)
def create_event(machine: Machine, handle: Pointer) -> None:
    event = Event(machine.context(), can_record_again=False, can_hold_a_stream=True, can_time=True)
    _add_event(machine, handle, event)


@export("aclrtCreateEventExWithFlag", "uintptr_t*, uint32_t", fails_with=_status.NO_EVENTS_LEFT)
def create_reusable_event(machine: Machine, handle: Pointer, flags: int) -> None:
    context = machine.context()
    if not flags or flags & ~_EVENT_FLAGS:
        raise Violation(24, f"{flags:#x} is not a set of event flags")
    holds, times = bool(flags & _EVENT_SYNC), bool(flags & _EVENT_TIME_LINE)
    event = Event(context, can_record_again=True, can_hold_a_stream=holds, can_time=times)
    _add_event(machine, handle, event)


@export("aclrtDestroyEvent", "uintptr_t")
def destroy_event(machine: Machine, handle: int) -> None:
    _event(machine, handle)
    del machine.events[handle]


@export("aclrtRecordEvent", "uintptr_t, uintptr_t")
def record_event(machine: Machine, handle: int, stream_handle: int) -> None:
    event, stream = _event(machine, handle), machine.stream(stream_handle)
    if event.context.card != stream.context.card:
        raise Violation(10, "the event belongs to another card", _status.STREAM_CONTEXT)
    if event.moment and not event.can_record_again:
        raise Violation(24, "only an event from aclrtCreateEventExWithFlag can be recorded again")
    stream.context.check_running()
    event.moment, event.polled, event.captured_in = stream.now(), False, stream.capture


@export("aclrtQueryEventStatus", "uintptr_t, int*")
def query_event(machine: Machine, handle: int, complete: Pointer) -> None:
    """Queued work is never done at the first look, and always at the second, so polling ends."""
    event = _uncaptured_event(machine, handle)
    on_host(complete)
    if event.polled:
        reach(event.moment)
    event.polled = True
    complete[0] = all(stream.waited >= task for stream, task in event.moment.items())


@export("aclrtSynchronizeEvent", "uintptr_t")
def synchronize_event(machine: Machine, handle: int) -> None:
    wait(_uncaptured_event(machine, handle).moment)


@export("aclrtEventElapsedTime", "float*, uintptr_t, uintptr_t")
def elapsed_time(machine: Machine, milliseconds: Pointer, first: int, second: int) -> None:
    """The answer is NaN, so that nobody can take a simulated time for an NPU's."""
    start, end = _uncaptured_event(machine, first), _uncaptured_event(machine, second)
    for event in (start, end):
        if not event.can_time:
            raise Violation(24, "reads the time of an event made without ACL_EVENT_TIME_LINE")
        if not event.moment or any(stream.waited < task for stream, task in event.moment.items()):
            raise Violation(24, "reads the time of an event that was not recorded and waited for")
    if list(start.moment)[-1] is not list(end.moment)[-1]:
        raise Violation(24, "reads the time between events of two streams")
    on_host(milliseconds)[0] = math.nan


@export("aclrtStreamWaitEvent", "uintptr_t, uintptr_t")
def stream_wait_event(machine: Machine, stream_handle: int, handle: int) -> None:
    stream, event = machine.stream(stream_handle), _event(machine, handle)
    if not event.can_hold_a_stream:
        raise Violation(24, "a stream waits for an event made without ACL_EVENT_SYNC")
    if stream.capture or (event.captured_in and event.captured_in.capturing):
        raise Failure(_status.NOT_SUPPORTED, "the simulator captures one stream at a time")
    stream.follow(event.moment)
