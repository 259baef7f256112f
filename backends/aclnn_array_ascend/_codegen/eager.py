"""Plans that run one call in generated kernels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from aclnn_array import Array
from aclnn_array.backend import Call, Layout, Plan, fusion, new_array
from aclnn_array.backend.graphs import Step
from aclnn_array_ascend._codegen.generation import launches_of
from aclnn_array_ascend._codegen.steps import built, steps_for
from aclnn_array_ascend._codegen.target import graph_of_call
from aclnn_array_ascend._kernel import LaneKernel
from aclnn_array_ascend._launch import Lane
from aclnn_array_ascend._own.runtime import backend_on


def _plan(
    call: Call, lane: Lane, buffers: Sequence[Layout], steps: Sequence[Step], outputs: Sequence[int]
) -> Plan:
    """The first buffers are the plan's arguments. The others that are used come from the lane."""
    allocate = backend_on(call.device).own.allocate
    given = len(call.operands) + (call.out is not None and not call.in_place)
    used = sorted({*outputs, *(x.buffer for step in steps for x in step.refs)})
    new = [(buffer, buffers[buffer]) for buffer in used if buffer >= given]
    launches = []
    for step in steps:
        assert isinstance(step.kernel, LaneKernel)
        launches.append((step.kernel.in_lane(lane).bind(step.call), [*step.refs]))
    results = list(zip(outputs, call.results, strict=False))

    def run(*arguments: Array) -> Any:
        arrays = dict(enumerate(arguments[:given]))
        for buffer, layout in new:
            arrays[buffer] = allocate(lane, layout)
        for launch, refs in launches:
            launch(*[x.over(arrays[x.buffer]) for x in refs])
        if not results:
            return arguments[0 if call.op.mutates else -1]
        made = [new_array(arrays[buffer]._buffer, layout) for buffer, layout in results]
        return made[0] if len(made) == 1 else tuple(made)

    return run


def fused_plan(call: Call, numbers: Mapping[int, Any]) -> Plan:
    """Scalars reach it as 0-d arrays. Those in `numbers`, by position, are constants instead."""
    graph = graph_of_call(call, numbers)
    return _plan(call, backend_on(call.device).lane, graph.buffers, graph.steps, graph.outputs)


def plan_of(name: str, kernel: fusion.Kernel, call: Call, lane: Lane, guard: int | None) -> Plan:
    """The kernel's parameters are the call's operands, and then its results."""
    buffers = [*call.operands, *(() if call.op.mutates else call.results)]
    outputs = range(len(call.operands), len(buffers))
    ready = built(call.device, launches_of(name, kernel, backend_on(call.device).own.cores, guard))
    steps = steps_for(ready, [(buffer, 0) for buffer in range(len(buffers))], buffers, call.op.name)
    return _plan(call, lane, buffers, steps, outputs)
