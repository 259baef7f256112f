"""Puts the steps of a smaller graph, its *body*, in place of one step."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from aclnn_array._compile.floats import FloatTrace
from aclnn_array._compile.graph import Graph, Ref, Step
from aclnn_array._compile.passes import eliminate_dead_code
from aclnn_array._compile.tracer import TraceAborted, Tracer
from aclnn_array._core.array import new_array
from aclnn_array._core.call import Call
from aclnn_array._core.layout import Layout
from aclnn_array._core.movement import ASSIGN
from aclnn_array._core.scalars import constants_of
from aclnn_array._core.tracing import untraced


class _EagerTracer(Tracer):
    def fuses(self, call: Call) -> bool:
        return False


def eager_body(call: Call) -> Graph | None:
    """The kernels that an eager call on arrays would launch. None if they cannot be traced."""
    tracer = _EagerTracer(FloatTrace([]), aborts=True)
    operands = [new_array(tracer.argument(new_array(None, x)), x) for x in call.operands]
    outputs = [*map(tracer.allocate, call.results)]
    with untraced():
        tracer.start()
        try:
            results = call.op.results(*operands, *call.params)
            for output, result in zip(outputs, results, strict=True):
                ASSIGN(output, result)
        except TraceAborted:
            return None
        finally:
            tracer.stop()
    graph = tracer.graph(tracer.ref(x).buffer for x in outputs)
    return eliminate_dead_code(graph) if graph and not tracer.checks else None


def _moved(step: Step, places: Sequence[Ref], line: str) -> Step:
    """`places` has a view in the outer graph for each of the body's buffers."""

    def move(x: Any) -> Any:
        if type(x) is not Ref:
            return x
        return Ref(places[x.buffer].buffer, x.layout, places[x.buffer].start + x.start)

    operands, results = (tuple(map(move, group)) for group in (step.operands, step.results))
    return step._replace(operands=operands, results=results, line=line)


def inlined(graph: Graph, body_of: Callable[[Step], Graph | None]) -> Graph:
    """With its body in place of each step that has one.

    A body's first buffers are the step's operands, and then its `out` unless that is the first of
    them. Its outputs are what the step creates. An operand that is a number becomes a 0-d array.
    """
    buffers, held, steps = list(graph.buffers), dict(graph.held), list[Step]()

    def new_buffer(layout: Layout) -> Ref:
        buffers.append(layout)
        return Ref(len(buffers) - 1, layout)

    def as_ref(x: Any, layout: Layout) -> Ref:
        if type(x) is Ref:
            return x
        ref = new_buffer(layout)
        held[ref.buffer] = constants_of(graph.device, layout.dtype)(x)
        return ref

    for step in graph.steps:
        if (body := body_of(step)) is None:
            steps.append(step)
            continue
        places = [*map(as_ref, step.operands, step.call.operands)]
        places += step.results if step.call.out and not step.call.in_place else ()
        places += map(new_buffer, body.buffers[len(places) :])
        for output, result in zip(body.outputs, step.results if step.creates else (), strict=True):
            places[output] = result
        held |= {places[buffer].buffer: x for buffer, x in body.held.items()}
        steps += (_moved(inner, places, step.line) for inner in body.steps)
    return graph._replace(buffers=tuple(buffers), held=held, steps=tuple(steps))
