import numpy as np
import pytest
from numpy.exceptions import AxisError

import aclnn_array as xp
from tests.standard.drawn import (
    COMMON,
    SHAPES,
    an_axis,
    answers,
    arrays,
    assert_stays,
    from_numpy,
    small_numbers,
    some_axes,
)
from tests.support import assert_same


@pytest.mark.parametrize("name", ["all", "any"])
def test_truth_matches_numpy(name, device):
    for generator, values, x in arrays(device, 9):
        keywords = {"axis": some_axes(generator, x.ndim), "keepdims": generator.random() < 0.5}
        for expected in answers(name, values, **keywords):
            assert_same(getattr(xp, name)(x, **keywords), expected, device)


def test_diff_matches_numpy(device):
    for generator, values, x in arrays(device, 10, small_numbers, shapes=SHAPES[1:]):
        axis, n = an_axis(generator, x.ndim), int(generator.integers(1, 5))
        for expected in answers("diff", values, axis=axis, n=n):
            assert_same(xp.diff(x, axis=axis, n=n), expected, device)
        expected = from_numpy(np.diff, np.concatenate([values] * 3, axis), n, axis)
        assert_same(xp.diff(x, n, axis, prepend=x, append=x), expected, device)


def test_diff_of_order_zero_is_x_with_its_ends_joined(device):
    x = xp.asarray([1, 2])
    assert_same(xp.diff(x, n=0, append=xp.asarray([5])), [1, 2, 5])
    assert xp.diff(x, n=0) is x


def test_diff_of_a_huge_order_is_empty_at_once(device):
    assert_same(xp.diff(xp.ones((2, 3)), n=10**18), np.empty((2, 0)))


def test_diff_broadcasts_scalar_ends_and_promotes_them_as_arrays(device):
    x = xp.asarray([[1, 4], [2, 8]], dtype=xp.float32)
    assert_same(xp.diff(x, prepend=0, append=0.5), np.array([[1, 3, -3.5], [2, 6, -7.5]], "f8"))


def test_diff_of_half_floats_rounds_once(device):
    x = xp.asarray([60000, -60000, -60000, 60000], dtype=xp.float16)
    assert_same(xp.diff(x, n=3), np.zeros(1, np.float16))


@pytest.mark.parametrize("name", ["all", "any", "diff"])
@pytest.mark.parametrize("chip", ["sim:a2", "sim:a3"])
def test_utilities_stay_on_the_device(name, chip):
    for dtype in (*COMMON, "float64", "complex64", "uint64"):
        assert_stays(getattr(xp, name), xp.ones((3, 4), dtype, device=chip).T)
        assert xp.route(name, dtype, device=chip).kind != "host"


def test_bad_arguments(device):
    x = xp.ones((2, 3))
    with pytest.raises(ValueError, match="at least 0"):
        xp.diff(x, n=-1)
    with pytest.raises(ValueError, match="cannot be joined"):
        xp.diff(x, prepend=xp.ones((3, 1)))
    for function in (xp.diff, xp.all, xp.any):
        with pytest.raises(AxisError):
            function(x, axis=2)
