"""What everyday work costs on an A2, in launches, units and bytes."""

import gc
import tracemalloc

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._api.numpy.stride_tricks import sliding_window_view
from aclnn_array._core import registry, router
from aclnn_array_ascend._routes import indexing
from tests.support import assert_same, simulator_of

MB = 10**6
windows = np.lib.stride_tricks.sliding_window_view

pytestmark = pytest.mark.filterwarnings("ignore::aclnn_array.PerformanceWarning")


@pytest.fixture
def card(new_card, unchecked):
    device = new_card()
    with xp.use_device(device):
        yield device


@pytest.fixture
def chance():
    return np.random.default_rng(0)


def launches_on_ai_core(work, card):
    seen = simulator_of(card).units
    seen.clear()
    with xp.profile() as counted:
        work()
    assert counted.host_fallbacks == []
    assert {unit for _, unit in seen} == {"AI Core"}
    return seen.total()


def with_peak(work, x):
    """The result, and the most memory in use, the input included, as a multiple of the input."""
    with xp.profile() as counted:
        result = work(xp.asarray(x))
    assert counted.host_fallbacks == []
    return result, xp.memory_info().peak / x.nbytes


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64", "uint8", "complex128"])
@pytest.mark.parametrize("count", [101, 5000])
@pytest.mark.parametrize("kind", ["indices", "mask"])
@pytest.mark.parametrize("scalar", [False, True])
def test_an_assignment(dtype, count, kind, scalar, card, chance):
    expected = np.zeros(2 * count, dtype)
    key = chance.integers(-count, count, count)
    if kind == "mask":
        key = chance.permutation(2 * count) < count
    values = chance.uniform(1, 200, count).astype(dtype)
    a, on_card, source = xp.asarray(expected), xp.asarray(key), 7 if scalar else xp.asarray(values)
    assert launches_on_ai_core(lambda: a.__setitem__(on_card, source), card) <= 12
    expected[key] = 7 if scalar else values
    assert_same(a, expected)


@pytest.mark.parametrize("fitting", [2**31 - 2**24, 0], ids=["as bits", "as integers"])
def test_the_last_write_wins_where_float32_cannot_count_the_places(fitting, card, monkeypatch):
    monkeypatch.setattr(indexing, "_NORMAL_FLOATS", fitting)
    a = xp.empty(2**24 + 4, dtype=xp.int8)
    a[xp.asarray([2**24, 2**24 + 1, 0, 2**24, 1, 2**24 + 1, 0])] = xp.arange(7, dtype=xp.int8)
    assert_same(xp.concat([a[:2], a[2**24 : -2]]), np.int8([6, 4, 3, 5]))


def test_bincount(card, chance):
    values, found = chance.integers(0, 50, 5000), []
    x = xp.asarray(values)
    launches_on_ai_core(lambda: found.append(xp.bincount(x, minlength=60)), card)
    assert_same(found[0], np.bincount(values, minlength=60))


@pytest.mark.parametrize(
    "bins",
    [(7,), (10, (0, 1)), (np.linspace(0, 1, 11),), ([0, 1, 1],), ([-1e300, 0.1, 0.1, 0.7, 1e300],)],
)
def test_histogram_of_float32(bins, card, chance):
    tenths = np.linspace(0, 1, 11, dtype="f4")
    values = np.concat(
        [chance.random(500, "f4"), tenths, *np.nextafter(tenths, [[-1], [2]], dtype="f4")]
    )
    if len(bins) > 1 or np.ndim(bins[0]):  # Otherwise the range is that of the values.
        values = np.concat([values, np.float32([np.nan, np.inf, -np.inf, -0.0])])
    x, found = xp.asarray(values), []
    assert launches_on_ai_core(lambda: found.extend(xp.histogram(x, *bins)), card) <= 20
    for ours, right in zip(found, np.histogram(values, *bins), strict=True):
        assert_same(ours, right)


def test_histogram_with_no_float32_between_its_last_edges(device):
    values, edges = np.float32([0.05, 0.1]), [0, 0.1, 0.1 + 1e-12]
    assert_same(xp.histogram(xp.asarray(values), edges)[0], np.histogram(values, edges)[0])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_peak_of_interp(dtype, card, chance):
    x, knots, values = chance.random((7, 10_001), dtype), np.linspace(0.1, 1, 50), chance.random(50)
    result, peak = with_peak(lambda x: xp.interp(x, knots, values, left=-1), x)
    assert peak <= 12
    assert_same(result, np.interp(x, knots, values, left=-1), ulp=4, normwise=True)


@pytest.mark.parametrize("name", ["max", "min", "sum", "mean", "std", "argmax", "nanmax"])
def test_peak_of_a_rolling_reduction(name, card, chance):
    x = chance.random(20_000, "f4")
    x[5000] = np.nan
    result, peak = with_peak(lambda x: getattr(xp, name)(sliding_window_view(x, 100), axis=1), x)
    assert peak <= 12
    rounds = name in ("sum", "mean", "std")
    assert_same(result, getattr(np, name)(windows(x, 100), axis=1), ulp=8 * rounds)


@pytest.mark.parametrize(
    ("shown", "axis"),
    [
        (lambda w: w, (2, 3)),
        (lambda w: w, 3),
        (lambda w: w, (0, 2, 3)),
        (lambda w: w[::2, ::3], (2, 3)),
        (lambda w: w[::-1, :, ::-1], (-2, -1)),
    ],
)
@pytest.mark.parametrize("keepdims", [False, True])
def test_extremes_of_windows_in_two_dimensions(shown, axis, keepdims, card, chance):
    x = chance.integers(0, 10**6, (60, 70), "i4")
    ours = xp.max(shown(sliding_window_view(xp.asarray(x), (7, 12))), axis=axis, keepdims=keepdims)
    assert_same(ours, shown(windows(x, (7, 12))).max(axis, keepdims=keepdims))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_peak_of_convolve(dtype, card, chance):
    x, taps = chance.random(20_000, dtype), chance.random(100, dtype)
    result, peak = with_peak(lambda x: xp.convolve(x, xp.asarray(taps)), x)
    assert peak <= 12
    assert_same(result, np.convolve(x, taps), ulp=8, normwise=True)


@pytest.mark.parametrize("keeps_the_last", [True, False])
def test_a_growing_array_leaves_little_cached(keeps_the_last, card):
    for size in range(10 * MB, 401 * MB, 10 * MB):
        x = xp.empty(size, dtype=xp.uint8)
        if not keeps_the_last:
            del x
        info = xp.memory_info()
        assert info.cached <= max(3 * info.peak, 64 << 20)
    assert simulator_of(card).reserved() <= 3 * info.peak


def test_plans_for_a_growing_list_are_bounded_in_bytes(card, monkeypatch):
    monkeypatch.setattr(registry, "MAX_CACHE_BYTES", 1 << 16)
    history = [xp.ones(3, dtype=xp.float32)] * 40
    xp.stack(history)
    tracemalloc.start()
    try:
        for _ in range(24):
            history.append(history[0])
            xp.stack(history)
        xp.synchronize()
        gc.collect()
        held, _ = tracemalloc.get_traced_memory()
        registry.forget_plans()
        router.forget_choices(card)
        gc.collect()
        held -= tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert 0 < held <= 2 * registry.MAX_CACHE_BYTES  # The plans, and the dry runs that chose them.
