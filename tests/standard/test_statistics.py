from functools import partial

import numpy as np
import pytest
from numpy.exceptions import AxisError, ComplexWarning

import aclnn_array as xp
from aclnn_array._core import dtypes as dt
from aclnn_array._core.call import describe
from aclnn_array._ops.scans import CUMULATIVE_SUM
from aclnn_array_ascend._routes.scans import _cumsum_arguments
from aclnn_array_sim._config import Fault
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
from tests.support import DTYPES, FLOATS, assert_same, saturates

REDUCTIONS = ["sum", "prod", "mean", "var", "std", "max", "min"]
SCANS = ["cumulative_sum", "cumulative_prod"]
FILLED = [shape for shape in SHAPES if 0 not in shape]
nan, inf = np.nan, np.inf


@pytest.mark.parametrize("name", ["sum", "prod", "mean", "var", "std"])
def test_reduction_matches_numpy(name, device):
    for generator, values, x in arrays(device, len(name), small_numbers):
        keywords = {"axis": some_axes(generator, x.ndim), "keepdims": generator.random() < 0.5}
        result = getattr(xp, name)(x, **keywords)
        for expected in answers(name, values, **keywords):
            assert_same(result, expected, device, ulp=1 if x.dtype.itemsize == 2 else 16)


@pytest.mark.parametrize("name", ["max", "min"])
def test_extreme_matches_numpy(name, device):
    for generator, values, x in arrays(device, 1, shapes=FILLED):
        keywords = {"axis": some_axes(generator, x.ndim), "keepdims": generator.random() < 0.5}
        result = getattr(xp, name)(x, **keywords)
        for expected in answers(name, values, **keywords):
            # Which of two zeros wins is open, in NumPy too. Nothing else may differ.
            assert_same(result, expected, device, ulp=1e-9)


@pytest.mark.parametrize("name", SCANS)
def test_scan_matches_numpy(name, device):
    for generator, values, x in arrays(device, 2, small_numbers, shapes=SHAPES[1:]):
        keywords = {"axis": an_axis(generator, x.ndim), "include_initial": generator.random() < 0.5}
        result = getattr(xp, name)(x, **keywords)
        for expected in answers(name, values, **keywords):
            assert_same(result, expected, device, ulp=1)


@pytest.mark.parametrize("name", ["sum", "prod", *SCANS])
@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int32", "float32", "complex64"])
def test_elements_are_converted_to_dtype_first(name, dtype, device):
    values = np.array([3.75, 100.5, 0.5, 90.0, 7.0])
    expected = getattr(np, name)(values, dtype=dtype)
    assert_same(getattr(xp, name)(xp.asarray(values), dtype=dtype), expected, ulp=4)


@pytest.mark.parametrize("name", ["sum", "prod", *SCANS])
def test_a_real_dtype_drops_imaginary_parts_with_a_warning(name, device):
    with pytest.warns(ComplexWarning):
        result = getattr(xp, name)(xp.asarray([2 + 1j, 3j + 4]), dtype=xp.float64)
    assert_same(result, getattr(np, name)([2.0, 4.0]))


def test_prod_over_axes_that_are_not_neighbours(device):
    values = np.arange(1, 25, dtype=np.int32).reshape(2, 3, 4) * 1001
    assert_same(xp.prod(xp.asarray(values), (0, 2)), values.prod((0, 2)))
    assert_same(xp.prod(xp.asarray(values).T, None, xp.int32), values.prod(dtype=np.int32))


@pytest.mark.parametrize("dtype", FLOATS[2:], ids=str)
def test_half_floats_round_once(dtype, device):
    ones = xp.ones(4096, dtype)
    assert_same(xp.sum(ones), np.array(4096).astype(dtype))
    assert_same(xp.cumulative_sum(ones), np.arange(1, 4097, dtype=np.float32).astype(dtype))
    assert_same(xp.mean(ones * 1024), np.array(1024).astype(dtype))
    # The variance, 2**20, is too large for float16.
    assert_same(xp.std(xp.asarray([-1024, 1024], dtype=dtype)), np.array(1024).astype(dtype))


def test_empty_axes(device):
    x = xp.empty((0, 3))
    assert_same(xp.sum(x, axis=0), np.zeros(3))
    assert_same(xp.prod(x, axis=0), np.ones(3))
    assert_same(xp.max(x, axis=1), np.empty(0))
    assert_same(xp.cumulative_prod(x, axis=0, include_initial=True), np.ones((1, 3)))
    for function in (xp.mean, xp.var, xp.std, partial(xp.var, correction=-1)):
        assert np.isnan(xp.asnumpy(function(x, axis=0))).tolist() == [True] * 3
    assert np.isnan(xp.asnumpy(xp.mean(xp.empty(0, xp.complex64))).imag)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("name", ["max", "min"])
def test_extremes_keep_nan(name, dtype, device):
    values = np.array([[1, nan, 2], [nan, -inf, inf], [3, 5, 4], [0, 1, -nan]]).astype(dtype)
    result = xp.asnumpy(getattr(xp, name)(xp.asarray(values), axis=1)).astype(float)
    np.testing.assert_array_equal(result, [nan, nan, 5 if name == "max" else 3, nan])


def test_extremes_of_large_integers_are_exact(every_device):
    """Trap 10."""
    for values in (np.array([2**24 + 1, 2**53 + 1]), np.array([2**63 + 1, 5], np.uint64)):
        assert_same(xp.max(xp.asarray(values)), values.max())
        assert_same(xp.min(xp.asarray(values)), values.min())


def test_mean_of_integers_is_taken_in_float64(every_device):
    """Trap 4."""
    assert float(xp.mean(xp.asarray([2**24 + 1, 2**24 + 2], dtype=xp.int32))) == 2**24 + 1.5


def test_mean_keeps_nan_in_its_own_part(device):
    result = complex(xp.mean(xp.asarray([complex(nan, 1), 3j])))
    assert result.imag == 2
    assert saturates(device) or np.isnan(result.real)


@pytest.mark.parametrize("name", ["var", "std"])
def test_correction(name, every_device):
    values = np.array([1, 2, 6], np.float32)
    function, x = getattr(xp, name), xp.asarray(values)
    for correction in (1, 2, 0.5, 2.75, -1):
        expected = getattr(np, name)(values, ddof=correction)
        assert_same(function(x, correction=correction), expected, ulp=4)
    for correction in (3, 4, 3.5, inf):  # Trap 15
        assert np.isnan(float(function(x, correction=correction)))


def test_sum_of_many_booleans_is_exact(a2, unchecked):
    """Trap 7."""
    assert int(xp.sum(xp.broadcast_to(xp.asarray(True), (2**24 + 1,)), axis=-1)) == 2**24 + 1


def test_large_running_sums_keep_off_the_matrix_unit(a2):
    x = xp.broadcast_to(xp.ones(512, xp.float32), (12800, 512))
    tensor, axis, *_ = _cumsum_arguments(describe(CUMULATIVE_SUM, a2, [x], (1, None)))
    assert axis < len(tensor.shape) - 1
    assert_same(xp.cumulative_sum(x, axis=1)[-1], np.arange(1, 513, dtype=np.float32))


@pytest.mark.parametrize(
    ("name", "operator"), [("mean", "Mean"), ("var", "VarCorrection"), ("std", "Std")]
)
def test_a_narrowing_kernel_gives_way_to_a_composition(name, operator, new_card):
    device = new_card(faults=(Fault(operator, "narrow"),))
    values = np.array([1000.1, 1000.3, 1001.7], np.float32)
    with xp.options(fallback="error"), pytest.warns(xp.DeviceWarning, match=operator):
        result = getattr(xp, name)(xp.asarray(values, device=device))
    assert_same(result, from_numpy(getattr(np, name), values), ulp=16)


@pytest.mark.parametrize("name", REDUCTIONS + SCANS)
@pytest.mark.parametrize("chip", ["sim:a2", "sim:a3"])
def test_real_dtypes_stay_on_the_device(name, chip):
    for dtype in DTYPES:
        if dt.kind(dtype) != "c":
            assert xp.route(name, dtype, device=chip).kind != "host", dtype
    for dtype in COMMON:
        assert_stays(partial(getattr(xp, name), axis=0), xp.ones((3, 4), dtype, device=chip).T)


def test_host_routes_say_why(a2):
    assert "aclnnCumprod refuses complex64" in xp.route("cumulative_prod", "complex64").reason
    assert "aclnnAmax refuses complex64" in xp.route("max", "complex64").reason


@pytest.mark.parametrize("name", REDUCTIONS + SCANS)
def test_bad_axes(name, device):
    function, x = getattr(xp, name), xp.ones((2, 3))
    with pytest.raises(AxisError):
        function(x, axis=2)
    with pytest.raises(TypeError):
        function(x, axis=1.0)
    with pytest.raises(TypeError if name in SCANS else ValueError):
        function(x, axis=(1, -1))


def test_other_bad_arguments(device):
    for function in (xp.max, xp.min):
        with pytest.raises(ValueError, match="empty axis"):
            function(xp.empty((0, 0)), axis=0)
    with pytest.raises(ValueError, match="needs an axis"):
        xp.cumulative_sum(xp.ones((2, 2)))
    with pytest.raises(TypeError, match="correction"):
        xp.var(xp.ones(2), correction="1")
