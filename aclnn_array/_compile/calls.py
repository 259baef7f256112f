"""Calls made by a traced function: into the user's code, which is followed, and into libraries."""

from __future__ import annotations

import functools
import io
import itertools
import logging
import math
import operator
import os
import sys
import warnings
from collections import deque
from collections.abc import Callable
from contextvars import ContextVar
from functools import _lru_cache_wrapper, partial
from types import (
    BuiltinFunctionType,
    CodeType,
    FunctionType,
    GeneratorType,
    MethodDescriptorType,
    MethodType,
    MethodWrapperType,
    ModuleType,
    WrapperDescriptorType,
)
from typing import Any
from weakref import ref

import numpy as np

from aclnn_array._compile import places
from aclnn_array._compile.classify import (
    MISSING,
    Wrapper,
    is_constant,
    is_library,
    is_ours,
    is_random,
)
from aclnn_array._compile.floats import FloatTrace
from aclnn_array._compile.objects import Objects, is_users
from aclnn_array._compile.places import FIELD, ITEM
from aclnn_array._core.array import Array, arrays_within
from aclnn_array._core.nesting import mapped
from aclnn_array._core.tracing import DRAWS, plain


def _ids(*functions: Any) -> frozenset[int]:
    return frozenset(map(id, functions))


# These read only their arguments' types, or only store their arguments, so they need no guards.
_NON_READING = _ids(
    isinstance, issubclass, callable, partial, MethodType, slice, staticmethod, property
)
# These iterate over their arguments from the given position on, and do not read the items.
_ITERATE_FROM = {
    **dict.fromkeys(_ids(zip, enumerate, list, tuple, itertools.chain, itertools.product), 0),
    **dict.fromkeys(_ids(map, functools.reduce, itertools.starmap), 1),
}
# These use numbers only through operators, so they can be given symbolic floats.
_ARITHMETIC = _ids(abs, min, max, sum, pow, round, divmod, int, bool, *vars(operator).values())
_ARITHMETIC |= _ids(math.floor, math.ceil, math.trunc)
_LOOKUPS = _ids(os.getenv)
_LAZY = (GeneratorType, zip, map, enumerate, itertools.chain, itertools.product, itertools.starmap)
_BOUND = (BuiltinFunctionType, MethodWrapperType)
_UNBOUND = (MethodDescriptorType, WrapperDescriptorType)
_LOGGING = ("append", "appendleft", "add", "extend")
# On a container that the function made, these look at no item.
_MOVING = ("append", "appendleft", "insert", "popleft", "popitem", "clear", "copy", "reverse")
_VIEWS = ("keys", "values", "items")


def is_output(f: Any) -> bool:
    owner = f.__self__ if type(f) in (MethodType, BuiltinFunctionType) else None
    if isinstance(owner, io.IOBase):
        return f.__name__ in ("write", "writelines", "flush")
    is_logging = type(f) is FunctionType and f.__globals__ is vars(logging)
    return f is print or f is warnings.warn or is_logging or isinstance(owner, logging.Logger)


def needs_callers_frame(f: Any) -> bool:
    return f is super or f is locals or f is sys._getframe or f is breakpoint or is_output(f)


class Calls(Objects):
    float_trace: FloatTrace
    graph_break: Callable[[str], None]
    instrument: Callable[[CodeType], CodeType]
    following: bool
    #: Logs, and the lists and dictionaries that went into them.
    entries: list[tuple[Any, Any]]

    def call(self, f: Any, /, *args: Any, **keywords: Any) -> Any:
        return self.apply(f, args, keywords)

    def apply(self, f: Any, args: tuple[Any, ...], keywords: Any, counts: bool = False) -> Any:
        kind, read = type(f), self.guards.read
        if not self.following or is_output(f):
            return f(*args, **keywords)
        if kind is FunctionType and not is_library(f):
            return self._followed(f)(*args, **keywords)
        if kind is MethodType:
            return self.apply(
                read(FIELD, f, "__func__"), (read(FIELD, f, "__self__"), *args), keywords
            )
        if f is operator.call and args:
            return self.apply(args[0], args[1:], keywords, counts)
        if isinstance(f, Wrapper):
            return self.apply(read(FIELD, f, "__wrapped__"), args, keywords)
        if method := self.special(f, "__call__"):
            return self.apply(method, args, keywords)
        if isinstance(f, partial):
            args = (*self.iterable(read(FIELD, f, "args")), *args)
            keywords = {**self.mapping(read(FIELD, f, "keywords")), **keywords}
            return self.apply(read(FIELD, f, "func"), args, keywords)
        if kind.__call__ is type.__call__ and not is_library(f):
            return self._instantiate(f, args, keywords)
        if kind in _BOUND and not isinstance(owner := read(FIELD, f, "__self__"), ModuleType):
            result = self._method(owner, f.__name__, args, keywords, counts)
        elif kind in _UNBOUND and args:
            result = self._method(args[0], f.__name__, args[1:], keywords, counts)
        else:
            result = self._function(f, args, keywords)
        return self._opaque(f, args, keywords) if result is MISSING else result

    def _followed(self, f: FunctionType) -> FunctionType:
        guards = self.guards
        code, defaults, named = f.__code__, f.__defaults__, f.__kwdefaults__
        if guards.knows(f):
            guards.read(FIELD, f, "__code__")
            guards.add_cells(f)
            if defaults:
                defaults = (*self.iterable(guards.read(FIELD, f, "__defaults__")),)
            if named:
                named = self.mapping(guards.read(FIELD, f, "__kwdefaults__"))
        copy = FunctionType(
            self.instrument(code), f.__globals__, f.__name__, defaults, f.__closure__
        )
        copy.__kwdefaults__, copy.__qualname__ = named, f.__qualname__
        return copy

    def _instantiate(self, kind: type, args: tuple[Any, ...], keywords: Any) -> Any:
        new, init = self.attribute(kind, "__new__"), self.in_class(kind, "__init__")
        if is_users(new):
            x = self.apply(new, (kind, *args), keywords)
        elif new is object.__new__ and (is_users(init) or not (args or keywords)):
            x = new(kind)
        else:
            return self._opaque(kind, args, keywords)
        if (
            isinstance(x, kind)
            and (init := self.in_class(type(x), "__init__")) is not object.__init__
        ):
            self.apply(init, (x, *args), keywords)
        return x

    def _function(self, f: Any, args: tuple[Any, ...], keywords: Any) -> Any:
        """The result of a library's function whose reads are known exactly. Or else `MISSING`."""
        if id(f) in _NON_READING or (f is tuple.__new__ and type(args[-1]) is tuple):
            return f(*args, **keywords)
        if (type(f) in (_lru_cache_wrapper, ref) and self.guards.knows(f)) or id(f) in _LOOKUPS:
            return self._lookup(f, args, keywords)
        if (first := _ITERATE_FROM.get(id(f))) is not None:
            last = first + 1 if f in (enumerate, functools.reduce) else len(args)
            callbacks = [partial(self.call, callback) for callback in args[:first]]
            return f(*callbacks, *map(self.iterable, args[first:last]), *args[last:], **keywords)
        match [] if keywords or type(f) not in (type, BuiltinFunctionType) else args:
            case [x] if f is type:
                return type(plain(x))
            case [x] if f is len:
                return self.length(x)
            case [x] if f is id:
                self.guards.pin(x)
                return id(x)
            case [x] if f is vars and not isinstance(x, type | ModuleType):
                return self.guards.namespace(x) or vars(x)
            case [x] if f is reversed and type(x) in (list, tuple) and self.guards.knows(x):
                return self.backwards(x)
            case [x] if f is dict and type(x) is dict:
                return dict(self.mapping(x))
            case [x] if f is iter:
                return iter(self.iterable(x))
            case [x, *_] if f is next and type(x) in _LAZY and not self.guards.knows(x):
                return next(*args)
            case [x, str(name)] if f is getattr:
                return self.attribute(x, name)
            case [x, str(name), *default] if f is getattr or f is hasattr:
                return self._optional_attribute(x, name, *default)
            case [x, str(name), value] if f is setattr:
                return self.set_attribute(x, name, value)
        return MISSING

    def _optional_attribute(self, x: Any, name: str, default: Any = MISSING) -> Any:
        try:
            value = self.attribute(x, name)
        except AttributeError:
            return False if default is MISSING else default
        return True if default is MISSING else value

    def _lookup(self, f: Any, args: tuple[Any, ...], keywords: Any) -> Any:
        def key(x: Any) -> Any:
            return x if self.guards.knows(x) else self.key(x)  # The guard hashes a known one anew.

        args, keywords = (*map(key, args),), {name: key(x) for name, x in keywords.items()}
        result = f(*args, **keywords)
        return self.guards.learn_result(f, args, keywords, result) if self.following else result

    def _method(self, x: Any, name: str, args: Any, keywords: Any, counts: bool) -> Any:
        """As `_function`, for a method that is written in C."""
        base, known = places.base_of(x), self.guards.knows(x)
        is_dictionary = isinstance(x, dict)
        match [] if keywords else [name, *args]:
            case ["__getattribute__", str(attribute)]:
                return self.plain_attribute(x, attribute)
            case ["__setattr__", str(attribute), value]:
                return self.set_plain_attribute(x, attribute, value)
            case ["__init__"] if base is None:
                return None
            case ["get"] | ["get", _] if type(x) is ContextVar:
                return self._lookup(ContextVar.get, (x, *args), {})
            case ["__getitem__", key] if is_dictionary:
                return self.dictionary_item(x, key, counts)
            case ["__setitem__", key, value] if is_dictionary:
                return self.write(ITEM, x, self.key(key), value)
            case ["get" | "setdefault", key, *rest] if is_dictionary and len(rest) < 2:
                if (value := self.entry(x, key, counts and name == "get")) is MISSING:
                    value = rest[0] if rest else None
                    if name == "setdefault":
                        self.write(ITEM, x, self.key(key), value)
                return value
            case [_] if is_dictionary and name in _VIEWS:
                return getattr(base, name)(x)  # Nothing is read until the view is.
            case [_, value] if known and name in _LOGGING and self.logs(x, value):
                return getattr(base, name)(x, self.logged(x, value))
            case ["extend", items] if base in (list, deque) and not known:
                return base.extend(x, self.iterable(items))
            case [_, *_] if (
                base and not known and (name in _MOVING or (name, base) == ("pop", list))
            ):
                return getattr(base, name)(x, *args)
        return MISSING

    def logs(self, log: Any, value: Any) -> bool:
        """Whether adding `value` to a known container is only logging."""
        return type(log) in (list, deque, set) and self._is_plain(value)

    def logged(self, log: Any, value: Any) -> Any:
        """Note that `value` goes into a log, and give what to put there."""
        self.guards.before_logging(log)
        if is_constant(value):
            return mapped(value, plain)
        self.entries.append((log, value))
        return self.specialised(value)

    def end_call(self) -> None:
        """A list that was plain when it was logged may have been given an array since."""
        for log, value in self.entries:
            if not self._is_plain(value):
                self.escape(log)
        self.guards.end_statement()

    def _is_plain(self, x: Any) -> bool:
        if type(x) is tuple or (type(x) in (list, dict) and not self.guards.knows(x)):
            return all(map(self._is_plain, places.contents(x)))
        return type(x) is not Array and (is_constant(x) or isinstance(x, type))

    def _escaping(self, x: Any) -> Any:
        """An argument for a library. Only the items that it takes from an iterator escape."""
        if type(x) in _LAZY and not self.guards.knows(x):
            return (self.escape(item) for item in x)
        return self.escape(x)

    def _opaque(self, f: Any, args: tuple[Any, ...], keywords: Any) -> Any:
        """Call what cannot be followed, after guarding all that it could read."""
        ours = is_ours(f) or (args and type(args[0]) is Array)
        if is_random(f):
            self.graph_break(DRAWS)
        if id(f) in _ARITHMETIC and f in (sum, min, max) and len(args) == 1:
            args = ([*self.iterable(args[0])],)
            if f is sum and not keywords and all(type(plain(x)) in (int, float) for x in args[0]):
                return self._sum(args[0])
        elif ours and args and getattr(f, "__name__", "") in ("asarray", "array"):
            args = (self.unpacked(args[0]), *args[1:])
        self.escape(f)
        args, keywords = (
            (*map(self._escaping, args),),
            {k: self._escaping(x) for k, x in keywords.items()},
        )
        takes_variables = ours or id(f) in _ARITHMETIC or isinstance(f, np.ufunc)
        if not takes_variables and not arrays_within(args):
            args, keywords = self.specialised((args, keywords))
        return f(*args, **keywords)

    def _sum(self, numbers: list[Any]) -> Any:
        """Python's `sum` compensates for rounding with real floats, but not with symbolic ones."""
        if not any(map(self.float_trace.owns, numbers)):
            return sum(numbers)
        return self.float_trace.compute(lambda *terms: sum(terms), *numbers)
