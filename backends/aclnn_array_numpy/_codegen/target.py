"""The CPU as a target of the fusion compiler."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache

from aclnn_array import Array
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend import ops
from aclnn_array.backend.fusion import Kernel, Limits, Schedule, Target, fused_program
from aclnn_array.backend.graphs import Graph, Program, Step
from aclnn_array_numpy._codegen import jit
from aclnn_array_numpy._codegen.chains import ChainScript
from aclnn_array_numpy._codegen.kernels import Compiled
from aclnn_array_numpy._codegen.processor import Processor
from aclnn_array_numpy._codegen.rules import rules_for

_BLAS_SIZE, _BLAS_SIDE = 1 << 20, 64


class CpuTarget(Target):
    limits = Limits(stores=8, free_launches=True, flags=False, long_dots=True)
    # Unlike a card's, this code is tested on the hardware that it runs on.
    needs_trials = False

    def __init__(self, processor: Processor) -> None:
        self.processor, self.rules = processor, rules_for(processor)

    def passes_over(self, step: Step, graph: Graph) -> str | None:
        """Fusing saves nothing where a large matrix is already in memory, as BLAS wants it."""
        if step.call.op is not ops.MATMUL or step.call.dtype not in (dt.float32, dt.float64):
            return None
        for buffer, layout, _ in step.operands:
            is_given = buffer in graph.arguments or buffer in graph.held
            fits = layout.ndim == 2 and layout.dtype == step.call.dtype and 1 in layout.strides
            if is_given and fits and layout.size >= _BLAS_SIZE and min(layout.shape) >= _BLAS_SIDE:
                return "BLAS is as quick with a large matrix that is already in memory"
        return None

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
