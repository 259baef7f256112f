"""Python's rules for attributes and items, carried out step by step so that each is guarded."""

from __future__ import annotations

from collections import OrderedDict, defaultdict, deque, namedtuple
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import count
from types import (
    ClassMethodDescriptorType,
    FunctionType,
    GetSetDescriptorType,
    MappingProxyType,
    MemberDescriptorType,
    MethodDescriptorType,
    MethodType,
    ModuleType,
    WrapperDescriptorType,
)
from typing import Any

import numpy as np

from aclnn_array._compile import places
from aclnn_array._compile.classify import (
    ATOMS,
    MISSING,
    Wrapper,
    compares_by_identity,
    is_constant,
    is_library,
    is_ours,
)
from aclnn_array._compile.floats import FLOAT_TYPES
from aclnn_array._compile.guards import Guards
from aclnn_array._compile.places import CLASS_ITEM, ELEMENT, FIELD, ITEM, LENGTH, SLOT, Access
from aclnn_array._compile.snapshots import DICT_VIEWS
from aclnn_array._core.nesting import mapped
from aclnn_array._core.tracing import fixed

#: A container with more items is guarded in one piece, so a change to a float in it is a new trace.
MAX_UNPACKED = 256
_NATIVE_METHODS = (MethodDescriptorType, WrapperDescriptorType, ClassMethodDescriptorType)
_TUPLE_FIELD = type(namedtuple("_", "x").x)  # type: ignore[attr-defined]
_ARRAY_FORM = frozenset(("shape", "ndim", "size", "dtype", "itemsize", "nbytes", "strides"))
_SEQUENCES = (list, tuple, deque)


def is_users(method: Any) -> bool:
    """Whether what a class has for a special method is the user's code."""
    return isinstance(method, Wrapper) or (type(method) is FunctionType and not is_library(method))


def _defines(kind: type, name: str) -> bool:
    return any(name in vars(base) for base in kind.__mro__)


class Objects:
    """The part of `Follower` that handles objects. Its subclasses provide the members below."""

    guards: Guards
    call: Callable[..., Any]
    escape: Callable[[Any], Any]
    specialised: Callable[[Any], Any]
    has_written: Callable[[Any], bool]

    def in_class(self, kind: type, name: str, after: type | None = None) -> Any:
        """What a class or its bases define, with no descriptor run."""
        bases = kind.__mro__[kind.__mro__.index(after) + 1 :] if after else kind.__mro__
        for base in bases:
            if is_library(base):
                found = vars(base).get(name, MISSING)
            else:
                found = self.guards.read(CLASS_ITEM, base, name)
            if found is not MISSING:
                return found
        return MISSING

    def special(self, x: Any, name: str) -> Any:
        """A special method of `x`, if it is the user's code. Otherwise None."""
        if is_library(type(x)):
            return None
        method = self.in_class(type(x), name)
        return MethodType(method, x) if is_users(method) else None

    def _is_native(self, x: Any, name: str) -> bool:
        """Whether `x` is a container with the built-in type's own method of this name."""
        base = places.base_of(x)
        return base is not None and getattr(type(x), name, None) is getattr(base, name, MISSING)

    def _bound(self, found: Any, x: Any, kind: type) -> Any:
        """What an entry of a class gives for the instance `x`, or for the class if that is None."""
        sort, read = type(found), self.guards.read
        if sort in ATOMS or not _defines(sort, "__get__"):
            return found
        if sort is staticmethod:
            return read(FIELD, found, "__func__")
        if sort is classmethod:
            return MethodType(read(FIELD, found, "__func__"), kind)
        if get := self.special(found, "__get__"):
            return self.call(get, x, kind)
        if x is None or sort in (FunctionType, *_NATIVE_METHODS) or isinstance(found, Wrapper):
            return found.__get__(x, kind)
        if sort is property and found.fget:
            return self.call(read(FIELD, found, "fget"), x)
        if sort is cached_property and (space := self.guards.namespace(x)) is not None:
            value = self.call(self.attribute(found, "func"), x)
            self.write(ITEM, space, found.attrname, value)
            return value
        if sort in (MemberDescriptorType, _TUPLE_FIELD) or (
            sort is GetSetDescriptorType and kind is FunctionType
        ):
            value = read(SLOT, x, found)
            return found.__get__(x, kind) if value is MISSING else value
        if not hasattr(found, "cache_info"):  # An `lru_cache` binds as a function does.
            self.escape((found, x))
        return found.__get__(x, kind)

    def attribute(self, x: Any, name: str, counts: bool = False) -> Any:
        kind = type(x)
        if kind in ATOMS or (is_ours(kind) and not isinstance(x, Wrapper)):
            return getattr(x, name)
        if kind is super:
            return self._inherited(x, name)
        if kind is np.ndarray and name in _ARRAY_FORM:
            return self.guards.read(FIELD, x, name)
        if issubclass(kind, ModuleType) and is_library(x):
            value = getattr(x, name)
            if places.base_of(value) in (list, dict) or type(value).__name__ == "_Environ":
                self.guards.add_root(value, name)
            return value
        try:
            if method := self.special(x, "__getattribute__"):
                return self.call(method, name)
            return self.plain_attribute(x, name, counts)
        except AttributeError:
            if method := self.special(x, "__getattr__"):
                return self.call(method, name)
            if (method := self.in_class(kind, "__getattr__")) is MISSING:
                raise
        if type(method) in _NATIVE_METHODS and places.base_of(x) is dict:
            return self.call(method, x, name)  # As after `__getattr__ = dict.get`.
        return getattr(self.escape(x), name)

    def _inherited(self, proxy: Any, name: str) -> Any:
        x, kind = proxy.__self__, proxy.__self_class__
        if (found := self.in_class(kind, name, proxy.__thisclass__)) is MISSING:
            return getattr(proxy, name)
        return self._bound(found, None if x is kind else x, kind)

    def plain_attribute(self, x: Any, name: str, counts: bool = False) -> Any:
        """As `object.__getattribute__`, and its like for classes and modules."""
        kind, guards = type(x), self.guards
        if name == "__class__":
            return kind
        is_class = issubclass(kind, type)
        space = None if is_class else guards.namespace(x)
        if name == "__dict__" and space is not None:
            return space
        found = self.in_class(kind, name)
        if found is not MISSING and _defines(type(found), "__set__"):
            if is_class and type(found) is GetSetDescriptorType and name != "__dict__":
                return getattr(x, name)
            if counts and type(found) is MemberDescriptorType:
                guards.read(SLOT, x, found, counts=True)
                return found.__get__(x, kind)
            return self._bound(found, x, kind)
        if is_class:
            if counts and type(vars(x).get(name)) is int:
                return guards.read(CLASS_ITEM, x, name, counts=True)
            if (own := self.in_class(x, name)) is not MISSING:
                return self._bound(own, None, x)
        elif space is not None:
            own = guards.read(ITEM, space, name, counts=counts)
            if own is not MISSING:
                return own
        if found is not MISSING:
            return self._bound(found, x, kind)
        if issubclass(kind, ModuleType) and space and "__getattr__" in space:
            return self.call(guards.read(ITEM, space, "__getattr__"), name)
        native: Any = object if self.special(x, "__getattribute__") else kind
        value = native.__getattribute__(x, name)
        self.escape(x)  # Its type looks attributes up in C, as a bound method or a proxy does.
        return value

    def write(self, access: Access, holder: Any, key: Any, value: Any) -> None:
        """Store in a place, or with `MISSING` delete from it."""
        if self.guards.knows(holder):
            before = self.guards.before_write(access, holder, key)
            value = self.specialised(value)
            if type(value) is tuple and type(before) is tuple:  # They may be equal by chance.
                self.escape((before, value))
        access.write(holder, key, value)

    def set_attribute(self, x: Any, name: str, value: Any) -> None:
        special, args = ("__delattr__", ()) if value is MISSING else ("__setattr__", (value,))
        method = self.in_class(type(x), special)
        if type(method) is WrapperDescriptorType and method.__name__ == special:
            self.set_plain_attribute(x, name, value)
        else:
            self.call(method, x, name, *args)

    def set_plain_attribute(self, x: Any, name: str, value: Any) -> None:
        kind, deletes = type(x), value is MISSING
        found = self.in_class(kind, name)
        if is_ours(kind):
            pass
        elif type(found) is MemberDescriptorType:
            return self.write(SLOT, x, found, value)
        elif type(found) is property and found.fset and not deletes:
            return self.call(self.guards.read(FIELD, found, "fset"), x, value)  # type: ignore[no-any-return]
        elif found is not MISSING and _defines(type(found), "__set__"):
            if not deletes and (method := self.special(found, "__set__")):
                return self.call(method, x, value)  # type: ignore[no-any-return]
        elif issubclass(kind, type):
            return self.write(CLASS_ITEM, x, name, value)
        elif (space := self.guards.namespace(x)) is not None and (not deletes or name in space):
            return self.write(ITEM, space, name, value)
        self.escape((x, found, value))
        native: Any = next(base for base in kind.__mro__ if is_library(base))
        if deletes:
            return native.__delattr__(x, name)  # type: ignore[no-any-return]
        return native.__setattr__(x, name, self.specialised(value))  # type: ignore[no-any-return]

    def key(self, x: Any) -> Any:
        """`x` is about to be hashed and compared."""
        if type(x) in ATOMS:
            return fixed(x)
        if compares_by_identity(x):
            self.guards.pin(x)
            return x
        return self.escape(self.specialised(x))

    def entry(self, x: Any, key: Any, counts: bool = False) -> Any:
        """A dictionary's value, or `MISSING`."""
        return self.guards.read(ITEM, x, self.key(key), counts=counts)

    def item(self, x: Any, key: Any, counts: bool = False) -> Any:
        if method := self.special(x, "__getitem__"):
            return self.call(method, key)
        if type(x) is MappingProxyType:
            return self.item(self.guards.read(places.VIEWED, x, None), key)
        if isinstance(x, dict) and self._is_native(x, "__getitem__"):
            return self.dictionary_item(x, key, counts)
        key = self.escape(key)
        if type(x) in ATOMS or isinstance(x, type):
            return x[key]
        if self._is_native(x, "__getitem__") and (elements := self._elements(x, key, counts)):
            return elements[0]
        if type(x) is np.ndarray and x.dtype.kind in "biufc" and self.guards.knows(x):
            if self.has_written(x):
                return self.escape(x)[key]
            own = mapped(key, lambda part: part.copy() if isinstance(part, np.ndarray) else part)
            try:
                return self.guards.read_part(x, own)
            except IndexError:
                pass
        return (x if self._is_new_container(x) else self.escape(x))[key]

    def _is_new_container(self, x: Any) -> bool:
        return type(x) in places.CONTAINERS and not self.guards.knows(x)

    def dictionary_item(self, x: Any, key: Any, counts: bool = False) -> Any:
        if (value := self.entry(x, key, counts)) is not MISSING:
            return value
        if type(x) is defaultdict and x.default_factory:
            value = self.call(self.guards.read(FIELD, x, "default_factory"))
            if not (counts and type(value) is int and self.guards.knows(x)):
                self.write(ITEM, x, self.key(key), value)
            return value
        if method := self.special(x, "__missing__"):
            return self.call(method, key)
        if isinstance(x, defaultdict):
            self.escape(x)
        return dict.__getitem__(x, self.key(key))

    def _elements(self, x: Any, key: Any, counts: bool) -> list[Any]:
        """A list with `x[key]` for a known sequence, or an empty one if that is not so simple."""
        if (type(x) not in _SEQUENCES and not isinstance(x, tuple)) or not self.guards.knows(x):
            return []
        if type(key) is int or isinstance(key, np.integer):
            value = self.guards.read(ELEMENT, x, int(key), counts=counts)
            return [] if value is MISSING else [value]
        if type(key) is not slice or type(x) is deque or len(range(len(x))[key]) > MAX_UNPACKED:
            return []
        indices = range(self.guards.read(LENGTH, x, None))[key]
        return [places.base_of(x)([self.guards.read(ELEMENT, x, index) for index in indices])]

    def set_item(self, x: Any, key: Any, value: Any) -> None:
        special, args = ("__delitem__", ()) if value is MISSING else ("__setitem__", (value,))
        if method := self.special(x, special):
            self.call(method, key, *args)
        elif isinstance(x, dict) and args and self._is_native(x, special):
            self.write(ITEM, x, self.key(key), value)
        elif type(x) is list and args and type(key) is int and -len(x) <= key < len(x):
            self.write(ELEMENT, x, key, value)
        else:
            self.escape((key, *args, None if self._is_new_container(x) else x))
            args = (*map(self.specialised, args),) if self.guards.knows(x) else args
            if args:
                x[key] = args[0]
            else:
                del x[key]

    def length(self, x: Any) -> Any:
        if method := self.special(x, "__len__"):
            return self.call(method)
        if (type(x) is np.ndarray and x.ndim) or self._is_native(x, "__len__"):
            return self.guards.read(LENGTH, x, None)
        return len(self.escape(x))

    def _each_element(self, x: Any) -> Iterator[Any]:
        for index in count():
            if (value := self.guards.read(ELEMENT, x, index)) is MISSING:
                return
            yield value

    def backwards(self, x: Any) -> Any:
        if len(x) > MAX_UNPACKED:
            return reversed(self.escape(x))
        return (self.item(x, index) for index in reversed(range(self.length(x))))

    def _each_entry(self, x: Any, view: Any) -> Iterator[Any]:
        self.guards.read(places.KEYS, x, None)
        for key in x:
            if isinstance(view, DICT_VIEWS[1]):
                yield self.entry(x, key)
            else:
                yield (key, self.entry(x, key)) if isinstance(view, DICT_VIEWS[2]) else key

    def _is_small_dictionary(self, x: Any) -> bool:
        plain = type(x) in (dict, OrderedDict, defaultdict) and len(x) <= MAX_UNPACKED
        return plain and all(is_constant(key) and type(key) not in FLOAT_TYPES for key in x)

    def iterable(self, x: Any) -> Any:
        """What to iterate over in place of `x`."""
        if type(x) in ATOMS:
            return x
        if method := self.special(x, "__iter__"):
            iterator = self.call(method)
            return iterator if iterator is not x or not self.guards.knows(x) else self.escape(x)
        if not self.guards.knows(x):
            if type(x) in DICT_VIEWS or type(x).__name__.startswith("odict_"):
                viewed = self._viewed(x)
                if self.guards.knows(viewed) and self._is_small_dictionary(viewed):
                    return self._each_entry(viewed, x)
                return self.escape(x) if self.guards.knows(viewed) else x
            is_lazy = isinstance(x, Iterator) and is_library(type(x))
            return x if is_lazy or type(x) in places.CONTAINERS else self.escape(x)
        is_sequence = type(x) in _SEQUENCES or (
            isinstance(x, tuple) and self._is_native(x, "__getitem__")
        )
        if is_sequence and self._is_native(x, "__iter__") and len(x) <= MAX_UNPACKED:
            return self._each_element(x)
        return self._each_entry(x, None) if self._is_small_dictionary(x) else self.escape(x)

    def _viewed(self, view: Any) -> Any:
        return places.VIEWED.read(view, None)

    def mapping(self, x: Any) -> Any:
        """What to unpack with `**` in place of `x`."""
        if self._is_new_container(x):
            return x
        if self.guards.knows(x) and self._is_small_dictionary(x):
            return {key: self.entry(x, key) for key in self._each_entry(x, None)}
        return self.escape(x)

    def unpacked(self, x: Any) -> Any:
        """A copy of small nested lists and tuples, with symbolic floats for those from state."""
        if type(x) not in (list, tuple) or len(x) > MAX_UNPACKED:
            return x
        return type(x)(map(self.unpacked, self.iterable(x)))
