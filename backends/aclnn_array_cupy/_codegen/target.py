"""What a card tells the fusion compiler, and how its kernels are joined into a program."""

from __future__ import annotations

import weakref
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import groupby
from typing import Any

from aclnn_array import Array, Device
from aclnn_array.backend import Call, KernelRefusedError, ops
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.checks import failed_kernels
from aclnn_array.backend.fusion import (
    BASIC,
    Argument,
    Kernel,
    KernelTask,
    Launch,
    Limits,
    Node,
    Rules,
    Run,
    Schedule,
    Target,
    Trial,
    objection,
)
from aclnn_array.backend.graphs import Step, Task, planned_task
from aclnn_array_cupy._card import Card
from aclnn_array_cupy._codegen.capture import MIN_KERNELS, Bound, NotCapturedError, captured
from aclnn_array_cupy._codegen.formulas import Formulas
from aclnn_array_cupy._codegen.kernels import Code, code_of
from aclnn_array_cupy._codegen.script import CudaScript
from aclnn_array_cupy._codegen.statements import PRIMITIVES
from aclnn_array_cupy._codegen.tiling import tiling_of
from aclnn_array_cupy._expression import Expression
from aclnn_array_cupy._programs import PACK_BYTES, Program, resident_threads
from aclnn_array_cupy._routes import TABLE
from aclnn_array_cupy._routes.inverse import Inverse
from aclnn_array_cupy._routes.reductions import Reduce, Trace


def _chain(x: Array) -> Sequence[Array]:
    for _ in range(MIN_KERNELS):
        x = x - ops.MAX(x[::2], None, False) + x[::-1]
    return (x,)


_GRAPHS = Trial("replay as a CUDA graph", (40,), _chain)


def _buffers_of(stages: Iterable[Launch | Step]) -> Counter[int]:
    used = (x.arguments if isinstance(x, Launch) else x.refs for x in stages)
    return Counter(x.buffer for some in used for x in some)


def _bound(schedule: Schedule, launch: Launch, private: set[int]) -> list[Bound]:
    """A launch's kernels with their arguments. Their scratch memory joins the `private` buffers."""
    code, arguments = schedule.launchers[launch.kernel], [*launch.arguments]
    if code.scratch:
        arguments.append(Argument(schedule.buffers.new(dt.uint8, (code.scratch,))))
        private.add(arguments[-1].buffer)
    return [Bound(kernel, [arguments[slot] for slot in kernel.slots]) for kernel in code.kernels]


class CudaTarget(Target):
    # A thread has registers for about three matrices of this size.
    limits = Limits(matrix_bytes=288, alignment=PACK_BYTES)

    def __init__(self, card: Card, device: Device) -> None:
        self._card, self._device, self._formulas = card, device, Formulas(device)
        self.rules = Rules(self._takes, BASIC, has_fma=True, inlines=lambda routine: True)

    def _takes(self, node: Node) -> bool:
        return node.opcode in PRIMITIVES or self._formulas.of(node) is not None

    def refuses(self, call: Call) -> str | None:
        failed = failed_kernels(call.device)
        for row in TABLE.get(call.op.base, ()) if failed else ():
            if isinstance(row, Expression | Reduce | Trace | Inverse) and row.name in failed:
                return f"it would share the arithmetic of {row.name}, which failed its check"
        return None

    def build(self, kernel: Kernel) -> Code:
        """Only source. A kernel in a CUDA graph has other parameters, so `runner` compiles."""
        resident = resident_threads(self._card)
        tiling = tiling_of(self, kernel, resident)
        lowered = tiling._replace(kernel=tiling.kernel.lowered(self.rules))
        return code_of(lowered, self._formulas, resident)

    def remarks(self, launcher: Code) -> list[str]:
        kernels, _, sharers = launcher
        facts = [f"{kernels[0].widest}-byte loads"] * bool(kernels[0].widest)
        facts += [f"{sharers} thread{'s' * (sharers != 1)} for each total"] * bool(sharers)
        return facts + ["a second kernel joins the parts"] * (len(kernels) > 1)

    def runner(self, schedule: Schedule) -> Run:
        return self._runner(schedule, partial(objection, self, self._device, _GRAPHS, self._tried))

    def trial_runner(self, schedule: Schedule) -> Run:
        return self._runner(schedule, lambda: "it is not being checked")

    def _tried(self, schedule: Schedule) -> Run:
        run = self._runner(schedule, lambda: None)
        if not any(note.endswith("CUDA graph") for note in schedule.notes):
            raise KernelRefusedError("; ".join(schedule.notes) or "nothing in it could be fused")
        return run

    def _runner(self, schedule: Schedule, graph_objection: Callable[[], str | None]) -> Run:
        card, modules = self._card, dict[Program, Any]()
        tasks = card.entered(self._tasks)(schedule, graph_objection, modules)
        run = card.entered(CudaScript(card, schedule, tasks).function())
        weakref.finalize(run, card.retired.update, tuple(modules.values()))
        return run

    def _tasks(
        self,
        schedule: Schedule,
        graph_objection: Callable[[], str | None],
        modules: dict[Program, Any],
    ) -> list[Task]:
        card, graph = self._card, schedule.graph
        shared = {*graph.external, *graph.fed, *graph.outputs, *schedule.flags}
        uses, tasks, notes = _buffers_of(schedule.stages), list[Task](), list[str]()
        for _, group in groupby(schedule.stages, type):
            stages = list(group)
            tasks += (planned_task(step) for step in stages if isinstance(step, Step))
            own = _buffers_of(stages).items()
            private = {buffer for buffer, count in own if count == uses[buffer]} - shared
            launches = (stage for stage in stages if isinstance(stage, Launch))
            kernels = [kernel for x in launches for kernel in _bound(schedule, x, private)]
            few = len(kernels) < MIN_KERNELS
            reason = f"a CUDA graph needs {MIN_KERNELS}" if few else graph_objection()
            if not reason:
                try:
                    tasks.append(captured(card, schedule, kernels, private, modules))
                except NotCapturedError as error:
                    reason = str(error)
            if reason:
                tasks += (
                    KernelTask.of(schedule, x.launcher(card, modules), x.parameters, arguments)
                    for x, arguments in kernels
                )
            how = f"launched one by one: {reason}" if reason else "replayed as one CUDA graph"
            notes += [f"{len(kernels)} fused kernels in a row are {how}"] * (len(kernels) > 1)
        schedule.notes += dict.fromkeys(notes)
        return tasks
