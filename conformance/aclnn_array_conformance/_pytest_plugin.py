"""The `xp_device` fixture. Every pytest run loads this, so it imports nothing until it is used."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import TYPE_CHECKING, Any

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


def _devices(config: pytest.Config) -> Any:
    """A plugin of its own, since even `lazy_module` cannot be had without importing NumPy."""
    name = "aclnn_array_conformance._pytest_devices"
    config.pluginmanager.import_plugin(name)
    return config.pluginmanager.get_plugin(name)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    # Through a fixture of its own, so that a user's own `xp_device` is left alone.
    if "_aclnn_array_device" in metafunc.fixturenames:
        metafunc.parametrize("_aclnn_array_device", _devices(metafunc.config).names())


@pytest.fixture
def xp_device(_aclnn_array_device: str, pytestconfig: pytest.Config) -> Iterator[Device]:
    """Runs the test once for each of `aclnn_array.testing.devices_to_test()`, as the default."""
    yield from _devices(pytestconfig).as_default(_aclnn_array_device)
