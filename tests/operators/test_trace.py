import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import aclnn_array as xp
from aclnn_array._core import dtypes as dt
from aclnn_array._records.samples import Samples
from tests.strategies import batches, dtypes, layouts, seeds
from tests.support import assert_same, placed


def _numpy_trace(values, *arguments):
    if dt.is_half(values.dtype):
        return np.trace(values.astype("f4"), *arguments).astype(values.dtype)
    return np.trace(values, *arguments)


def test_the_reference_example(every_device):
    x = xp.reshape(xp.arange(8, dtype=xp.float32), (4, 2))
    assert_same(xp.trace(x), np.float32(3), every_device)
    assert_same(xp.linalg.trace(x), np.float32(3), every_device)


def test_the_two_functions_differ_in_their_default_axes(device):
    x = xp.reshape(xp.arange(12), (3, 2, 2))
    assert_same(xp.linalg.trace(x), [3, 11, 19])
    assert_same(xp.trace(x), [6, 8])


@given(batches, st.integers(0, 5), st.integers(0, 5), st.integers(-6, 6), dtypes, layouts, seeds)
def test_matches_numpy(every_device, batch, rows, columns, offset, dtype, how, seed):
    values = Samples(dtype).ordinary(*batch, rows, columns, seed=seed)
    x = placed(values, every_device, how)
    first = xp.linalg.trace(x, offset=offset)
    assert_same(first, _numpy_trace(values, offset, -2, -1), every_device, ulp=4)
    assert xp.asnumpy(xp.linalg.trace(x, offset=offset)).tobytes() == xp.asnumpy(first).tobytes()
    assert_same(xp.trace(x, offset, -1, 0), _numpy_trace(values, offset, -1, 0), ulp=4)


def test_a_broadcast_matrix(device):
    assert_same(xp.trace(xp.broadcast_to(xp.asarray([1.0, 2, 4]), (5, 3))), 7.0)


@pytest.mark.parametrize(
    ("given", "wanted"),
    [("int8", "int8"), ("float32", "float64"), ("float64", "int32"), ("bool", "bool")],
)
def test_a_dtype_converts_before_adding(given, wanted, device):
    values = np.diag([100.7, 100.7, 2.0**-30]).astype(given)
    assert_same(xp.trace(xp.asarray(values), dtype=wanted), np.trace(values, dtype=wanted))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_16_bit_floats_add_up_in_float32(dtype, device):
    x = xp.asarray(np.diag([2048.0] + [1.0] * 32), dtype=dtype)
    assert float(xp.trace(x)) == 2080


def test_bad_axes_are_refused(device):
    with pytest.raises(ValueError, match="at least 2 axes"):
        xp.linalg.trace(xp.ones(3), offset=1)
    with pytest.raises(ValueError, match="at least 2 axes"):
        xp.trace(xp.ones(3))
    with pytest.raises(ValueError, match="repeated"):
        xp.trace(xp.ones((2, 2)), 0, 1, -1)
    with pytest.raises(np.exceptions.AxisError):
        xp.trace(xp.ones((2, 2)), axis2=2)
    with pytest.raises(TypeError):
        xp.trace(xp.ones((2, 2)), 0.5)
