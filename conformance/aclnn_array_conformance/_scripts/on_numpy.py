"""What a script gets for our namespaces when `compare` runs it on the real NumPy."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from contextlib import nullcontext
from functools import cache, partial, wraps
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import numpy as np

import aclnn_array as xp
from aclnn_array._api.protocols.on_host import with_arrays_replaced
from aclnn_array._core.lazy import imported

NO_CUPY = "a CuPy program cannot run on NumPy: compare it with cpu or cuda:0 instead"


def _call(f: Callable[..., Any], /, *args: Any, **keywords: Any) -> Any:
    return f(*args, **keywords)


def _uncompiled(f: Any = None, /, *, strict: bool = False) -> Any:
    return _uncompiled if f is None else wraps(f)(lambda *args, **named: _call(f, *args, **named))


#: The code that runs a function which on a device would be compiled.
UNCOMPILED = _call.__code__
_INSTEAD = {
    "Array": np.ndarray,
    "asnumpy": np.array,
    "compile": _uncompiled,
    "set_default_device": lambda device: None,
    "use_device": lambda device: nullcontext("cpu"),
}


def _giving_numpy(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def on_cpu(*args: Any, **keywords: Any) -> Any:
        return with_arrays_replaced(function(*args, **keywords), lambda x: xp.asnumpy(x)[()])

    return on_cpu


def _find(path: str, name: str) -> Any:
    """NumPy's object of this name. A function that only we have runs on our CPU device."""
    if name.startswith("__") and name != "__array_namespace_info__":
        return getattr(xp if name == "__version__" else object(), name)
    if name in _INSTEAD and path in ("", ".numpy"):
        return _INSTEAD[name]
    if (path, name) in (("", "numpy"), ("", "special"), ("", "testing")):
        return module_for(f"aclnn_array.{name}")
    if not path and isinstance(vars(xp).get(name), np.dtype):  # NumPy's would be a scalar type.
        return vars(xp)[name]
    theirs = _in_numpy(path.removeprefix(".numpy"))
    if theirs and hasattr(theirs, name):
        return getattr(theirs, name)
    ours = getattr(imported(f"aclnn_array{path.removeprefix('.numpy')}"), name)
    return _giving_numpy(ours) if inspect.isfunction(ours) else ours


def _in_numpy(path: str) -> ModuleType | None:
    return imported(f"numpy{path}") if find_spec(f"numpy{path}") else None


@cache
def module_for(name: str) -> ModuleType:
    path = name.removeprefix("aclnn_array")
    if path.startswith(".numpy."):
        return imported(name.removeprefix("aclnn_array."))
    if path not in ("", ".numpy", ".special", ".testing"):
        return _in_numpy(path) or imported(name)
    module = ModuleType(name)
    names = np.__all__ if path == ".numpy" else imported(name).__all__
    vars(module).update(__getattr__=partial(_find, path), __all__=names)
    return module
