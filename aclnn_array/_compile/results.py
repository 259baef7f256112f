"""Rebuilds what a function returned, from the outputs of its graph."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from aclnn_array._compile.arguments import IMMUTABLE, StandIns
from aclnn_array._compile.floats import FLOAT_TYPES
from aclnn_array._compile.graph import Ref
from aclnn_array._compile.guards import Guards
from aclnn_array._compile.tracer import Tracer
from aclnn_array._core.array import Array, allocate
from aclnn_array._core.nesting import members, rebuilder
from aclnn_array._core.tracing import Placeholder, fixed, plain

#: Takes the arrays of `Results.buffers`, `Arguments.mutable`, and the values of the float trace.
Builder: TypeAlias = Callable[[Sequence[Array], Sequence[Any], Sequence[Any]], Any]


def first_output(made: Sequence[Array], arrays: Sequence[Any], values: Sequence[Any]) -> Array:
    """The commonest builder, which a shortcut inlines."""
    return made[0]


def prepare(tracer: Tracer, guards: Guards, result: Any) -> str | None:
    """Give each returned array memory of its own. Says why `result` cannot be rebuilt, if so."""
    if type(result) is Array:
        if reason := tracer.sharing_break_reason(result, exposes=True):
            return reason
        tracer.unshare(result)
    elif guards.knows(result) and not isinstance(result, np.ndarray):  # It may be a new view.
        guards.pin(result)
    elif (parts := members(result)) is not None:
        return next(filter(None, [prepare(tracer, guards, part) for part in parts]), None)
    elif not (isinstance(result, (*IMMUTABLE, slice)) or type(plain(result)) in FLOAT_TYPES):
        return f"it returns a {type(result).__name__}, which each call would have to make anew"
    return None


class Results:
    """Makes builders. They hold no traced array, so any that stays alive is the user's doing."""

    def __init__(self, tracer: Tracer, stand_ins: StandIns, guards: Guards) -> None:
        self._tracer, self._stand_ins, self._guards = tracer, stand_ins, guards
        #: The buffers of the graph that results are views of.
        self.buffers: list[int] = []

    def builder(self, x: Any) -> Builder:
        if (index := self._stand_ins.indices.get(id(x))) is not None:
            return lambda made, arrays, values: arrays[index]
        if (parts := members(x)) is not None and not self._guards.knows(x):
            make, builders = rebuilder(x), [*map(self.builder, parts)]
            return lambda made, arrays, values: make([b(made, arrays, values) for b in builders])
        if self._tracer.float_trace.owns(x):
            position = x.position
            return lambda made, arrays, values: values[position]
        if type(x) is not Array or type(x._buffer) is not Placeholder:
            constant = (
                slice(*map(fixed, (x.start, x.stop, x.step))) if type(x) is slice else plain(x)
            )
            return lambda made, arrays, values: constant
        if not x.size:
            layout = x._layout
            return lambda made, arrays, values: allocate(layout)
        return self.view(self._tracer.ref(x))

    def view(self, ref: Ref) -> Builder:
        if (source := self._stand_ins.sources.get(ref.buffer)) is not None:
            return lambda made, arrays, values: ref.over(arrays[source])
        if ref.buffer not in self.buffers:
            self.buffers.append(ref.buffer)
        index = self.buffers.index(ref.buffer)
        if not self._tracer.is_whole(ref):
            return lambda made, arrays, values: ref.over(made[index])
        return (lambda made, arrays, values: made[index]) if index else first_output
