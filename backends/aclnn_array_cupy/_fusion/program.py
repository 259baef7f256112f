"""`Backend._compile` for a card.

`dataflow` turns the graph into values, `cuts` chooses those that are stored, and `grouping` gathers
the stores into kernels. `tiling` shares each among threads, and `kernels` writes its source. `plan`
runs all of that, and joins the launches into a `script`, or into a CUDA graph by `capture`.
"""

from __future__ import annotations

from functools import partial

from aclnn_array._checks.verdicts import ability_objection
from aclnn_array._compile.graph import Graph, Program
from aclnn_array._compile.replay import planned
from aclnn_array._core.callers import warn
from aclnn_array._core.errors import DeviceWarning
from aclnn_array.backend import KernelRefusedError
from aclnn_array_cupy._card import Card
from aclnn_array_cupy._fusion import report, trials
from aclnn_array_cupy._fusion.plan import Fused, Plan


def _trials_for(plan: Plan) -> list[trials.Trial]:
    bodies = [stage.tiling.body for stage in plan.stages if isinstance(stage, Fused)]
    needs = {
        trials.FUSION: bool(bodies),
        trials.REDUCTIONS: any(body.folded for body in bodies),
        trials.MATRICES: any(value.is_matrix for body in bodies for value, _ in body.elements),
    }
    return [trial for trial, needed in needs.items() if needed]


def compile_graph(card: Card, graph: Graph) -> Program:
    def objection(trial: trials.Trial) -> str | None:
        examine = partial(trials.examine, card, graph.device, trial)
        return ability_objection(graph.device, trial.ability, examine)

    plan = Plan(card, graph)
    if reason := next(filter(None, map(objection, _trials_for(plan))), None):
        return planned(graph, reason)
    try:
        run = plan.load(partial(objection, trials.GRAPHS))
    except KernelRefusedError as error:
        reason = f"a generated kernel was refused: {error}"
        warn(f"on {graph.device}, {reason}. The function is not fused", DeviceWarning)
        return planned(graph, reason)
    lines = report.lines_of(plan)  # Now, so that the plan need not be kept.
    return Program(run, lambda: lines)
