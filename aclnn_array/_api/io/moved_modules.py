"""Stand-ins for the private modules that earlier releases named in their pickles."""

from __future__ import annotations

from functools import partial
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from aclnn_array._api.extensions import PUBLIC

_ANYWHERE = ("", "linalg.", "fft.", "special.", "testing.", "random.", "lib.stride_tricks.")
#: Each module or package that has gone, and the public modules where its names are sought, in turn.
_MOVED = {
    "aclnn_array._standard": ("linalg.", "fft.", ""),  # Its `cross` and `outer` were `linalg`'s.
    "aclnn_array._operators": _ANYWHERE,
    "aclnn_array._extensions": _ANYWHERE,
    "aclnn_array._core.methods": _ANYWHERE,
    "aclnn_array._core.routes": _ANYWHERE,
}
_RENAMED = {
    "HostStream": "random.Generator",
    "NumpyMethods": "Array",
    "stacked_trace": "linalg.trace",
}


def _run_method(method: str, function: Any, /, *args: Any, **keywords: Any) -> Any:
    return getattr(function, method)(*args, **keywords)


def _found_today(places: tuple[str, ...], name: str) -> Any:
    if name == "_run_method":  # As in `xp.add.reduce`.
        return _run_method
    for path in (_RENAMED.get(name, ""), *(place + name for place in (*places, "_pickles."))):
        if path in PUBLIC:
            return PUBLIC[path]
    raise AttributeError(name)


class _StandIn(Loader):
    def __init__(self, places: tuple[str, ...]) -> None:
        self._places = places

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = partial(_found_today, self._places)


def spec_of(module: str) -> ModuleSpec | None:
    for old, places in _MOVED.items():
        if f"{module}.".startswith(f"{old}."):
            return ModuleSpec(module, _StandIn(places), is_package=True)
    return None
