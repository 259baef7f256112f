"""Decides between capture and planned launches."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from aclnn_array.backend import DeviceFaultError
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.checks import ability_objection
from aclnn_array.backend.graphs import Graph, Program, Step, planned
from aclnn_array.backend.runtime import switch
from aclnn_array_ascend._capture import own_trial, trial
from aclnn_array_ascend._capture.models import NotCapturedError
from aclnn_array_ascend._capture.replayer import SETBACKS, Replayer
from aclnn_array_ascend._capture.slots import Slots
from aclnn_array_ascend._facts import AI_CPU
from aclnn_array_ascend._kernel import Aclnn, LaneKernel

if TYPE_CHECKING:
    from aclnn_array_ascend._backend import AscendBackend

# Neither is tuned on an NPU. A card copies a MiB in less time than the host needs for a launch.
MIN_CALLS_SAVED = 2
BYTES_FOR_A_SAVED_CALL = 1 << 20


def _require_gain(graph: Graph, slots: Slots) -> None:
    sizes = [transfer.inside.layout.nbytes for transfer in (*slots.loads, *slots.stores)]
    sizes += [graph.buffers[buffer].nbytes for buffer in graph.outputs]
    saved = len(graph.steps) - len(sizes) - 1
    if saved < MIN_CALLS_SAVED:
        raise NotCapturedError(
            f"a replay and its {len(sizes)} copies would not save {MIN_CALLS_SAVED} calls"
        )
    if sum(sizes) > max(saved, 1) * BYTES_FOR_A_SAVED_CALL:
        raise NotCapturedError(
            f"a replay would copy {sum(sizes):,} bytes to save {saved} calls, which is over "
            f"{BYTES_FOR_A_SAVED_CALL:,} for each"
        )


def _may_use_ai_cpu(step: Step) -> bool:
    return bool(step.kernel and step.kernel.unit(step.call) == AI_CPU)


def _require_checks(backend: AscendBackend, graph: Graph) -> None:
    examine = partial(trial.examine, backend, graph.device)
    checks = {"graph capture": partial(examine, dt.float32)}
    if any(map(_may_use_ai_cpu, graph.steps)):
        checks["graph capture of AI CPU kernels"] = partial(examine, dt.float64)
    if not all(isinstance(step.kernel, Aclnn) for step in graph.steps):
        checks["graph capture of our own kernels"] = partial(
            own_trial.examine, backend, graph.device
        )
    for ability, check in checks.items():
        if objection := ability_objection(graph.device, ability, check):
            raise NotCapturedError(objection)


def _captured(backend: AscendBackend, graph: Graph) -> Program:
    if not graph.steps:
        raise NotCapturedError("there is nothing to capture")
    if unbound := next((step for step in graph.steps if step.kernel is None), None):
        raise NotCapturedError(f"{unbound.call.op.base.name} is routed anew on each call")
    if not switch("ACLNN_ARRAY_CAPTURE", default=True):
        raise NotCapturedError("ACLNN_ARRAY_CAPTURE=0")
    if obstacle := backend.cann.capture_obstacle():
        raise NotCapturedError(obstacle)
    with backend.stream.entered():  # Only this thread's own capture can be seen from here.
        if backend.stream.capturing:
            raise NotCapturedError("it was compiled in the middle of another capture")
    slots = Slots(graph)
    _require_gain(graph, slots)
    replayer = Replayer(backend, graph, slots)
    _require_checks(backend, slots.graph)
    replayer.capture()
    return Program(replayer.run, replayer.describe)


def _naming_its_line(backend: AscendBackend, step: Step) -> Step:
    if not isinstance(step.kernel, LaneKernel):
        return step
    return step._replace(kernel=step.kernel.in_lane(backend.lane._replace(line=step.line)))


def program_for(backend: AscendBackend, graph: Graph) -> Program:
    if backend.lane.blocking:
        steps = tuple(_naming_its_line(backend, step) for step in graph.steps)
        return planned(graph._replace(steps=steps), "ACLNN_ARRAY_LAUNCH_BLOCKING=1")
    try:
        return _captured(backend, graph)
    except DeviceFaultError:
        raise
    except SETBACKS as error:
        reason = str(error)
    return planned(graph, reason)
