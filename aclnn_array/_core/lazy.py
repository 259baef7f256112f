"""The one way to put off an import, for start-up time or for an optional library.

    if TYPE_CHECKING:
        from aclnn_array._compile import tracer
    else:
        tracer = lazy_module("aclnn_array._compile.tracer")

The first form shows the import to mypy and import-linter. It may not close a circle either.
"""

from __future__ import annotations

from importlib import import_module
from types import ModuleType
from typing import Any


class _LazyModule:
    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __getattr__(self, name: str) -> Any:
        module = import_module(self.__name__)
        self.__dict__ = vars(module)  # Later uses find their names without coming here.
        return getattr(module, name)


def lazy_module(name: str) -> Any:
    """Stands for a module, which is imported when one of its names is first used."""
    return _LazyModule(name)


def submodules(package: str) -> list[ModuleType]:
    """Import every module of a package, so that a new one needs no listing."""
    found = import_module("pkgutil").iter_modules(import_module(package).__path__, f"{package}.")
    return [import_module(module.name) for module in found]
