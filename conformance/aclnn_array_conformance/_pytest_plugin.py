"""The `xp_device` fixture. Every pytest run loads this, so it imports nothing until it is used."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from aclnn_array import Device

_PACKAGES = {
    "aclnn_array",
    *(f"aclnn_array_{name}" for name in ("numpy", "cupy", "ascend", "sim", "conformance")),
}


class _PlainImports:
    """pytest would rewrite every module that is installed along with a plugin. Ours need none.

    It also warns of those that were imported before it, unless they say PYTEST_DONT_REWRITE.
    """

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        ours = name.partition(".")[0] in _PACKAGES
        return PathFinder.find_spec(name, path, target) if ours else None


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    finder = _PlainImports()
    sys.meta_path.insert(0, finder)
    early_config.add_cleanup(lambda: sys.meta_path.remove(finder))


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
