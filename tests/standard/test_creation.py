import array
from fractions import Fraction

import array_api_strict as strict
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import aclnn_array as xp
from tests.standard.moved_values import MOVED, assert_identical, draw_array, shapes
from tests.support import DTYPES, assert_same

A = xp.asarray


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_filled_arrays_match_numpy(device, dtype):
    for shape in [(), (0, 2), (2, 3)]:
        x = xp.empty(shape, dtype)
        assert (x.shape, x.dtype, xp.empty_like(x).device) == (shape, dtype, device)
        assert_identical(xp.zeros_like(x), np.zeros(shape, dtype))
        assert_identical(xp.ones_like(x), np.ones(shape, dtype))
        assert_identical(xp.full_like(x, 7), np.full(shape, 7, dtype))
    for k in (-9, -1, 0, 2, 2**70):
        assert_identical(xp.eye(3, 4, k=k, dtype=dtype), np.eye(3, 4, min(k, 9), dtype))


@pytest.mark.parametrize(
    "bounds",
    [(5,), (0,), (40_000,), (3, -4, -2), (2**53 + 1, 2**53 + 4), (0.1, 1.0, 0.1), (1, 0, 0.5)],
)
def test_arange_matches_numpy(device, bounds):
    assert_same(xp.arange(*bounds), np.arange(*bounds), device)


@settings(max_examples=15)
@given(
    ends=st.tuples(*[st.floats(-6e4, 6e4)] * 2),
    num=st.integers(0, 9),
    endpoint=st.booleans(),
    dtype=st.sampled_from([None, xp.float32, xp.int32, xp.complex64]),
)
def test_linspace_is_numpys_to_the_last_bit(device, ends, num, endpoint, dtype):
    options = {"endpoint": endpoint, "dtype": dtype}
    assert_identical(xp.linspace(*ends, num, **options), np.linspace(*ends, num, **options))


def test_linspace_keeps_integers_and_extreme_ends(device):
    """aclnnLinspace would compute int64 in float32, and truncate the ends first (trap 11)."""
    assert_identical(
        xp.linspace(2**24 + 1, 2**24 + 5, 3, dtype=xp.int64), 2**24 + np.int64([1, 3, 5])
    )
    assert_identical(xp.linspace(0.9, 5.9, 3, dtype=xp.int32), np.int32([0, 3, 5]))
    assert_identical(xp.linspace(-1.5e308, 1.5e308, 3), [-1.5e308, 0, 1.5e308])
    assert_identical(xp.linspace(1j, 2, 3), [1j, 1 + 0.5j, 2])


def test_a_long_float32_linspace_is_within_an_ulp_without_float64(device):
    num = 70_001
    values = xp.asnumpy(xp.linspace(-1, 2.5, num, dtype=xp.float32))
    assert (values[0], values[-1], values.size) == (-1, 2.5, num)
    for i in [*range(19_990, 20_010), *range(0, num, 997)]:
        exact = float(Fraction(7, 2) * i / (num - 1) - 1)
        assert abs(float(values[i]) - exact) <= 2**-23 * abs(exact) + 1e-14
    assert xp.route("linspace", "float32", shape=(num,), device="sim:a2").unit == "AI Core"


@settings(max_examples=12)
@given(data=st.data(), k=st.integers(-5, 5))
def test_triangles_and_grids_match_both_references(device, data, k):
    dtype = data.draw(st.sampled_from(MOVED))
    values, x = draw_array(data, device, data.draw(shapes(min_dims=2)), dtype)
    assert_identical(xp.tril(x, k=k), strict.tril(strict.asarray(values), k=k))
    assert_identical(xp.triu(x, k), np.triu(values, k))
    vectors = [draw_array(data, device, (n,), dtype) for n in values.shape[1:]]
    assert_identical(xp.tril(vectors[0][1], k), np.tril(vectors[0][0], k))
    for indexing in ("xy", "ij"):
        grids = xp.meshgrid(*(v[1] for v in vectors), indexing=indexing)
        expected = np.meshgrid(*(v[0] for v in vectors), indexing=indexing)
        for grid, right in zip(grids, expected, strict=True):
            assert_identical(grid, right)


def test_sequences_of_our_arrays_are_joined_where_they_are(a2):
    row, one = A([1, 2], xp.float32), A(5, xp.int8)
    with xp.use_device("cpu"), xp.profile() as seen:
        nested, narrow = A([[row, (3, one)], [np.ones(2), row]]), A((row, row), xp.int8)
        target = xp.zeros((2, 2), device=a2)
        target[...] = [row, [one, 0]]
        repeated = xp.full((2, 2), [one, 0])
    assert_identical(repeated, [[5, 0], [5, 0]])
    assert (nested.device, seen.bytes_to_host, seen.syncs) == (a2, 0, 0)
    assert_identical(nested, [[[1.0, 2], [3, 5]], [[1, 1], [1, 2]]])
    assert_identical(narrow, np.int8([[1, 2], [1, 2]]))
    assert_identical(target, [[1.0, 2], [5, 0]])
    on_host = row.to_device("cpu")
    assert A([row, on_host], device="cpu").device == on_host.device
    with pytest.raises(ValueError, match="two devices"):
        A([row, on_host])
    with pytest.raises(ValueError, match="one shape"):
        A([row, one])
    with pytest.raises(ValueError, match="copy=False"):
        A([row], copy=False)


def test_asarray_shares_host_memory_unless_told_to_copy():
    source = array.array("i", [1, 2])
    shared, copied = A(source, device="cpu"), A(source, device="cpu", copy=True)
    source[0] = 9
    assert (int(shared[0]), int(copied[0])) == (9, 1)


@pytest.mark.parametrize("name", ["cpu", "sim:a2"])
@pytest.mark.parametrize("length", [2**45, 2**62, 2**64, 10**30])
def test_a_shape_too_large_for_memory_is_refused(name, length):
    with xp.use_device(name):
        one = xp.ones(1)
        for make in (
            lambda: xp.zeros(length),
            lambda: xp.full((length, length), 1),
            lambda: xp.arange(length),
            lambda: xp.eye(length),
            lambda: xp.linspace(0, 1, length, dtype=xp.float32),
            lambda: xp.tile(one, length),
            lambda: xp.repeat(one, length),
        ):
            with pytest.raises((MemoryError, ValueError)):
                make()


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda: xp.zeros(-1)),
        (TypeError, lambda: xp.zeros(2.0)),
        (OverflowError, lambda: xp.full(2, 300, xp.int8)),
        (ZeroDivisionError, lambda: xp.arange(0, 1, 0)),
        (TypeError, lambda: xp.arange(1j)),
        (TypeError, lambda: xp.eye(2, k=0.5)),
        (ValueError, lambda: xp.linspace(0, 1, -1)),
        (TypeError, lambda: xp.linspace(0, 1, 2.5)),
        (TypeError, lambda: xp.linspace([0], 1, 2)),
        (TypeError, lambda: xp.linspace(0, 1j, 2, dtype=xp.float64)),
        (ValueError, lambda: xp.meshgrid(A([1]), indexing="yx")),
        (ValueError, lambda: xp.tril(A(1))),
        (TypeError, lambda: A(["a"])),
    ],
)
def test_bad_input(a2, error, call):
    with xp.profile() as profile, pytest.raises(error):
        call()
    assert profile.launches == []


def test_a_list_that_holds_itself_is_refused():
    endless = []
    endless.append(endless)
    with pytest.raises(ValueError, match="nested deeper"):
        A(endless)
