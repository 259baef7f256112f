"""The hooks that Dask's local schedulers need, and when to load those and `aclnn_array.dask`.

Nothing here imports Dask unless the program has done so itself.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache, wraps
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import TYPE_CHECKING, Any

from aclnn_array._core.array import Array
from aclnn_array._core.lazy import lazy_module

if TYPE_CHECKING:
    from dask import tokenize
    from dask.array import backends, core

    from aclnn_array._api.io import pickling
else:
    tokenize = lazy_module("dask.tokenize")
    backends = lazy_module("dask.array.backends")
    core = lazy_module("dask.array.core")
    pickling = lazy_module("aclnn_array._api.io.pickling")

#: True while Dask calls a function on a single zero, only to learn the result's dtype.
inferring_dtype: ContextVar[bool] = ContextVar("inferring_dtype", default=False)


def set_during(
    function: Callable[..., Any],
    variable: ContextVar[Any],
    new_value: Callable[[], object],
    within: tuple[str, ...] = ("dask.", "distributed."),
) -> None:
    """Wrap a function of Dask's, in the modules that name it, to set a variable while it runs."""

    @wraps(function)
    def hooked(*args: Any, **keywords: Any) -> Any:
        token = variable.set(new_value())
        try:
            return function(*args, **keywords)
        finally:
            variable.reset(token)

    for name, module in sys.modules.copy().items():
        if name.startswith(within) and module and vars(module).get(function.__name__) is function:
            setattr(module, function.__name__, hooked)


def _namer() -> Callable[[Array], tuple[Any, ...]]:
    """To name a closure, Dask pickles and unpickles it until two pickles agree. Copy nothing."""
    name = os.urandom(16).hex()
    return lambda x: (str, (name,)) if x.size else pickling.portable(x)


@cache
def _hook_inference() -> None:
    if hasattr(core, "apply_infer_dtype"):  # A Dask that we do not support must still import.
        set_during(core.apply_infer_dtype, inferring_dtype, lambda: True)


class _HookingLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _hook_inference()


class _DaskFinder:
    def find_spec(self, fullname: str, path: Any, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(fullname, path) if fullname == "dask.array.core" else None
        if spec is None or type(spec.loader) is not SourceFileLoader:
            return None
        spec.loader = _HookingLoader(fullname, spec.loader.path)
        return spec


def hook_inference_once_imported() -> None:
    """This hook cannot wait for a first use: `apply_gufunc` may try `inv` before any other call."""
    if sys.modules.get("dask.array.core"):
        _hook_inference()
    else:
        sys.meta_path.insert(0, _DaskFinder())


@cache
def install_local_hooks() -> None:
    _hook_inference()
    set_during(tokenize._normalize_pickle, pickling.reducer, _namer)


@cache
def _load_plugin() -> None:
    """Dask imports `aclnn_array.dask` from our entry point."""
    backends.array_creation_dispatch.dispatch("aclnn_array")


def load_dask_hooks() -> None:
    """For a program that uses Dask and has not imported `aclnn_array.dask`."""
    if sys.modules.get("dask.array"):
        install_local_hooks()
    if sys.modules.get("distributed"):
        _load_plugin()
