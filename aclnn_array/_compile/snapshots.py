"""Guards all that can be reached from an object which *escapes* into code that is not followed.

That code is a library's, or the user's own when a library or an operator calls it. Nobody sees what
it reads, so everything that it could read is guarded by value.
"""

from __future__ import annotations

import array
import gc
import io
import logging
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import _lru_cache_wrapper, partial
from types import (
    BuiltinFunctionType,
    CellType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    MethodWrapperType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any
from weakref import ProxyTypes, ref

import numpy as np

from aclnn_array._compile import places
from aclnn_array._compile.classify import (
    ATOMS,
    compares_by_identity,
    is_library,
    is_native,
    is_ours,
    is_random,
)
from aclnn_array._compile.guards import MAX_GUARDS, Guards
from aclnn_array._compile.places import CLASS_ITEM, FIELD, ITEM, SLOT, Access
from aclnn_array._compile.shared_memory import OVERWRITTEN
from aclnn_array._core.tracing import DRAWS, fixed

DICT_VIEWS: tuple[type, ...] = (type({}.keys()), type({}.values()), type({}.items()))
# Output, and objects whose state is no input to a computation.
_INERT = (logging.Logger, io.TextIOWrapper, type(threading.Lock()), type(threading.RLock()))
# Built-in types, and the attributes in which they keep other objects.
_FIELDS: dict[type, tuple[str, ...]] = {
    MethodType: ("__func__", "__self__"),
    BuiltinFunctionType: ("__self__",),
    MethodWrapperType: ("__self__",),
    partial: ("func", "args", "keywords"),
    property: ("fget", "fset", "fdel"),
    classmethod: ("__func__",),
    staticmethod: ("__func__",),
    slice: ("start", "stop", "step"),
    defaultdict: ("default_factory",),
}
_PLAIN_BASES = (object, SimpleNamespace, threading.local, _lru_cache_wrapper, *places.CONTAINERS)
_BY_COMPUTED_NAME = frozenset(("getattr", "vars", "globals", "eval", "exec", "__dict__"))
TOO_MANY = f"it reads more than {MAX_GUARDS:,} pieces of Python state"


def _names_in(code: CodeType) -> set[str]:
    """The globals, attributes and modules that the code could name."""
    names = {*code.co_names}
    for constant in code.co_consts:
        if type(constant) is CodeType:
            names |= _names_in(constant)
        else:
            parts = constant if type(constant) is tuple else (constant,)
            names.update(part for part in parts if type(part) is str)
    return names


def _is_bookkeeping(name: str, value: Any) -> bool:
    """Whether a class or module has this entry for Python's own ends, as `__annotations__`."""
    special = name.startswith("__") or name == "_abc_impl" or (name[0] == name[-1] == "_")
    return special and not isinstance(value, FunctionType | staticmethod | classmethod | property)


def _users_callables(values: Iterable[Any]) -> Iterator[Any]:
    for x in filter(callable, values):
        is_code = isinstance(x, FunctionType | type)
        if isinstance(x, MethodType | partial) or not is_library(x if is_code else type(x)):
            yield x


class Snapshots:
    def __init__(
        self,
        guards: Guards,
        has_written: Callable[[Any], bool],
        save_if_aliased: Callable[[Any], None],
    ) -> None:
        self._guards, self._has_written, self._save_if_aliased = (
            guards,
            has_written,
            save_if_aliased,
        )
        # A module is far too large to guard whole, so only names that escaped code uses are.
        self._names: set[str] = set()
        self._modules: dict[ModuleType, set[str]] = {}
        self._break_reason: str | None = None

    def escape(self, root: Any) -> str | None:
        """Gives the reason for a graph break, if something within reach cannot be guarded."""
        guards, pending = self._guards, [root]
        seen: dict[int, Any] = {}
        while pending and not self._break_reason:
            x = pending.pop()
            if type(x) is np.ndarray:
                if self._has_written(x):
                    return OVERWRITTEN
                self._save_if_aliased(x)
            if type(x) not in ATOMS and id(x) not in seen and id(x) not in guards.whole:
                seen[id(x)] = x
                pending += self._within(x)
                if guards.knows(x):
                    guards.whole.add(id(x))
            if len(guards) > MAX_GUARDS:
                self._break_reason = TOO_MANY
            if not pending:
                pending += self._named_in_modules()
        return self._break_reason

    def _read(self, access: Access, holder: Any, key: Any) -> Any:
        value = self._guards.read(access, holder, key)
        if access is not FIELD and access is not places.VIEWED and self._guards.knows(holder):
            self._guards.save(access, holder, key)
        return fixed(value)

    def named_by(self, code: CodeType, space: dict[str, Any]) -> list[Any]:
        """Guard the globals that the code names, and give their values."""
        names = _names_in(code)
        self._names |= names
        self._guards.add_root(space, "")
        if not names.isdisjoint(("globals", "eval", "exec")):
            names |= {name for name, value in space.items() if not _is_bookkeeping(name, value)}
        imported = [sys.modules[name] for name in code.co_names if name in sys.modules]
        return [*imported, *(self._read(ITEM, space, name) for name in sorted(names))]

    def _named_in_modules(self) -> list[Any]:
        found = []
        for module, done in self._modules.items():
            space, library = vars(module), is_library(module)
            names = self._names.intersection(space)
            if not library and not self._names.isdisjoint(_BY_COMPUTED_NAME):
                names |= {name for name, value in space.items() if not _is_bookkeeping(name, value)}
            for name in sorted(names - done):
                if not library:
                    self._guards.add_root(space, "")
                    found.append(self._read(ITEM, space, name))
                elif isinstance(space[name], ModuleType | BuiltinFunctionType) or is_random(
                    space[name]
                ):
                    found.append(space[name])
                elif is_random(getattr(space[name], "__self__", None)):
                    self._break_reason = DRAWS
            done |= names
        if np in self._modules and "random" in self._names and np.random not in self._modules:
            found.append(np.random)  # NumPy imports it on first use.
        return found

    def _within(self, x: Any) -> Iterable[Any]:
        """Guard the object itself, if it is known. Gives those that it refers to."""
        kind, known = type(x), self._guards.knows(x)
        if is_random(x):
            self._break_reason = DRAWS
            return ()
        if issubclass(kind, ModuleType):
            self._modules.setdefault(x, set())
            return ()
        if issubclass(kind, type):
            return self._within_class(x)
        if kind is FunctionType:
            return self._within_function(x)
        if issubclass(kind, (*_INERT, np.dtype, CodeType)):
            return ()
        if is_ours(kind) and not issubclass(kind, partial):
            self._guards.pin(x)
            space = getattr(x, "__dict__", {})
            if known and "__wrapped__" in space:
                return [self._read(FIELD, x, "__wrapped__")]
            return self._callbacks(x, space.values())
        if known:
            return self._within_known(x)
        if issubclass(kind, np.ndarray):
            return [x.base, *(x.flat if x.dtype == object else ())]
        return gc.get_referents(x)

    def _callbacks(self, wrapper: Any, held: Iterable[Any]) -> list[Any]:
        """The user's callables among what a library's object holds and never replaces."""
        found = [*_users_callables(held)]
        for x in found if self._guards.knows(wrapper) else ():
            self._guards.add_root(x, "")
        return found

    def _within_class(self, kind: type) -> Iterable[Any]:
        if is_library(kind):
            return ()
        names = [name for name, value in vars(kind).items() if not _is_bookkeeping(name, value)]
        self._guards.read(places.CLASS_SIZE, kind, None)
        values = [self._read(CLASS_ITEM, kind, name) for name in names]
        return [*values, *kind.__bases__, type(kind)]

    def _within_function(self, function: FunctionType) -> Iterable[Any]:
        guards = self._guards
        if guards.knows(function):
            guards.add_cells(function)
        cells = function.__closure__ or ()
        if is_library(function):
            # It may be a decorator's wrapper, or `singledispatch`, around the user's code.
            held = [*gc.get_referents(*cells), *vars(function).get("registry", {}).values()]
            return self._callbacks(function, held)
        fields = [
            self._read(FIELD, function, x) for x in ("__code__", "__defaults__", "__kwdefaults__")
        ]
        named = self.named_by(function.__code__, function.__globals__)
        return [*fields, *cells, *named, guards.namespace(function)]

    def _within_known(self, x: Any) -> Iterable[Any]:
        guards, kind = self._guards, type(x)
        if kind is CellType:
            return [self._read(SLOT, x, places.CELL_CONTENTS)]
        if issubclass(kind, (MappingProxyType, *DICT_VIEWS)):
            return [self._read(places.VIEWED, x, None)]
        if kind is ref:
            return [guards.learn_result(x, (), {}, x())]
        if compares_by_identity(x):  # It may be compared with another.
            guards.pin(x)
        found = [kind, guards.namespace(x)]
        for base in kind.__mro__:
            found += (self._read(FIELD, x, name) for name in _FIELDS.get(base, ()))
            if not is_native(base):
                slots = [slot for slot in vars(base).values() if type(slot) is MemberDescriptorType]
                found += (self._read(SLOT, x, slot) for slot in slots)
        native = next(base for base in kind.__mro__ if is_native(base))
        if places.base_of(x):
            found += guards.guard_contents(x)
        elif native in _PLAIN_BASES or native in _FIELDS:
            pass
        elif issubclass(kind, np.ndarray | bytearray | memoryview) or native is array.array:
            guards.guard_bytes(x)
            if issubclass(kind, np.ndarray) and x.dtype == object:
                guards.guard_objects(x.flat, x)
                found += x.flat
        elif issubclass(kind, Iterator):
            self._break_reason = (
                f"it advances {guards.label(x)}, an iterator that outlasts the call"
            )
        elif _cannot_change(x, native):
            guards.pin(x)
            found += self._callbacks(x, gc.get_referents(x))
        else:
            self._break_reason = f"it uses {guards.label(x)}, whose state cannot be guarded"
        return found


def _cannot_change(x: Any, native: type) -> bool:
    """Whether a native object is a value, as a date is, or a library's function or descriptor."""
    is_value = (
        isinstance(x, Hashable) and not compares_by_identity(x) and not issubclass(native, np.void)
    )
    is_code = hasattr(native, "__get__") or (callable(x) and is_library(native))
    return (is_value or is_code or native.__name__ == "PyCapsule") and native not in ProxyTypes
