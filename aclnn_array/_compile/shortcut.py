"""The fast path to a recently used trace: one generated function tests a call and replays it."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from typing import Any

from aclnn_array._compile.arguments import IMMUTABLE, Arguments
from aclnn_array._compile.floats import FLOAT_TYPES, FloatTrace
from aclnn_array._compile.guards import ARRAYS, GuardSet
from aclnn_array._compile.results import first_output
from aclnn_array._compile.source import Source
from aclnn_array._compile.traces import Compiled, GlobalGuards, Shortcut
from aclnn_array._core.array import Array
from aclnn_array._core.nesting import members

MISSED = object()
_MAX_TESTS = 1000


def no_shortcut(args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    return MISSED


class _Tests(Source):
    """What `Arguments` finds out about one call, as expressions that are true for calls like it."""

    def __init__(self, given: Arguments, guards: GuardSet) -> None:
        super().__init__({**guards.names, "MISSED": MISSED})
        self.tests: list[str] = []
        #: The variables that the tests bind, in the order of `Arguments`.
        self.arrays: list[str] = []
        self.numbers: list[str] = []
        self.containers: list[str] = []
        self.complete = True
        self._objects = {*map(id, given.objects)}

    def inside(self, a: str, container: Any) -> None:
        keys: Sequence[Any] = range(len(container))
        if container and isinstance(container, dict):
            keys = [*container]
            self.complete &= all(type(key) is str for key in keys)
            self.tests.append(f"[*{a}] == {self.name(keys)}")
        else:
            self.tests.append(f"len({a}) == {len(keys)}" if keys else f"not {a}")
        for key in keys:
            self._value(f"{a}[{self.name(key)}]", container[key])

    def _value(self, source: str, x: Any) -> None:
        a = f"a{len(self.tests)}"
        self.tests.append(f"type({a} := {source}) is {self.name(type(x))}")
        if type(x) is Array:
            self.arrays.append(a)
            self.tests.append(f"{a}._layout is {self.name(x._layout)}")
        elif type(x) in FLOAT_TYPES:
            self.numbers.append(a)
        elif isinstance(x, IMMUTABLE):
            self.tests.append(f"{a} == {self.name(x)}")
        elif id(x) in self._objects:
            self.tests.append(f"id({a}) == {id(x)}")  # The trace dies with the object.
        elif members(x) is not None:
            self.inside(a, x)
            self.containers += [] if isinstance(x, tuple) else [a]
        else:
            self.complete = False

    def sharing(self, given: Arguments) -> None:
        """Test that the arguments alias each other just as they did in the traced call."""
        mutable, firsts = [*self.arrays, *self.containers], given.firsts()
        self.tests += [f"{mutable[i]} is {mutable[j]}" for i, j in enumerate(firsts) if i != j]
        unique = [a for i, a in enumerate(mutable) if firsts[i] == i]
        self._distinct([a for a in unique if given.aliased or a in self.containers])
        owners = given.owners()
        self._distinct([f"{self.arrays[i]}._buffer" for i in set(owners)])
        starts = [
            f"{a}._offset * {x.itemsize}" for a, x in zip(self.arrays, given.arrays, strict=True)
        ]
        for i, j in enumerate(owners):
            if i != j:
                self.tests.append(f"{self.arrays[i]}._buffer is {self.arrays[j]}._buffer")
                self.tests.append(f"{starts[i]} - {starts[j]} == {given.distance(i, j)}")

    def _distinct(self, values: Sequence[str]) -> None:
        if len(values) > 6:
            self.tests.append(f"len({{{', '.join(f'id({x})' for x in values)}}}) == {len(values)}")
        else:
            self.tests += [f"{a} is not {b}" for a, b in combinations(values, 2)]


def shortcut(
    call: tuple[Any, Any],
    given: Arguments,
    global_guards: GlobalGuards,
    guards: GuardSet,
    float_trace: FloatTrace,
    compiled: Compiled,
) -> Shortcut:
    """Answers calls like `call`, its arguments and keywords, and gives `MISSED` for any others.

    It does what `Arguments`, `GlobalGuards` and `Compiled` would, with their loops written out.
    """
    found = _Tests(given, guards)
    found.inside("args", call[0])
    found.inside("keywords", call[1])
    tests, name, arrays = found.tests, found.name, found.arrays
    if not found.complete or len(tests) > _MAX_TESTS:
        return no_shortcut
    found.sharing(given)
    tests += [f"{name(read)}() == {name(value)}" for read, value in global_guards.settings]
    if any(ARRAYS in test for test in guards.tests):
        tests.append(f"({ARRAYS} := [{', '.join(arrays)}])")
    tests += guards.tests
    if numbers := [*found.numbers, *guards.floats]:
        tests.append(f"(values := {name(float_trace.evaluate)}({', '.join(numbers)})) is not None")
    rest = f"[{', '.join([*arrays, *found.containers])}], {'values' if numbers else '()'}"
    answer = f"{name(compiled)}({rest})"
    if compiled.is_plain:
        inputs = [*(arrays[i] for i in compiled.sources), *(f"values[{i}]" for i in compiled.feeds)]
        run = f"{name(compiled.program.run)}({', '.join(inputs)})"
        sole = compiled.build is first_output
        answer = f"{run}[0]" if sole else f"{name(compiled.build)}({run}, {rest})"
    name(global_guards)  # Keeps its weak references alive, whose callbacks drop this shortcut.
    found.lines += [
        "try:",
        f"  if not ({' and '.join(tests)}): return MISSED",
        "except Exception: return MISSED",
        f"return {answer}",
    ]
    return found.define("shortcut", ["args", "keywords"])
