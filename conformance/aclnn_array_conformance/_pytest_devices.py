"""The part of the pytest plugin that needs the namespace. pytest loads it on first use."""

from collections.abc import Iterator

import aclnn_array as xp
from aclnn_array.testing import devices_to_test


def names() -> list[str]:
    return list(map(str, devices_to_test()))


def as_default(name: str) -> Iterator[xp.Device]:
    with xp.use_device(name) as device:
        yield device
    xp.synchronize(device)  # So that a fault is charged to the test that caused it.
