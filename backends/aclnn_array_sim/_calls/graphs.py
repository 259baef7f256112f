"""Capturing a stream's tasks, and replaying them."""

import threading

from aclnn_array_sim import _status
from aclnn_array_sim._exports import Pointer, export, on_host
from aclnn_array_sim._graph import MODES, RELAXED, Graph
from aclnn_array_sim._machine import Machine, look_up, new_handle
from aclnn_array_sim._status import Failure, Violation

_NOT_CAPTURING, _ACTIVE, _INVALIDATED = range(3)


def _check_mode(mode: int) -> None:
    if mode not in MODES:
        raise Violation(49, f"{mode} is not a capture mode")


def _since_9(machine: Machine, code: int) -> int:
    return _status.RT_PARAM_INVALID if machine.config.release == "8.1" else code


def _forget(machine: Machine, graph: Graph) -> None:
    del machine.graphs[graph.handle]
    graph.release()


@export("aclmdlRICaptureBegin", "uintptr_t, int", fails_with=_status.NO_STREAMS_LEFT)
def begin(machine: Machine, stream_handle: int, mode: int) -> None:
    stream = machine.stream(stream_handle)
    if machine.config.capture == "refused":
        raise Failure(_status.NOT_SUPPORTED, "this chip or driver cannot capture")
    _check_mode(mode)
    if not stream_handle:
        raise Violation(49, "the default stream cannot be captured", _status.CAPTURE_IMPLICIT)
    if stream.capture:
        raise Violation(49, "the stream is already capturing", _status.STREAM_CAPTURED)
    stream.context.check_running()
    machine.check_stream_left(stream.context.card)
    stream.capture = graph = Graph(new_handle(), stream, mode, machine.config.capture)
    machine.graphs[graph.handle] = graph


@export("aclmdlRICaptureEnd", "uintptr_t, uintptr_t*")
def end(machine: Machine, stream_handle: int, handle: Pointer) -> None:
    """Whether or not it gives a graph, the stream captures no more."""
    stream = machine.stream(stream_handle)
    on_host(handle)[0] = 0
    graph, stream.capture = stream.capture, None
    if graph is None:
        raise Violation(49, "the stream is not capturing", _status.STREAM_NOT_CAPTURED)
    if graph.mode != RELAXED and graph.thread != threading.get_ident():
        _forget(machine, graph)
        code = _since_9(machine, _status.CAPTURE_WRONG_THREAD)
        raise Violation(49, "only a relaxed capture may end on another thread", code)
    if graph.invalidated:
        _forget(machine, graph)
        raise Failure(_status.CAPTURE_INVALIDATED, "an earlier error invalidated the capture")
    handle[0] = graph.handle


@export("aclmdlRICaptureGetInfo", "uintptr_t, int*, uintptr_t*")
def information(machine: Machine, stream_handle: int, status: Pointer, handle: Pointer) -> None:
    graph = machine.stream(stream_handle).capture
    on_host(status)[0] = (
        _NOT_CAPTURING if not graph else _INVALIDATED if graph.invalidated else _ACTIVE
    )
    on_host(handle)[0] = graph.handle if graph else 0


@export("aclmdlRICaptureThreadExchangeMode", "int*")
def exchange_mode(machine: Machine, mode: Pointer) -> None:
    machine.check_initialised()
    _check_mode(on_host(mode)[0])
    machine.thread.capture_mode, mode[0] = mode[0], machine.thread.capture_mode


def _finished_graph(machine: Machine, handle: int) -> Graph:
    context = machine.context()
    graph = look_up(machine.graphs, handle, "graph", 51)
    if graph.origin.context is not context:
        raise Violation(10, "the graph belongs to another context", _status.STREAM_CONTEXT)
    if graph.capturing:
        raise Violation(49, "the graph's capture has not ended", _status.STREAM_CAPTURED)
    return graph


@export("aclmdlRIExecuteAsync", "uintptr_t, uintptr_t")
def execute(machine: Machine, handle: int, stream_handle: int) -> None:
    graph, stream = _finished_graph(machine, handle), machine.stream(stream_handle)
    stream.check_not_capturing("replays a graph on a stream")
    graph.replay(stream, machine.memory)


@export("aclmdlRIDestroy", "uintptr_t")
def destroy(machine: Machine, handle: int) -> None:
    graph = _finished_graph(machine, handle)
    if any(stream.waited < task for stream, task in graph.replays.items()):
        code = _since_9(machine, _status.GRAPH_RUNNING)
        raise Violation(51, "destroys a graph whose replay nobody has waited for", code)
    _forget(machine, graph)
