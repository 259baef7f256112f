"""`Backend._compile` for a card.

1. `dataflow` turns the graph's steps into immutable values.
2. `materialisation` chooses the values that get a buffer. The rest are inlined into their readers.
3. `grouping` gathers the stores to those buffers into kernels, each a `body` of instructions.
4. `tiling` shares a kernel's work among threads, and `kernels` writes its source.
5. `schedule` runs 1 to 4, and joins the launches in a `script`, or in a CUDA graph by `capture`.
"""

from __future__ import annotations

from functools import partial

from aclnn_array import DeviceWarning
from aclnn_array.backend import KernelRefusedError
from aclnn_array.backend.checks import ability_objection
from aclnn_array.backend.graphs import Graph, Program, planned
from aclnn_array.backend.runtime import warn
from aclnn_array_cupy._card import Card
from aclnn_array_cupy._fusion import report, trials
from aclnn_array_cupy._fusion.schedule import Fused, Schedule


def _trials_for(schedule: Schedule) -> list[trials.Trial]:
    bodies = [stage.tiling.body for stage in schedule.stages if isinstance(stage, Fused)]
    needs = {
        trials.FUSION: bool(bodies),
        trials.REDUCTIONS: any(body.reduced for body in bodies),
        trials.MATRICES: any(value.is_matrix for body in bodies for value, _ in body.elements),
    }
    return [trial for trial, needed in needs.items() if needed]


def compile_graph(card: Card, graph: Graph) -> Program:
    def objection(trial: trials.Trial) -> str | None:
        examine = partial(trials.examine, card, graph.device, trial)
        return ability_objection(graph.device, trial.ability, examine)

    schedule = Schedule(card, graph)
    if reason := next(filter(None, map(objection, _trials_for(schedule))), None):
        return planned(graph, reason)
    try:
        run = schedule.load(partial(objection, trials.GRAPHS))
    except KernelRefusedError as error:
        reason = f"a generated kernel was refused: {error}"
        warn(f"on {graph.device}, {reason}. The function is not fused", DeviceWarning)
        return planned(graph, reason)
    lines = report.lines_of(schedule)  # Now, so that the schedule need not be kept.
    return Program(run, lambda: lines)
