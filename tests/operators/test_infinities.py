import numpy as np
import pytest
from hypothesis import given

import aclnn_array as xp
from aclnn_array._records.samples import Samples
from tests.strategies import layouts, real_dtypes, seeds, shapes
from tests.support import assert_same, placed


def test_the_reference_example(every_device):
    assert_same(xp.isposinf(xp.arange(8, dtype=xp.float32)), np.zeros(8, bool), every_device)


@given(shapes, real_dtypes, layouts, seeds)
def test_matches_numpy(every_device, shape, dtype, how, seed):
    """Infinities are found on saturating chips too, since no arithmetic is involved."""
    special = Samples(dtype).special()
    values = np.asarray(special[np.random.default_rng(seed).integers(special.size, size=shape)])
    x = placed(values, every_device, how)
    assert_same(xp.isposinf(x), np.isposinf(values.astype(float)), every_device)
    assert_same(xp.isneginf(x), np.isneginf(values.astype(float)), every_device)
    assert xp.asnumpy(xp.isposinf(x)).tobytes() == xp.asnumpy(xp.isposinf(x)).tobytes()


def test_float64_beyond_float32_is_finite(every_device):
    x = xp.asarray([1e39, np.finfo(float).max, np.inf, 1.0])
    assert_same(xp.isposinf(xp.broadcast_to(x, (2, 4))), [[False, False, True, False]] * 2)


@pytest.mark.parametrize("function", [xp.isposinf, xp.isneginf])
def test_complex_is_refused(function, device):
    with pytest.raises(TypeError, match="complex128"):
        function(xp.asarray([1j]))
