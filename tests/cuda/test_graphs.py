"""Runs of generated kernels, replayed as CUDA graphs."""

import gc
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array_cupy._codegen import capture
from tests.support import assert_same

REPLAY = ["cuda.graph_arguments", "cuda.graph"]


def smooth(xp, u, rate):
    for _ in range(6):
        u = xp.roll(u, 1) * rate - u + xp.max(u)
    return u


def start(seed, size=64):
    return np.random.default_rng(seed).integers(-3, 4, size).astype(np.float32)


@pytest.fixture
def compiled():
    return xp.compile(partial(smooth, xp), strict=True)


def test_one_graph_serves_any_address_and_number_and_keeps_earlier_results(gpu, compiled):
    values, rates = start(0, 70), (1.0, 2.0, -1.0, 0.5)
    memory = xp.asarray(values)
    assert "replayed as one CUDA graph" in compiled.explain(memory[:64], 1.0)
    with xp.profile() as seen:
        results = [compiled(memory[n : n + 64], rate) for n, rate in enumerate(rates)]
    assert (seen.launches, seen.syncs, seen.bytes_to_device) == (REPLAY * 4, 0, 0)
    for n, (result, rate) in enumerate(zip(results, rates, strict=True)):
        assert_same(result, smooth(np, values[n : n + 64], rate))


def test_graphs_write_to_arguments_and_captured_arrays_around_an_unfused_step(gpu):
    def advance(xp, total, u):
        u[...] = smooth(xp, u, 1.0)
        total += smooth(xp, xp.sort(u), -1.0)

    theirs = [start(seed).astype(np.float64) for seed in (1, 2)]
    total, u = map(xp.asarray, theirs)
    compiled = xp.compile(lambda u: advance(xp, total, u), strict=True)
    for _ in range(2):
        with xp.profile() as seen:
            compiled(u)
        advance(np, *theirs)
    assert seen.launches.count("cuda.graph") == 2
    assert_same(total, theirs[0])
    assert_same(u, theirs[1])


def test_temporaries_share_places_and_are_not_kept(emulated, compiled):
    u, cuda = xp.asarray(start(0, 1024)), emulated._backend.cupy.cuda
    before = xp.memory_info().in_use
    compiled(u, 1.0)
    assert xp.memory_info().in_use - before <= 64  # The table.
    assert xp.memory_info().peak - before < 4 * u.nbytes
    assert len(cuda.graphs) == 1


def test_a_dropped_function_frees_its_graph(emulated):
    u, cuda = xp.asarray(start(0)), emulated._backend.cupy.cuda
    xp.compile(partial(smooth, xp))(u, 1.0)
    gc.collect()
    assert (len(cuda.graphs), xp.memory_info().in_use) == (0, u.nbytes)


@pytest.mark.parametrize("function", [partial(smooth, xp), xp.add], ids=["graph", "one kernel"])
def test_a_dropped_functions_kernels_are_unloaded_at_the_next_wait(new_gpu, unchecked, function):
    device = new_gpu(1, cards=2)
    u, cuda = xp.asarray(start(0), device=device), device._backend.cupy.cuda
    xp.compile(function)(u, 1.0)
    gc.collect()
    assert cuda.modules
    xp.synchronize(device)
    assert not cuda.modules


def test_two_threads(gpu, compiled):
    def work(seed):
        u = xp.asarray(start(seed), device=gpu)
        return [compiled(u, float(seed)) for _ in range(15)]

    with ThreadPoolExecutor(2) as pool:
        for seed, results in zip((1, 2), pool.map(work, (1, 2)), strict=True):
            for result in results:
                assert_same(result, smooth(np, start(seed), seed))


@pytest.mark.parametrize("step", ["begin_capture", "captured launch", "end_capture"])
def test_a_failed_capture_leaks_nothing_and_falls_back(emulated, compiled, step):
    u, cuda = xp.asarray(start(0)), emulated._backend.cupy.cuda
    cuda.failing = step
    assert "launched one by one: the capture failed" in compiled.explain(u, 2.0)
    assert (cuda.capturing, len(cuda.graphs), xp.memory_info().in_use) == (set(), 0, u.nbytes)
    with xp.profile() as seen:
        assert_same(compiled(u, 2.0), smooth(np, start(0), 2.0))
    assert set(seen.launches) == {"cuda.fused"}


def test_too_many_parameters_for_one_launch(emulated, compiled, monkeypatch):
    monkeypatch.setattr(capture, "_MAX_SLOTS", 2)
    u = xp.asarray(start(0))
    assert "more than 2 arrays and numbers" in compiled.explain(u, 2.0)
    assert_same(compiled(u, 2.0), smooth(np, start(0), 2.0))
