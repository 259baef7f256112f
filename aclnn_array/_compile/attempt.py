"""Traces one call of a function, which ends in a compiled trace, a graph break or neither."""

from __future__ import annotations

import gc
import sys
import traceback
from collections.abc import Callable, Sequence
from typing import Any

from aclnn_array._compile import results
from aclnn_array._compile.arguments import Arguments, StandIns
from aclnn_array._compile.classify import MISSING
from aclnn_array._compile.floats import FloatTrace
from aclnn_array._compile.following import Follower
from aclnn_array._compile.guards import NO_GUARDS
from aclnn_array._compile.instrumenting import NEWEST_PYTHON
from aclnn_array._compile.tracer import GraphBreak, TraceAborted, Tracer
from aclnn_array._compile.traces import Compiled, guarded, unguarded
from aclnn_array._core.callers import current_call
from aclnn_array._core.tracing import plain

UNANSWERED = object()
# A graph break keeps no guards if one of them would compare more than this on each call.
_CHEAP_GUARD_BYTES = 1 << 16
_CHANGES = "it changes a list or dictionary that it was given"
_KEEPS = "it keeps an array that it made, as in a list or an attribute, instead of returning it"
_REBINDS = "it changes {}, which outlasts the call: pass that in and return it, or write in place"
_UNSTEADY = "the Python state that it reads changed while it ran"
_TOO_NEW = "compile does not know the bytecode of this version of Python"


class Attempt:
    """After `run`, one of `compiled`, the tracer's `graph_break` and `changed_state` is set."""

    def __init__(self, given: Arguments, line: str, *, commits: bool, aborts: bool) -> None:
        """`line` is where the function starts. Unless it `commits`, it writes to no user array."""
        self._given, self._line, self._commits = given, line, commits
        self.tracer = Tracer(FloatTrace(given.numbers), aborts=aborts)
        self.compiled: Compiled | None = None
        self.changed_state = False
        #: The function's result, if the call has been carried out eagerly.
        self.answer: Any = UNANSWERED
        self.guard_set = NO_GUARDS
        self.enter: Callable[..., Sequence[Any] | None] = unguarded
        #: The values of the float trace in this call.
        self.values: Sequence[Any] = ()

    def run(
        self, function: Callable[..., Any], args: Any, keywords: Any, may_change_state: bool
    ) -> None:
        tracer = self.tracer
        stand_ins = StandIns(self._given, tracer, (args, keywords))
        follower = Follower(tracer, stand_ins)
        guards = self.guards = follower.guards
        break_reason = (
            _TOO_NEW if sys.version_info[:2] > NEWEST_PYTHON else self._given.break_reason()
        )
        if break_reason:
            tracer.graph_break = GraphBreak(break_reason, current_call()[1])
            return
        guards.line = self._line
        guards.add_root(function, "")
        for x in self._given.objects:
            guards.add_root(x, "", weak=True)
        try:
            with follower.installed():
                self._follow(follower, function, stand_ins, may_change_state)
        except TraceAborted as stop:
            traceback.clear_frames(stop.__traceback__)  # Or its locals would be materialised.
            guards.undo_changes()
        except BaseException:
            tracer.materialise(commits=self._commits)  # Eager code would have done this much.
            raise
        finally:
            tracer.materialise(commits=False)
            if self._commits and not self.compiled and not (tracer.aborts and tracer.graph_break):
                _put_real_values_in_state(follower, stand_ins)
                stand_ins.pass_on_changes()
        # A graph break has guards only so that the function is traced again when its cause goes.
        if tracer.graph_break and (guards.costliest[0] > _CHEAP_GUARD_BYTES or not self._guard()):
            self.guard_set, self.enter = NO_GUARDS, unguarded

    def _guard(self) -> bool:
        """Build the guards. Tells whether they hold now."""
        self.guard_set = self.guards.guard_set()
        self.enter = guarded(self.guard_set, self.tracer.float_trace)
        return self.enter(self._given) is not None

    def _follow(
        self,
        follower: Follower,
        function: Callable[..., Any],
        stand_ins: StandIns,
        may_change_state: bool,
    ) -> None:
        tracer, guards = self.tracer, self.guards
        tracer.start()
        result = follower.apply(function, *stand_ins.values)
        follower.end_call()
        if tracer.active:
            tracer.check_aliased()
        if tracer.active and (reason := self._break_reason(stand_ins, result)):
            tracer.interrupt(reason, self._line)
        if not tracer.active:
            self.answer = follower.replaced(stand_ins.restored(result), plain)
            return
        outputs = results.Results(tracer, stand_ins, guards)
        build = outputs.builder(result)
        del result
        self.values = tracer.float_trace.values
        if (state := self._state()) is None:
            tracer.stop()
            if self._guard():
                self.compiled = Compiled(tracer, stand_ins, outputs, build)
                return
            state = GraphBreak(_UNSTEADY, self._line)
        # A function may fill a cache on its first call. If it changes outside state again on its
        # second call, it runs eagerly.
        self.changed_state = True
        if not may_change_state:
            tracer.note_break(*state)
        if self._commits:
            real = tracer.materialise(outputs.buffers)
            self.answer = build(
                [real[m] for m in outputs.buffers], self._given.mutable, self.values
            )

    def _break_reason(self, stand_ins: StandIns, result: Any) -> str | None:
        if graph_break := self.tracer.graph_break:  # The function has swallowed `TraceAborted`.
            return graph_break.reason
        if stand_ins.changed():
            return _CHANGES
        return results.prepare(self.tracer, self.guards, result)

    def _state(self) -> GraphBreak | None:
        """A graph break, if the function has had a side effect that a replay would not have."""
        if changes := self.guards.changes():
            labels = " and ".join(dict.fromkeys(x.label for x in changes))
            return GraphBreak(_REBINDS.format(labels), changes[0].line)
        if self.tracer.has_leaked_arrays():
            gc.collect()  # Only garbage in a cycle may be holding them.
        return GraphBreak(_KEEPS, self._line) if self.tracer.has_leaked_arrays() else None


def _put_real_values_in_state(follower: Follower, stand_ins: StandIns) -> None:
    """Where the function has stored a stand-in, leave what it stood for."""
    for saved in follower.guards.changes():
        if (value := saved.read()) is MISSING or value is None:
            continue
        before = [*value] if type(value) is list else None
        real = follower.replaced(value, lambda x: plain(stand_ins.original(x)))
        if real is not value or (
            before and any(a is not b for a, b in zip(before, real, strict=True))
        ):
            saved.write(real)
