"""Runs a graph's launches one after another, from straight-line Python with no dispatch."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from aclnn_array._compile.graph import Graph, Program, Ref, Step, describe_step
from aclnn_array._compile.source import Source, tuple_of
from aclnn_array._core.array import Array, allocate, may_overlap, new_array
from aclnn_array._core.backend import Plan
from aclnn_array._core.call import Call
from aclnn_array._core.errors import KernelRefusedError
from aclnn_array._core.layout import Layout
from aclnn_array._core.movement import copy
from aclnn_array._core.scalars import constants_of
from aclnn_array._core.transfer import from_host


class HostValue(NamedTuple):
    """An operand that is a fed buffer's NumPy array, not uploaded."""

    buffer: int


class Task(NamedTuple):
    """One call in a replay: a step, or whatever a backend has made of several."""

    #: Returns the new array of the one buffer that it creates, or a tuple if there are several.
    run: Plan
    #: A `Ref` arrives as an array, a `HostValue` as a NumPy array, and anything else as it is.
    operands: tuple[Any, ...]
    creates: tuple[int, ...] = ()

    @property
    def buffers(self) -> list[int]:
        used = [x.buffer for x in self.operands if type(x) in (Ref, HostValue)]
        return [*used, *self.creates]


def call_eagerly(call: Call, *args: Any) -> Any:
    """A plan for `call` that goes the whole eager way, so its operands may overlap."""
    if call.out is not None:
        return call.op.into(args[-1], *args[:-1], *call.params)
    if call.op.mutates:
        overlapping = [type(x) is Array and may_overlap(x, args[0]) for x in args]
        args = tuple(copy(x) if i and overlapping[i] else x for i, x in enumerate(args))
    return call.op(*args, *call.params)


def under_errstate(step: Step, function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, under the `numpy.errstate` in which the step was traced."""
    return np.errstate(**dict(step.errstate))(function) if step.errstate else function


def eager_task(step: Step) -> Task:
    """The step as an eager call, which is routed anew each time."""
    operands = step.operands + (step.results if step.call.out is not None else ())
    creates = tuple(result.buffer for result in step.results) if step.creates else ()
    return Task(under_errstate(step, partial(call_eagerly, step.call)), operands, creates)


def bare_task(step: Step) -> Task:
    """The step's own kernel, which may refuse. Numbers that it needs as arrays are made here."""
    call, kernel, task = step.call, step.kernel, eager_task(step)
    assert kernel is not None
    operands = list(task.operands)
    if not kernel.takes_scalars:
        for position in (i for i, scalar in enumerate(call.scalars) if scalar):
            operands[position] = constants_of(call.device, call.dtypes[position])(
                operands[position]
            )
    return Task(kernel.bind(call), tuple(operands), task.creates)


def planned_task(step: Step) -> Task:
    """The step's own kernel, and the next route if that refuses."""
    if step.kernel is None:
        return eager_task(step)
    call, task = step.call, bare_task(step)
    launch = task.run

    def run(*args: Any) -> Any:
        try:
            return launch(*args)
        except KernelRefusedError:
            return call_eagerly(call, *args)

    return task._replace(run=run)


def uploader(layout: Layout) -> Callable[[Any], Array]:
    """What turns a fed value into an array that is only read."""
    if layout.ndim:
        return partial(from_host, device=layout.device)
    constant = constants_of(layout.device, layout.dtype)
    return lambda value: constant(value[()])


class Script(Source):
    """The source of a replay of tasks. Buffer 7 is `m7`, and if it is fed, its host value `h7`."""

    def __init__(self, graph: Graph, tasks: Sequence[Task]) -> None:
        super().__init__({"new_array": new_array})
        self.graph = graph
        self.tasks = tasks
        self.present = set(graph.arguments)
        #: For each buffer that is no output, the index of the last task that uses it.
        self.last_use = {m: index for index, task in enumerate(tasks) for m in task.buffers}
        for buffer in graph.outputs:
            self.last_use.pop(buffer, None)

    def array(self, buffer: int) -> str:
        """The buffer's own array, which is made here if this is its first use."""
        graph, layout = self.graph, self.graph.buffers[buffer]
        if buffer in graph.held:
            return self.name(graph.held[buffer])
        if buffer not in self.present:
            self.present.add(buffer)
            if buffer in graph.fed:
                self.lines.append(f"m{buffer} = {self.name(uploader(layout))}(h{buffer})")
            else:
                self.lines.append(f"m{buffer} = {self.name(partial(allocate, layout))}()")
        return f"m{buffer}"

    def is_whole(self, ref: Ref) -> bool:
        return ref.key == Ref(ref.buffer, self.graph.buffers[ref.buffer]).key

    def operand(self, x: Any) -> str:
        if type(x) is HostValue:
            return f"h{x.buffer}"
        if type(x) is not Ref:
            return self.name(x)
        if x.buffer in self.graph.held:
            return self.name(x.over(self.graph.held[x.buffer]))
        own, width = self.array(x.buffer), x.layout.dtype.itemsize
        if self.is_whole(x):
            return own
        if width != self.graph.buffers[x.buffer].dtype.itemsize:
            return f"{self.name(x.over)}({own})"
        offset = f"{own}._offset + {x.start // width}"
        return f"new_array({own}._buffer, {self.name(x.layout)}, {offset})"

    def call(self, index: int, task: Task) -> None:
        operands = ", ".join(map(self.operand, task.operands))
        self.assign(task.creates, f"{self.name(task.run)}({operands})")

    def assign(self, buffers: Sequence[int], value: str) -> None:
        targets = ", ".join(f"m{buffer}" for buffer in buffers)
        self.lines.append(f"{targets} = {value}" if buffers else value)
        self.present.update(buffers)

    def output(self, buffer: int) -> str:
        return self.array(buffer)

    def function(self) -> Callable[..., Sequence[Array]]:
        graph = self.graph
        kept = graph.external
        for index, task in enumerate(self.tasks):
            self.call(index, task)
            for buffer in dict.fromkeys(task.buffers):
                if self.last_use.get(buffer) == index and buffer in self.present - kept:
                    self.lines.append(f"del m{buffer}")
                    self.present.remove(buffer)
        outputs = tuple_of(map(self.output, graph.outputs))
        self.lines.append(f"return {outputs}")
        inputs = [*(f"m{m}" for m in graph.arguments), *(f"h{m}" for m in graph.fed)]
        return self.define("replay", inputs)


def replay(graph: Graph, tasks: Sequence[Task]) -> Callable[..., Sequence[Array]]:
    """A `Program.run` that calls `tasks` in order, and frees each temporary after its last use."""
    return Script(graph, tasks).function()


def replay_eagerly(graph: Graph) -> Callable[..., Sequence[Array]]:
    """The same through eager calls, which is right even if the graph's buffers overlap."""
    return replay(graph, [*map(eager_task, graph.steps)])


def planned(graph: Graph, note: str = "") -> Program:
    """The graph's launches, one by one. `note` says why nothing better is done."""

    def describe() -> list[str]:
        heading = f"{len(graph.steps)} launches, planned once and not fused or captured"
        steps = (f"  {describe_step(step)}" for step in graph.steps)
        return [f"{heading}: {note}" if note else heading, *steps]

    return Program(replay(graph, [*map(planned_task, graph.steps)]), describe)
