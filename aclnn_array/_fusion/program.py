"""`Backend._compile` for a backend that has a target."""

from __future__ import annotations

from aclnn_array._compile.graph import Graph, Program
from aclnn_array._compile.replay import planned
from aclnn_array._core.callers import warn
from aclnn_array._core.errors import DeviceWarning, KernelRefusedError
from aclnn_array._fusion.report import lines_of
from aclnn_array._fusion.schedule import Schedule
from aclnn_array._fusion.target import Target
from aclnn_array._fusion.trials import first_objection


def fused_program(target: Target, graph: Graph) -> Program:
    """The graph in generated kernels. If they fail their checks, it is replayed step by step."""
    schedule = Schedule(target, graph)
    if reason := first_objection(schedule):
        return planned(graph, reason)
    schedule.build()
    if schedule.refusals:
        warn(f"on {graph.device}, {schedule.refusals[0]}. Its steps are not fused", DeviceWarning)
    try:
        run = target.runner(schedule)
    except KernelRefusedError as error:
        reason = f"a generated kernel was refused: {error}"
        warn(f"on {graph.device}, {reason}. The function is not fused", DeviceWarning)
        return planned(graph, reason)
    lines = lines_of(schedule)  # Now, so that the schedule need not be kept.
    return Program(run, lambda: lines)
