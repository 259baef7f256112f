"""Threads, finalizers, forks, several cards, other CANN clients, and exit."""

import gc
import itertools
import os
import sys
import threading
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array_ascend._arena import Arena
from aclnn_array_sim._config import Config
from aclnn_array_sim._simulator import Simulator
from tests.support import assert_same, assert_sound, simulated, simulator_of

VALUES = np.float32([[4, 7], [2, 6]])


@pytest.fixture
def eager_switching():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


@pytest.mark.filterwarnings("ignore:.*is missing:aclnn_array.DeviceWarning")
@pytest.mark.parametrize("operators", [None, frozenset({"Trace"})], ids=["device", "host"])
def test_eight_threads_share_arrays(operators, new_card, eager_switching):
    card, start = new_card(operators=operators), threading.Barrier(8)
    shared = xp.asarray(VALUES, device=card)
    totals = xp.zeros((3, 8), dtype=xp.float32, device=card)

    def work(index):
        start.wait()  # So that first-use checks meet too.
        for step in range(15):
            mine = shared * float(index) + float(step)
            assert float(xp.trace(mine)) == 10 * index + 2 * step
            totals[:, index] += mine[0, 0]

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    assert_same(totals, np.float32([[60 * index + 105 for index in range(8)]] * 3))
    assert_sound(card)


def test_an_array_may_die_on_another_thread_while_the_card_is_busy(new_card):
    card = new_card()
    arrays = [xp.ones(1000, device=card)]
    calls = simulator_of(card).calls.total()
    with card._backend.lock:
        thread = threading.Thread(target=arrays.clear, daemon=True)
        thread.start()
        thread.join(30)
        assert not thread.is_alive()
    assert simulator_of(card).calls.total() == calls
    assert xp.memory_info(card).in_use == 0


def test_an_array_may_die_inside_the_pool(new_card, monkeypatch, unchecked):
    card, take = new_card(), Arena.take
    doomed = [xp.ones(20_000 + 500 * i, device=card) for i in range(20)]

    def take_amid_a_collection(arena, size):
        del doomed[-2:]
        return take(arena, size)

    monkeypatch.setattr(Arena, "take", take_amid_a_collection)
    arrays = [xp.full(30_000, float(i), device=card) for i in range(12)]
    assert [xp.asnumpy(x).tolist() for x in arrays] == [[i] * 30_000 for i in range(12)]
    arrays.clear()
    gc.collect()
    xp.empty_cache(card)
    assert simulator_of(card).reserved() == 0


def test_a_finalizer_may_compute_in_the_middle_of_any_call(new_card, unchecked):
    """It uses the very plan that it interrupts, on other data, and then waits."""
    card = new_card()
    x = xp.asarray(np.arange(8, dtype="f4"), device=card)
    low, high = x[:2], x[4:6]
    low + low
    for turn in itertools.count():
        countdown, seen = itertools.count(turn, -1), []

        def interrupt(frame, event, argument, countdown=countdown, seen=seen):
            if not frame.f_globals["__name__"].startswith("aclnn_array_ascend"):
                return None
            if (
                event == "line"
                and frame.f_code.co_name in ("run", "upload")
                and not next(countdown)
            ):
                seen.append(xp.asnumpy(high + high).tolist())
            return interrupt

        sys.settrace(interrupt)
        try:
            result, uploaded = low + low, xp.asarray([turn], device=card)
        finally:
            sys.settrace(None)
        assert_same(xp.asarray([-1], device=card), [-1])
        assert (xp.asnumpy(result).tolist(), int(uploaded[0])) == ([0, 2], turn)
        if not seen:
            break
        assert seen == [[8, 10]]
    assert turn > 20
    assert_sound(card)


def test_work_that_a_signal_handler_queues_after_a_wait_is_waited_for(
    new_card, unchecked, monkeypatch
):
    card = new_card()
    x, cann = xp.asarray(VALUES, device=card), card._backend.cann
    wait, handlers = cann.aclrtSynchronizeStream, [lambda: x.__iadd__(1)]
    x += 1

    def interrupted_wait(stream):
        status = wait(stream)
        while handlers:
            handlers.pop()()
        return status

    monkeypatch.setattr(cann, "aclrtSynchronizeStream", interrupted_wait)
    xp.synchronize(card)
    assert_same(x, VALUES + 2)


def test_waiting_for_torch_may_change_the_context(new_card, unchecked, monkeypatch):
    card = new_card()
    x, other = xp.asarray(VALUES, device=card), simulator_of(card).other_client()
    other.set_device(1)

    def synchronize(index):  # As torch_npu does: to that card, and back to the one it remembers.
        other.set_device(index)
        other.set_device(1)

    torch_npu = types.SimpleNamespace(npu=types.SimpleNamespace(synchronize=synchronize))
    monkeypatch.setitem(sys.modules, "torch_npu", torch_npu)
    x.__dlpack__()
    assert_same(x, VALUES)
    other.work()


def test_two_cards_keep_apart(a2):
    first, second = xp.asarray(VALUES), xp.asarray(VALUES, device="sim:a2:1")
    for _ in range(3):
        first, second = first + 1, second * 2
    with pytest.raises(ValueError, match=r"sim:a2 and sim:a2:1"):
        first + second
    assert_same(first + second.to_device(a2), VALUES * 9 + 3, a2)
    assert simulator_of(a2).reserved(1) > 0
    assert_sound(xp.Device("sim:a2:1"))


@pytest.mark.parametrize("release", ["8.1", "9.1"])
@pytest.mark.parametrize("they_go_first", [True, False])
def test_another_client_keeps_its_context_and_its_cann(
    they_go_first, release, new_card, monkeypatch, unchecked
):
    simulator = Simulator(Config(release=release))
    other = simulator.other_client()
    monkeypatch.setitem(sys.modules, "torch_npu", types.ModuleType("torch_npu"))
    if they_go_first:
        other.init()
        other.set_device(1)
    card = new_card(simulator=simulator)
    if they_go_first:
        other.work()
    x = xp.asarray(VALUES, device=card)
    other.init()
    for switch in (lambda: other.create_context(0), lambda: other.set_device(1), other.set_device):
        theirs = switch()
        assert_same(x + x, VALUES * 2)
        xp.empty_cache(card)
        assert simulator.current_context() == theirs
    card._backend.cann.shut_down()
    other.work()
    assert simulator.calls["aclFinalize"] == 0
    assert simulator.calls["aclFinalizeReference"] == (release == "9.1" and not they_go_first)
    assert simulator.calls["aclrtResetDevice"] == simulator.calls["aclrtSetDevice"] == 1


def test_another_client_may_finalize_before_we_exit(unchecked):
    simulator = Simulator()
    other = simulator.other_client()
    other.init()
    card = simulated(simulator=simulator)
    xp.ones(3, device=card)
    other.finalize()
    card._backend.cann.shut_down()
    assert simulator.calls["aclrtFree"] == 0


@pytest.mark.parametrize("release", ["8.1", "9.1"])
def test_exit_with_work_queued_and_arrays_alive(release, run_python):
    output = run_python(
        """
        import atexit

        @atexit.register
        def after_our_exit_hook():
            finalized = [name for name in simulator.calls if "Finalize" in name]
            print(simulator.violations, simulator.leaks(), len(finalized))
            try:
                x + x
            except xp.DeviceError as error:
                print(error)

        import aclnn_array as xp
        from tests.support import simulator_of

        atexit.register(lambda: print(xp.asnumpy(x[0] + 1)))
        x = xp.ones(5, device="sim:a2") * 2
        y = xp.ones(5, device="sim:a2:1") + 1
        simulator = simulator_of(x.device)
        """,
        ACLNN_ARRAY_SIM_CANN=release,
    )
    assert output.stderr == ""
    assert output.stdout.splitlines() == [
        "3.0",
        "[] {} 1",
        "sim:a2 cannot be used: CANN has been shut down, as the process is exiting",
    ]


def test_a_forked_child_is_told_to_use_spawn(run_python):
    output = run_python("""
        import os, sys, threading
        import aclnn_array as xp
        from aclnn_array._checks import verdicts
        from tests.support import simulator_of

        x = xp.ones(3, device="sim:a2")
        xp.asnumpy(x + x)
        simulator = simulator_of(x.device)
        # These locks stay held in the child, by a thread that does not exist there.
        held, done = threading.Event(), threading.Event()
        def hold():
            with verdicts._locks[x.device][os.getpid()], x.device._backend.lock:
                held.set()
                done.wait()
        holder = threading.Thread(target=hold)
        holder.start()
        held.wait()
        if os.fork() == 0:
            other_card = lambda: xp.ones(1, device="sim:a2:1")
            uses = [lambda: x + x, lambda: x - x, lambda: xp.asnumpy(x), other_card]
            for use in (*uses, lambda: xp.compile(xp.add)(x, x), x.device._backend.describe):
                try:
                    use()
                except xp.DeviceError as error:
                    print("spawn" in str(error))
            del x
            print(simulator.violations, float(xp.sum(xp.ones(2, device="cpu"))))
            sys.exit()
        done.set()
        print(os.wait()[1], xp.asnumpy(x + x))
    """)
    assert output.stdout.splitlines() == ["True"] * 6 + ["[] 2.0", "0 [2. 2. 2.]"]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_fork_meets_no_copy_in_flight(new_card, unchecked):
    card = new_card()
    x, compiled = xp.asarray(VALUES, device=card), xp.compile(lambda x: abs(abs(x * x - x) * x - x))
    for copy in (lambda: xp.asarray(VALUES, device=card), lambda: compiled(x)):
        xp.synchronize(card)
        simulator_of(card).calls.clear()
        copy()
        assert simulator_of(card).calls["aclrtMemcpyAsync"]
        os.waitpid(os.fork() or os._exit(0), 0)
        assert simulator_of(card).violations == []
