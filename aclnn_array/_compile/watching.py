"""Notices changes in what a function takes from outside its arguments."""

from __future__ import annotations

import dis
import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from types import CellType, CodeType, FunctionType
from typing import Any

import numpy as np

from aclnn_array._core.device import chosen_default
from aclnn_array._core.options import CHOICES, option

_UNBOUND = object()
_GLOBAL_LOADS = ("LOAD_GLOBAL", "LOAD_NAME")
_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD")

#: What gives the present value of each setting that a trace may consult.
SETTINGS: dict[str, Callable[[], Any]] = {
    "device": chosen_default,
    **{name: partial(option, name) for name in CHOICES},
}


class Watch:
    """Names, and cells. It also sees writes to NumPy arrays bound to them."""

    def __init__(
        self, get: Callable[[str], Any], names: Iterable[str], cells: Sequence[CellType] = ()
    ) -> None:
        self._get, self._names, self._cells = get, tuple(names), cells
        self._version = 0
        self.accept()

    def accept(self) -> None:
        """Take things as they are now for unchanged: the function itself has changed them."""
        self.values = [*map(self._get, self._names), *map(contents, self._cells)]
        self._bindings = [*zip(self._names, self.values, strict=False)]
        self._enclosed = [*zip(self._cells, self.values[len(self._names) :], strict=True)]
        self._contents = [(x, x.tobytes()) for x in self.values if isinstance(x, np.ndarray)]

    def version(self) -> int:
        """A number that grows whenever a change is seen."""
        for name, value in self._bindings:
            if self._get(name) is not value:
                return self._changed()
        for cell, value in self._enclosed:
            if contents(cell) is not value:
                return self._changed()
        for x, before in self._contents:
            if x.tobytes() != before:
                return self._changed()
        return self._version

    def _changed(self) -> int:
        self._version += 1
        self.accept()
        return self._version


def contents(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return _UNBOUND


def codes_within(code: CodeType) -> Iterator[CodeType]:
    """A function's code, and that of the functions and comprehensions in it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_within(constant)


def _loaded_names(code: CodeType, opnames: Sequence[str]) -> Iterator[str]:
    for inner in codes_within(code):
        yield from (one.argval for one in dis.get_instructions(inner) if one.opname in opnames)


def parts_of(function: Any) -> tuple[list[FunctionType], list[Any]]:
    """The Python functions that make up a callable, and the objects that it has bound."""
    if isinstance(function, partial):
        functions, bound = parts_of(function.func)
        return functions, [*bound, *function.args, *function.keywords.values()]
    if inspect.ismethod(function):
        return parts_of(function.__func__)[0], [function.__self__]
    functions, bound = (
        parts_of(function.__wrapped__) if hasattr(function, "__wrapped__") else ([], [])
    )
    if isinstance(function, FunctionType):
        defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
        return [function, *functions], [*bound, *defaults]
    if not functions and isinstance(call := type(function).__call__, FunctionType):
        return [call], [function]
    return functions, bound


def watch_names(function: FunctionType) -> Watch:
    """The globals and closure cells that a function reads."""
    names = dict.fromkeys(_loaded_names(function.__code__, _GLOBAL_LOADS))
    return Watch(function.__globals__.get, names, function.__closure__ or ())


def watch_attributes(owner: Any, functions: Sequence[FunctionType]) -> Watch:
    """The attributes of an object, such as `self`, whose names these functions read."""
    names = dict.fromkeys(n for f in functions for n in _loaded_names(f.__code__, _ATTRIBUTE_LOADS))
    if isinstance(owner, np.ndarray):
        return Watch(lambda name: owner, ["itself"])
    # Only its own data, in its dictionary or in slots, so that no property is run to get it.
    slots = {name for name in names if inspect.ismemberdescriptor(getattr(type(owner), name, None))}
    own = getattr(owner, "__dict__", {})

    def get(name: str) -> Any:
        return getattr(owner, name, None) if name in slots else own.get(name)

    return Watch(get, names if hasattr(owner, "__dict__") else slots)
