"""Any C call may fail. Only a kernel fault or a failed wait costs the device."""

import gc
import warnings
from collections import Counter
from itertools import count

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array_ascend import _staging
from aclnn_array_sim._cards import load, open_card
from aclnn_array_sim._config import Config, Fault
from aclnn_array_sim._simulator import Simulator
from tests.support import assert_same, simulated, simulator_of

VALUES = np.float32([[4, 7], [2, 6]])
WAITS = ("aclrtSynchronizeStream", "aclrtSynchronizeEvent")
LEAK_OF = {
    "aclDestroyTensor": "descriptors",
    "aclDestroyScalar": "descriptors",
    "aclDestroyIntArray": "descriptors",
    "aclDestroyAclOpExecutor": "executors",
    "aclrtFree": "device blocks",
    "aclrtFreeHost": "pinned blocks",
    "aclrtDestroyEvent": "events",
    "aclrtDestroyStream": "streams",
    "aclmdlRIDestroy": "graphs",
}

pytestmark = pytest.mark.usefixtures("unchecked")


def workload(card):
    x = xp.asarray(VALUES, device=card)
    y = xp.linalg.inv(x)[::-1] + 1.5
    xp.div(y, x, out=y)
    staged = xp.asarray(np.arange(200.0, dtype="f4"), device=card)  # Goes round the pinned ring.
    total = xp.sum(y, axis=0) + xp.trace(x.T) + staged[-1]
    expected = ((np.linalg.inv(VALUES)[::-1] + 1.5) / VALUES).sum(0) + 209
    assert_same(total, expected, ulp=16)
    assert_same(xp.array_equal(xp.isposinf(x), x < 0), True)
    xp.empty(2 << 20, dtype=xp.uint8, device=card)
    xp.empty_cache(card)


def outcome_of(function):
    """The error or warnings that a failed call led to, as text."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            function()
        except (xp.DeviceError, xp.OutOfMemoryError) as error:
            return error, str(error)
    return None, " ".join(str(warning.message) for warning in caught)


@pytest.fixture
def small_slabs(monkeypatch):
    monkeypatch.setattr(_staging, "_SLAB_BYTES", 128)


def test_each_call_of_a_workload_fails_in_turn(small_slabs):
    failed = Counter()
    for turn in count(1):
        card = simulated()
        simulator = simulator_of(card)
        earlier = xp.asarray(VALUES, device=card) * 2
        simulator.fail_call(turn)
        error, text = outcome_of(lambda card=card: workload(card))
        simulator.cancel_failure()
        if simulator.failed is None:
            break
        failed[simulator.failed] += 1
        assert error is None or "injected failure" in text, (simulator.failed, text)
        if simulator.failed in WAITS:
            with pytest.raises(xp.DeviceError, match="has faulted"):
                xp.asnumpy(earlier)
        else:
            assert_same(earlier, VALUES * 2)
            del error, earlier
            gc.collect(0)
            assert xp.memory_info(card).in_use == 0, simulator.failed
            assert outcome_of(lambda card=card: workload(card))[0] is None
        card._backend.cann.shut_down()
        leak = LEAK_OF.get(simulator.failed)
        assert simulator.leaks() == ({leak: 1} if leak else {}), simulator.failed
        assert simulator.violations == [], simulator.failed
    assert {"aclrtMalloc", "aclrtFree", "aclnnInverse", "aclrtRecordEvent", *WAITS} <= set(failed)


@pytest.mark.parametrize("release", ["8.1", "9.1"])
def test_each_call_of_opening_and_closing_fails_in_turn(release):
    def open_and_close(simulator):
        cann = load(simulator)
        try:
            backend = open_card(cann, simulator.config, 0, "sim:a2")
            backend.upload(backend.allocate(8), 0, np.zeros(8, np.uint8))
        finally:
            cann.shut_down()

    for turn in count(1):
        simulator = Simulator(Config(release=release))
        simulator.fail_call(turn)
        error, text = outcome_of(lambda simulator=simulator: open_and_close(simulator))
        if simulator.failed is None:
            break
        assert error is None or "injected failure" in text
        assert simulator.violations == [], simulator.failed
    assert turn > 15


def test_an_executor_is_destroyed_when_its_workspace_cannot_be_had(new_card):
    card = new_card(memory=24 << 20)
    x = xp.empty((2048, 2048), dtype=xp.float32, device=card)
    with pytest.raises(xp.OutOfMemoryError):
        xp.trace(x.T)
    assert simulator_of(card).calls["aclDestroyAclOpExecutor"] == 1
    assert not {"descriptors", "executors"} & set(simulator_of(card).leaks())


def test_a_null_message_is_no_obstacle(new_card):
    card = new_card(null_messages=True)
    x = xp.ones(2, device=card)
    simulator_of(card).fail_call(1, symbol="aclrtMemcpy")
    with pytest.raises(xp.DeviceError, match=r"aclrtMemcpy failed with status \d+: no message"):
        xp.asnumpy(x)


@pytest.mark.parametrize("sticky", [False, True])
def test_a_kernel_fault_is_fatal_and_names_what_was_queued(sticky, new_card):
    card = new_card(faults=[Fault("Mul", "kernel_fault")], sticky_faults=sticky)
    x = xp.asarray(VALUES, device=card)
    xp.asnumpy(x - x)
    y = xp.trace(x * x)
    queued = r"Queued since the last wait: multiply \(aclnnMul\), linalg.trace \(aclnnTrace\)\."
    for use in (lambda: float(y), lambda: xp.asnumpy(x), lambda: x - x, lambda: xp.empty_like(x)):
        with pytest.raises(xp.DeviceError, match=queued):
            use()
    assert_same(xp.asarray(VALUES, device=new_card()) * 2, VALUES * 2)


@pytest.mark.parametrize("status", [507015, 361001])
def test_a_fault_that_a_later_launch_reports_is_fatal_too(status, new_card):
    card = new_card(faults=[Fault("Mul", "kernel_fault")])
    x = xp.asarray(VALUES, device=card)
    x * x
    simulator_of(card).fail_call(1, status, "aclnnSub")
    with pytest.raises(xp.DeviceError, match=r"has faulted.*aclnnMul"):
        x - x


@pytest.mark.parametrize("faulty", ["Mul", "NonzeroV2"])
def test_a_fault_is_not_lost_in_an_operator_that_waits(faulty, new_card):
    x = xp.asarray(VALUES, device=new_card(faults=[Fault(faulty, "kernel_fault")]))
    for use in (lambda: xp.nonzero(x * x), lambda: xp.asnumpy(x)):
        with pytest.raises(xp.DeviceError, match=rf"has faulted.*Queued.*aclnn{faulty}"):
            use()
    assert simulator_of(x.device).calls["aclnnNonzeroV2"] == (faulty == "NonzeroV2")


def test_the_debugging_switch_finds_the_line(new_card, monkeypatch):
    monkeypatch.setenv("ACLNN_ARRAY_LAUNCH_BLOCKING", "1")
    x = xp.asarray(VALUES, device=new_card(faults=[Fault("Mul", "kernel_fault")]))
    x - x
    with pytest.raises(xp.DeviceError, match=r"last wait: multiply \(aclnnMul\)\."):
        x * x
