"""From a graph to its launches: generated kernels, and the steps that keep their own.

1. `dataflow` turns the graph's steps into immutable values.
2. `materialisation` chooses the values that get a buffer. The rest are inlined into their readers.
3. `grouping` gathers the stores to those buffers into groups, each a `body` of instructions.
4. `extraction` makes a `Kernel` of each body, and the target builds it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from aclnn_array._compile.graph import Graph, Step
from aclnn_array._core import backend, router
from aclnn_array._core.errors import KernelRefusedError
from aclnn_array._fusion.body import Body
from aclnn_array._fusion.coverage import why_step_is_unfused
from aclnn_array._fusion.dataflow import Dataflow, Store, Unfused
from aclnn_array._fusion.extraction import Argument, kernel_of
from aclnn_array._fusion.grouping import stages_of
from aclnn_array._fusion.kernel import Kernel
from aclnn_array._fusion.materialisation import choose_materialised
from aclnn_array._fusion.printer import listing
from aclnn_array._fusion.target import Target

# Taking steps out of fusion changes the kernels around them, which the target may turn down too.
_MAX_ROUNDS = 3


class Launch(NamedTuple):
    """A generated kernel with the buffers that it is given."""

    #: Launches whose kernels have the same listing share one.
    kernel: Kernel
    #: One for each of the kernel's parameters.
    arguments: tuple[Argument, ...]
    #: The graph's steps that it does all or part of, in order.
    steps: tuple[Step, ...]
    stores: Sequence[Store]
    has_matrices: bool


def _unread(flow: Dataflow, bodies: Sequence[Body]) -> set[int]:
    """The buffers of materialised values that only their own kernel reads, from registers."""
    kept = (store.source.value for body in bodies for store in body.stores if not store.step)
    buffers = {x.buffer for x in kept if x not in flow.pinned and x.buffer is not None}
    return buffers - {x.pointer.buffer for body in bodies for x in body.loads}


def _routed(step: Step) -> Step:
    """A step that was traced as fused, with its own kernel if it has one."""
    if step.kernel is None and isinstance(route := router.choose(step.call).route, backend.Kernel):
        return step._replace(kernel=route)
    return step


class Schedule:
    """A graph's stages, in order. Nothing is compiled until `build`.

    A `Step` among them that has no kernel needs an eager call, as `planned_task` makes.
    """

    def __init__(self, target: Target, graph: Graph, *, may_decline: bool = True) -> None:
        self.target, self._graph = target, graph
        self._numbers = {id(step): number for number, step in enumerate(graph.steps)}
        reasons = (
            why_step_is_unfused(target, step) or target.passes_over(step, graph)
            for step in graph.steps
        )
        self._unfused = {number: reason for number, reason in enumerate(reasons) if reason}
        #: After `build`, what the target made of each kernel.
        self.launchers: dict[Kernel, Any] = {}
        #: The message of each kernel that the target could not build.
        self.refusals: list[str] = []
        #: Lines that `Target.runner` adds to `explain`.
        self.notes: list[str] = []
        self._kernels: dict[str, Kernel] = {}
        self._plan()
        for _ in range(_MAX_ROUNDS * may_decline):
            if not self._unfuse(target.declines):
                break

    @property
    def launches(self) -> list[Launch]:
        return [stage for stage in self.stages if isinstance(stage, Launch)]

    @property
    def flags(self) -> set[int]:
        """The buffers, of one boolean each, that must be false before their first launch."""
        return self.buffers.flags

    @property
    def graph(self) -> Graph:
        """The graph with the buffers and outputs that the stages use, and the old steps."""
        return self._graph._replace(buffers=tuple(self.buffers.layouts), outputs=self._outputs)

    def _launch(self, body: Body, unread: set[int]) -> Launch:
        kernel, arguments = kernel_of(body, unread)
        kernel = self._kernels.setdefault(listing(kernel), kernel)
        values = {value for value, _ in body.elements}
        sources = [*(value.step for value in values), *(store.step for store in body.stores)]
        numbers = sorted({self._numbers[id(step)] for step in sources if step})
        steps = tuple(self._graph.steps[number] for number in numbers)
        return Launch(kernel, arguments, steps, body.stores, any(x.is_matrix for x in values))

    def _plan(self) -> None:
        flow = Dataflow(self.target, self._graph, self._unfused)
        choose_materialised(flow)
        stages = stages_of(flow)
        unread = _unread(flow, [stage for stage in stages if isinstance(stage, Body)])
        #: `buffers.new` gives a target scratch memory.
        self.buffers, self._outputs = flow.buffers, flow.outputs
        self.stages: list[Launch | Step] = []
        #: Why each `Step` of `stages` is not fused, in order.
        self.reasons: list[str] = []
        for stage in stages:
            if isinstance(stage, Unfused):
                self.stages.append(_routed(stage.step))
                self.reasons.append(self._unfused[stage.number])
            elif any(x.pointer.buffer not in unread for x in stage.written):
                self.stages.append(self._launch(stage, unread))

    def _unfuse(self, objection: Callable[[Kernel], str | None]) -> bool:
        """Plan again without the steps of the kernels that meet an objection, if any do."""
        launches = self.launches
        reasons = {
            kernel: objection(kernel) for kernel in dict.fromkeys(x.kernel for x in launches)
        }
        for launch in launches:
            if reason := reasons[launch.kernel]:
                self._unfused.update((self._numbers[id(step)], reason) for step in launch.steps)
        if any(reasons.values()):
            self._plan()
        return any(reasons.values())

    def _refusal(self, kernel: Kernel) -> str | None:
        try:
            if kernel not in self.launchers:
                self.launchers[kernel] = self.target.build(kernel)
        except KernelRefusedError as error:
            self.refusals.append(f"a generated kernel was refused: {error}")
            return self.refusals[-1]
        return None

    def build(self) -> None:
        """Fill `launchers`. The steps of a kernel that is refused are scheduled again, unfused."""
        for _ in range(_MAX_ROUNDS):
            if not self._unfuse(self._refusal):
                return
        self._unfused = dict.fromkeys(self._numbers.values(), self.refusals[-1]) | self._unfused
        self._plan()
