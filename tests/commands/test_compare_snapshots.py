"""What `compare` concludes from whole and abridged arrays."""

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array_conformance._compare.snapshots import (
    Snapshot,
    Tolerance,
    abridged,
    difference,
    positions,
)

SIZE, COUNT, BLOCKS = 1000, 10, 16
UNSAMPLED = min(set(range(SIZE)) - set(positions(SIZE, COUNT)))


def whole(values, dtype=None):
    data = np.asarray(values, dtype)
    return Snapshot(data.shape, data.reshape(-1))


def sampled(values, count=COUNT):
    return abridged(whole(values), count, BLOCKS)


def found(a, b, rtol=None, atol=None):
    return difference(a, b, Tolerance(rtol, atol), BLOCKS)


def test_shapes_dtypes_integers_and_special_values_are_exact():
    assert found(whole([1.0]), whole([[1.0]])) == "shape (1,) against (1, 1)"
    assert found(whole([1.0]), whole([1], "f")) == "dtype float64 against float32"
    assert found(whole(2**62), whole(2**62 + 1), 1, 9) == f"{2**62} against {2**62 + 1}"
    special = whole([[np.nan, np.inf], [-np.inf, 0]])
    assert found(special, special) is None
    assert found(special, whole([[np.nan, 1e308], [np.inf, np.nan]]), 1, 1).startswith(
        "3 of 4 elements differ, such as [0, 1]"
    )


@pytest.mark.parametrize("dtype", [xp.float16, xp.bfloat16, xp.float32, xp.complex64, xp.float64])
def test_default_tolerances_allow_rounding_and_no_more(dtype):
    one = whole([1], dtype)
    assert found(one, whole([1 + float(xp.finfo(dtype).eps)], dtype)) is None
    assert found(one, whole([1.1], dtype))


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_samples_never_part_arrays_that_are_within_tolerance(dtype):
    rng = np.random.default_rng(0)
    for _ in range(30):
        a = (rng.normal(size=SIZE) * 10.0 ** rng.integers(-9, 300)).astype(dtype)
        a[rng.integers(SIZE, size=3)] = np.nan, np.inf, -np.inf
        with np.errstate(invalid="ignore"):
            b = np.where(
                np.isfinite(a), a + rng.choice([-1, 1]) * 0.999 * (1e-6 + 1e-3 * abs(a)), a
            )
        for other in (whole(b), sampled(b), sampled(b, 50)):
            assert found(sampled(a), other, 1e-3, 1e-6) is None


@pytest.mark.parametrize(
    ("dtype", "value", "sign"),
    [
        (np.float32, np.nan, "number of NaN"),
        (np.float32, -np.inf, "number of -inf"),
        (np.float32, 0.5, "minimum"),
        (np.complex64, 1j, "mean"),
        (np.int64, 2, "checksums"),
    ],
)
def test_one_wrong_element_outside_the_sample_is_seen(dtype, value, sign):
    a, b = np.ones((2, SIZE), dtype)
    b[UNSAMPLED] = value
    assert sign in found(sampled(a), sampled(b))
    assert sign in found(whole(a), sampled(b))


def test_a_sample_gives_the_true_index():
    a, b = np.zeros((2, 10, 100))
    place = positions(SIZE, COUNT)[7]
    b.flat[place] = 1
    assert f"[{place // 100}, {place % 100}]: 0.0 against 1.0" in found(sampled(a), sampled(b))
