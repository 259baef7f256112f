"""The vector cores as a `Target`, and a graph as their kernels among aclnn's."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from aclnn_array import Device
from aclnn_array.backend import Call, KernelRefusedError, fusion, ops
from aclnn_array.backend.dtypes import DType
from aclnn_array.backend.fusion import (
    Launch,
    Limits,
    Schedule,
    Target,
    graph_of,
    lines_of,
    why_unfused,
)
from aclnn_array.backend.graphs import Graph, Program, Step, eager_body, eager_task, inlined, replay
from aclnn_array.backend.routes import Cost, Op, choose
from aclnn_array_ascend._capture import choice
from aclnn_array_ascend._capture.copies import alias_detector
from aclnn_array_ascend._codegen.generation import Launches, launches_of
from aclnn_array_ascend._codegen.rules import RULES
from aclnn_array_ascend._codegen.steps import Built, built, steps_for
from aclnn_array_ascend._codegen.windows import MATRIX_BYTES
from aclnn_array_ascend._kernel import LaneKernel
from aclnn_array_ascend._own.runtime import FUSED, backend_on
from aclnn_array_ascend._routes.blocked import is_too_long_to_fuse

# What arithmetic on two words costs, beside that on one. It is far more, but a tile's trip through
# memory costs tens of instructions too.
_TWO_WORDS = 4
_ARITHMETIC = (ops.ADD, ops.SUBTRACT, ops.MULTIPLY)
# Each launch in a graph costs time in the first call, and memory on the card.
_MAX_UNROLLED = 8192


class VectorCores(Target):
    limits = Limits(parameters=48, matrix_bytes=MATRIX_BYTES, affine=True, flags=False)
    rules = RULES
    needs_trials = False  # Each kernel has its own.

    def __init__(self, device: Device) -> None:
        self._device = device

    def cost(self, op: Op, dtype: DType) -> int:
        is_soft = dtype.name in ("float64", "complex128")
        is_dear = op in _ARITHMETIC or op.cost is not Cost.CHEAP
        return super().cost(op, dtype) * (_TWO_WORDS if is_soft and is_dear else 1)

    def _launches(self, kernel: fusion.Kernel) -> Launches:
        return launches_of(FUSED, kernel, backend_on(self._device).own.cores)

    def declines(self, kernel: fusion.Kernel) -> str | None:
        try:
            self._launches(kernel)
        except KernelRefusedError as refusal:
            return f"its kernel does not suit a vector core: {refusal}"
        return None

    def build(self, kernel: fusion.Kernel) -> Built:
        return built(self._device, self._launches(kernel))

    def remarks(self, launcher: Built) -> Sequence[str]:
        first, *more = launcher.launches.generated
        return [f"tiles of {first.tiling.lanes:,} lanes", *["in two launches"] * bool(more)]

    def runner(self, schedule: Schedule) -> fusion.Run:
        program = choice.program_for(backend_on(self._device), _unrolled(graph_for(schedule)))
        schedule.notes.append(program.describe()[0].replace("not fused or", "not"))
        return program.run


def _unfused(step: Step) -> Step:
    """Only a kernel that can launch in any lane is bound. Any other is routed as in eager code."""
    if not isinstance(step.kernel, LaneKernel):
        return step._replace(kernel=None)
    try:
        step.kernel.prepare(step.call)
    except KernelRefusedError:
        return step._replace(kernel=None)
    return step


def graph_for(schedule: Schedule) -> Graph:
    """With a step for each launch of a schedule that is built."""
    graph, steps = schedule.graph, list[Step]()
    buffers = list(graph.buffers)
    for stage in schedule.stages:
        if isinstance(stage, Launch):
            what = ", ".join(dict.fromkeys(step.call.op.base.name for step in stage.steps))
            line = stage.steps[-1].line if stage.steps else ""
            steps += steps_for(
                schedule.launchers[stage.kernel], stage.arguments, buffers, what, line
            )
        else:
            steps.append(_unfused(stage))
    return graph._replace(buffers=tuple(buffers), steps=tuple(steps))


def graph_of_call(call: Call, numbers: Mapping[int, Any] | None = None) -> Graph:
    """One call in generated kernels, with the buffers of `graph_of`. It may refuse."""
    schedule = Schedule(target_of(call.device), graph_of(call, numbers))
    schedule.build()
    if schedule.reasons:
        raise KernelRefusedError(schedule.reasons[0])
    return graph_for(schedule)


def _launches_in(call: Call) -> Graph | None:
    """An eager call, as steps that can all be captured."""
    if (body := eager_body(call)) is None:
        return None
    generated = cache(graph_of_call)

    def if_generated(step: Step) -> Graph | None:
        return generated(step.call) if step.kernel and step.kernel.name == FUSED else None

    try:
        body = inlined(body, if_generated)
    except KernelRefusedError:
        return None
    return body if all(_unfused(step).kernel for step in body.steps) else None


def _unrolled(graph: Graph) -> Graph:
    """With the launches of each long factorisation in its place, so that they can be captured."""
    long = [step.call for step in graph.steps if is_too_long_to_fuse(step.call)]
    if not long or sum(len(choose(call).launches) for call in long) > _MAX_UNROLLED:
        return graph
    bodies = {call: _launches_in(call) for call in {*long}}
    return inlined(graph, lambda step: bodies.get(step.call))


def target_of(device: Device) -> Target:
    """There is one for each card, since the compiler caches what it can build by target."""
    own = backend_on(device).own
    own.target = own.target or VectorCores(device)
    return own.target


def fuses(call: Call) -> bool:
    return why_unfused(target_of(call.device), call) is None


def compiled(graph: Graph) -> Program:
    """A kernel that fails its check has warned already, and its steps are left as they were."""
    schedule = Schedule(target_of(graph.device), graph)
    schedule.build()
    run, lines = schedule.target.runner(schedule), lines_of(schedule)
    aliased = alias_detector(graph)
    if aliased is None:
        return Program(run, lambda: lines)
    eagerly = cache(lambda: replay(graph, [*map(eager_task, graph.steps)]))
    return Program(lambda *x: (eagerly() if aliased(x) else run)(*x), lambda: lines)
