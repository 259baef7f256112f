"""A capture or a replay meets failing calls, Ctrl-C, finalizers, threads and other clients."""

import gc
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array_ascend._capture import choice
from tests.ascend.test_faults import LEAK_OF, WAITS, outcome_of
from tests.support import assert_same, assert_sound, simulated, simulator_of

VALUES = np.float32([[4, 7], [2, 6]])
ONLY_CAPTURE = "aclnn_array_ascend._capture"

pytestmark = pytest.mark.usefixtures("unchecked")


@pytest.fixture(autouse=True)
def _always(monkeypatch):
    monkeypatch.setattr(choice, "MIN_CALLS_SAVED", -100)


def step(x, factor):
    y = x.T * factor
    x[:, 0] = y[0]
    return y


def check(compiled, card, factor=3.0):
    x, expected = xp.asarray(VALUES, device=card), VALUES.copy()
    assert_same(compiled(x, factor), step(expected, factor))
    assert_same(x, expected)


def life_of_a_function(card):
    compiled = xp.compile(step)
    check(compiled, card)
    text = compiled.explain(xp.asarray(VALUES, device=card), 1.0)
    xp.empty_cache(card)
    check(compiled, card, 5.0)
    return text


def assert_nothing_is_held(card):
    gc.collect()
    xp.synchronize(card)
    assert xp.memory_info(card).in_use == 0


@pytest.fixture
def quick_collections():
    gc.freeze()
    yield
    gc.unfreeze()


@pytest.mark.usefixtures("quick_collections")
def test_each_call_fails_in_turn():
    failed, explained = Counter(), set()
    for turn in count(1):
        card, texts = simulated(), []
        simulator = simulator_of(card)
        simulator.fail_call(turn)
        error, text = outcome_of(lambda card=card, to=texts: to.append(life_of_a_function(card)))
        simulator.cancel_failure()
        name = simulator.failed
        if name is None:
            break
        failed[name] += 1
        assert error is None or "injected failure" in text, (name, text)
        assert error is None or not name.startswith("aclmdlRI"), text
        if texts and "injected failure" in texts[0]:
            explained.add(name)
        if name not in WAITS:
            del error
            assert_nothing_is_held(card)
            assert "captured as" in life_of_a_function(card), name
        card._backend.cann.shut_down()
        leak = LEAK_OF.get(name)
        assert simulator.leaks() == ({leak: 1} if leak else {}), name
        assert simulator.violations == [], name
    assert explained >= {
        *("aclrtCreateStream", "aclmdlRICaptureBegin", "aclmdlRICaptureEnd", "aclnnMul"),
        *("aclmdlRIExecuteAsync", "aclCreateTensor", "aclnnMulGetWorkspaceSize"),
    }
    assert failed["aclmdlRIDestroy"]


@pytest.mark.usefixtures("quick_collections")
def test_ctrl_c_arrives_in_each_call(new_card):
    card = new_card()
    simulator, interrupted = simulator_of(card), set()
    life_of_a_function(card)
    for turn in count(1):
        simulator.interrupt_call(turn)
        try:
            life_of_a_function(card)
        except KeyboardInterrupt:
            interrupted.add(simulator.failed)
        else:
            break
        assert_nothing_is_held(card)
        assert not {"graphs", "descriptors", "executors"} & set(simulator.leaks()), simulator.failed
        assert "captured as" in life_of_a_function(card)
    simulator.cancel_failure()
    assert simulator.failed is None  # No Ctrl-C was swallowed.
    assert {f"aclmdlRI{n}" for n in ("CaptureBegin", "CaptureEnd", "Destroy")} <= interrupted


def test_a_failed_replay_that_may_have_written_is_not_repeated(new_card):
    total = xp.asarray(VALUES, device=new_card())
    compiled = xp.compile(lambda: total.__iadd__(1))
    simulator_of(total.device).fail_call(1, symbol="aclmdlRIExecuteAsync")
    with pytest.raises(xp.DeviceError, match="aclmdlRIExecuteAsync failed"):
        compiled()
    assert_same(compiled(), VALUES + 1)


@pytest.mark.parametrize("intruder", ["eager", "same function", "new function", "empty_cache"])
def test_a_finalizer_may_work_at_any_line(intruder, new_card):
    card = new_card()
    compiled, total = xp.compile(step), xp.zeros((), device=card)
    check(compiled, card)
    other = simulator_of(card).other_client()
    work = {
        "eager": lambda: (other.copy(), float(total.__iadd__(1))),
        "same function": lambda: check(compiled, card, 7.0),
        "new function": lambda: check(xp.compile(step), card),
        "empty_cache": lambda: xp.empty_cache(card),
    }[intruder]
    for turn in count(0, 1 if intruder != "new function" else 5):
        countdown, seen = count(turn, -1), []

        def interrupt(frame, event, argument, countdown=countdown, seen=seen):
            if not frame.f_globals["__name__"].startswith(ONLY_CAPTURE):
                return None
            if event == "line" and not next(countdown):
                seen.append(work())
            return interrupt

        xp.empty_cache(card)
        sys.settrace(interrupt)
        try:
            check(compiled, card)
        finally:
            sys.settrace(None)
        check(compiled, card)
        if not seen:
            break
        assert intruder != "eager" or float(total) == turn + 1
    assert turn > 100
    assert "captured as" in compiled.explain(xp.asarray(VALUES, device=card), 1.0)
    assert_sound(card)


def test_threads_share_a_function_while_others_capture_and_compute(new_card, monkeypatch):
    monkeypatch.delenv("ACLNN_ARRAY_VERIFY")
    card, shared, start = new_card(), xp.compile(step), threading.Barrier(6)

    def work(index):
        start.wait()
        for turn in range(12):
            check([shared, xp.compile(step), step][index % 3], card, float(index + turn))
            if index == 2 and turn % 4 == 0:
                xp.empty_cache(card)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(6) as pool:
            list(pool.map(work, range(6)))
    finally:
        sys.setswitchinterval(interval)
    assert simulator_of(card).calls["aclmdlRIExecuteAsync"] >= 48
    assert_sound(card)


def test_another_client_keeps_its_context(new_card):
    card = new_card()
    other = simulator_of(card).other_client()
    other.init()
    other.create_context(0)
    assert "captured as" in life_of_a_function(card)
    other.work()
    other.finalize()
