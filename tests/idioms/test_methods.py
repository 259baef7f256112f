"""Methods mean what NumPy's do, even where the standard's function of that name differs."""

import numpy
import pytest

import aclnn_array as xp
from tests.support import assert_same

CALLS = {
    "searchsorted": lambda np: np.asarray([0.1, 0.7, 0.9], dtype="float32").searchsorted(0.7),
    "clip": lambda np: np.asarray([1, 5], dtype="int8").clip(np.asarray([200, 0]), None),
    "clip by numbers": lambda np: np.asarray([1, 5], dtype="int8").clip(2, 4.5),
    "round": lambda np: np.asarray([True, False]).round(),
    "conj": lambda np: np.asarray([True, False]).conj(),
    "var": lambda np: np.arange(2.0).var(ddof=2),
    "std": lambda np: np.arange(2.0).std(ddof=2),
}


@pytest.mark.filterwarnings("ignore:Degrees of freedom")
@pytest.mark.parametrize("name", CALLS)
def test_like_numpy(a2, name):
    assert_same(CALLS[name](xp), numpy.asarray(CALLS[name](numpy)))


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
@pytest.mark.parametrize("name", ["var", "std"])
@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize("keywords", [{}, {"axis": 0, "ddof": 1}, {"axis": 1, "keepdims": True}])
def test_spreads_of_complex_data_in_a_given_dtype(a2, name, dtype, keywords):
    data = numpy.complex64([[1 + 2j, 3 - 1j], [2j, 5]])
    x, expected = xp.asarray(data), getattr(data, name)(dtype=dtype, **keywords)
    for call in (getattr(xp.Array, name), getattr(numpy, name)):
        actual = xp.asnumpy(call(x, dtype=dtype, **keywords))
        numpy.testing.assert_allclose(actual, expected, rtol=1e-6, strict=True)
