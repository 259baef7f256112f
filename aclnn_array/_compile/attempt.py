"""Runs a function once under a tracer, and sorts out how that ended."""

from __future__ import annotations

import gc
import sys
import traceback
from collections.abc import Callable, Sequence
from typing import Any

from aclnn_array._compile import results
from aclnn_array._compile.arguments import Arguments, StandIns
from aclnn_array._compile.following import Follower
from aclnn_array._compile.guards import NO_CHECKS
from aclnn_array._compile.instrumenting import NEWEST_PYTHON
from aclnn_array._compile.kinds import MISSING
from aclnn_array._compile.tracer import GraphBreak, TraceAborted, Tracer
from aclnn_array._compile.traces import Compiled, guarded, unguarded
from aclnn_array._compile.variables import FloatTrace
from aclnn_array._core.callers import current_call
from aclnn_array._core.tracing import plain

UNANSWERED = object()
# An eager call is not worth guards that compare more than this.
_CHEAP_GUARD_BYTES = 1 << 16
_CHANGES = "it changes a list or dictionary that it was given"
_KEEPS = "it keeps an array that it made, as in a list or an attribute, instead of returning it"
_REBINDS = "it changes {}, which outlasts the call: pass that in and return it, or write in place"
_UNSTEADY = "the Python state that it reads changed while it ran"
_TOO_NEW = "compile does not know the bytecode of this version of Python"


class Attempt:
    """After `run`, it has `compiled`, or its tracer has a graph break, or it `left_state`."""

    def __init__(self, given: Arguments, line: str, *, acting: bool, aborts: bool) -> None:
        """`line` is the function's own. Unless `acting`, no array of the user's is changed."""
        self._given, self._line, self._acting = given, line, acting
        self.tracer = Tracer(FloatTrace(given.numbers), aborts=aborts)
        self.compiled: Compiled | None = None
        self.left_state = False
        #: The function's result, if the call has been carried out eagerly.
        self.answer: Any = UNANSWERED
        self.checks = NO_CHECKS
        self.enter: Callable[..., Sequence[Any] | None] = unguarded
        #: Those of the float trace, in this call.
        self.values: Sequence[Any] = ()

    def run(self, function: Callable[..., Any], args: Any, keywords: Any, may_keep: bool) -> None:
        tracer = self.tracer
        stand_ins = StandIns(self._given, tracer, (args, keywords))
        follower = Follower(tracer, stand_ins)
        guards = self.guards = follower.guards
        objection = _TOO_NEW if sys.version_info[:2] > NEWEST_PYTHON else self._given.objection()
        if objection:
            tracer.graph_break = GraphBreak(objection, current_call()[1])
            return
        guards.line = self._line
        guards.add_root(function, "")
        for x in self._given.objects:
            guards.add_root(x, "", weak=True)
        try:
            with follower.installed():
                self._follow(follower, function, stand_ins, may_keep)
        except TraceAborted as stop:
            traceback.clear_frames(stop.__traceback__)  # Or their arrays would be computed.
            guards.undo_changes()
        except BaseException:
            tracer.materialise(acting=self._acting)  # Eager code would have done this much.
            raise
        finally:
            tracer.materialise(acting=False)
            if self._acting and not self.compiled and not (tracer.aborts and tracer.graph_break):
                _put_real_values_in_state(follower, stand_ins)
                stand_ins.pass_on_changes()
        # A graph break is guarded only so that it ends with its cause.
        if tracer.graph_break and (guards.costliest[0] > _CHEAP_GUARD_BYTES or not self._guard()):
            self.checks, self.enter = NO_CHECKS, unguarded

    def _guard(self) -> bool:
        """Build the guards. Tells whether they hold now."""
        self.checks = self.guards.checks()
        self.enter = guarded(self.checks, self.tracer.float_trace)
        return self.enter(self._given) is not None

    def _follow(
        self, follower: Follower, function: Callable[..., Any], stand_ins: StandIns, may_keep: bool
    ) -> None:
        tracer, guards = self.tracer, self.guards
        tracer.start()
        result = follower.apply(function, *stand_ins.values)
        follower.end_call()
        if tracer.active:
            tracer.check_watched()
        if tracer.active and (reason := self._objection(stand_ins, result)):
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
        # Once may be a cache that it fills. Each time is state, which compiled code would freeze.
        self.left_state = True
        if not may_keep:
            tracer.note_break(*state)
        if self._acting:
            real = tracer.materialise(outputs.buffers)
            self.answer = build(
                [real[m] for m in outputs.buffers], self._given.mutable, self.values
            )

    def _objection(self, stand_ins: StandIns, result: Any) -> str | None:
        if graph_break := self.tracer.graph_break:  # The function has swallowed `TraceAborted`.
            return graph_break.reason
        if stand_ins.changed():
            return _CHANGES
        return results.prepare(self.tracer, self.guards, result)

    def _state(self) -> GraphBreak | None:
        """What the function has left behind, which a replay would not."""
        if changes := self.guards.changes():
            labels = " and ".join(dict.fromkeys(x.label for x in changes))
            return GraphBreak(_REBINDS.format(labels), changes[0].line)
        if self.tracer.has_lost_arrays():
            gc.collect()  # Garbage in a cycle keeps nothing for the user.
        return GraphBreak(_KEEPS, self._line) if self.tracer.has_lost_arrays() else None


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
