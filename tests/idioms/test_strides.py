"""`as_strided`: NumPy's on our arrays, and our own."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided as numpys

import aclnn_array as xp
from aclnn_array.lib.stride_tricks import as_strided
from tests.support import assert_same

VIEWS = {
    "row": lambda a: a[1, :9],
    "gaps": lambda a: a[1, :20:2],
    "reversed": lambda a: a[2, 9::-1],
    "column with large gaps": lambda a: a[:, 3],
    "transposed": lambda a: a[:4, :5].T,
}


@pytest.mark.parametrize("function", [numpys, as_strided], ids=["numpy's", "ours"])
@pytest.mark.parametrize("view", VIEWS)
def test_windows_of_a_view(device, view, function):
    def windows(function, a):
        x = VIEWS[view](a)
        return function(x, (len(x) - 2, 3, *x.shape[1:]), (x.strides[0], *x.strides))

    values = np.arange(8 * 4096.0).reshape(8, -1)
    with xp.options(implicit_transfer="allow"):
        actual = windows(function, xp.asarray(values))
    assert_same(xp.asarray(actual) * 1, windows(numpys, values))


def test_numpys_with_strides_written_out(a2):
    with xp.options(implicit_transfer="allow"):
        assert numpys(xp.arange(9)[::2], (2, 2), (32, 8)).tolist() == [[0, 1], [4, 5]]


def test_ours_reaches_back_and_writes_through(device):
    x = xp.arange(5)
    assert as_strided(x[2:], (3, 3), (-8, 8)).tolist() == [[2, 3, 4], [1, 2, 3], [0, 1, 2]]
    assert as_strided(x, (2, 2)).tolist() == [[0, 1], [2, 3]]
    as_strided(x, (2,), (24,))[:] = -1
    assert x.tolist() == [-1, 1, 2, -1, 4]


@pytest.mark.parametrize(
    ("shape", "strides", "message"),
    [
        ((5,), (8,), "out of bounds"),
        ((3,), (-8,), "out of bounds"),
        ((2,), (2**70,), "out of bounds"),
        ((2,), (4,), "multiples"),
        ((2, 2), (8,), "one stride"),
    ],
)
def test_ours_stays_within_bounds(shape, strides, message):
    with pytest.raises(ValueError, match=message):
        as_strided(xp.arange(5)[1:], shape, strides)
