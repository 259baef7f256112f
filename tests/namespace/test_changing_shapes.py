"""Seeded programs whose keys and shapes change on every step agree with NumPy."""

import random
from contextlib import nullcontext
from itertools import product

import numpy as np
import pytest

import aclnn_array as xp
from tests.support import DTYPES, assert_same

ERRORS = (IndexError, ValueError, TypeError, OverflowError)


def random_part(rng, length):
    def bound():
        return rng.choice([None, rng.randint(-length - 2, length + 2)])

    def index():
        return rng.randint(-length - 1, length) if rng.random() < 0.1 else rng.randrange(length)

    return rng.choice(
        [
            *[index] * 3,
            *[lambda: slice(bound(), bound(), rng.choice([None, None, 2, -1, -3]))] * 4,
            lambda: rng.choice([None, ...]),
            lambda: rng.choice([np.int64, np.int16])(index()),
            lambda: np.array([index() for _ in range(rng.randint(1, 4))], rng.choice("lli")),
            lambda: np.array([rng.random() < 0.5 for _ in range(length)]),
        ]
    )()


def random_keys(rng, shape):
    """One key, for NumPy and for us."""
    parts = [random_part(rng, length) for length in shape[: rng.randint(1, len(shape))]]
    ours = [xp.asarray(part) if type(part) is np.ndarray else part for part in parts]
    return (parts[0], ours[0]) if len(parts) == 1 else (tuple(parts), tuple(ours))


def outcome(function, *args):
    try:
        return function(*args)
    except ERRORS as error:
        return error


def copy_within(x, to, origin):
    # NumPy does not copy every source that overlaps its target.
    x[to] = x[origin].copy() if type(x) is np.ndarray else x[origin]


def fill(x, to, origin):
    x[to] = 1


def accumulate(x, to, origin):
    x[to] += x[origin].sum(dtype=x.dtype) > 0


def run_subscripts(seed, dtype, steps):
    rng = random.Random(seed)
    shape = rng.choice([(12,), (5, 5), (3, 4, 3)])
    theirs = (np.arange(np.prod(shape)) % 7).reshape(shape).astype(dtype)
    ours = xp.asarray(theirs, copy=True)
    for _ in range(steps):
        keys, origins = random_keys(rng, shape), random_keys(rng, shape)
        wanted, got = outcome(theirs.__getitem__, keys[0]), outcome(ours.__getitem__, keys[1])
        if isinstance(wanted, Exception):
            assert type(got) is type(wanted), keys
            continue
        assert_same(got, wanted)
        assert not got.size or (got._buffer is ours._buffer) == np.shares_memory(wanted, theirs)
        source = outcome(theirs.__getitem__, origins[0])
        write = rng.choice([copy_within, copy_within, fill, accumulate])
        if isinstance(source, Exception) or (source.ndim > wanted.ndim and source.size == 1):
            continue  # NumPy's releases differ on storing an array in one element.
        if write is accumulate and dtype.kind not in "iuf":
            continue
        wanted, got = (outcome(write, *x) for x in zip((theirs, ours), keys, origins, strict=True))
        assert (wanted is None) == (got is None), (write, keys, origins, wanted, got)
        assert_same(ours, theirs)


# Under a profile the CPU indexes as any other device does.
@pytest.mark.parametrize("watching", [nullcontext, xp.profile])
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_subscripts_on_the_cpu(dtype, watching):
    with xp.use_device("cpu"), watching():
        for seed in range(3):
            run_subscripts(seed + 3 * dtype.num, dtype, 40)


def test_subscripts_on_the_npu(a2):
    for seed in range(3):
        run_subscripts(seed, xp.float32, 30)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_a_scalar_result_has_writable_memory_of_its_own(dtype):
    x = xp.ones(2, dtype, device="cpu")
    for make in (lambda: x[0], lambda: x[0] * x[1], lambda: x[0] == 1, lambda: x[:1] @ x[1:]):
        first = make()
        first[...] = 0
        assert (bool(first), bool(make())) == (False, True)
        assert np.asarray(first).dtype == first.dtype


def test_overlapping_vectors_with_unequal_strides():
    for size in (12, 1200):
        x = xp.arange(size, device="cpu")
        x[::2] = x[1 : size // 2 + 1]
        assert x[::2].tolist() == list(range(1, size // 2 + 1))


@pytest.mark.parametrize(
    "value", [2.9, -1, 300, 1e300, 2**70, True, 1j, np.float64(1e300), np.int64(300), np.nan]
)
def test_a_number_is_stored_alike_whoever_indexes(value):
    for dtype in DTYPES:
        quick, counted = xp.zeros(3, dtype, device="cpu"), xp.zeros(3, dtype, device="cpu")
        for key in (1, slice(2), xp.asarray([2], device="cpu")):
            got = outcome(quick.__setitem__, key, value)
            with xp.profile():
                assert repr(got) == repr(outcome(counted.__setitem__, key, value))
            assert quick.tobytes() == counted.tobytes()


@pytest.mark.parametrize("dtype", [d for d in DTYPES if d.kind in "biuf"], ids=str)
def test_elements_combine_as_arrays_do(dtype):
    values = [0, 1, -0.0, 3, -7, 70, np.inf, np.nan] if dtype.kind == "f" else [0, 1, 3, -7, 70]
    theirs = np.array(values).astype(dtype)
    ours = xp.asarray(theirs, device="cpu")
    names = "add sub mul truediv eq ne lt le gt ge and or xor lshift rshift"
    with np.errstate(all="ignore"):
        for name in (f"__{name}__" for name in names.split()):
            pairs = [(theirs[j : j + 1], ours[j]) for j in range(len(values))]
            for i, (right, our_right) in enumerate([*pairs, (2, 2), (0.1, 0.1), (-300, -300)] * 2):
                i = i * 3 % len(values)
                wanted = outcome(getattr(theirs[i : i + 1], name), right)
                got = outcome(getattr(ours[i], name), our_right)
                if isinstance(wanted, Exception):
                    assert isinstance(got, TypeError | OverflowError)
                else:
                    assert_same(got, wanted[0])


@pytest.mark.parametrize("statement", ["a[:s] = 1", "a[s]", "v[j]", "v[j] = 1", "v[s]"])
def test_reading_an_index_raises_a_deferred_error(statement):
    with xp.use_device("cpu"):
        names = {"a": xp.ones((3, 3)), "v": xp.ones(3), "j": xp.arange(2), "s": xp.arange(2)[1]}
        with xp.options(checks="deferred"):
            names["v"][xp.asarray([7])]
        with pytest.raises(IndexError, match="index 7"):
            exec(statement, names)


STEPS = [
    lambda m, v, a, n: v[:n] + v[1 : n + 1],
    lambda m, v, a, n: v[:n] * 2 - v[:1],
    lambda m, v, a, n: v[:n] @ v[n : 2 * n],
    lambda m, v, a, n: m.sum(v[:n]),
    lambda m, v, a, n: m.sum(a[:n], axis=0),
    lambda m, v, a, n: m.cumulative_sum(v[:n]),
    lambda m, v, a, n: m.where(v[:n] > 1, v[:n], 0),
    lambda m, v, a, n: v[:n][::-1] % 3,
    lambda m, v, a, n: m.add(v[:n], 1, out=m.zeros_like(v)[: 2 * n : 2]),
    lambda m, v, a, n: v[m.arange(n) // 2],
]


@pytest.mark.parametrize("name", ["cpu", "sim:a2"])
@pytest.mark.parametrize("dtype", ["float32", "int16"])
def test_lengths_on_either_side_of_each_limit(name, dtype):
    # Long sums begin at 512 terms and at 1,024, and indices are checked on the device from 4,096.
    lengths = [0, 1, 2, 3, 512, 513, 1024, 1025, 4096, 4097]
    rng = np.random.default_rng(0)
    v, a = rng.integers(4, size=8200).astype(dtype), rng.integers(4, size=(4100, 2)).astype(dtype)
    with xp.use_device(name), xp.options(fallback="error"):
        ours = xp.asarray(v), xp.asarray(a)
        for step in STEPS:
            for n in rng.permutation(lengths).tolist():
                assert_same(step(xp, *ours, n), step(np, v, a, n))


@pytest.mark.parametrize("name", ["cpu", "sim:a2"])
def test_a_long_sum_stays_accurate_after_short_ones(name):
    a = xp.full((40_000, 2), 0.1, dtype=xp.float32, device=name)
    for n in (5, 6, 40_000):
        assert_same(xp.sum(a[:n], axis=0), np.full(2, n * float(np.float32(0.1)), "f"), ulp=20)


@pytest.mark.parametrize("dtype", [xp.float32, xp.complex64, xp.bfloat16], ids=str)
def test_a_huge_integer_is_stored_quietly_as_infinity(dtype):
    x = xp.zeros(2, dtype, device="cpu")
    x[0] = x[xp.asarray([1], device="cpu")] = 10**40
    assert xp.all(xp.isinf(x))


@pytest.mark.parametrize("key", [0, (0, ...)], ids=["scalar", "0-d array"])
def test_an_overflow_is_worded_as_in_numpy(key):
    messages = []
    for x in (np.full(1, 1e308), xp.full(1, 1e308, device="cpu")):
        with pytest.warns(RuntimeWarning) as caught:
            x[key] + x[key]
        messages.append([str(warning.message) for warning in caught])
    assert messages[0] == messages[1]


def test_the_views_of_one_array_are_not_all_remembered():
    v = xp.zeros(10_000, device="cpu")
    assert [v[:n].size for n in range(10_000)] == [*range(10_000)]
    assert 0 < len(v._layout._cuts) < 9000


def test_a_bad_integer_is_named_by_its_axis_in_the_array():
    with pytest.raises(IndexError, match="index -6 is out of bounds for axis 3 of size 5"):
        xp.zeros((2, 3, 4, 5), device="cpu")[1, None, ..., 1:, -6]


def test_a_result_is_row_major_whatever_the_strides_of_its_operands():
    host = np.arange(64.0).reshape(4, 4, 4)
    keys = [np.s_[1:, 1:, 1:], np.s_[:0:-1, :3, 2::-1], np.s_[1:, :1, 1:], np.s_[0, 1:, 1:]]
    operands = [
        (xp.asarray(host, device="cpu").transpose(axes)[key], host.transpose(axes)[key])
        for axes in ((0, 1, 2), (1, 0, 2), (2, 1, 0))
        for key in keys
    ]
    for (x, their_x), (y, their_y) in product(operands, repeat=2):
        assert np.asarray(x - y).flags.c_contiguous
        assert_same(x - y, their_x - their_y)
