"""The CPU as a target of the fusion compiler."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache

from aclnn_array import Array
from aclnn_array.backend.fusion import Kernel, Limits, Schedule, Target, fused_program
from aclnn_array.backend.graphs import Graph, Program
from aclnn_array_numpy._codegen import jit
from aclnn_array_numpy._codegen.chains import ChainScript
from aclnn_array_numpy._codegen.kernels import Compiled
from aclnn_array_numpy._codegen.processor import Processor
from aclnn_array_numpy._codegen.rules import rules_for


class CpuTarget(Target):
    limits = Limits(stores=8, free_launches=True, flags=False, long_dots=True)
    # Unlike a card's, this code is tested on the hardware that it runs on.
    needs_trials = False

    def __init__(self, processor: Processor) -> None:
        self.processor, self.rules = processor, rules_for(processor)

    def build(self, kernel: Kernel) -> Compiled:
        return Compiled(kernel.lowered(self.rules), self.processor)

    def remarks(self, launcher: Compiled) -> Sequence[str]:
        tiling = launcher.tiling
        facts = [f"{tiling.width} lanes"] * (tiling.width > 1)
        facts += [f"{tiling.tasks} tasks"] * (tiling.tasks > 1)
        return facts + ["a second kernel joins the parts"] * bool(tiling.split)

    def runner(self, schedule: Schedule) -> Callable[..., Sequence[Array]]:
        return ChainScript(schedule).function()


target_for = cache(CpuTarget)


def program(graph: Graph) -> Program:
    return fused_program(target_for(jit.host()), graph)
