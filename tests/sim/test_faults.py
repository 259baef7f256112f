"""Injected defects, failed calls, and interruptions."""

import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

from aclnn_array_sim._config import Fault
from aclnn_array_sim._operators import PLANNERS
from aclnn_array_sim._operators.plan import OperatorPlan
from tests.sim.raw import NULL, CannError, Out, bfloat16, fails, ffi, same

INF, NAN = np.inf, np.nan


def f32(*values):
    return np.array(values, "float32")


@pytest.mark.parametrize(
    ("kind", "operator", "arguments", "right", "wrong"),
    [
        ("narrow", "Neg", [np.array([1 + 2**-40])], [-1 - 2**-40], [-1]),
        ("narrow", "Neg", [np.array([2**24 + 1])], [-(2**24) - 1], [-(2**24)]),
        ("narrow", "Neg", [f32(2049)], [-2049], [-2048]),
        ("narrow", "Neg", [np.array([129], bfloat16)], [-129], [-128]),
        ("narrow", "Neg", [np.array([1j + 2**-40 * 1j])], [-1j - 2**-40 * 1j], [-1j]),
        ("swap", "Sub", [f32(5), f32(3), 1], [2], [-2]),
        ("ignore_mode", "DivMod", [f32(7), f32(2), 2], [3], [3.5]),
        ("lose_sign", "Mul", [f32(-2), f32(3)], [-6], [6]),
        ("mishandle_nan", "Mul", [f32(NAN, INF), f32(3, 0)], [NAN, NAN], [0, 0]),
        ("mishandle_inf", "Neg", [f32(INF)], [-INF], [np.finfo("f").min]),
        ("ulp", "Neg", [f32(2, 0, INF)], [-2, -0.0, -INF], [-2 + 2**-23, -0.0, -INF]),
        ("flush", "Neg", [f32(0, 1e-40, 1)], [-0.0, -1e-40, -1], [0, 0, -1]),
    ],
)
def test_a_fault_changes_the_answer(start, kind, operator, arguments, right, wrong):
    same(start().map(operator, *arguments), right)
    same(start(faults=[Fault(operator, kind)]).map(operator, *arguments), wrong)


@pytest.mark.parametrize(
    ("kind", "wrong"),
    [
        ("mishandle_nan", [True, True, False]),
        ("mishandle_inf", [False, False, False]),
        ("lose_sign", [False, True, True]),
    ],
)
def test_a_fault_shows_in_a_predicate(start, kind, wrong):
    cann = start(faults=[Fault("IsPosInf", kind)])
    same(cann.map("IsPosInf", f32(NAN, INF, -INF), dtype=bool), wrong)


@pytest.mark.parametrize(("kind", "wrong"), [("ignore_strides", 1 + 4), ("ignore_offset", 0 + 5)])
def test_a_fault_misreads_descriptors(start, kind, wrong):
    cann = start(faults=[Fault("Trace", kind)])
    view = cann.put(np.arange(8), "float32").but(shape=(2, 2), strides=(4, 1), offset=1)
    assert cann.run("Trace", view, Out((), "float32")) == wrong


def test_an_unwritten_output(start):
    cann = start(faults=[Fault("Neg", "unwritten")])
    out = cann.put(f32(7))
    cann.launch("Neg", f32(1), out)
    same(cann.get(out), [7])


@pytest.mark.parametrize(
    ("kind", "code"), [("refuse", 161002), ("no_kernel", 561003), ("kernel_fault", 507015)]
)
def test_a_fault_strikes_one_operator_and_dtype(start, kind, code):
    cann = start(faults=[Fault("aclnnNeg", kind, "float32")])
    with fails(code):
        cann.map("Neg", f32(1))
    same(cann.map("Neg", np.array([1.0])), [-1])
    same(cann.map("Abs", f32(-1)), [1])
    assert "executors" not in cann.sim.leaks()


def test_a_one_shot_fault_is_reported_once_and_later_work_runs(cann):
    x = cann.put(f32(1))
    cann.launch("Inverse", np.zeros((2, 2), "f"), cann.empty((2, 2)))
    cann.launch("Neg", x, x)
    with fails(507018):
        cann.sync()
    same(cann.get(x), [-1])


def test_a_sticky_fault_stops_the_context(start):
    cann = start(sticky_faults=True)
    x = cann.put(f32(1))
    cann.launch("Inverse", np.zeros((2, 2), "f"), cann.empty((2, 2)))
    for call in (cann.sync, cann.sync, lambda: cann.launch("Neg", x, x), lambda: cann.read(x)):
        with fails(507018):
            call()
    cann.ok(cann.aclrtFree(x.data))


@pytest.mark.parametrize(
    ("chip", "operator", "dtype"),
    [("a2", "Inverse", "float64"), ("910", "Inverse", "float32"), ("a2", "Floor", "float64")],
)
def test_doubtful_kernels_fault_on_request(start, chip, operator, dtype):
    identity = np.eye(2, dtype=dtype)
    np.testing.assert_array_equal(start(chip=chip).map(operator, identity), identity)
    cann = start(chip=chip, doubtful_faults=True)
    with fails(507018):
        cann.map(operator, identity)
    same(cann.map("Abs", f32(-1)), [1])


def faulty_child(kind):
    program = f"""if True:
        from aclnn_array_sim._config import Fault
        from tests.sim.raw import Cann
        cann = Cann(faults=[Fault("Neg", "{kind}")])
        x = cann.put([1.0])
        cann.launch("Neg", x, x)
        print("queued", flush=True)
        cann.sync()
    """
    return subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, text=True)


def test_a_crash_kills_the_process():
    with faulty_child("crash") as child:
        assert child.communicate()[0] == "queued\n"
    assert child.returncode == -signal.SIGKILL


def test_a_hang_never_returns():
    with faulty_child("hang") as child:
        try:
            assert child.stdout.readline() == "queued\n"
            with pytest.raises(subprocess.TimeoutExpired):
                child.wait(0.5)
        finally:
            child.kill()


def test_the_nth_call_fails_once(cann):
    cann.sim.fail_call(2)
    cann.sync()
    assert cann.sim.failed is None
    with pytest.raises(CannError, match=r"207001.*injected"):
        cann.malloc(8)
    assert cann.sim.failed == "aclrtMalloc"
    assert cann.malloc(8)


def test_a_chosen_symbol_fails_with_a_chosen_code(cann):
    cann.sim.fail_call(2, 507015, "aclrtSynchronizeStream")
    cann.sync()
    cann.malloc(8)
    with fails(507015):
        cann.sync()
    cann.sim.fail_call(1)
    cann.sim.cancel_failure()
    cann.sync()


def test_failed_calls_leave_what_real_ones_would(cann):
    x = cann.put(f32(1))
    cann.sim.fail_call(1)
    assert cann.tensor(x) == NULL
    for symbol, code in (("aclnnNegGetWorkspaceSize", 561101), ("aclnnNeg", 361001)):
        cann.sim.fail_call(1, symbol=symbol)
        with fails(code):
            cann.launch("Neg", x, x)
    cann.sim.fail_call(1)
    assert cann.aclrtFree(x.data)
    assert cann.sim.leaks() == {"device blocks": 1, "streams": 1}
    same(cann.get(x), [1])


def replace_neg(monkeypatch, compute):
    def planner(call, x, out):
        return OperatorPlan(call.kernel(x.dtype), (x,), (out,), compute, elementwise=True)

    monkeypatch.setitem(PLANNERS, "aclnnNeg", planner)


@pytest.mark.parametrize("phase", [1, 2])
def test_a_bug_in_the_simulator_never_reads_as_success(cann, monkeypatch, phase):
    replace_neg(monkeypatch, lambda _: 1 / 0)
    if phase == 1:
        monkeypatch.setitem(PLANNERS, "aclnnNeg", lambda *_: 1 / 0)
    with fails(507000):
        cann.map("Neg", f32(1))
    assert "ZeroDivisionError" in cann.sim.violations.pop()


@pytest.fixture
def python_handles_ctrl_c():
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.mark.usefixtures("python_handles_ctrl_c")
def test_ctrl_c_arrives_after_the_call_has_finished(cann, monkeypatch):
    def interrupted(values):
        signal.raise_signal(signal.SIGINT)
        return -values

    replace_neg(monkeypatch, interrupted)
    x = cann.put(f32(1))
    for _ in range(3):
        cann.launch("Neg", x, x)
    with pytest.raises(KeyboardInterrupt):
        cann.sync()
    same(cann.read(x), [-1])


@pytest.mark.usefixtures("python_handles_ctrl_c")
def test_ctrl_c_at_any_instant_is_delivered_and_harms_nothing(cann):
    card, go = ffi.new("int32_t*"), threading.Semaphore(0)
    rounds, main = 30, threading.get_ident()

    def send():
        for _ in range(rounds):
            if go.acquire(timeout=10):
                time.sleep(0.002)
                signal.pthread_kill(main, signal.SIGINT)

    def call_until_interrupted():
        go.release()
        deadline = time.monotonic() + 10
        while time.monotonic() < deadline:
            cann.ok(cann.aclrtGetDevice(card))

    threading.Thread(target=send, daemon=True).start()
    for _ in range(rounds):
        with pytest.raises(KeyboardInterrupt):
            call_until_interrupted()


def test_an_operator_that_waits_hides_a_fault_behind_its_own_code(start):
    cann = start(faults=[Fault("Neg", "kernel_fault")])
    x = cann.put(np.float32([1, 2]))
    cann.launch("Neg", x, x)
    with fails(361001):
        cann.launch("NonzeroV2", x, cann.empty((1, 2), "int64"))
    cann.sync()
