"""One trace of a function: which calls it holds for, and how it answers them."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeAlias

from aclnn_array._compile.arguments import Arguments, StandIns
from aclnn_array._compile.floats import FloatTrace
from aclnn_array._compile.graph import Graph, Program
from aclnn_array._compile.guards import GuardSet
from aclnn_array._compile.passes import simplified
from aclnn_array._compile.replay import planned, replay_eagerly
from aclnn_array._compile.results import Builder, Results
from aclnn_array._compile.tracer import GraphBreak, Tracer
from aclnn_array._core import deferred
from aclnn_array._core.array import Array
from aclnn_array._core.device import chosen_default
from aclnn_array._core.options import CHOICES, option
from aclnn_array._core.registry import withdrawals

#: Takes a call's arguments and keywords.
Shortcut: TypeAlias = Callable[[tuple[Any, ...], dict[str, Any]], Any]

# What gives the present value of each setting that a trace may consult.
_SETTINGS: dict[str, Callable[[], Any]] = {
    "device": chosen_default,
    **{name: partial(option, name) for name in CHOICES},
}


def _tie(x: Any, when_gone: Callable[[Any], None]) -> Any:
    try:
        return weakref.ref(x, when_gone)
    except TypeError:
        return x  # Kept alive instead, so that nothing else gets its id.


class GlobalGuards:
    """Guards on our options and default device, and on the lifetime of object arguments.

    They are made before the function runs, which may change the settings.
    """

    def __init__(self, objects: Iterable[Any], drop: Callable[[Any], None]) -> None:
        """`drop` is called when one of the `objects`, whose ids are in the cache key, dies."""
        self._ties = [_tie(x, drop) for x in objects]
        self._before = {name: read() for name, read in _SETTINGS.items()}
        #: Pairs of a function and what it must give.
        self.settings: list[tuple[Callable[[], Any], Any]] = [
            (partial(withdrawals.__getitem__, 0), withdrawals[0])
        ]

    def add_settings(self, consulted: Iterable[str]) -> None:
        self.settings += [(_SETTINGS[name], self._before[name]) for name in consulted]

    def hold(self) -> bool:
        return all(read() == value for read, value in self.settings)


class Compiled:
    """A finished trace, simplified and handed to its backend."""

    def __init__(self, tracer: Tracer, stand_ins: StandIns, results: Results, build: Builder):
        self.build, self._returned = build, len(results.buffers)
        self._checks = [(error, [*map(results.view, views)]) for error, views in tracer.checks]
        traced = tracer.graph(results.buffers)
        self.traced_steps = len(traced.steps) if traced else 0
        self.graph: Graph | None = traced and simplified(traced)
        self.program = Program(lambda: (), lambda: ())
        #: Where the graph's arguments are among the arrays, and its fed values on the float trace.
        self.sources: list[int] = []
        self.feeds: list[int] = []
        self._captured: frozenset[int] = frozenset()
        self._written: list[int] = []
        self._written_captured: list[Array] = []
        if graph := self.graph:
            self._written = [stand_ins.sources[m] for m in graph.written & {*graph.arguments}]
            self._written_captured = [graph.held[m] for m in graph.written & {*graph.held}]
            self.sources = [stand_ins.sources[buffer] for buffer in graph.arguments]
            self.feeds = [tracer.feeds[buffer].position for buffer in graph.fed]
            if not graph.written.isdisjoint(graph.external):
                self._captured = frozenset(id(x._buffer) for x in graph.held.values())
            self.program = graph.device._backend._compile(graph) or planned(graph)
        #: Whether a call only runs the program and builds the result, so a shortcut may inline it.
        self.is_plain = not self._captured and not self._checks

    @cached_property
    def _run_overlapping(self) -> Callable[..., Sequence[Array]]:
        assert self.graph is not None
        return replay_eagerly(self.graph)

    def __call__(self, arrays: Sequence[Any], values: Sequence[Any]) -> Any:
        """Takes `Arguments.mutable` and the values of the float trace."""
        run, captured = self.program.run, self._captured
        if captured and any(type(x) is Array and id(x._buffer) in captured for x in arrays):
            run = self._run_overlapping  # An argument is also a captured array, and one is written.
        made = run(*map(arrays.__getitem__, self.sources), *map(values.__getitem__, self.feeds))
        if self._checks:
            found = [(e, [v(made, arrays, values) for v in views]) for e, views in self._checks]
            written = [*map(arrays.__getitem__, self._written), *self._written_captured]
            deferred.defer(found, made[: self._returned], written)
        return self.build(made, arrays, values)

    def describe(self) -> list[str]:
        if not self.graph:
            return ["it needs no work on a device"]
        removed = self.traced_steps - len(self.graph.steps)
        heading = (
            f"on {self.graph.device}: {self.traced_steps} operations traced, {removed} removed as "
            f"dead or repeated, {len(self._checks)} checks deferred to the next wait"
        )
        return [heading, *self.program.describe()]


class Trace(NamedTuple):
    global_guards: GlobalGuards
    #: Takes the `Arguments`. Gives the values of the float trace, or None if a guard fails.
    enter: Callable[..., Sequence[Any] | None]
    guards: GuardSet
    #: A graph break means that the function runs eagerly.
    outcome: Compiled | GraphBreak
    #: Tried first on the next call, once this trace has been used.
    shortcut: Shortcut


def unguarded(given: Arguments) -> Sequence[Any]:
    """The `enter` of a graph break that holds for all state."""
    return ()


def guarded(guards: GuardSet, float_trace: FloatTrace) -> Callable[..., Sequence[Any] | None]:
    check, evaluate = guards.function(), float_trace.evaluate

    def enter(given: Arguments) -> Sequence[Any] | None:
        floats = check(given.arrays)
        return None if floats is None else evaluate(*given.numbers, *floats)

    return enter


class Traces(list[Trace]):
    """The traces for one cache key, the newest first."""

    #: Whether the last attempt changed outside state. Once is allowed, for filling a cache.
    changed_state = False
