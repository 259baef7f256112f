"""Tells a library's objects from the user's, and constants from objects that can change."""

from __future__ import annotations

import os
import random
import sys
from functools import lru_cache
from operator import is_
from types import BuiltinFunctionType, EllipsisType, FunctionType, ModuleType, NoneType
from typing import Any

import numpy as np

from aclnn_array._compile.floats import FLOAT_TYPES, SymbolicFloat
from aclnn_array._core.array import Array
from aclnn_array._core.callers import Author, author_of
from aclnn_array._core.device import Device

#: The value of a name that is not bound.
MISSING = object()

_DEPENDENCIES = frozenset(("numpy", "ml_dtypes", "array_api_compat"))
_IMMUTABLE_TYPE = 1 << 8  # Of a class's `__flags__`.
_NUMPY_INTEGERS = {np.dtype(code).type for code in np.typecodes["AllInteger"]}
#: Types whose equal values are interchangeable.
EXACT = frozenset((NoneType, EllipsisType, bool, int, str, bytes, np.bool_, *_NUMPY_INTEGERS))
#: Types whose instances hold no other object, and whose Python side never changes.
ATOMS = frozenset((*EXACT, *FLOAT_TYPES, range, object, SymbolicFloat, Array, Device))
_GENERATORS = (random.Random, np.random.Generator, np.random.RandomState, np.random.BitGenerator)
_RANDOM_MODULES = ("numpy.random.", "random.", "secrets.", "uuid.")


class Wrapper:
    """A callable that only passes calls on, so a trace may follow its `__wrapped__` instead."""


def is_ours(x: Any) -> bool:
    """Whether a class or function is this package's."""
    return author_of(str(getattr(x, "__module__", ""))) is Author.LIBRARY


@lru_cache(4096)
def _is_library(module: str) -> bool:
    package = module.partition(".")[0]
    if package not in sys.stdlib_module_names:
        return author_of(package) is Author.LIBRARY or package in _DEPENDENCIES
    # A module of the user's may have the name of a standard one.
    file = getattr(sys.modules.get(package), "__file__", None)
    return file is None or not file.endswith(".py") or author_of(file=file) is Author.PYTHON


def is_library(x: Any) -> bool:
    """Whether a module, class or function is Python's, NumPy's or ours, and so is not followed."""
    if type(x) is FunctionType:
        return _is_library(str(x.__globals__.get("__name__")))
    if issubclass(type(x), ModuleType):
        return _is_library(str(vars(x).get("__name__")))
    if x.__flags__ & _IMMUTABLE_TYPE:
        return True
    # A class that `exec` or `make_dataclass` made claims a library's module, but is not in it.
    module = str(getattr(x, "__module__", ""))
    return _is_library(module) and (
        is_ours(x) or getattr(sys.modules.get(module), x.__name__, None) is x
    )


def is_native(kind: type) -> bool:
    """Whether a class is written in C, so that its instances may hold what Python cannot see."""
    made_in_c = type(vars(kind).get("__new__")) is BuiltinFunctionType
    return made_in_c or bool(kind.__flags__ & _IMMUTABLE_TYPE)


def compares_by_identity(x: Any) -> bool:
    kind: Any = type(x)
    return kind.__eq__ is object.__eq__


def is_random(x: Any) -> bool:
    """Whether it is a generator of random numbers, or a library's function that uses one."""
    if issubclass(type(x), _GENERATORS) or x is os.urandom:
        return True
    is_function = callable(x) and not isinstance(x, type) and is_native(type(x))
    return is_function and f"{getattr(x, '__module__', '')}.".startswith(_RANDOM_MODULES)


def is_constant(x: Any) -> bool:
    """Whether it is an atom, a dtype or a tuple of such."""
    kind = type(x)
    return (
        kind in ATOMS or issubclass(kind, np.dtype) or (kind is tuple and all(map(is_constant, x)))
    )


def same(a: Any, b: Any) -> bool:
    """Whether they are one object, or constants that no computation can tell apart."""
    kind = type(a)
    if a is b or kind is not type(b):
        return a is b
    if kind is tuple:
        return len(a) == len(b) and all(map(same, a, b))
    if kind in FLOAT_TYPES or kind is range:
        return repr(a) == repr(b)
    return kind in EXACT and bool(a == b)


def all_same(now: list[Any], before: list[Any]) -> bool:
    """Whether two lists have the same items, except where `before` has `MISSING`."""
    return len(now) == len(before) and (
        all(map(is_, now, before))
        or all(b is MISSING or same(a, b) for a, b in zip(now, before, strict=True))
    )
