"""The signatures that `help` and `inspect.signature` show for our functions.

A definition collects NumPy's keywords in `*rest, **more` or `**keywords`, since that makes the
plain call cheap. The shown signature names them. It is worked out when it is first read.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from inspect import Signature
from types import FunctionType
from typing import Any

from aclnn_array._core import hooks


class _Unquoted(str):
    def __repr__(self) -> str:
        return str(self)


def _unquoted(annotation: Any) -> Any:
    return _Unquoted(annotation) if isinstance(annotation, str) else annotation


class _Shown(Signature):
    __slots__ = ("function",)
    function: Callable[..., Any]

    def __getattr__(self, name: str) -> Any:
        """Python calls this when `Signature` first reads a field, since none is set yet."""
        if name != "function" and not name.startswith("__"):
            written = declared(self.function)
            result = written.return_annotation
            if inspect.isgeneratorfunction(getattr(self.function, "__wrapped__", None)):
                result = result.replace("Iterator", "ContextManager")
            parameters = hooks.keywords.spelt_out(self.function, [*written.parameters.values()])
            shown = [p.replace(annotation=_unquoted(p.annotation)) for p in parameters]
            Signature.__init__(self, shown, return_annotation=_unquoted(result))
        return object.__getattribute__(self, name)


def show_signature(function: FunctionType) -> None:
    shown = object.__new__(_Shown)
    shown.function = function
    vars(function)["__signature__"] = shown


def declared(function: Callable[..., Any]) -> Signature:
    """`inspect.signature`, but for a function of ours as its definition has it."""
    if not isinstance(getattr(function, "__signature__", None), _Shown):
        return inspect.signature(function)
    source = inspect.unwrap(function)
    if not isinstance(source, FunctionType):
        return inspect.signature(source)
    bare = FunctionType(source.__code__, {}, None, source.__defaults__, source.__closure__)
    bare.__kwdefaults__, bare.__annotations__ = source.__kwdefaults__, source.__annotations__
    return inspect.signature(bare)
