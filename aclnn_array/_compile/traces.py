"""One trace of a function: which calls it holds for, and how it answers them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from operator import attrgetter
from typing import Any, NamedTuple

from aclnn_array._compile.arguments import Arguments, StandIns
from aclnn_array._compile.graph import Graph, Program
from aclnn_array._compile.passes import simplified
from aclnn_array._compile.replay import replay_eagerly
from aclnn_array._compile.results import Builder, Results
from aclnn_array._compile.tracer import Obstacle, Tracer
from aclnn_array._compile.variables import Tape
from aclnn_array._compile.watching import SETTINGS, Watch
from aclnn_array._core import deferred
from aclnn_array._core.array import Array
from aclnn_array._core.registry import withdrawals

_buffer_of = attrgetter("_buffer")


class Conditions:
    """What a trace took for granted, beyond its key. Made before the function runs."""

    def __init__(self, given: Arguments, watches: Sequence[Watch]) -> None:
        self._objects = given.objects  # The key has their ids.
        self._withdrawals = withdrawals[0]
        self._settings_before = {name: read() for name, read in SETTINGS.items()}
        self._settings: list[tuple[Callable[[], Any], Any]] = []
        self._versions = [(watch, watch.version()) for watch in watches]

    def complete(self, tracer: Tracer) -> None:
        """Add what was learnt while the function ran."""
        before = self._settings_before
        self._settings = [(SETTINGS[name], before[name]) for name in tracer.consulted]
        known = dict(self._versions)
        watches = [watch for watch in dict.fromkeys([*known, *tracer.watches]) if watch.values]
        for watch in watches:
            watch.accept()
        self._versions = [(watch, known.get(watch, watch.version())) for watch in watches]

    def accept(self) -> None:
        for watch, _ in self._versions:
            watch.accept()

    def hold(self, whatever_the_settings: bool = False) -> bool:
        for watch, version in self._versions:
            if watch.version() != version:
                return False
        for read, value in self._settings:
            if read() != value and not whatever_the_settings:
                return False
        return self._withdrawals == withdrawals[0]


class Compiled:
    """A finished trace, simplified and handed to its backend."""

    def __init__(self, tracer: Tracer, stand_ins: StandIns, results: Results, build: Builder):
        self.build = build
        self._checks = [(error, [*map(results.view, views)]) for error, views in tracer.checks]
        traced = tracer.graph(results.memories)
        self.traced_steps = len(traced.steps) if traced else 0
        self.graph: Graph | None = traced and simplified(traced)
        self.program = Program(lambda: (), lambda: ())
        #: Where the graph's arguments are among the arrays, and its fed values on the tape.
        self.sources: list[int] = []
        self.feeds: list[int] = []
        self._captured: frozenset[int] = frozenset()
        if graph := self.graph:
            self.sources = [stand_ins.sources[memory] for memory in graph.arguments]
            self.feeds = [tracer.feeds[memory].position for memory in graph.fed]
            if not graph.written.isdisjoint(graph.external):
                self._captured = frozenset(id(x._buffer) for x in graph.held.values())
            self.program = graph.device._backend._compile(graph)
        #: A call is no more than `build` of `program.run`.
        self.is_plain = not self._captured and not self._checks

    @cached_property
    def _run_overlapping(self) -> Callable[..., Sequence[Array]]:
        assert self.graph is not None
        return replay_eagerly(self.graph)

    def __call__(self, arrays: Sequence[Array], values: Sequence[Any]) -> Any:
        run, captured = self.program.run, self._captured
        if captured and not captured.isdisjoint(map(id, map(_buffer_of, arrays))):
            run = self._run_overlapping  # An argument is also a captured array, and one is written.
        made = run(*map(arrays.__getitem__, self.sources), *map(values.__getitem__, self.feeds))
        for error, views in self._checks:
            deferred.defer(error, *[view(made, arrays, values) for view in views])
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
    conditions: Conditions
    tape: Tape
    #: An obstacle means that the function runs eagerly.
    outcome: Compiled | Obstacle
    #: Tried first on the next call, once this trace has been used.
    shortcut: Callable[[tuple[Any, ...]], Any]
