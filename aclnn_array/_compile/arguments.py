"""A call's arguments: the key under which its trace is cached, and their stand-ins in a trace."""

from __future__ import annotations

from collections.abc import Container, Hashable, Iterable, Iterator, Sequence
from enum import Enum
from numbers import Rational
from operator import is_
from types import EllipsisType, MethodType, NoneType
from typing import TYPE_CHECKING, Any

import numpy as np

from aclnn_array._compile.classify import compares_by_identity, same
from aclnn_array._compile.floats import FLOAT_TYPES, SymbolicFloat
from aclnn_array._core.array import Array, new_array
from aclnn_array._core.device import Device
from aclnn_array._core.nesting import members, rebuilder
from aclnn_array._core.tracing import plain

if TYPE_CHECKING:
    from aclnn_array._compile.tracer import Tracer

#: Values that cannot change, and for which equal means interchangeable.
IMMUTABLE = (
    *(NoneType, EllipsisType, int, str, bytes, range, frozenset, Enum, Rational),
    *(np.dtype, np.integer, np.bool_, Device),
)


class Arguments:
    """The leaves of the arguments, in order and by kind."""

    __slots__ = ("aliased", "arrays", "containers", "foreign", "key", "numbers", "objects")

    def __init__(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        self.arrays: list[Array] = []
        self.numbers: list[Any] = []
        #: Lists and dictionaries, inner ones first.
        self.containers: list[Any] = []
        #: Told apart by identity, so the key is good only while they live.
        self.objects: list[Any] = []
        #: The type of a leaf that holds data which no trace can follow.
        self.foreign: type | None = None
        key = self._describe(args)
        if keywords:
            key += (None, *self._describe([keywords]))
        arrays, mutable = self.arrays, self.mutable
        apart = {*[id(x._buffer) for x in arrays], *map(id, self.containers)}
        #: Some arrays have one buffer, or a list or dictionary is there twice.
        self.aliased = len(apart) < len(mutable)
        if self.aliased:
            key += (
                *self.firsts(),
                *((j, self.distance(i, j)) for i, j in enumerate(self.owners())),
            )
        self.key: tuple[Hashable, ...] = key

    @property
    def mutable(self) -> list[Any]:
        """The arrays, then the containers. If a function returns one, its identity is kept."""
        return self.arrays + self.containers

    def _describe(self, values: Iterable[Any]) -> tuple[Hashable, ...]:
        key: list[Any] = []
        for x in values:
            kind = type(x)
            if kind is Array:
                self.arrays.append(x)
                key.append(x._layout)
            elif kind in FLOAT_TYPES or kind is SymbolicFloat:
                self.numbers.append(plain(x))
                key.append(x.__class__)
            elif isinstance(x, IMMUTABLE):
                key.append((kind, x))
                if isinstance(x, frozenset):
                    self._note_objects(x)
            elif (parts := members(x)) is not None:
                names = [(type(name), name) for name in x] if isinstance(x, dict) else ()
                if names:
                    self._note_objects(x)
                key.append((kind, *names, self._describe(parts)))
                if not isinstance(x, tuple):
                    self.containers.append(x)
            elif kind is MethodType:  # Made anew each time that it is named.
                self.objects += x.__func__, x.__self__
                key.append((kind, id(x.__func__), id(x.__self__)))
            elif kind is slice:
                key.append((kind, repr(x)))
            elif isinstance(x, Container | Iterator | float) or hasattr(kind, "__array__"):
                self.foreign = kind
                key.append(kind)
            else:
                self.objects.append(x)
                key.append((kind, id(x)))
        return tuple(key)

    def _note_objects(self, keys: Iterable[Any]) -> None:
        self.objects += (x for x in keys if x is not None and compares_by_identity(x))

    def firsts(self) -> list[int]:
        """For each of `mutable`, the first place that holds the same object."""
        firsts: dict[int, int] = {}
        return [firsts.setdefault(id(x), index) for index, x in enumerate(self.mutable)]

    def distance(self, index: int, owner: int) -> int:
        """Bytes from the first element of one array to that of another in its buffer."""
        x, y = self.arrays[index], self.arrays[owner]
        return x._offset * x.itemsize - y._offset * y.itemsize

    def owners(self) -> list[int]:
        """For each array, the one that represents its buffer: the first of the widest dtype."""
        arrays = self.arrays
        owners: dict[int, int] = {}
        for index in sorted(range(len(arrays)), key=lambda i: -arrays[i].dtype.itemsize):
            if arrays[index].size:
                owners.setdefault(id(arrays[index]._buffer), index)
        return [owners[id(x._buffer)] if x.size else i for i, x in enumerate(arrays)]

    def break_reason(self) -> str | None:
        """Why no trace can serve a second call with such arguments."""
        if self.foreign is None:
            return None
        name = f"{self.foreign.__module__}.{self.foreign.__name__}".removeprefix("builtins.")
        return (
            f"an argument is a {name}, whose contents a trace cannot follow. Pass numbers and "
            "arrays from asarray, in tuples, lists or dictionaries"
        )


def _is_unchanged(now: Any, before: Any) -> bool:
    """A symbolic float that was replaced by its value, for a library call, is unchanged."""
    if now is before:
        return True
    if type(before) is SymbolicFloat:
        return same(now, before.fixed())
    alike = isinstance(before, tuple) and type(now) is type(before) and len(now) == len(before)
    return alike and all(map(_is_unchanged, now, before))


class StandIns:
    """The arguments as a traced function gets them."""

    def __init__(self, given: Arguments, tracer: Tracer, values: Sequence[Any]) -> None:
        owners = given.owners()
        placeholders = {i: tracer.argument(given.arrays[i]) for i in owners if given.arrays[i].size}
        #: For each argument buffer, the index of its array.
        self.sources = {placeholder.buffer: index for index, placeholder in placeholders.items()}
        self._made: dict[int, Any] = {}
        for x, owner in zip(given.arrays, owners, strict=True):
            self._made[id(x)] = (
                new_array(placeholders[owner], x._layout, x._offset) if x.size else x
            )
            tracer.note_array(self._made[id(x)])
        self._numbers = iter(
            [SymbolicFloat(tracer.float_trace, *pair) for pair in enumerate(given.numbers)]
        )
        self._copies: list[tuple[Any, list[Any], list[Any]]] = []
        self.values = [*map(self._stand_in, values)]
        self._originals = {id(self._made[id(x)]): x for x in given.mutable}
        #: For the id of each stand-in, the index of its argument in `Arguments.mutable`.
        self.indices = {id(self._made[id(x)]): index for index, x in enumerate(given.mutable)}

    def _stand_in(self, x: Any) -> Any:
        if type(x) in FLOAT_TYPES or type(x) is SymbolicFloat:
            return next(self._numbers)
        if (parts := members(x)) is None:
            return self._made.get(id(x), x)
        inner = [*map(self._stand_in, parts)]
        if id(x) not in self._made:
            copy = rebuilder(x)(inner)
            if isinstance(x, tuple):  # Equal tuples may be one object in this call alone.
                return copy
            self._made[id(x)] = copy
            self._copies.append((copy, [*copy], inner))
        return self._made[id(x)]

    def original(self, x: Any) -> Any:
        return self._originals.get(id(x), x)

    def restored(self, x: Any) -> Any:
        """`x` with the real arguments in place of stand-ins."""
        if id(x) in self._originals:
            return self._originals[id(x)]
        if (parts := members(x)) is None:
            return plain(x)
        inner = [*map(self.restored, parts)]
        return x if all(map(is_, inner, parts)) else rebuilder(x)(inner)

    def changed(self) -> list[Any]:
        """The stand-ins for lists and dictionaries that the function has changed."""
        return [
            copy
            for copy, keys, inner in self._copies
            if len(copy) != len(keys)
            or not all(map(_is_unchanged, [*copy, *(members(copy) or ())], [*keys, *inner]))
        ]

    def pass_on_changes(self) -> None:
        """Leave the user's containers as the function would have, given the real ones."""
        for copy in self.changed():
            original = self._originals[id(copy)]
            parts = rebuilder(copy)(map(self.restored, members(copy) or ()))
            original.clear()
            (original.extend if type(original) is list else original.update)(parts)
