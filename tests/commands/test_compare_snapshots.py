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
    assert found(whole([1.0]), whole([1])) == "dtype float64 against int64"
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


@pytest.mark.parametrize("keep", [whole, sampled])
@pytest.mark.parametrize("scale", [1.6e-19, 1, 1e12])
def test_the_absolute_tolerance_goes_with_the_data(keep, scale):
    a = np.sin(np.arange(SIZE) * np.pi / 8) * scale
    assert found(keep(a), keep(a + scale * 1e-12)) is None
    assert found(keep(a), keep(a + scale * 1e-8))
    assert found(keep(a), keep(-a))
    assert found(keep(a), keep(-a), atol=3 * scale) is None


def test_zeros_and_fill_values_hide_nothing():
    assert found(whole(1.6e-19), whole(-1.6e-19)) == "1.6e-19 against -1.6e-19"
    assert found(whole([0.0]), whole([1e-30]))
    assert found(whole([1e30, 0.5, np.inf]), whole([1e30, 0.6, np.inf]))
    assert found(whole(np.empty(0)), whole(np.empty(0))) is None


def test_two_precisions_give_the_size_of_their_difference():
    assert found(whole([4.0, np.nan, 1 + 2**-30]), whole([4, np.nan, 1], "f")) == (
        "dtype float64 against float32; the largest difference is 9.3e-10, or 2.3e-10 of the "
        "largest magnitude; within tolerance"
    )
    assert "is inf" in found(whole([1e300]), whole([np.inf], "f"))
    a = np.full(SIZE, 2.0)
    assert "in the sample is 0.5, or 0.25 of the largest magnitude; beyond tolerance" in found(
        sampled(a), whole(a + 0.5, "f")
    )
