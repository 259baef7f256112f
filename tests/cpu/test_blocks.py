"""Large results use their memory again, but never while anything can still see it."""

import tracemalloc

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array_numpy import _blocks

SIZE = _blocks.MIN_KEPT


def address(x):
    return np.asarray(x).ctypes.data


@pytest.mark.parametrize(
    "hold",
    [lambda x: x, lambda x: x[5::2], np.asarray, np.from_dlpack, lambda x: np.asarray(x)[3:].data],
)
def test_a_result_is_not_overwritten_while_it_is_held(hold):
    xp.empty_cache()
    scale, x = xp.compile(lambda x, by: x * by), xp.ones(SIZE, dtype=xp.float32)
    first = scale(x, 2.0)
    held, place = hold(first), address(first)
    del first
    second = scale(x, 3.0)
    assert np.all(np.asarray(held) == 2)
    del held
    assert address(scale(x, 4.0)) == place != address(second)


def test_what_is_kept_is_bounded_and_can_be_released(monkeypatch):
    monkeypatch.setattr(_blocks, "MAX_KEPT", 5 * SIZE)
    negate, x = xp.compile(lambda x: -x), xp.ones(2 * SIZE, dtype=xp.int8)
    negate(x), xp.empty_cache()
    tracemalloc.start()
    results = [negate(x) for _ in range(6)]
    del results
    kept = tracemalloc.get_traced_memory()[0]
    xp.empty_cache()
    left = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert (kept // SIZE, left // SIZE) == (4, 0)


def test_a_result_that_does_not_fit():
    outer = xp.compile(lambda x: x[:, None] + x)
    with pytest.raises(xp.OutOfMemoryError, match="no room for 1,125,899,906,842,624 bytes"):
        outer(xp.broadcast_to(xp.ones(1, dtype=xp.int8), (1 << 25,)))
