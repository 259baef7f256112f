"""First-use checks of generated code: a small function for each of its abilities, against NumPy."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

import aclnn_array as xp
from aclnn_array.backend import KernelRefusedError, new_array
from aclnn_array.backend.checks import Verdict
from aclnn_array.backend.graphs import FloatTrace, Graph, TraceAborted, Tracer, simplified
from aclnn_array.backend.movement import from_host, read
from aclnn_array_cupy._card import Card
from aclnn_array_cupy._fusion.capture import MIN_KERNELS
from aclnn_array_cupy._fusion.schedule import Schedule

_TOLERANCE = 16 * np.finfo(np.float32).eps


class Trial(NamedTuple):
    ability: str
    shape: tuple[int, ...]
    #: Takes a namespace and a float32 array of small whole numbers.
    function: Callable[[Any, Any], Sequence[Any]]


def _slices(space: Any, x: Any) -> Sequence[Any]:
    subnormal = x[1:, 1:-1] * 2.0**-140
    return subnormal, space.sqrt(abs(x[:-1, 2:] - x[0, :-2])) / 3


def _totals(space: Any, x: Any) -> Sequence[Any]:
    return space.sum(x * x[0], axis=1), space.argmax(x, axis=1)


def _matrices(space: Any, x: Any) -> Sequence[Any]:
    # Entries of one sign, with the larger ones off the diagonal, so that rows are exchanged.
    matrices = abs(x) + 1 + space.asarray([[0, 16], [16, 0]], dtype=x.dtype, device=x.device)
    inverses = space.linalg.inv(matrices)
    return (abs(inverses) @ matrices,)


def _chain(space: Any, x: Any) -> Sequence[Any]:
    for _ in range(MIN_KERNELS):
        x = x - space.max(x[::2]) + x[::-1]
    return (x,)


FUSION = Trial("kernel fusion", (9, 20), _slices)
REDUCTIONS = Trial("fusion of reductions", (3, 1030), _totals)
MATRICES = Trial("fusion of small matrices", (37, 2, 2), _matrices)
GRAPHS = Trial("replay as a CUDA graph", (40,), _chain)


def _traced(trial: Trial, x: xp.Array) -> Graph:
    tracer = Tracer(FloatTrace([]), aborts=True)
    tracer.start()
    try:
        results = trial.function(xp, new_array(tracer.argument(x), x._layout))
        graph = tracer.graph(tracer.ref(result).buffer for result in results)
    finally:
        tracer.stop()
    assert graph is not None
    return simplified(graph)


def examine(card: Card, device: xp.Device, trial: Trial) -> Verdict:
    """Runs it twice, the second time at an address that is not aligned for wide loads."""
    size = int(np.prod(trial.shape))
    numbers = ((np.arange(size + 1) ** 2 % 83) % 9 - 4).astype(np.float32)
    buffer = from_host(numbers, device)
    given = [xp.reshape(buffer[start : start + size], trial.shape) for start in (0, 1)]
    try:
        schedule = Schedule(card, _traced(trial, given[0]))
    except TraceAborted:
        return Verdict("it needs an operation that no longer runs on the card", lasting=False)
    try:
        run = schedule.load(lambda: None if trial is GRAPHS else "it is not being checked")
    except KernelRefusedError as error:
        return Verdict(str(error), lasting=False)
    objections = [objection for _, objection in schedule.runs] or ["nothing in it could be fused"]
    if trial is GRAPHS and all(objections):
        return Verdict(objections[0], lasting=False)
    for start, results in enumerate([run(x) for x in given]):
        with np.errstate(all="ignore"):
            expected = trial.function(np, numbers[start : start + size].reshape(trial.shape))
            for ours, theirs in zip(results, expected, strict=True):
                if not np.all(abs(read(ours) - theirs) <= _TOLERANCE * abs(theirs)):
                    return Verdict("it gave wrong values")
    return Verdict(None)
