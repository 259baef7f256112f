"""Runs a function once under a tracer, and sorts out how that ended."""

from __future__ import annotations

import gc
import traceback
from collections.abc import Callable
from typing import Any

from aclnn_array._compile import results
from aclnn_array._compile.arguments import Arguments, StandIns
from aclnn_array._compile.tracer import Stop, Tracer
from aclnn_array._compile.traces import Compiled
from aclnn_array._core.tracing import DRAWS

UNANSWERED = object()
_CHANGES = "it changes a list or dictionary that it was given"
_KEEPS = "it keeps an array that it made, as in a list or an attribute, instead of returning it"
_REBINDS = "it changes {}, which outlasts the call: pass that in and return it, or write in place"


class Attempt:
    """After `run`, it has `compiled`, or its tracer has an obstacle, or it `left_state`."""

    def __init__(self, tracer: Tracer, given: Arguments, line: str, *, acting: bool) -> None:
        """`line` is the function's own. Unless `acting`, no array of the user's is changed."""
        self._tracer, self._given, self._line, self._acting = tracer, given, line, acting
        self.compiled: Compiled | None = None
        self.left_state = False
        #: The function's result, if the call has been carried out eagerly.
        self.answer: Any = UNANSWERED

    def run(self, function: Callable[..., Any], args: Any, keywords: Any, may_keep: bool) -> None:
        tracer = self._tracer
        stand_ins = StandIns(self._given, tracer, (args, keywords))
        try:
            self._follow(function, stand_ins, may_keep)
        except Stop as stop:
            traceback.clear_frames(stop.__traceback__)  # Or their arrays would be computed.
            tracer.watch.undo_changes()
        except BaseException:
            tracer.realise(acting=self._acting)  # Eager code would have done this much.
            raise
        finally:
            tracer.realise(acting=False)
            if self._acting and not (tracer.stops and tracer.obstacle):
                stand_ins.pass_on_changes(tracer.watch)

    def _follow(self, function: Callable[..., Any], stand_ins: StandIns, may_keep: bool) -> None:
        tracer = self._tracer
        args, keywords = stand_ins.values
        tracer.start()
        result = function(*args, **keywords)
        if tracer.active and (reason := self._objection(stand_ins, result)):
            tracer.interrupt(reason, self._line)
        if not tracer.active:
            self.answer = stand_ins.restored(result)
            return
        outputs = results.Results(tracer, stand_ins)
        build = outputs.builder(result)
        del result
        if (state := self._state()) is None:
            tracer.stop()
            self.compiled = Compiled(tracer, stand_ins, outputs, build)
            return
        # Once may be a cache that it fills. Each time is state, which compiled code would freeze.
        self.left_state = True
        if not may_keep:
            tracer.note_obstacle(state, self._line)
        if self._acting:
            real = tracer.realise(outputs.memories)
            values = tracer.tape.evaluate(*self._given.numbers) or ()
            self.answer = build([real[m] for m in outputs.memories], self._given.mutable, values)

    def _objection(self, stand_ins: StandIns, result: Any) -> str | None:
        if obstacle := self._tracer.obstacle:  # The function has swallowed `Stop`.
            return obstacle.reason
        if self._tracer.has_drawn():
            return DRAWS
        if stand_ins.changed():
            return _CHANGES
        return results.prepare(self._tracer, self._given, result)

    def _state(self) -> str | None:
        """What the function has left behind, which a replay would not."""
        if changes := self._tracer.watch.changes():
            return _REBINDS.format(" and ".join(dict.fromkeys(x.name for x in changes)))
        if self._tracer.has_lost_arrays():
            gc.collect()  # Garbage in a cycle keeps nothing for the user.
        return _KEEPS if self._tracer.has_lost_arrays() else None
