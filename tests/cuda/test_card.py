"""Memory, copies, streams, several cards, and CuPy's own arrays."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array.backend import DeviceFaultError
from aclnn_array_cupy import _card, provider
from tests.support import assert_same

VALUES = np.arange(12.0)


def test_only_reading_waits_and_only_once(gpu):
    xp.synchronize()
    with xp.profile() as seen:
        source = VALUES.copy()
        x = xp.asarray(source)
        source[:] = 0
        y = xp.div(x, 2) + 1
        assert seen.syncs == 0
        assert_same(y, VALUES / 2 + 1)
        assert_same(x, VALUES)
        xp.synchronize()
    assert seen.syncs == 1


def test_uploads_hold_bounded_pinned_memory(emulated, monkeypatch):
    monkeypatch.setattr(_card, "MAX_STAGED_BYTES", 2000)
    with xp.profile() as seen:
        arrays = [xp.asarray(np.full(100, float(i))) for i in range(6)]
    assert seen.syncs == 2  # Every third finds no room, and its wait frees the other two.
    for i, x in enumerate(arrays):
        assert_same(x, np.full(100, float(i)))


def test_memory_info_follows_the_pool(emulated):
    x = xp.empty(1000)
    y = xp.roll(x, 1)  # CuPy allocates this one.
    assert xp.memory_info() == (16000, 0, 16000)
    del x, y
    assert xp.memory_info() == (0, 16000, 16000)
    xp.empty_cache()
    assert xp.memory_info() == (0, 0, 16000)


def test_out_of_memory_gives_sizes_and_harms_nothing(new_gpu, unchecked):
    x = xp.asarray(np.ones(1000), device=new_gpu(capacity=10_000))
    for attempt in (lambda: xp.empty_like(x), lambda: xp.div(x, 2)):
        with pytest.raises(xp.OutOfMemoryError, match=r"8,000 bytes: .* 2,000 of its 10,000"):
            attempt()
    with pytest.raises(xp.OutOfMemoryError, match="8,000 bytes"):
        xp.roll(x, 1)
    assert_same(x, np.ones(1000))


def test_a_failed_wait_is_a_device_fault(emulated):
    x = xp.asarray(VALUES)
    emulated._backend.cupy.cuda.fault = 700
    with pytest.raises(DeviceFaultError, match=r"cuda:0 has failed.*700"):
        xp.asnumpy(x)


def work_on(device):
    x = xp.asarray(VALUES, device=device)
    assert_same(xp.sum(xp.div(x, 2) + x), np.float64(99), device)


def test_two_cards_from_any_thread_whichever_is_current(new_gpu, unchecked):
    first = new_gpu(cards=2)
    cuda = first._backend.cupy.cuda
    second = new_gpu(1, cupy=first._backend.cupy)
    with cuda.Device(1):
        work_on(first)
        assert cuda.runtime.getDevice() == 1
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work_on, [first, second] * 4))
    kept = xp.empty(10, device=second)
    assert (xp.memory_info(first).in_use, xp.memory_info(second).in_use) == (0, kept.size * 8)


def test_the_callers_stream_is_ordered_with_ours_and_left_current(emulated):
    cuda = emulated._backend.cupy.cuda
    theirs = cuda.Stream().use()
    work_on(emulated)
    assert cuda.get_current_stream(0) is theirs
    assert cuda.streams_used == {cuda.Stream.null}
    assert (set(theirs.awaited), set(cuda.Stream.null.awaited)) == ({cuda.Stream.null}, {theirs})


def test_a_null_stream_for_each_thread_is_not_used(new_gpu, unchecked, monkeypatch):
    monkeypatch.setenv("CUPY_CUDA_PER_THREAD_DEFAULT_STREAM", "1")
    device = new_gpu()
    work_on(device)
    cuda = device._backend.cupy.cuda
    assert len(cuda.streams_used) == 1
    assert cuda.Stream.null not in cuda.streams_used


def test_views_of_one_cupy_array_share_memory_and_are_seen_to_overlap(gpu, monkeypatch):
    card = gpu._backend
    monkeypatch.setitem(sys.modules, "cupy", card.cupy)
    theirs = card.cupy.asarray(VALUES)
    assert (provider.locate(theirs), provider.locate(VALUES)) == ("cuda:0", None)
    whole, backwards, empty = (card.adopt(v, gpu) for v in (theirs, theirs[::-1], theirs[:0]))
    assert whole._buffer is backwards._buffer
    assert empty.shape == (0,)
    xp.div(backwards, 2, out=whole)
    assert_same(card.adopt(theirs[2:], gpu), VALUES[::-1][2:] / 2)


def test_a_cupy_array_with_strides_of_part_of_an_element_is_refused(gpu):
    cupy = gpu._backend.cupy
    odd = cupy.ndarray((2,), np.float64, cupy.asarray(VALUES).data, (12,))
    with pytest.raises(ValueError, match="not aligned"):
        gpu._backend.adopt(odd, gpu)
