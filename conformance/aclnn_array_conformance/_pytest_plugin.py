"""The `xp_device` fixture. Every pytest run loads this, so it imports nothing until it is used."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from aclnn_array import Device


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    # Through a fixture of its own, so that a user's own `xp_device` is left alone.
    if "_aclnn_array_device" in metafunc.fixturenames:
        from aclnn_array.testing import devices_to_test

        metafunc.parametrize("_aclnn_array_device", list(map(str, devices_to_test())))


@pytest.fixture
def xp_device(_aclnn_array_device: str) -> Iterator[Device]:
    """Runs the test once for each of `aclnn_array.testing.devices_to_test()`, as the default."""
    import aclnn_array as xp

    with xp.use_device(_aclnn_array_device) as device:
        yield device
    xp.synchronize(device)  # So that a fault is charged to the test that caused it.
