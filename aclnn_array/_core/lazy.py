"""The one way to put off an import, for start-up time or for an optional library.

    if TYPE_CHECKING:
        from aclnn_array._compile import tracer
    else:
        tracer = lazy_module("aclnn_array._compile.tracer")

The first form shows the import to mypy and import-linter. It may not close a circle either.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from importlib import import_module
from types import ModuleType
from typing import Any

from aclnn_array._core.public import mark_imported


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


def imported(name: str) -> ModuleType:
    """A module whose name is known only at run time."""
    return import_module(name)


def submodules(package: str) -> list[ModuleType]:
    """Import every module of a package, so that a new one needs no listing."""
    found = import_module("pkgutil").iter_modules(import_module(package).__path__, f"{package}.")
    return [import_module(module.name) for module in found]


def lazy_names(
    namespace: dict[str, Any],
    imports: Mapping[str, str],
    missing: Callable[[str], Any] | None = None,
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A public module's `__getattr__` and `__dir__`.

    `imports` has what would follow `from module import` for each module, and `missing` is asked for
    any other name. A name is stored in `namespace` at its first use, so later uses cost nothing.
    """
    home = namespace["__name__"]

    def find(name: str) -> Any:
        for module, clauses in imports.items():
            for words in map(str.split, clauses.split(",") if name in clauses else ()):
                if words[-1] == name and module == home:
                    return import_module(f"{home}.{name}")
                if words[-1] == name:
                    return getattr(import_module(module), words[0])
        if missing is None:
            raise AttributeError(f"module {home!r} has no attribute {name!r}")
        return missing(name)

    def load(name: str) -> Any:
        namespace[name] = found = find(name)
        mark_imported(namespace, name)
        return found

    return load, lambda: sorted(namespace["__all__"])
