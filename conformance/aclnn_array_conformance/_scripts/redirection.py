"""Gives the user's own files other modules for `numpy` and `cupy`. Libraries keep the real ones.

`sys.modules` is not touched: the choice is made at each import, by whose code asks.
"""

# ruff: noqa: TID251 - it replaces `import_module`, and puts off no import

from __future__ import annotations

import builtins
import importlib
import importlib.util
import multiprocessing.spawn
import sys
import warnings
from collections.abc import Callable, Sequence
from functools import wraps
from types import FrameType, ModuleType
from typing import Any, Literal

import aclnn_array as xp
from aclnn_array_conformance._scripts import on_numpy
from aclnn_array_conformance._scripts.sites import UserCode
from aclnn_array_conformance._scripts.survey import is_cupy

#: Which imports become ours: NumPy's and CuPy's, only CuPy's, or neither. "reference" is the other
#: way round: ours become the real NumPy.
Mode = Literal["numpy", "cupy", "none", "reference"]
_OURS = {"cupy": "aclnn_array.cupy", "cupyx": "aclnn_array.cupy.cupyx"}
_LATE = (
    "this program imports CuPy, which its text did not show, so `import numpy` gives "
    "aclnn_array.numpy. If NumPy is meant to stay on the host, add --redirect cupy"
)


def _hidden(function: Callable[..., Any], original: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, given its caller's frame, and with neither in the traceback of an error."""

    @wraps(original)
    def hook(*args: Any, **keywords: Any) -> Any:
        try:
            return function(sys._getframe().f_back, *args, **keywords)
        except BaseException as error:
            entry = error.__traceback__
            while entry and entry.tb_frame.f_globals is globals():
                entry = entry.tb_next
            error.__traceback__ = entry
            raise

    return hook


class Redirection:
    """With `warns`, the mode is a guess from the program's text, which its imports may belie."""

    def __init__(self, code: UserCode, mode: Mode, warns: bool = False) -> None:
        self._code, self._mode, self._warns = code, mode, warns and mode == "numpy"

    def install(self) -> None:
        if self._mode == "none":
            return
        self._import, self._import_module = builtins.__import__, importlib.import_module
        self._find_spec = importlib.util.find_spec
        self._preparation = multiprocessing.spawn.get_preparation_data
        builtins.__import__ = _hidden(self._on_import, self._import)
        importlib.import_module = _hidden(self._on_import_module, self._import_module)
        importlib.util.find_spec = _hidden(self._on_find_spec, self._find_spec)
        multiprocessing.spawn.get_preparation_data = self._for_worker
        # A fork server would import the script before it heard of this.
        multiprocessing.set_forkserver_preload([])

    def _for_worker(self, name: str) -> dict[str, Any]:
        """A spawned worker unpickles this before it imports the script, and that installs it."""
        return self._preparation(name) | {"aclnn_array": self}

    def __reduce__(self) -> tuple[Any, ...]:
        return _installed, (self._code, self._mode)

    def _applies(self, name: str, caller: FrameType | None) -> bool:
        package = str(name).partition(".")[0]
        if self._mode == "reference":
            is_wanted = package in (*_OURS, "aclnn_array")
        else:
            is_wanted = package in _OURS or package == self._mode
        return is_wanted and caller is not None and self._code.wrote(caller)

    def _module(self, name: str, caller: FrameType) -> ModuleType:
        if self._mode == "reference":
            if is_cupy(name):
                raise xp.UnsupportedError(on_numpy.NO_CUPY)
            return on_numpy.module_for(name)
        package, dot, rest = name.partition(".")
        if package == "numpy":
            self._import(name)  # If there is no such module, the error should name NumPy's.
        elif self._warns:
            self._warns = False
            warnings.warn_explicit(_LATE, UserWarning, caller.f_code.co_filename, caller.f_lineno)
        ours = _OURS.get(package, "aclnn_array.numpy") + dot + rest
        self._import(ours)  # Unlike `import_module`, this keeps importlib out of tracebacks.
        return sys.modules[ours]

    def _on_import(
        self,
        caller: FrameType,
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> Any:
        # Compiled code, such as pickle's, imports with its caller's frame and an empty list.
        if level or fromlist == [] or not self._applies(name, caller):
            return self._import(name, globals, locals, fromlist, level)
        module = self._module(name, caller)
        if not fromlist:
            return self._module(name.partition(".")[0], caller)
        if sys.modules.get(module.__name__) is module:
            self._import(module.__name__, None, None, fromlist)
        return module

    def _on_import_module(self, caller: FrameType, name: str, package: str | None = None) -> Any:
        full = importlib.util.resolve_name(name, package) if package else name
        if self._applies(full, caller):
            return self._module(full, caller)
        return self._import_module(name, package)

    def _on_find_spec(self, caller: FrameType, name: str, package: str | None = None) -> Any:
        """Programs ask this to learn whether there is a CuPy."""
        if name in _OURS and self._mode != "reference" and self._applies(name, caller):
            name = _OURS["cupy"]
        return self._find_spec(name, package)


def _installed(code: UserCode, mode: Mode) -> None:
    Redirection(code, mode).install()
