"""A device that is not the default one, so that a result on the wrong device shows."""

import numpy as np
import pytest

import aclnn_array as xp
from tests import support

on_cpu_and_a2 = pytest.mark.parametrize("place", ["cpu", "sim:a2"], indirect=True)


@pytest.fixture
def place(request):
    device = xp.Device(getattr(request, "param", "sim:a2"))
    with xp.use_device("sim:a3"):
        yield device
    support.assert_sound(device)


def assert_like(actual, expected, device):
    """Our arrays on `device` wherever NumPy gives arrays or scalars, and the same elsewhere."""
    if isinstance(expected, tuple | list):
        assert isinstance(actual, tuple | list)
        for ours, theirs in zip(actual, expected, strict=True):
            assert_like(ours, theirs, device)
    elif isinstance(expected, np.ndarray | np.generic):
        support.assert_same(actual, expected, device, ulp=64, normwise=True)
    else:
        assert (type(actual), actual) == (type(expected), expected)
