"""Finds the arrays that a script's global variables lead to."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from types import FunctionType, MemberDescriptorType, ModuleType
from typing import Any, NamedTuple

import numpy as np

import aclnn_array as xp
from aclnn_array._core import dtypes as dt
from aclnn_array._core.callers import author_of
from aclnn_array_conformance._scripts.sites import OURS

_DTYPES = frozenset(dt.all_dtypes())
_PLAIN = frozenset({bool, int, float, complex, str, bytes, type(None)})
_MAX_NAME = 200


class Variable(NamedTuple):
    #: The expression that reaches it.
    name: str
    value: Any
    #: Whether the way to it goes through anything but lists, tuples and dictionaries.
    is_attribute: bool = False
    #: Whether it goes through a library's private attribute, where NumPy's arrays may be scratch.
    is_private: bool = False

    def member(self, suffix: str, value: Any) -> Variable:
        name = self.name + suffix
        if self.is_attribute and len(name) > _MAX_NAME:  # As in a long linked list.
            name = f"{name[: _MAX_NAME // 2]}...{name[-_MAX_NAME // 2 :]}"
        return self._replace(name=name, value=value)


def is_array(value: object) -> bool:
    if issubclass(type(value), np.ndarray):
        return np.asarray(value).dtype.newbyteorder("=") in _DTYPES
    return type(value) is xp.Array


def is_array_or_scalar(value: object) -> bool:
    """NumPy has scalars where we have 0-d arrays."""
    return is_array(np.asarray(value) if issubclass(type(value), np.generic) else value)


def _label(key: object, position: int) -> str:
    """Other keys may print as an address, which differs from run to run."""
    parts = key if isinstance(key, tuple) else (key,)
    plain = str | bytes | int | float | np.generic | np.dtype | type | None
    return repr(key) if all(isinstance(part, plain) for part in parts) else f"key {position}"


def _items(owner: Variable) -> list[Variable]:
    value = owner.value
    pairs = value.items() if isinstance(value, dict) else enumerate(value)
    return [
        owner.member(f"[{_label(key, position)}]", item)
        for position, (key, item) in enumerate(list(pairs))
        if type(item) not in _PLAIN
    ]


def stored_attributes(value: Any) -> dict[str, Any]:
    """What is in its `__dict__` and slots. No property or `__getattr__` is run."""
    found: dict[str, Any] = {}
    with suppress(AttributeError, TypeError):
        found |= object.__getattribute__(value, "__dict__")
    for kind in type(value).__mro__:
        for name, slot in vars(kind).items() if "__slots__" in vars(kind) else ():
            if type(slot) is MemberDescriptorType:
                with suppress(AttributeError):
                    found[name] = slot.__get__(value)
    return found


def _attributes(owner: Variable, user_modules: set[str]) -> list[Variable]:
    value, kind = owner.value, type(owner.value)
    owner = owner._replace(is_attribute=True)
    if issubclass(kind, deque):
        return _items(owner)
    stored = stored_attributes(value)
    is_namespace = issubclass(kind, ModuleType | type)
    home = stored.get("__module__", stored.get("__name__")) if is_namespace else kind.__module__
    is_users = str(home) in user_modules
    # What this package's own objects hold, such as a compiled function's, differs by device.
    if not is_users and (is_namespace or kind is FunctionType or author_of(str(home)) in OURS):
        return []
    return [
        owner.member(f".{name}", item)._replace(
            is_private=owner.is_private or (not is_users and str(name).startswith("_"))
        )
        for name, item in stored.items()
        if type(item) not in _PLAIN and not str(name).startswith("__")
    ]


def global_arrays(
    variables: dict[str, Any], user_modules: set[str], beside_numpy: bool = False
) -> Iterator[Variable]:
    """Each container or object is entered once, and containers before objects.

    With `beside_numpy`, it finds the same whether the arrays are ours or NumPy's.
    """
    pending = [
        Variable(n, v) for n, v in reversed(variables.items()) if not str(n).startswith("__")
    ]
    objects: deque[Variable] = deque()
    entered = {id(sys.modules["__main__"])}
    while pending or objects:
        if not pending:
            pending = _attributes(objects.popleft(), user_modules)[::-1]
            continue
        found = pending.pop()
        if (is_array_or_scalar if beside_numpy else is_array)(found.value):
            if not found.is_private or (type(found.value) is xp.Array and not beside_numpy):
                yield found
        elif id(found.value) not in entered:
            entered.add(id(found.value))
            if issubclass(type(found.value), list | tuple | dict):
                pending += reversed(_items(found))
            if type(found.value) not in (list, tuple, dict):
                objects.append(found)
