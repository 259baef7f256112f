"""From a graph to its launches: generated kernels, and the steps that keep their own."""

from __future__ import annotations

import weakref
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from aclnn_array import Array
from aclnn_array.backend.graphs import Graph, Step, Task, planned_task
from aclnn_array_cupy._card import Card
from aclnn_array_cupy._fusion.body import Body
from aclnn_array_cupy._fusion.capture import MIN_KERNELS, NotCapturedError, captured
from aclnn_array_cupy._fusion.dataflow import Dataflow, Unfused
from aclnn_array_cupy._fusion.grouping import stages_of
from aclnn_array_cupy._fusion.kernels import Generated, kernels_of
from aclnn_array_cupy._fusion.materialisation import choose_materialised
from aclnn_array_cupy._fusion.script import KernelScript, KernelTask
from aclnn_array_cupy._fusion.tiling import Tiling, tiled
from aclnn_array_cupy._programs import Program, resident_threads


class Fused(NamedTuple):
    tiling: Tiling
    kernels: Sequence[Generated]


def _unread(flow: Dataflow, bodies: Sequence[Body]) -> set[int]:
    """The buffers of materialised values that only their own kernel reads, from registers."""
    kept = (store.source.value for body in bodies for store in body.stores if not store.step)
    buffers = {x.buffer for x in kept if x not in flow.pinned and x.buffer is not None}
    return buffers - {x.pointer.buffer for body in bodies for x in body.loads}


def _buffers_of(stages: Iterable[Fused | Step]) -> Counter[int]:
    uses: Counter[int] = Counter()
    for stage in stages:
        if isinstance(stage, Fused):
            uses.update(x.buffer for kernel in stage.kernels for x in kernel.parameters)
        else:
            uses.update(x.buffer for x in stage.refs)
    return uses


class Schedule:
    """A graph's stages, in order. Nothing is compiled until `load`."""

    def __init__(self, card: Card, graph: Graph) -> None:
        self._card, self._graph, self._flow = card, graph, Dataflow(graph)
        choose_materialised(self._flow)
        resident = resident_threads(card)
        stages = [
            x.step if isinstance(x, Unfused) else tiled(x, resident) for x in stages_of(self._flow)
        ]
        unread = _unread(self._flow, [x.body for x in stages if isinstance(x, Tiling)])
        self.stages: list[Fused | Step] = []
        for stage in stages:
            if isinstance(stage, Step):
                self.stages.append(stage)
            elif any(x.pointer.buffer not in unread for x in stage.body.written):
                self.stages.append(Fused(stage, kernels_of(stage, unread, resident)))
        #: After `load`: the length of each run of generated kernels, and why it was not captured.
        self.runs: list[tuple[int, str | None]] = []

    def load(self, graph_objection: Callable[[], str | None]) -> Callable[..., Sequence[Array]]:
        """Compile and capture. Gives a `Program.run`, or raises `KernelRefusedError`."""
        card, flow = self._card, self._flow
        modules: dict[Program, Any] = {}
        tasks = card.entered(self._tasks)(graph_objection, modules)
        graph = self._graph._replace(buffers=tuple(flow.buffers.layouts), outputs=flow.outputs)
        run = card.entered(KernelScript(card, graph, tasks, flow.buffers.flags).function())
        weakref.finalize(run, card.retired.update, tuple(modules.values()))
        return run

    def _tasks(
        self, graph_objection: Callable[[], str | None], modules: dict[Program, Any]
    ) -> list[Task]:
        card, graph, buffers = self._card, self._graph, self._flow.buffers
        shared = {*graph.external, *graph.fed, *self._flow.outputs, *buffers.flags}
        uses, tasks = _buffers_of(self.stages), list[Task]()
        for _, group in groupby(self.stages, type):
            stages = list(group)
            tasks += (planned_task(step) for step in stages if isinstance(step, Step))
            kernels = [k for stage in stages if isinstance(stage, Fused) for k in stage.kernels]
            if not kernels:
                continue
            few = len(kernels) < MIN_KERNELS
            objection = f"a CUDA graph needs {MIN_KERNELS}" if few else graph_objection()
            if not objection:
                private = {m for m, count in _buffers_of(stages).items() if count == uses[m]}
                try:
                    tasks.append(captured(card, kernels, private - shared, buffers, modules))
                except NotCapturedError as error:
                    objection = str(error)
            if objection:
                tasks += (
                    KernelTask.of(k.launcher(card, modules), k.parameters, buffers) for k in kernels
                )
            self.runs.append((len(kernels), objection))
        return tasks
