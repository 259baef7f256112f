import pickle

import numpy as np
import pytest
import scipy.stats

import aclnn_array as xp
from aclnn_array._api.random.device_stream import splitmix64
from tests.support import assert_same

on_cpu_and_a2 = pytest.mark.parametrize("device", ["cpu", "sim:a2"], indirect=True)
MATRIX = np.arange(12.0).reshape(3, 4)


def with_generator(lib):
    rng, x = lib.random.default_rng(7), lib.asarray(MATRIX.copy())
    yield rng.random((2, 3), dtype=lib.float32)
    yield rng.normal(x, scale=2)
    yield rng.integers(-5, 5, 4, lib.int8, endpoint=True)
    yield rng.multivariate_normal([x[0, 0], x[0, 1]], lib.asarray(np.eye(2)), 3)
    yield rng.poisson(3, rng.integers(2, 5))
    yield rng.choice(10, 3, replace=False)
    yield rng.choice(x, (2, 2), p=lib.asarray([0.1, 0.2, 0.3, 0.4]), axis=-1)
    yield rng.choice(x, 2, False, None, 1)
    yield rng.choice(x[0])
    yield rng.permutation(x, axis=1)
    yield rng.permuted(x, axis=0)
    rng.shuffle(x[:, 1:])
    yield x
    assert rng.standard_normal(out=x) is x
    yield x
    yield rng.spawn(2)[1].uniform(size=2)
    yield pickle.loads(pickle.dumps(lib.random.default_rng(rng))).exponential(size=2)


def with_legacy_functions(lib):
    x = lib.asarray(MATRIX.copy())
    lib.random.seed(3)
    yield lib.random.rand(2, 2)
    yield lib.random.randn(3)
    yield lib.random.randint(9, size=3)
    yield lib.random.choice(x[1], 5)
    lib.random.shuffle(x)
    yield x
    yield lib.random.RandomState(4).normal(size=3)


@on_cpu_and_a2
@pytest.mark.parametrize("program", [with_generator, with_legacy_functions])
def test_a_seed_gives_numpys_stream(program, device):
    expected = [np.array(values) for values in program(np)]
    with xp.options(fallback="error", implicit_transfer="allow"):  # For array parameters.
        for result, values in zip(program(xp), expected, strict=True):
            assert_same(result, values, device)


def test_where_results_land(a2):
    rng, cpu = xp.random.default_rng(0), xp.Device("cpu")
    assert rng.normal(xp.zeros(2, device=cpu)).device == cpu
    assert xp.random.default_rng(0, device=cpu).random(2).device == cpu
    assert type(rng.random()) is float
    assert rng.choice(["a"], 2).tolist() == ["a", "a"]
    x = xp.zeros(100)
    with xp.profile() as seen:
        rng.shuffle(x)
        rng.choice(x, 3)
    assert (seen.bytes_to_host, seen.syncs) == (0, 0)
    with pytest.raises(TypeError, match="sise"):
        rng.normal(sise=3)
    assert not hasattr(xp.random, "integers")


def test_default_float_rounds_the_same_stream_and_never_reaches_one(a2):
    rng = xp.random.default_rng(0)
    with xp.options(default_float="float32"):
        expected = np.random.default_rng(0).normal(size=3).astype(np.float32)
        assert_same(rng.normal(size=3), expected)
        assert rng.random(2, xp.float64).dtype == xp.float64
        # An MT19937 whose next outputs have every bit set.
        ones = np.random.MT19937()
        key = np.full(624, 0x12DD9BB3, np.uint32)
        ones.state = {"bit_generator": "MT19937", "state": {"key": key, "pos": 0}}
        assert_same(xp.random.Generator(ones).random(1), np.float32([1 - 2**-24]))


def test_the_device_generator_is_splitmix64(device):
    published = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    assert_same(splitmix64(1234567, 3, device), np.array(published, np.uint64).view(np.int64))


def on_device_draws(device):
    rng = xp.random.default_rng(5, device=device, on_device=True)
    single = [rng.random((3, 4), xp.float32), rng.standard_normal(9, xp.float32)]
    return [*single, rng.random(), rng.integers(-100, 100, 50, xp.int8), rng.normal(1, 2, 5)]


def test_device_draws_match_the_cpus_and_need_no_download_or_wait(a2):
    on_device_draws(a2)  # First uses are checked, which waits.
    with xp.options(fallback="error"), xp.profile() as seen:
        draws = on_device_draws(a2)
    assert (seen.bytes_to_host, seen.syncs) == (0, 0)
    for ours, cpus in zip(draws, on_device_draws("cpu"), strict=True):
        assert_same(ours, xp.asnumpy(cpus), a2, ulp=4, normwise=True)


def test_single_precision_draws_stay_on_every_chip(device):
    with xp.options(fallback="error"):
        draws = xp.random.default_rng(0, on_device=True).standard_normal(5, xp.float32)
    on_cpu = xp.random.default_rng(0, device="cpu", on_device=True).standard_normal(5, xp.float32)
    assert_same(draws, xp.asnumpy(on_cpu), device, ulp=4, normwise=True)


def test_launches_do_not_grow_with_the_size(a2):
    def launches(size):
        with xp.profile() as seen:
            xp.random.default_rng(0, on_device=True).standard_normal(size, xp.float32)
        return len(seen.launches)

    assert launches(1000) == launches(10_000)


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_device_draws_follow_their_distributions_independently(precision):
    rng, n = xp.random.default_rng(1, device="cpu", on_device=True), 100_000
    with xp.options(default_float=precision):
        samples = {
            scipy.stats.uniform(): rng.random(n),
            scipy.stats.uniform(-1, 4): rng.uniform(-1, 3, n),
            scipy.stats.norm(2, 3): rng.normal(2, 3, n),
            scipy.stats.expon(0, 5): rng.exponential(5, n),
        }
    assert {x.dtype.name for x in samples.values()} == {precision}
    rows = list(map(xp.asnumpy, samples.values()))
    for law, row in zip(samples, rows, strict=True):
        assert scipy.stats.kstest(row, law.cdf).pvalue > 1e-3
    next_seed = xp.random.default_rng(2, device="cpu", on_device=True).random(n)
    rows += [xp.asnumpy(next_seed), np.roll(rows[0], 1), np.roll(rows[2], 1)]
    assert abs(np.corrcoef(rows) - np.eye(len(rows))).max() < 4 / n**0.5
    triples = xp.asnumpy(rng.integers(7, size=(n, 3), endpoint=True)) @ [1, 8, 64]
    assert scipy.stats.chisquare(np.bincount(triples, minlength=512)).pvalue > 1e-3


def test_device_generator_limits():
    rng = xp.random.default_rng(0, device="cpu", on_device=True)
    assert_same(rng.integers(2**64 - 1, 2**64, 1, xp.uint64), np.array([2**64 - 1], np.uint64))
    for bad, cause in (
        (lambda: rng.integers(3, 3), "empty"),
        (lambda: rng.integers(300, dtype=xp.uint8), "does not fit"),
        (lambda: rng.integers(2**40), "at most"),
        (lambda: rng.normal(0, -1), "scale"),
        (lambda: rng.normal(np.zeros((2, 3)), size=3), "do not fit"),
    ):
        with pytest.raises(ValueError, match=cause):
            bad()
