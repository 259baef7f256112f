import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import aclnn_array as xp
from aclnn_array._core import dtypes as dt
from aclnn_array._records.samples import Samples
from tests.strategies import batches, dtypes, layouts, seeds
from tests.support import assert_same, placed

SINGULAR = [[1.0, 2.0], [2.0, 4.0]]
REGULAR = [[1.0, 2.0], [3.0, 4.0]]
INVERSE = [[-2.0, 1.0], [1.5, -0.5]]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64", "complex128"])
def test_the_reference_example(dtype, every_device):
    result = xp.linalg.inv(xp.asarray(REGULAR, dtype=dtype))
    assert_same(result, np.array(INVERSE, dt.as_dtype(dtype)), every_device, ulp=8)


@given(batches, st.integers(1, 9), dtypes, layouts, seeds)
def test_matches_numpy(every_device, batch, order, dtype, how, seed):
    values = Samples(dtype).regular(*batch, order, order, seed=seed)
    result_dtype = dtype if dt.kind(dtype) in "fc" else xp.float64
    expected = np.linalg.inv(values.astype(dt.promote(dtype, xp.float64))).astype(result_dtype)
    x = placed(values, every_device, how)
    first = xp.linalg.inv(x)
    assert_same(first, expected, every_device, ulp=16, normwise=True)
    assert xp.asnumpy(xp.linalg.inv(x)).tobytes() == xp.asnumpy(first).tobytes()


def test_float64_keeps_its_precision(device):
    hilbert = 1 / (np.arange(6)[:, None] + np.arange(6) + 1)
    with mpmath.workdps(50):
        exact = np.array((mpmath.matrix(hilbert.tolist()) ** -1).tolist(), float)
    # The condition number is 1.5e7, so float32 would get no digit right.
    np.testing.assert_allclose(xp.asnumpy(xp.linalg.inv(xp.asarray(hilbert))), exact, rtol=1e-8)


def test_a_broadcast_batch(device):
    result = xp.linalg.inv(xp.broadcast_to(xp.asarray(REGULAR), (3, 2, 2)))
    assert_same(result, [INVERSE] * 3, ulp=8)


@pytest.mark.parametrize("shape", [(0, 0), (0, 3, 3), (2, 0, 0)])
def test_empty_gives_empty(shape, device):
    assert_same(xp.linalg.inv(xp.ones(shape, dtype=xp.float32)), np.ones(shape, "f4"))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "complex64", "int32"])
def test_a_singular_matrix_is_named_and_harms_nothing(dtype, every_device):
    x = xp.asarray([[REGULAR, REGULAR], [SINGULAR, SINGULAR]], dtype=dtype)
    with pytest.raises(np.linalg.LinAlgError, match=r"batch index \(1, 0\) \(and 1 more\)"):
        xp.linalg.inv(x)
    with pytest.raises(xp.linalg.LinAlgError, match=r"^Singular matrix$"):
        xp.linalg.inv(x[1, 1])
    np.testing.assert_allclose(xp.asnumpy(xp.linalg.inv(x[0, 0])), INVERSE, rtol=2e-3)


def test_a_singular_matrix_late_in_a_large_batch_is_named(device):
    values = np.ones((70_000, 1, 1), "f4")
    values[69_999] = 0
    with pytest.raises(np.linalg.LinAlgError, match=r"\(69999,\)"):
        xp.linalg.inv(xp.asarray(values))


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
def test_unchecked_gives_nan_for_that_matrix_alone_without_a_wait(dtype, every_device):
    x = xp.asarray([REGULAR, SINGULAR, np.zeros((2, 2)).tolist(), REGULAR], dtype=dtype)
    stays = xp.route("linalg.inv", dtype).kind != "host"
    xp.linalg.inv(x, check=False)
    with xp.profile() as counted:
        result = xp.linalg.inv(x, check=False)
    assert counted.syncs == 0 or not stays
    values = xp.asnumpy(result)
    assert np.isnan(values[1:3]).all()
    np.testing.assert_allclose(values[::3], [INVERSE] * 2, rtol=1e-6)


@pytest.mark.parametrize("bad", [np.inf, -np.inf, np.nan])
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64"])
def test_a_nonfinite_matrix_gives_all_nan_and_no_error(bad, dtype, every_device):
    values = xp.asnumpy(xp.linalg.inv(xp.asarray([[[bad, 0], [0, 1]], REGULAR], dtype=dtype)))
    assert np.isnan(values[0]).all()
    np.testing.assert_allclose(values[1], INVERSE, rtol=1e-6)


@pytest.mark.parametrize("shape", [(), (3,), (2, 3), (4, 2, 3), (0, 2)])
def test_other_shapes_are_refused_before_any_launch(shape, device):
    x = xp.ones(shape)
    with xp.profile() as counted, pytest.raises(ValueError, match="square matrices"):
        xp.linalg.inv(x)
    assert counted.launches == []


def test_overflow_in_the_factorisation_is_not_a_zero_pivot(a2):
    values = 1e308 * np.array([[1, 1, 1], [-1, 1, 1], [-1, 1, -1]])
    assert np.isnan(np.linalg.inv(values)).any()
    assert np.isnan(xp.asnumpy(xp.linalg.inv(xp.asarray(values)))).all()


def test_a_deferred_check_raises_at_the_next_wait(device):
    with xp.options(checks="deferred"):
        xp.linalg.inv(xp.asarray(SINGULAR))
    with pytest.raises(np.linalg.LinAlgError):
        xp.synchronize()
    xp.synchronize()
