"""The guards of one trace: tests that the Python state which it read is still as it was.

An object is *known* if it existed before the call and the function has reached it. Guards reach it
by the same path, so a new object of its type with the same contents passes too.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum
from functools import partial
from operator import attrgetter
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from aclnn_array._compile import places
from aclnn_array._compile.classify import EXACT, MISSING, all_same, is_constant, is_library, same
from aclnn_array._compile.floats import FLOAT_TYPES, FloatTrace
from aclnn_array._compile.places import ELEMENT, Access
from aclnn_array._compile.source import Source, tuple_of
from aclnn_array._core.array import Array
from aclnn_array._core.tracing import fixed

MAX_GUARDS = 20_000
# Comparing an item of a container takes about as long as comparing this many bytes.
_BYTES_FOR_AN_ITEM = 256
#: What guards call the list of array arguments.
ARRAYS = "arrays"
_LAYOUT = attrgetter("_layout")


class GuardSet(NamedTuple):
    """The guards of a finished trace, as expressions over the `names` of a `Source`."""

    #: Expressions that must all be true, in this order. One that raises has failed.
    tests: Sequence[str]
    #: The variables in which the tests leave the floats that the float trace takes from the state.
    floats: Sequence[str]
    names: dict[str, Any]

    def function(self) -> Callable[..., Sequence[Any] | None]:
        """Gives those floats, or None if a guard fails."""
        source, holds = Source(self.names), " and ".join(self.tests) or "True"
        source.lines += [
            f"try: return {tuple_of(self.floats)} if {holds} else None",
            "except Exception: return None",
        ]
        return source.define("guards", [f"{ARRAYS}=()"])

    def arrays(self) -> set[int]:
        """The ids of the captured arrays, which these guards keep alive."""
        return {id(x) for x in self.names.values() if type(x) is Array}


NO_GUARDS = GuardSet((), (), {})


class Saved(NamedTuple):
    """A piece of state as it was before the function could change it."""

    label: str
    line: str
    read: Callable[[], Any]
    write: Callable[[Any], None]
    value: Any
    holds: Callable[[], bool]


class _Known(NamedTuple):
    value: Any
    #: The expression by which guards reach it.
    source: str
    #: What a message calls it.
    label: str


def _has_floats(x: Any) -> bool:
    return any(map(_has_floats, x)) if type(x) is tuple else type(x) in FLOAT_TYPES


def _arrays_in(constants: Iterable[Any]) -> Iterator[Array]:
    for x in constants:
        yield from _arrays_in(x) if type(x) is tuple else (x,) * (type(x) is Array)


def _write_bytes(x: np.ndarray[Any, Any], data: bytes) -> None:
    x[...] = np.ndarray(x.shape, x.dtype, data)


class Guards:
    def __init__(self, float_trace: FloatTrace) -> None:
        self._float_trace = float_trace
        #: The user's line that is running.
        self.line = ""
        self._tests: list[str] = []
        self._floats: list[str] = []
        source = Source({"MISSING": MISSING, "get": dict.get, "same": same})
        self._names, self._constant = source.names, source.name
        self._known: dict[int, _Known] = {}
        self._pinned: set[int] = set()
        self._contained: list[Array] = []
        self._apart: set[str] = set()
        #: By place, the value that was there and what the function got for it.
        self._reads: dict[Any, tuple[Any, Any]] = {}
        self._originals: dict[int, Any] = {}
        #: The ids of the known objects whose whole contents are guarded.
        self.whole: set[int] = set()
        self._saved: dict[Any, Saved] = {}
        # Counters and logs. Changing one is a side effect only if the function also reads it.
        self._counters: dict[Any, Saved] = {}
        self._counted: dict[Any, tuple[Access, Any, Any]] = {}
        self._used: set[Any] = set()
        #: The most bytes that one guard compares on each call, the value's label, and the line.
        self.costliest = (0, "", "")

    def __len__(self) -> int:
        return len(self._tests)

    def _weakly(self, x: Any) -> str:
        try:
            return f"{self._constant(weakref.ref(x))}()"
        except TypeError:
            return self._constant(x)

    def _expression(self, x: Any) -> str:
        return self._known[id(x)].source if id(x) in self._known else self._constant(x)

    def add_root(self, x: Any, label: str, *, weak: bool = False) -> None:
        """Make `x` known as the same object on each call. If `weak`, it is not kept alive."""
        if id(x) in self._known:
            return self.pin(x)
        self._known[id(x)] = _Known(x, self._weakly(x) if weak else self._constant(x), label)
        self._pinned.add(id(x))
        if weak and not isinstance(x, type):
            self._tests.append(f"type({self._expression(x)}) is {self._constant(type(x))}")

    def knows(self, x: Any) -> bool:
        if id(x) not in self._known and issubclass(type(x), type | ModuleType | Enum):
            self.add_root(x, "")
        return id(x) in self._known

    def knows_memory(self, ndarray: np.ndarray[Any, Any]) -> bool:
        """Whether a NumPy array is in the memory of a known one, or of another known buffer."""
        x: Any = ndarray
        while x is not None and id(x) not in self._known:
            x = x.obj if type(x) is memoryview else getattr(x, "base", None)
        known = (one.value for one in self._known.values() if type(one.value) is np.ndarray)
        return x is not None or any(np.may_share_memory(one, ndarray) for one in known)

    def keep_apart(self, ndarray: Any, written: int | np.ndarray[Any, Any]) -> None:
        """Guard that a known NumPy array does not overlap `written`, or that argument."""
        if id(ndarray) in self._known:
            buffer = f"{ARRAYS}[{written}]._buffer" if type(written) is int else ""
            pair = f"{self._expression(ndarray)}, {buffer or self._constant(written)}"
            if pair not in self._apart:
                self._apart.add(pair)
                self._tests.append(f"not {self._constant(np.may_share_memory)}({pair})")

    def label(self, x: Any) -> str:
        return self._known[id(x)].label or f"a {type(x).__name__} from outside"

    def original(self, x: Any) -> Any:
        """The tuple of which `learn` made the copy `x`, or else `x`."""
        return self._originals.get(id(x), x)

    def pin(self, x: Any) -> None:
        """If `x` is known, the trace now depends on its identity."""
        if id(x) in self._known and id(x) not in self._pinned:
            self._pinned.add(id(x))
            self._tests.append(f"{self._expression(x)} is {self._weakly(self.original(x))}")

    def learn(self, source: str, x: Any, label: str, *, varies: bool = True) -> Any:
        """Guard the value of an expression. Gives what the function gets in its place."""
        kind, variable = type(x), f"s{len(self._tests)}"
        typed = f"type({variable} := {source}) is {self._constant(kind)}"
        varies = varies and self._float_trace.recording and _has_floats(x)
        if varies and kind is not tuple:
            self._tests.append(typed)
            self._floats.append(variable)
            return self._float_trace.add_input(x)
        if varies and is_constant(x):
            # A copy, since Python may reuse the same tuple for an equal literal in the code.
            x, original = (*x,), x
            self._originals[id(x)] = original
        elif is_constant(x) or issubclass(kind, type | ModuleType | Enum | CodeType):
            name = self._constant(x)
            comparable = kind in EXACT or kind in (tuple, range) or kind in FLOAT_TYPES
            test = f"(({variable} := {source}) is {name} or same({variable}, {name}))"
            self._tests.append(test if comparable else f"{source} is {name}")
            return x
        if id(x) in self._known:
            self._tests.append(f"{source} is {self._expression(x)}")
            return x
        self._tests.append(typed)
        self._known[id(x)] = _Known(x, variable, label)
        if callable(x) and is_library(kind) and kind not in (MethodType, partial):
            self.pin(x)
        return x

    def learn_result(self, function: Any, args: Sequence[Any], keywords: Any, result: Any) -> Any:
        """Guard a call that only looks something up, by making it again."""
        parts = [*map(self._expression, args)]
        parts += (f"**{{{self._constant(k)}: {self._expression(v)}}}" for k, v in keywords.items())
        source = f"{self._expression(function)}({', '.join(parts)})"
        return self.learn(source, result, getattr(function, "__name__", ""))

    def _source(self, access: Access, holder: Any, key: Any) -> str:
        parts = {"holder": self._expression(holder), "key": self._expression(key)}
        return access.source.format(read=self._constant(access.read), name=key, **parts)

    def _place(self, access: Access, holder: Any, key: Any) -> Any:
        if access is ELEMENT and key < 0:
            key += len(holder)
        return id(holder), access, key

    def _label(self, access: Access, holder: Any, key: Any) -> str:
        outer = self._known[id(holder)].label
        if access in (places.ITEM, ELEMENT) and outer:
            return f"{outer}[{key!r}]" if type(key) in EXACT else outer
        if key is places.CELL_CONTENTS:
            return outer
        return key if type(key) is str else getattr(key, "__name__", outer)

    def read(self, access: Access, holder: Any, key: Any, *, counts: bool = False) -> Any:
        """Read and guard a place. One that only `counts`, as in `n += 1`, may need no guard."""
        value = access.read(holder, key)
        if not self.knows(holder):
            return value
        place = self._place(access, holder, key)
        if counts and (type(value) is int or (value is MISSING and access is places.ITEM)):
            self._counted[place] = access, holder, key
            return value
        self._used.update((place, id(holder)))
        if (id(holder), access, key) in self._reads:
            before, given = self._reads[id(holder), access, key]
            return given if value is before else value
        if id(holder) in self.whole or place in self._saved:
            return value
        source = self._source(access, holder, key)
        if value is MISSING and access in (ELEMENT, places.SLOT):  # The source would raise.
            source = self._source(access._replace(source="{read}({holder}, {key})"), holder, key)
        given = self.learn(source, value, self._label(access, holder, key))
        self._reads[id(holder), access, key] = value, given
        return given

    def namespace(self, x: Any) -> dict[str, Any] | None:
        """The dictionary that has an object's attributes. Its label is empty, as a module's is."""
        own = type(x).__getattribute__
        read: Any = object.__getattribute__ if type(own) is FunctionType else own
        try:
            space = read(x, "__dict__")
        except AttributeError:
            return None
        if not isinstance(space, dict):
            return None
        if self.knows(x) and (id(x), "namespace") not in self._reads:
            self._reads[id(x), "namespace"] = space, space
            source = self._expression(x)
            if issubclass(type(x), ModuleType):
                self.add_root(space, "")
            else:
                slow = f"{self._constant(read)}({source}, '__dict__')"
                self.learn(f"{source}.__dict__" if read is own else slow, space, "")
        return space

    def add_cells(self, function: FunctionType) -> None:
        """Make a known function's closure known."""
        names, source = function.__code__.co_freevars, self._expression(function)
        for index, cell in enumerate(function.__closure__ or ()):
            if id(cell) not in self._known:
                self._known[id(cell)] = _Known(cell, f"{source}.__closure__[{index}]", names[index])

    def _as_saved(self, access: Access, holder: Any, key: Any) -> Saved:
        read, write = partial(access.read, holder, key), partial(access.write, holder, key)
        value, label = read(), self._label(access, holder, key)
        return Saved(label, self.line, read, write, value, lambda: same(read(), value))

    def before_write(self, access: Access, holder: Any, key: Any) -> Any:
        """Guard and save what a known place holds, and give it. A counter is only noted."""
        place = self._place(access, holder, key)
        if self._counted.pop(place, None):
            self._counters.setdefault(place, self._as_saved(access, holder, key))
            return None
        if access is ELEMENT:
            self.read(places.LENGTH, holder, None)
        before = fixed(self.read(access, holder, key))
        self.save(access, holder, key)
        return before

    def save(self, access: Access, holder: Any, key: Any) -> None:
        place = self._place(access, holder, key)
        self._saved.setdefault(place, self._as_saved(access, holder, key))

    def _saved_contents(self, x: Any) -> Saved:
        read, write = partial(places.contents, x), partial(places.refill, x)
        items = read()
        return Saved(self.label(x), self.line, read, write, items, lambda: all_same(read(), items))

    def before_logging(self, log: Any) -> None:
        """Plain values are about to be added to a known container."""
        if id(log) not in self._counters:
            self._counters[id(log)] = self._saved_contents(log)._replace(holds=lambda: False)

    def _note_cost(self, size: int, x: Any) -> None:
        self.costliest = max(self.costliest, (size, self.label(x), self.line))

    def guard_contents(self, x: Any) -> list[Any]:
        """Guard all the items of a known container. Gives those that are not constants."""
        saved, variable = self._saved_contents(x), f"s{len(self._tests)}"
        self._saved[id(x)] = saved
        expected = [item if is_constant(item) else MISSING for item in saved.value]
        self._contained += _arrays_in(expected)
        read = f"{variable} := {self._constant(places.contents)}({self._expression(x)})"
        self._tests.append(f"{self._constant(all_same)}({read}, {self._constant(expected)})")
        self._note_cost(len(expected) * _BYTES_FOR_AN_ITEM, x)
        others = [i for i, item in enumerate(expected) if item is MISSING]
        keys = [None] * (len(expected) // 2) + saved.value if isinstance(x, dict) else []
        for index in others[:MAX_GUARDS]:
            label = self._label(places.ITEM, x, keys[index] if keys else index)
            self.learn(f"{variable}[{index}]", saved.value[index], label, varies=False)
        return [saved.value[index] for index in others[:MAX_GUARDS]]

    def guard_bytes(self, x: Any) -> None:
        """Guard all the values of a known NumPy array or other buffer."""
        data = self._test_bytes(self._expression(x), np.asarray(x))
        self._note_cost(len(data), x)
        holds = partial(places.has_bytes, x, data)

        def write(data: bytes) -> None:
            _write_bytes(np.asarray(x), data)

        self._saved[id(x)] = Saved(self.label(x), self.line, lambda: None, write, data, holds)

    def _test_bytes(self, source: str, values: np.ndarray[Any, Any]) -> bytes:
        data, variable = values.tobytes(), f"s{len(self._tests)}"
        form = self._constant((values.shape, values.strides, values.dtype))
        self._tests += [
            f"(({variable} := {self._constant(np.asarray)}({source})).shape, {variable}.strides, "
            f"{variable}.dtype) == {form}",
            f"{self._constant(places.has_bytes)}({variable}, {self._constant(data)})",
        ]
        return data

    def read_part(self, x: np.ndarray[Any, Any], key: Any) -> Any:
        """`x[key]` for a known NumPy array. The guard covers that part alone."""
        part, source = x[key], f"{self._expression(x)}[{self._constant(key)}]"
        if type(part) is not np.ndarray or np.may_share_memory(part, x):
            return self.learn(source, part, self.label(x))
        self._note_cost(len(self._test_bytes(source, part)), x)
        return part

    def guard_objects(self, items: Iterable[Any], x: Any) -> None:
        """Guard the objects in a known NumPy array of them."""
        for index, item in enumerate(items):
            source = f"{self._expression(x)}.flat[{index}]"
            self.learn(source, item, self.label(x), varies=False)

    def changes(self) -> list[Saved]:
        """The state that the function has changed, in the order in which it was saved."""
        read = [
            saved
            for place, saved in self._counters.items()
            if place in self._used or (place if type(place) is int else place[0]) in self.whole
        ]
        return [saved for saved in (*read, *self._saved.values()) if not saved.holds()]

    def undo_changes(self) -> bool:
        """Put the state back as it was. Tells whether it had changed."""
        changes = self.changes()
        for saved in reversed(changes):
            if not saved.holds():
                saved.write(saved.value)
        return bool(changes)

    def end_statement(self) -> None:
        """Guard the reads that looked like counting, but whose sum was stored somewhere else."""
        while self._counted:
            self.read(*self._counted.popitem()[1])

    def guard_set(self) -> GuardSet:
        tests = [*self._tests]
        constants = [x for x in self._names.values() if type(x) in (Array, tuple)]
        # An array is guarded by its identity, but its shape can be assigned to.
        if arrays := (*_arrays_in(constants), *self._contained):
            layouts = f"(*map({self._constant(_LAYOUT)}, {self._constant(arrays)}),)"
            tests.append(f"{layouts} == {self._constant((*map(_LAYOUT, arrays),))}")
        return GuardSet((*tests,), (*self._floats,), {**self._names})
