"""The workers, and callers in several threads and processes."""

import ctypes
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array_numpy._codegen import jit, runtime
from tests.cpu.programs import whole_numbers

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it counts threads in /proc")


@pytest.mark.parametrize(
    ("asked", "threads"),
    [("", 6), ("1", 1), (" 4 ", 4), ("2,1", 2), ("64", 6), ("0", 6), ("-1", 6), ("many", 6)],
)
def test_the_number_of_threads(monkeypatch, asked, threads):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(6)), raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    assert runtime.thread_count() == threads


@on_linux
def test_a_forked_child_has_its_own_workers_and_gets_the_same_bits_from_any_number(run_python):
    script = """
        import os, threading
        import numpy as np
        import aclnn_array as xp

        @xp.compile
        def totals(x):
            return xp.sum(xp.exp(x)), xp.sum(x * x, axis=0), xp.std(x, axis=1), x.T * 3

        def bits():
            return [xp.asnumpy(y).tobytes() for y in totals(x)]

        os.sched_getaffinity = lambda pid: range(7)
        x = xp.asarray(np.random.default_rng(0).normal(size=(1500, 700)), dtype="f4", device="cpu")
        expected, is_over = bits(), threading.Event()

        def keep_the_workers_busy():
            while not is_over.is_set():
                bits()

        threading.Thread(target=keep_the_workers_busy).start()
        for count in (1, 2, 7):
            if not (child := os.fork()):
                os.environ["OMP_NUM_THREADS"] = str(count)
                print(bits() == bits() == expected, len(os.listdir("/proc/self/task")), flush=True)
                os._exit(0)
            os.waitpid(child, 0)
        is_over.set()
    """
    done = run_python(script, OMP_NUM_THREADS="3", OPENBLAS_NUM_THREADS="1")
    assert done.stdout.splitlines() == ["True 1", "True 2", "True 7"]


def test_the_workers_round_as_the_caller_does():
    """Flushing subnormals, which some libraries turn on, is part of the same state."""
    f, x = xp.compile(lambda x: x / 3 + 1), xp.linspace(1, 2, 1 << 21)
    nearest, set_rounding = f(x), ctypes.CDLL(None).fesetround
    assert set_rounding(0xC00 if jit.host().is_x86 else 0xC00000) == 0  # Toward zero.
    try:
        expected, results = x / 3 + 1, [f(x) for _ in range(5)]
    finally:
        set_rounding(0)
    assert not xp.array_equal(expected, nearest)
    assert all(xp.array_equal(result, expected) for result in results)
    assert xp.array_equal(f(x), nearest)


def test_several_threads_call_at_once(many_tasks):
    def step(x):
        for _ in range(5):
            x = x - xp.max(x, axis=0) + xp.min(x, axis=1, keepdims=True)
        return x

    compiled = xp.compile(step, strict=True)

    def is_right(seed):
        x = xp.asarray(whole_numbers(300, 200) * seed, device="cpu")
        expected = step(x)
        return all(xp.array_equal(compiled(x), expected) for _ in range(30))

    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(is_right, range(8)))


def test_the_gil_is_released():
    """Another thread sees an array half written, which only a running kernel can show it."""

    def fill(x, y):
        x[...] = xp.sin(x) * 0 + y

    compiled, x = xp.compile(fill, strict=True), np.zeros(1 << 21)
    is_seen, is_over = threading.Event(), threading.Event()

    def watch():
        while not is_over.is_set():
            if len(set(x[:: 1 << 17].tolist())) > 1:
                is_seen.set()

    watcher = threading.Thread(target=watch)
    watcher.start()
    for turn in range(2000):
        compiled(xp.asarray(x), float(turn))
        if is_seen.is_set():
            break
    is_over.set()
    watcher.join()
    assert is_seen.is_set()


def test_threads_that_race_to_compile_first_share_one_runtime(monkeypatch):
    """A chain would otherwise wait for ever for workers that another runtime starts."""
    both = threading.Barrier(2)
    monkeypatch.setattr(runtime, "_runtimes", [])
    monkeypatch.setattr(runtime, "_Runtime", lambda: [both.wait(60)])
    with ThreadPoolExecutor(2) as threads:
        first, second = threads.map(lambda _: runtime._runtime(), range(2))
    assert first is second


def test_a_signal_is_handled_between_the_kernels_of_a_long_chain(monkeypatch):
    def count(x):
        for _ in range(30):
            x[1:] = x[:-1] + 1

    monkeypatch.setattr(runtime, "_CALL_WORK", 1 << 16)
    compiled, x, seen = xp.compile(count, strict=True), np.zeros(1 << 18), set()
    compiled(xp.asarray(x))
    before = signal.signal(signal.SIGVTALRM, lambda *_: seen.add(x[-1] % 30))
    signal.setitimer(signal.ITIMER_VIRTUAL, 1e-3, 1e-3)
    try:
        for _ in range(300):
            x[:] = 0
            compiled(xp.asarray(x))
            if any(seen):
                break
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
    assert any(seen)
    assert x[-1] == 30
