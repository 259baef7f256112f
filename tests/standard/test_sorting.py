import numpy as np
import pytest
from numpy.exceptions import AxisError

import aclnn_array as xp
from aclnn_array_sim._operators import sorting as simulated_sorting
from tests.standard.drawn import COMMON, SHAPES, an_axis, answers, arrays, assert_stays, from_strict
from tests.support import DTYPES, FLOATS, assert_same

nan, inf = np.nan, np.inf


@pytest.mark.parametrize("name", ["sort", "argsort"])
def test_sorting_matches_numpy(name, device):
    for generator, values, x in arrays(device, 6, shapes=SHAPES[1:]):
        axis = an_axis(generator, x.ndim)
        result = getattr(xp, name)(x, axis=axis, stable=generator.random() < 0.5)
        assert result._layout.dense
        assert not x.size or result._buffer is not x._buffer
        for expected in answers(name, values, axis=axis, stable=True):
            assert_same(result, expected, device)
        for expected in from_strict("argsort", values, axis=axis, descending=True):
            if name == "sort":
                expected = np.take_along_axis(values, expected, axis)
            assert_same(getattr(xp, name)(x, axis=axis, descending=True), expected, device)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_nan_is_largest_and_zeros_are_equal(dtype, device):
    values = np.array([-nan, 0.0, inf, -0.0, nan, -inf, 0.0, -0.0]).astype(dtype)
    x = xp.asarray(values)
    for descending, order in ((False, [5, 1, 3, 6, 7, 2, 0, 4]), (True, [0, 4, 2, 1, 3, 6, 7, 5])):
        assert_same(xp.argsort(x, descending=descending), order)
        result = xp.sort(x, descending=descending)
        assert_same(result, values[order])
        np.testing.assert_array_equal(xp.asnumpy(result).astype(float), values[order].astype(float))


def test_float32_is_not_sorted_as_float16(every_device):
    """Trap 8."""
    values = np.array([1.0002, 1.0001, 1.0002], np.float32)
    assert_same(xp.sort(xp.asarray(values)), values[[1, 0, 2]])
    assert_same(xp.argsort(xp.asarray(values)), [1, 0, 2])


def test_no_axis_sorts_the_flattened_array(device):
    x = xp.asarray([[3, 1], [2, 0]]).T
    assert_same(xp.sort(x, None), [0, 1, 2, 3])
    assert_same(xp.argsort(x, None), [3, 2, 1, 0])


def _ties_reversed(values):
    return -np.arange(values.size).reshape(values.shape), values


def _by_sign(values):
    return ~np.signbit(values), values


def _negative_nan_first(values):
    return (np.where(np.isnan(values) & np.signbit(values), -inf, values),)


@pytest.mark.parametrize("keys", [_ties_reversed, _by_sign, _negative_nan_first])
def test_a_float_kernel_with_another_order_gives_way_to_integer_keys(keys, new_card, monkeypatch):
    right = simulated_sorting._order

    def order(values, axis, *, descending, stable):
        if values.dtype.kind != "f" or descending:
            return right(values, axis, descending=descending, stable=stable)
        return np.lexsort(keys(values), axis)

    monkeypatch.setattr(simulated_sorting, "_order", order)
    x = xp.asarray([-nan, 0.0, -0.0, 1.0, 1.0], dtype=xp.float32, device=new_card())
    with xp.options(fallback="error"), pytest.warns(xp.DeviceWarning, match="aclnnSort"):
        assert_same(xp.argsort(x), [1, 2, 3, 4, 0])


@pytest.mark.parametrize("name", ["sort", "argsort"])
@pytest.mark.parametrize("chip", ["sim:a2", "sim:a3"])
def test_real_dtypes_stay_on_the_device(name, chip):
    for dtype in DTYPES:
        route = xp.route(name, dtype, device=chip)
        assert (route.kind == "host") == (dtype.kind == "c")
        assert dtype.kind != "c" or f"aclnnSort refuses {dtype}" in route.reason
    assert xp.route(name, "float32", device=chip)[1::2] == (("aclnnSort",), "AI Core")
    for dtype in (*COMMON, "bfloat16"):
        for shape in ((3, 4), (3, 1)):
            assert_stays(getattr(xp, name), xp.ones(shape, dtype, device=chip))


def test_integer_sorts_that_would_time_out_go_to_the_host(a2):
    route = xp.route("sort", "float64", shape=(2 * 10**8,))
    assert route.kind == "host"
    assert "time out" in route.reason


@pytest.mark.parametrize("function", [xp.sort, xp.argsort])
def test_bad_axes(function, device):
    for x, axis in ((xp.ones(3), 1), (xp.ones(()), -1)):
        with pytest.raises(AxisError):
            function(x, axis=axis)
