import numpy as np
import pytest

import aclnn_array as xp

INFO, NUMPY = xp.__array_namespace_info__(), np.__array_namespace_info__()


@pytest.mark.parametrize("kind", [None, "bool", "integral", "real floating", ("bool", "numeric")])
def test_dtypes_are_the_standards_on_every_device(device, kind):
    assert INFO.dtypes(device=device, kind=kind) == NUMPY.dtypes(kind=kind)


def test_defaults_are_those_in_force(device):
    assert INFO.default_device() == xp.empty(1).device == device
    assert {device, xp.Device("cpu")} <= set(INFO.devices())
    assert INFO.default_dtypes() == NUMPY.default_dtypes()
    with xp.options(default_float="float32"):
        assert INFO.default_dtypes()["complex floating"] == xp.asarray(1j).dtype == xp.complex64


def test_the_most_dimensions_are_as_stated():
    most = INFO.capabilities()["max dimensions"]
    assert xp.zeros((1,) * most).ndim == most
    with pytest.raises(ValueError, match="at most"):
        xp.zeros((1,) * (most + 1))


def test_simulated_devices_are_listed_only_when_chosen():
    with xp.use_device("cpu"):
        assert not any(str(device).startswith("sim") for device in INFO.devices())


def test_bad_input():
    with pytest.raises(ValueError, match="no kind of dtype"):
        INFO.dtypes(kind="integer")
    with pytest.raises(ValueError, match="no kind of device"):
        INFO.default_dtypes(device="tpu")
