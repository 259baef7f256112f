"""Capture and replay: R49 to R51."""

from contextlib import contextmanager

import numpy as np
import pytest

from aclnn_array_sim._config import Config, Fault
from tests.sim.raw import NULL, ON_DEVICE, TO_DEVICE, breaks, fails, ffi, on_a_thread, same

GLOBAL, THREAD_LOCAL, RELAXED = MODES = range(3)
NONE, ACTIVE, INVALIDATED = range(3)
VALUES = np.float32([1, 2, 3, 4])


def begin(cann, mode=RELAXED):
    cann.ok(cann.aclmdlRICaptureBegin(cann.stream, mode))


def end(cann):
    graph = ffi.new("void**")
    cann.ok(cann.aclmdlRICaptureEnd(cann.stream, graph))
    return graph[0]


def status(cann):
    found = ffi.new("int*")
    cann.ok(cann.aclmdlRICaptureGetInfo(cann.stream, found, ffi.new("void**")))
    return found[0]


def replay(cann, graph):
    cann.ok(cann.aclmdlRIExecuteAsync(graph, cann.stream))


def captured(cann, *launches, **keywords):
    begin(cann)
    for launch in launches:
        cann.launch(*launch, **keywords)
    return end(cann)


def elsewhere(cann, function):
    return on_a_thread(lambda: (cann.ok(cann.aclrtSetDevice(0)), function())[1])


@contextmanager
def spoils(cann, code):
    """The block breaks R50, after which the capture fails, and leaves nothing behind."""
    with breaks(cann, 50, code):
        yield
    assert status(cann) == INVALIDATED
    with fails(507903):
        end(cann)
    assert (status(cann), "graphs" in cann.sim.leaks()) == (NONE, False)
    cann.sync()


@pytest.mark.parametrize("release", ["8.1", "9.1"])
def test_tasks_run_only_in_a_replay_with_their_scalars_frozen(release, start):
    cann = start(release=release)
    x, step = cann.put(VALUES), cann.put(VALUES)
    assert status(cann) == NONE
    begin(cann)
    cann.launch("Add", x, step, np.float32(10), x)
    assert status(cann) == ACTIVE
    graph = end(cann)
    same(cann.get(x), VALUES)
    replay(cann, graph)
    replay(cann, graph)
    with breaks(cann, 19):
        cann.read(x)
    same(cann.get(x), VALUES * 21)
    assert cann.sim.leaks()["graphs"] == 1
    cann.ok(cann.aclmdlRIDestroy(graph))
    assert "graphs" not in cann.sim.leaks()


def test_a_captured_copy_reads_its_source_afresh(cann):
    pinned, x, y = cann.pinned(16), cann.empty((4,)), cann.empty((4,))
    begin(cann)
    cann.ok(cann.aclrtMemcpyAsync(x.data, 16, pinned, 16, TO_DEVICE, cann.stream))
    cann.ok(cann.aclrtMemcpyAsync(y.data, 16, x.data, 16, ON_DEVICE, cann.stream))
    graph = end(cann)
    for values in (VALUES, -VALUES):
        ffi.memmove(pinned, values, 16)
        replay(cann, graph)
        same(cann.get(y), values)
    cann.ok(cann.aclrtFreeHost(pinned))
    with breaks(cann, 51):
        replay(cann, graph)


@pytest.mark.parametrize("mode", MODES)
def test_what_no_mode_allows(mode, cann):
    x, indices = cann.put(VALUES), cann.empty((1, 4), "int64")
    pageable = ffi.from_buffer(VALUES.copy())
    event, graph = cann.make("aclrtCreateEventExWithFlag", 1), captured(cann)
    cann.ok(cann.aclmdlRIDestroy(graph))

    def recorded():
        cann.ok(cann.aclrtRecordEvent(event, cann.stream))
        return event

    for code, call in [
        (107027, lambda: cann.aclrtSynchronizeStream(cann.stream)),
        (107027, cann.aclrtSynchronizeDevice),
        (107027, lambda: elsewhere(cann, lambda: cann.ok(cann.aclrtSynchronizeDevice()))),
        (107027, lambda: cann.aclrtDestroyStream(cann.stream)),
        (107027, lambda: cann.launch("NonzeroV2", x, indices)),
        (107028, lambda: cann.aclrtSynchronizeEvent(recorded())),
        (107028, lambda: cann.aclrtQueryEventStatus(recorded(), ffi.new("int*"))),
        (107031, lambda: cann.launch("Neg", x, x, stream=NULL)),
        (None, lambda: cann.aclrtMemcpyAsync(x.data, 16, pageable, 16, TO_DEVICE, cann.stream)),
    ]:
        begin(cann, mode)
        with spoils(cann, code):
            cann.ok(call())
    same(cann.get(x), VALUES)


@pytest.mark.parametrize(
    ("mode", "bars_own_thread", "bars_others"),
    [(GLOBAL, True, True), (THREAD_LOCAL, True, False), (RELAXED, False, False)],
)
def test_the_mode_decides_who_may_copy_synchronously(mode, bars_own_thread, bars_others, cann):
    x = cann.put(VALUES)
    for barred, read in [
        (bars_own_thread, lambda: cann.read(x)),
        (bars_others, lambda: elsewhere(cann, lambda: cann.read(x))),
    ]:
        begin(cann, mode)
        if barred:
            with spoils(cann, 107030):
                read()
        else:
            same(read(), VALUES)
            cann.ok(cann.aclmdlRIDestroy(end(cann)))


def test_a_thread_may_relax_its_own_mode(cann):
    x, mode = cann.put(VALUES), ffi.new("int*", RELAXED)
    begin(cann, GLOBAL)
    cann.ok(cann.aclmdlRICaptureThreadExchangeMode(mode))
    assert mode[0] == GLOBAL
    same(cann.read(x), VALUES)
    cann.ok(cann.aclmdlRICaptureThreadExchangeMode(mode))
    cann.sim.other_client().copy()
    assert "another client is barred" in cann.sim.violations.pop()


def test_other_streams_carry_on(cann):
    x, other = cann.put(VALUES), cann.make("aclrtCreateStream")
    begin(cann)
    cann.launch("Neg", x, x, stream=other)
    cann.ok(cann.aclrtSynchronizeStream(other))
    replay(cann, end(cann))
    same(cann.get(x), -VALUES)


@pytest.mark.parametrize("mode", MODES)
def test_only_a_relaxed_capture_ends_on_another_thread(mode, cann):
    begin(cann, mode)
    if mode == RELAXED:
        assert elsewhere(cann, lambda: end(cann))
    else:
        with breaks(cann, 49, 107038):
            elsewhere(cann, lambda: end(cann))
    assert status(cann) == NONE


def test_begin_and_end_must_pair_on_an_explicit_stream(cann):
    with breaks(cann, 49, 107031):
        cann.ok(cann.aclmdlRICaptureBegin(NULL, RELAXED))
    with breaks(cann, 49):
        begin(cann, 3)
    begin(cann)
    with breaks(cann, 49, 107027):
        begin(cann)
    with breaks(cann, 49, 107029):
        cann.ok(cann.aclmdlRICaptureEnd(cann.make("aclrtCreateStream"), ffi.new("void**")))
    graph = end(cann)
    begin(cann)
    with breaks(cann, 50, 107027):
        replay(cann, graph)


def test_a_graph_is_destroyed_once_after_its_replays(cann):
    x = cann.put(VALUES)
    graph = captured(cann, ("Neg", x, x))
    replay(cann, graph)
    with breaks(cann, 51, 107037):
        cann.ok(cann.aclmdlRIDestroy(graph))
    cann.sync()
    cann.ok(cann.aclmdlRIDestroy(graph))
    with breaks(cann, 51):
        cann.ok(cann.aclmdlRIDestroy(graph))
    with breaks(cann, 51):
        replay(cann, graph)


@pytest.mark.parametrize("misuse", ["free operand", "free workspace", "kernel", "copy"])
def test_a_graph_needs_its_memory(misuse, cann):
    x, total, workspace = cann.put(np.eye(2, dtype="f4")), cann.empty(()), cann.empty((1024,))
    graph = captured(cann, ("Trace", x, total), workspace=workspace.data)
    replay(cann, graph)
    replay(cann, graph)
    same(cann.get(total), 2)
    if misuse == "kernel":
        cann.launch("Neg", VALUES, workspace.but(shape=(4,)))
    elif misuse == "copy":
        cann.ok(cann.aclrtMemcpy(workspace.data, 16, x.data, 16, ON_DEVICE))
    else:
        cann.ok(cann.aclrtFree((x if misuse == "free operand" else workspace).data))
    with breaks(cann, 51):
        replay(cann, graph)


def test_a_graph_uses_its_memory_when_replayed_and_not_when_captured(cann):
    x, total, workspace = cann.put(np.eye(2, dtype="f4")), cann.empty(()), cann.empty((1024,))
    other = cann.make("aclrtCreateStream")
    cann.launch("Neg", VALUES, workspace.but(shape=(4,)), stream=other)
    graph = captured(cann, ("Trace", x, total), workspace=workspace.data)
    with breaks(cann, 23):
        replay(cann, graph)
    cann.ok(cann.aclmdlRIExecuteAsync(graph, other))
    cann.ok(cann.aclrtSynchronizeStream(other))
    same(cann.get(total), 2)


def test_a_test_can_ask_what_graphs_have_frozen(cann):
    x, y = cann.put(VALUES), cann.put(VALUES)
    graph = captured(cann, ("Neg", x, y))
    starts = [int(ffi.cast("uintptr_t", view.data)) for view in (x, y)]
    assert cann.sim.frozen() == {(start, start + 16) for start in starts}
    cann.ok(cann.aclmdlRIDestroy(graph))
    assert not cann.sim.frozen()


def test_a_fault_in_a_replay_shows_at_the_next_wait(start):
    cann = start(faults=[Fault("Neg", "kernel_fault")])
    x = cann.put(VALUES)
    replay(cann, captured(cann, ("Neg", x, x)))
    with fails(507011):
        cann.sync()


def test_graphs_use_up_the_streams_of_the_card(cann):
    graphs = [captured(cann) for _ in range(1982)]
    with fails(207008):
        begin(cann)
    cann.ok(cann.aclmdlRIDestroy(graphs[0]))
    begin(cann)


@pytest.mark.parametrize(
    ("kind", "powers"),
    [
        ("works", (2, 2)),
        ("drops_task", (2, 1)),
        ("drops_ai_cpu", (2, 1)),
        ("runs_at_capture", (4, 4)),
        ("does_nothing", (1, 1)),
    ],
)
def test_capture_can_be_defective(kind, powers, start):
    cann = start(capture=kind)
    arrays = cann.put(VALUES), cann.put(VALUES, "float64")
    replay(cann, captured(cann, *(("Mul", x, x, x) for x in arrays)))
    for x, power in zip(arrays, powers, strict=True):
        same(cann.get(x), VALUES**power)


def test_capture_can_be_refused_or_absent(start):
    with fails(207000):
        begin(start(capture="refused"))
    assert not hasattr(start(missing={"aclmdlRICaptureBegin"}), "aclmdlRICaptureBegin")
    with pytest.raises(ValueError, match="unknown kind of capture 'no'"):
        Config(capture="no")
