"""Our kernels at sizes that need several blocks, whole tiles and tails, which no record reaches."""

import re

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._core import dtypes as dt
from aclnn_array._records.arrangements import ARRANGEMENTS
from aclnn_array._records.core_operators import quotient
from aclnn_array._records.samples import Samples
from aclnn_array.backend import layout_of, new_array
from aclnn_array_cupy import _programs
from tests.support import assert_same, placed

# Two whole tiles and a tail, even at sixteen elements a load.
SIZE = 2 * 16384 + 77


def test_only_aligned_rows_take_the_vector_loads(emulated):
    x, entries = xp.asarray(np.ones(SIZE, np.float32)), emulated._backend.cupy.cuda.entries
    for view in (x, x[4:], x[1:], x[::2]):
        xp.isposinf(view)
    assert entries == ["packed", "packed", "strided", "strided"]


def test_only_counting_adds_atomically():
    """The manual promises that our other kernels, generated ones too, repeat their bits."""
    sources = [x for x in _programs._FOLDER.parent.rglob("*") if x.suffix in (".cu", ".py")]
    adding = re.compile(r"atomic(Add|Sub|Exch|CAS)|\b(atom|red)\.(global|shared|add)")
    assert [x.name for x in sources if adding.search(x.read_text("utf-8"))] == ["counting.cu"]


@pytest.mark.parametrize("how", ARRANGEMENTS)
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_infinities(gpu, dtype, how):
    values = np.resize(Samples(dt.as_dtype(dtype)).special(), SIZE)
    values = np.random.default_rng(0).permutation(values)
    x = placed(values, gpu, how)
    with xp.profile() as seen:
        positive, negative = xp.isposinf(x), xp.isneginf(x)
    assert (seen.launches, seen.syncs) == (["cuda.isposinf", "cuda.isneginf"], 0)
    assert_same(positive, values == np.inf)
    assert_same(negative, values == -np.inf)


@pytest.mark.parametrize("how", ["dense", "reversed"])
@pytest.mark.parametrize(
    ("dtype", "mode"),
    [("float32", None), ("float64", "floor"), ("int8", "trunc"), ("int64", "floor")],
)
def test_every_form_of_div_is_one_launch(gpu, dtype, mode, how):
    a, b = (Samples(np.dtype(dtype)).signed(SIZE, seed=seed) for seed in (0, 1))
    x, y, out = placed(a, gpu, how), xp.asarray(b), placed(b, gpu, how)
    three = np.full_like(a, 3)
    with xp.profile() as seen:
        forms = [xp.div(*pair, rounding_mode=mode) for pair in [(x, y), (x, 3), (3, y)]]
        assert xp.div(x, y, rounding_mode=mode, out=out) is out
        assert xp.div(x, y, rounding_mode=mode, out=x) is x
    assert (seen.launches, seen.syncs, seen.bytes_to_device) == (["cuda.div"] * 5, 0, 0)
    pairs = [(a, b), (a, three), (three, b), (a, b), (a, b)]
    for result, pair in zip([*forms, out, x], pairs, strict=True):
        assert_same(result, quotient(*pair, mode))


@pytest.mark.parametrize("dtype", ["bool", "uint8", "uint64", "bfloat16", "float16", "complex128"])
def test_a_scalar_is_passed_in_its_dtype(gpu, dtype):
    value = {"uint64": 2**63 + 5, "complex128": 0.1 - 2j, "bool": True, "uint8": 200}.get(
        dtype, 0.1
    )
    assert_same(xp.full(5, value, dtype=dtype), np.full(5, value, dt.as_dtype(dtype)))


def test_a_scalar_that_does_not_fit_is_refused(gpu):
    x = xp.asarray([1, 2], dtype=xp.int8)
    for attempt in (lambda: x + 300, lambda: xp.div(x, 300, rounding_mode="floor")):
        with pytest.raises(OverflowError):
            attempt()


def test_nine_axes_that_cannot_be_merged(gpu):
    values = Samples(dt.float32).signed(*[2] * 8, 3)
    x, same = xp.asarray(values).T, xp.asarray(values.T.copy())
    assert_same(xp.div(x, same + 9), values.T / (values.T + 9))
    assert bool(xp.array_equal(x, same))
    assert_same(xp.linalg.trace(x), np.trace(values.T, 0, -2, -1))


def test_offsets_beyond_32_bits(new_gpu, unchecked):
    device = new_gpu()
    # Untouched pages of this cost nothing.
    span = np.zeros(2**32 + 2, np.int8)
    span[0], span[-1] = 7, 9
    memory = type("Memory", (), {"ptr": span.ctypes.data})
    x = new_array(memory, layout_of(device, dt.int8, (2,), (2**32 + 1,)))
    assert_same(xp.div(x, 2, rounding_mode="floor"), np.array([3, 4], np.int8))
    assert bool(xp.array_equal(x, xp.asarray([7, 9], dtype=xp.int8, device=device)))
    matrix = new_array(memory, layout_of(device, dt.int8, (2, 2), (2**32, 1)))
    assert int(xp.trace(matrix)) == 16


def test_float32_subnormals_survive(gpu):
    values = np.array([1e-40, -3e-42, 2e-38], np.float32)
    x = xp.asarray(values)
    for result, expected in [
        (x + x, values + values),
        (x / 4, values / 4),
        (x > 0, values > 0),
        (xp.astype(x, xp.float64), values.astype(np.float64)),
        (xp.astype(x, xp.bool), values != 0),
        (xp.sum(x[:2]), values[:2].sum()),
        (xp.any(x[:1]), np.True_),
        (xp.array_equal(x[:1], x[1:2]), np.False_),
    ]:
        assert_same(result, expected)


@pytest.mark.parametrize("how", ["dense", "shifted"])
@pytest.mark.parametrize("dtype", ["int8", "float32", "complex128"])
@pytest.mark.parametrize("size", [8192, 5 * 8192 + 3])
def test_array_equal_finds_a_difference_anywhere(gpu, size, dtype, how):
    values = Samples(np.dtype(dtype)).ordinary(size)
    x, y = placed(values, gpu, how), xp.asarray(values)
    with xp.profile() as seen:
        answer = xp.array_equal(x, y)
    assert (seen.launches, seen.syncs, bool(answer)) == (["cuda.array_equal"], 0, True)
    for index in (0, 4095, 4096, size // 2 + 1, size - 1):
        y[index] = 0
        assert not xp.array_equal(x, y)
        y[index] = x[index]


@pytest.mark.parametrize("shape", [(700, 4, 4), (3, 70, 90), (300, 130, 130), (1500, 1500)])
@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_trace_is_one_launch(gpu, dtype, shape):
    values = np.random.default_rng(0).integers(-100, 100, shape, np.int8).astype(dtype)
    x = xp.asarray(values)
    with xp.profile() as seen:
        result = xp.linalg.trace(x, offset=1)
    assert seen.launches == ["cuda.trace"]
    assert_same(result, np.trace(values, 1, -2, -1))


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((70001,), None), ((400, 300), 0), ((400, 300), 1), ((20000, 3), 0), ((30, 7, 50), (0, 2))],
)
@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_long_sums(gpu, dtype, shape, axis):
    values = np.random.default_rng(0).integers(-9, 10, shape).astype(dtype)
    expected = values.sum(axis, np.float64).astype(dtype)
    assert_same(xp.sum(placed(values, gpu, "reversed"), axis), expected + 0)
