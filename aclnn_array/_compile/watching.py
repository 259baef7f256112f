"""Notices changes in what a function takes from outside its arguments."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property, partial
from itertools import islice
from types import CellType, FunctionType, MemberDescriptorType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from aclnn_array._compile.names import is_library, names_in, parts_of
from aclnn_array._core.array import Array
from aclnn_array._core.tracing import Placeholder, StandsForNumber

_UNBOUND = object()
_IMMUTABLE_TYPE = 1 << 8  # Of a class's `__flags__`.
# Python calls these without their names being in the code.
_IMPLICIT = ("__call__", "__getattr__", "__getitem__")
_MAX_DEPTH, _MAX_ITEMS = 2, 100


class Binding(NamedTuple):
    """A name and what it was bound to. It keeps no object alive whose dictionary has the name."""

    name: str
    value: Any
    read: Callable[[], Any]
    write: Callable[[Any], None]

    def holds(self) -> bool:
        now, before = self.read(), self.value
        if now is before:
            return True
        kind = type(now)
        return kind is type(before) and kind in (int, float, str) and repr(now) == repr(before)


def _read_cell(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return _UNBOUND


def _write_item(space: dict[str, Any], name: str, value: Any) -> None:
    if value is _UNBOUND:
        del space[name]
    else:
        space[name] = value


def _write_attribute(owner: Any, name: str, value: Any) -> None:
    if value is _UNBOUND:
        delattr(owner, name)
    else:
        setattr(owner, name, value)


def _write_bytes(x: np.ndarray[Any, Any], data: bytes) -> None:
    x[...] = np.ndarray(x.shape, x.dtype, data)


def _read_element(items: list[Any], index: int) -> Any:
    return items[index] if index < len(items) else _UNBOUND


def _write_element(items: list[Any], index: int, value: Any) -> None:
    items[index : index + 1] = [value]


def _items(x: Any) -> tuple[Any, list[tuple[Any, Any]]]:
    """The sequence or dictionary that has the contents of `x`, and the first items of that."""
    if type(x) in (list, tuple):
        return x, [*enumerate(x[:_MAX_ITEMS])]
    if type(x) is not dict and not issubclass(type(x), ModuleType | FunctionType):
        x = getattr(x, "__dict__", None) if type(x).__dictoffset__ else None
    return x, [*islice(x.items(), _MAX_ITEMS)] if type(x) is dict else []


def _is_data(x: Any) -> bool:
    return issubclass(type(x), (Array, StandsForNumber, float, complex, np.inexact))


def _is_traced(x: Any, depth: int = _MAX_DEPTH) -> bool:
    """Whether it is or holds an array of the running trace, and so is nothing from outside."""
    if type(x) is Array:
        return type(x._buffer) is Placeholder
    return depth > 0 and any(_is_traced(item, depth - 1) for _, item in _items(x)[1])


def _code_of(attribute: Any) -> list[FunctionType]:
    if isinstance(attribute, property):
        return [*parts_of(attribute.fget)[0], *parts_of(attribute.fset)[0]]
    if isinstance(attribute, cached_property):
        return parts_of(attribute.func)[0]
    return parts_of(attribute.__func__ if isinstance(attribute, classmethod) else attribute)[0]


class Watch:
    """Globals, closure cells, attributes and NumPy arrays, as they were before a function ran."""

    def __init__(self) -> None:
        #: By the id of what has the name, and the name.
        self.names: dict[tuple[int, str], Binding] = {}
        #: The bytes of NumPy arrays, by their ids.
        self.contents: dict[int, Binding] = {}
        #: Items a little deeper. Only a trace looks, for arrays and floats that it puts there.
        self.deeper: dict[tuple[int, Any], Binding] = {}

    def add(self, function: Any, objects: Iterable[Any]) -> list[FunctionType]:
        """Watch a call with these among its arguments. Gives the functions that were followed.

        They are the callable's, its arguments' and their methods, and helpers from their modules.
        """
        pending, owners = parts_of(function)
        for x in objects:
            functions, bound = parts_of(x)
            pending, owners = [*pending, *functions], [*owners, x, *bound]
        owners = [x for x in owners if not _is_traced(x)]
        followed: dict[FunctionType, None] = {}
        attributes = set(_IMPLICIT)
        while True:
            for owner in owners:
                pending += (f for x in self._attributes(owner, attributes) for f in _code_of(x))
            fresh = [f for f in pending if not is_library(f.__globals__.get("__name__"))]
            if not (fresh := [f for f in fresh if f not in followed]):
                return [*followed]
            followed |= dict.fromkeys(fresh)
            attributes.update(*(names_in(f.__code__).attributes for f in fresh))
            pending = [helper for f in fresh for helper in self._helpers(f)]

    def _helpers(self, function: FunctionType) -> list[FunctionType]:
        """Watch a function's variables. Gives those of its module's functions that they name."""
        code, space, helpers = function.__code__, function.__globals__, []
        cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        for name in sorted(names_in(code).variables):
            if (cell := cells.get(name)) is not None:
                write = partial(_write_attribute, cell, "cell_contents")
                value = self._note(cell, name, partial(_read_cell, cell), write)
            else:
                value = self._item(space, name)
            if any(f.__globals__ is space for f in parts_of(value)[0]):
                helpers += parts_of(value)[0]
        return helpers

    def _attributes(self, owner: Any, names: set[str]) -> list[Any]:
        """Watch the data of an object and of its classes. No property is run to get it."""
        self._array("a NumPy array", owner)
        kind = owner if isinstance(owner, type) else type(owner)
        module = owner.__name__ if kind is ModuleType else kind.__module__
        if kind is FunctionType or is_library(module):
            return []
        values = []
        if type(own := getattr(owner, "__dict__", None)) is dict:
            values += [self._item(own, name) for name in sorted(names.difference(_IMPLICIT))]
        for base in (base for base in kind.__mro__ if not base.__flags__ & _IMMUTABLE_TYPE):
            for name in sorted(names.intersection(vars(base))):
                if type(vars(base)[name]) is MemberDescriptorType:  # A slot.
                    holder, read = owner, partial(getattr, owner, name, _UNBOUND)
                else:
                    holder, read = base, partial(vars(base).get, name, _UNBOUND)
                write = partial(_write_attribute, holder, name)
                values.append(self._note(holder, name, read, write))
        return values

    def _item(self, space: dict[str, Any], name: str) -> Any:
        read, write = partial(space.get, name, _UNBOUND), partial(_write_item, space, name)
        return self._note(space, name, read, write)

    def _note(self, holder: Any, name: str, read: Any, write: Any) -> Any:
        value = read()
        if (id(holder), name) not in self.names and not _is_traced(value):
            self.names[id(holder), name] = Binding(name, value, read, write)
            self._array(name, value)
            self._look_inside(name, value)
        return value

    def _look_inside(self, name: str, x: Any, depth: int = _MAX_DEPTH) -> None:
        holder, items = _items(x)
        for key, value in items:
            if not (_is_data(value) or value is None or type(value) is int):
                if depth > 1:
                    self._look_inside(name, value, depth - 1)
            elif type(holder) is not tuple:
                listed = type(holder) is list
                read: Any = partial(_read_element if listed else dict.get, holder, key)
                write: Any = partial(_write_element if listed else _write_item, holder, key)
                self.deeper.setdefault((id(holder), key), Binding(name, value, read, write))

    def _array(self, name: str, x: Any) -> None:
        if isinstance(x, np.ndarray) and id(x) not in self.contents:
            self.contents[id(x)] = Binding(name, x.tobytes(), x.tobytes, partial(_write_bytes, x))

    def values(self) -> list[Any]:
        return [binding.value for binding in self.names.values()]

    def changes(self) -> list[Binding]:
        deeper = [x for x in self.deeper.values() if _is_data(x.value) or _is_data(x.read())]
        rebound = [x for x in (*self.names.values(), *deeper) if not x.holds()]
        return rebound + [x for x in self.contents.values() if x.read() != x.value]

    def undo_changes(self) -> bool:
        """Tells whether there were any."""
        changes, self.deeper = self.changes(), {}
        for binding in changes:
            binding.write(binding.value)
        return bool(changes)

    def forget_changes(self) -> None:
        """Stop watching what has changed."""
        if changed := {*map(id, self.changes())}:
            self.names = {key: x for key, x in self.names.items() if id(x) not in changed}
            self.contents = {key: x for key, x in self.contents.items() if id(x) not in changed}
