"""The kernels for large arrays: their answers, and their launches on a card of an H100's size."""

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array import Array
from aclnn_array.backend import layout_of, new_array
from aclnn_array_cupy import _programs, _walk
from aclnn_array_cupy._walk import Indexing
from tests.support import assert_same


def whole_numbers(shape, dtype="float64", seed=0):
    return np.random.default_rng(seed).integers(-9, 10, shape).astype(dtype)


def entries_of(device):
    """Those launched so far on an emulated card, which it then forgets. None for a real card."""
    entries = getattr(device._backend.cupy.cuda, "entries", None)
    if entries is not None:
        found, entries[:] = entries.copy(), []
        return found
    return None


def test_a_multiplication_and_a_shift_divide_exactly():
    rng, indexing = np.random.default_rng(0), Indexing(4, is_wide=False)
    divisors = [
        1,
        2,
        3,
        7,
        4094,
        2**16 + 1,
        2**30,
        2**31 - 1,
        *rng.integers(1, 2**31, 200).tolist(),
    ]
    for value in divisors:
        _, multiplier, shift = indexing.divisor(value)
        top = (2**31 - 1) // value * value
        for n in (0, value - 1, value, top - 1, top, 2**31 - 1):
            assert multiplier < 2**32
            assert ((n * multiplier >> 32) + n) % 2**32 >> shift == n // value


ELEMENTWISE = {
    "slices": (lambda x: x[1:, 2:-2] + x[:-1, :-4], "rows"),
    "odd rows": (lambda x: x[:, 1:] + x[:, :-1], "strided"),
    "a column": (lambda x: x + x[:, :1], "rows"),
    "a row": (lambda x: x[0] + x, "rows"),
    "a scalar": (lambda x: 3 + x[:, 4:], "rows"),
    "steps": (lambda x: x[::-1, ::-1] + x, "strided"),
    "a transpose": (lambda x: x[:203, :197].T + x[:197, :203], "tiles"),
    "two transposes": (lambda x: x.T + x.T[::-1], "tiles"),
    "three columns": (lambda x: x.reshape(-1, 4)[:, :3].T + 1, "tiles"),
    "three rows": (lambda x: x.reshape(4, -1)[:3].T + 1, "tiles"),
    "a batch": (lambda x: x.reshape(7, 30, 224).transpose(2, 0, 1) + 1, "tiles"),
}


@pytest.mark.parametrize("dtype", ["int8", "float32", "float64"])
@pytest.mark.parametrize("name", ELEMENTWISE)
def test_elementwise_work(gpu, name, dtype):
    (function, entry), values = ELEMENTWISE[name], whole_numbers((210, 224), dtype)
    assert_same(function(xp.asarray(values)), function(values))
    assert entries_of(gpu) in (None, [entry])


def test_writes_to_slices_and_transposes(gpu):
    def change(x, y, where):
        x[1:-1, 1:-1] += y[2:, 2:]
        x[:, 4:] *= y[:, :1]
        x.T[...] -= y[::-1]
        x[::2] = 7
        return where(x > 0, x.T, y.T)

    a, b = (whole_numbers((260, 260), seed=seed) for seed in (0, 1))
    x, y = xp.asarray(a), xp.asarray(b)
    assert_same(change(x, y, xp.where), change(a, b, np.where))
    assert_same(x, a)


REDUCED = {
    "all": (lambda x: x, None),
    "shifted": (lambda x: x.reshape(-1)[3:], None),
    "interior": (lambda x: x[1:-1, 1:-1], None),
    "rows": (lambda x: x, 1),
    "odd rows": (lambda x: x.reshape(-1)[:-120].reshape(-1, 599), 1),
    "short rows": (lambda x: x.reshape(-1, 8), 1),
    "columns": (lambda x: x, 0),
    "odd columns": (lambda x: x[:, 1:], 0),
    "100 columns": (lambda x: x.reshape(-1, 100), 0),
    "3 columns": (lambda x: x.reshape(-1, 3), 0),
    "transposed": (lambda x: x.T, None),
    "transposed rows": (lambda x: x.reshape(20, 30, 120).T, 1),
    "the middle": (lambda x: x.reshape(4, -1, 6), 1),
    "broadcast": (lambda x: x[:, None, :50] + 0 * x[:, :7, None], 1),
}


@pytest.mark.parametrize("dtype", ["int8", "float64"])
@pytest.mark.parametrize("name", REDUCED)
def test_reductions(gpu, name, dtype):
    (view, axis), values = REDUCED[name], whole_numbers((120, 600), dtype)
    values[77, 31] = values[5, 411] = 12
    x, expected = view(xp.asarray(values)), view(values)
    assert_same(xp.sum(x, axis), expected.sum(axis) + 0)
    assert_same(xp.argmax(x, axis), expected.argmax(axis))
    if dtype == "float64":
        assert_same(xp.var(x, axis), expected.astype(np.longdouble).var(axis).astype(dtype), ulp=8)


def test_one_term_decides_wherever_it_is(gpu):
    flags = xp.zeros((70, 601), xp.bool)
    inner = flags[1:, 3:-2]
    flags[0] = flags[:, :3] = flags[:, -2:] = True
    assert not xp.any(inner)
    for place in [(0, 0), (0, 595), (1, 4), (33, 300), (68, 0), (68, 590), (68, 595)]:
        inner[place] = True
        assert xp.any(inner)
        assert int(xp.count_nonzero(inner)) == 1
        inner[place] = False


@pytest.mark.parametrize("dtype", ["bool", "float64"])
@pytest.mark.parametrize(
    ("shape", "axis"), [((70001,), 0), ((2, 20011), 1), ((9001, 3), 0), ((2, 700, 33), 1)]
)
def test_scans_take_at_most_three_launches(gpu, shape, axis, dtype):
    values = whole_numbers(shape, dtype)
    x = xp.asarray(values)
    with xp.profile() as seen:
        running = xp.cumulative_sum(x, axis=axis)
    assert_same(running, np.cumsum(values, axis))
    assert set(seen.launches) == {"cuda.cumulative_sum"}
    assert len(seen.launches) <= 3


def test_a_long_scan_keeps_negative_zeros(gpu):
    values = np.full(40000, -0.0)
    assert_same(xp.cumulative_sum(xp.asarray(values)), values)


@pytest.mark.parametrize("bins", [5, 20000])
def test_counts_inside_and_beyond_a_blocks_own_bins(gpu, bins):
    keys = np.random.default_rng(0).integers(0, bins, 30000)
    weights, x = whole_numbers(30000), xp.asarray(keys)
    assert_same(xp.bincount(x), np.bincount(keys))
    assert_same(xp.bincount(x, xp.asarray(weights)), np.bincount(keys, weights) + 0)
    values = np.append(keys * 0.1, [np.nan, np.inf, -1, 0.1 * (bins - 2)])
    for edges in (np.arange(1, bins - 1) * 0.1, np.geomspace(0.1, bins / 20, bins)):
        with xp.profile() as seen:
            counts, _ = xp.histogram(xp.asarray(values), edges)
        assert_same(counts, np.histogram(values, edges)[0])
        assert seen.launches == ["cuda.histogram"]


@pytest.mark.parametrize(
    ("old", "new", "ability", "function"),
    [
        ("slot + (slot >> 5)", "slot >> 1", "rows and tiles", lambda x: x.T + 1),
        ("column += packs * ALONG", "column += 0", "packs", lambda x: x[:, 1:].sum()),
    ],
)
def test_a_wrong_kernel_for_large_arrays_is_dropped(
    new_gpu, edit_source, old, new, ability, function
):
    edit_source(old, new)
    values = whole_numbers((200, 200))
    with pytest.warns(xp.DeviceWarning, match=f"{ability} failed its check"):
        assert_same(function(xp.asarray(values, device=new_gpu())), function(values))


class _Nowhere:
    ptr = 1 << 20


@pytest.fixture
def h100(emulated, monkeypatch):
    """Gives the entry, blocks and macros of each launch for arrays of any size. Nothing runs."""
    launches, card = [], emulated._backend
    card.multiprocessors, card.reserve = 132, lambda nbytes: _Nowhere

    def function(card, program, entry, modules):
        return lambda grid, *rest: launches.append((entry, *grid, dict(program.macros)))

    def launches_of(work, dtype, *shape):
        launches.clear()
        assert type(work(new_array(_Nowhere, layout_of(emulated, np.dtype(dtype), shape)))) is Array
        return launches

    monkeypatch.setattr(_programs, "loaded", function)
    return launches_of


@pytest.mark.parametrize("dtype", ["bool", "int32", "int64", "float64"])
@pytest.mark.parametrize("function", [xp.sum, xp.max, xp.any])
def test_reductions_fill_the_card_with_vector_loads(h100, function, dtype):
    (_, blocks, macros), _ = h100(lambda u: function(u[1:-1, 1:-1]), dtype, 4096, 4096)
    assert blocks >= 132
    assert (int(macros["TERMS"]), macros["Offset"]) == (16 // np.dtype(dtype).itemsize, "int")
    (_, blocks, macros), (_, joiners, _) = h100(lambda x: function(x, axis=0), dtype, 2**18, 100)
    assert blocks >= 4 * 132
    assert int(macros["OUTPUTS"]) > 1
    assert joiners >= 50


def test_small_work_is_one_round_of_loads(h100):
    for size, blocks in [(1, 1), (256 * 16, 1), (4095, 2), (4097 + 256 * 16, 3)]:
        assert [launch[:2] for launch in h100(xp.logical_not, "bool", size)] == [("packed", blocks)]
    assert h100(xp.sin, "float64", 4096)[0][1] == 8


@pytest.mark.parametrize(
    ("rows", "length", "columns"), [(50000, 64, 50000), (2**21, 1024, 2), (2, 1024, 2**21)]
)
def test_integer_products_beyond_cupys_32_bit_indices(h100, rows, length, columns):
    def product(x):
        return x[: rows * length].reshape(rows, -1) @ x[: length * columns].reshape(length, -1)

    ((entry, _, macros),) = h100(product, "int8", 2**31)
    assert (entry, macros["Offset"]) == ("matmul", "i64")


def test_kernels_with_64_bit_offsets(emulated, monkeypatch):
    monkeypatch.setattr(_walk, "_LARGEST_INT_OFFSET", 0)
    values = whole_numbers((210, 224))
    x = xp.asarray(values)
    for name in ("slices", "steps", "a batch"):
        function, entry = ELEMENTWISE[name]
        assert_same(function(x), function(values))
        assert entries_of(emulated) == [entry]
    assert_same(xp.argmax(x[::-1, 1:]), values[::-1, 1:].argmax())
    assert {dict(program.macros)["Offset"] for program in emulated._backend.modules} == {"i64"}
