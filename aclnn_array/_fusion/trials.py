"""First-use checks of generated code: a small function for each of its abilities, against NumPy."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from aclnn_array._checks.trial import Verdict
from aclnn_array._checks.verdicts import ability_objection
from aclnn_array._compile.floats import FloatTrace
from aclnn_array._compile.graph import Graph
from aclnn_array._compile.passes import simplified
from aclnn_array._compile.tracer import TraceAborted, Tracer
from aclnn_array._core.array import Array, new_array
from aclnn_array._core.device import Device, host_device
from aclnn_array._core.errors import KernelRefusedError
from aclnn_array._core.transfer import from_host, read
from aclnn_array._fusion.schedule import Schedule
from aclnn_array._fusion.target import Run, Target
from aclnn_array._ops.exponentials import SQRT
from aclnn_array._ops.extremes import ARGMAX
from aclnn_array._ops.inverse import INV
from aclnn_array._ops.statistics import SUM
from aclnn_array._ops.views import reshape


class Trial(NamedTuple):
    """A small function whose compiled results must match those of the host."""

    ability: str
    shape: tuple[int, ...]
    #: Takes a float32 array of small whole numbers.
    function: Callable[[Array], Sequence[Array]]
    #: The error allowed, in epsilons: the tolerances of the steps that round.
    epsilons: int = 0


def _slices(x: Array) -> Sequence[Array]:
    subnormal = x[1:, 1:-1] * 2.0**-140
    return subnormal, SQRT(abs(x[:-1, 2:] - x[0, :-2])) / 3


def _totals(x: Array) -> Sequence[Array]:
    return SUM(x * x[0], (1,), False, None), ARGMAX(x, (1,), False)


def _matrices(x: Array) -> Sequence[Array]:
    # Entries of one sign, with the larger ones off the diagonal, so that rows are exchanged.
    matrices = abs(x) + 1
    matrices[:, 0, 1] += 16
    matrices[:, 1, 0] += 16
    return (abs(INV.results(matrices)[0]) @ matrices,)


_FUSION = Trial("kernel fusion", (9, 20), _slices, 2 + 4)
_REDUCTIONS = Trial("fusion of reductions", (3, 1030), _totals)
_MATRICES = Trial("fusion of small matrices", (37, 2, 2), _matrices, 16)


def _traced(trial: Trial, x: Array) -> Graph:
    tracer = Tracer(FloatTrace([]), aborts=True)
    tracer.start()
    try:
        results = trial.function(new_array(tracer.argument(x), x._layout))
        graph = tracer.graph(tracer.ref(result).buffer for result in results)
    finally:
        tracer.stop()
    assert graph is not None
    return simplified(graph)


def _examine(
    target: Target, device: Device, trial: Trial, runner: Callable[[Schedule], Run]
) -> Verdict:
    """Runs it twice, the second time at an address that is not aligned for wide loads."""
    size = int(np.prod(trial.shape))
    numbers = ((np.arange(size + 1) ** 2 % 83) % 9 - 4).astype(np.float32)
    given, on_host = (
        [reshape(buffer[start : start + size], trial.shape) for start in (0, 1)]
        for buffer in (from_host(numbers, device), from_host(numbers, host_device()))
    )
    try:
        schedule = Schedule(target, _traced(trial, given[0]), may_decline=False)
        schedule.build()
        if schedule.refusals:
            return Verdict(schedule.refusals[0], lasting=False)
        run = runner(schedule)
    except TraceAborted:
        return Verdict("it needs an operation that no longer runs on the device", lasting=False)
    except KernelRefusedError as error:
        return Verdict(str(error), lasting=False)
    tolerance = trial.epsilons * np.finfo(np.float32).eps
    for results, x in zip([run(x) for x in given], on_host, strict=True):
        with np.errstate(all="ignore"):
            for ours, theirs in zip(results, map(read, trial.function(x)), strict=True):
                if not np.all(abs(read(ours) - theirs) <= tolerance * abs(theirs)):
                    return Verdict("it gave wrong values")
    return Verdict(None)


def objection(
    target: Target, device: Device, trial: Trial, runner: Callable[[Schedule], Run]
) -> str | None:
    """Why an ability is not to be used. `runner` may raise `KernelRefusedError` to say so."""
    return ability_objection(
        device, trial.ability, partial(_examine, target, device, trial, runner)
    )


def first_objection(schedule: Schedule) -> str | None:
    """Of the trials of what the schedule's kernels do."""
    launches, target = schedule.launches, schedule.target
    needs = {
        _FUSION: bool(launches),
        _REDUCTIONS: any(launch.kernel.reduced for launch in launches),
        _MATRICES: any(launch.has_matrices for launch in launches),
    }
    trials = (trial for trial, needed in needs.items() if needed and target.needs_trials)
    device = schedule.graph.device
    return next(
        filter(None, (objection(target, device, x, target.trial_runner) for x in trials)), None
    )
