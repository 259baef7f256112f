"""`bench --dask`: our chunks on `cpu` beside NumPy's, and ten times the chunks beside one."""

from __future__ import annotations

import argparse
import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from statistics import median
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from rich.console import Console
from rich.table import Table

import aclnn_array as xp
from aclnn_array._core.lazy import lazy_module
from aclnn_array_conformance._errors import UsageError

if TYPE_CHECKING:
    import dask
    import dask.array as da
    import distributed

    from aclnn_array import dask as our_dask
else:
    dask, da = lazy_module("dask"), lazy_module("dask.array")
    distributed, our_dask = lazy_module("distributed"), lazy_module("aclnn_array.dask")

_OURS, _PEER = "aclnn_array", "numpy"
_OVERHEAD_TARGET, _SCALING_TARGET = 1.15, 12
_WORKERS, _ROUNDS = 2, 7


class _Job(NamedTuple):
    """A computation on a persisted array of `grid` square chunks, each `side` long."""

    compute: Callable[[Any, Any], Any]
    grid: tuple[int, int]
    side: int


def _chain(x: Any, namespace: Any) -> Any:
    return (np.exp(x) * x + 1).std()


def _inverses(x: Any, namespace: Any) -> Any:
    # Without a dtype, Dask would try NumPy's inv on a zero.
    return abs(x.map_blocks(namespace.linalg.inv, dtype=x.dtype)).max()


def _smooth(block: Any) -> Any:
    return np.roll(block, 1, 0) + np.roll(block, -1, 1) - block


_FEW, _MANY = "std, few small", "std, many small"
_JOBS = {
    "elementwise, std": _Job(_chain, (6, 6), 1000),
    "matmul": _Job(lambda x, _: (x @ x.T).sum(), (3, 3), 800),
    "map_blocks(inv)": _Job(_inverses, (4, 4), 600),
    "map_overlap": _Job(lambda x, _: x.map_overlap(_smooth, 1, "periodic").sum(), (5, 5), 1000),
    "rechunk": _Job(lambda x, _: x.rechunk((-1, x.chunksize[1] // 5)).sum(), (5, 5), 1000),
    _FEW: _Job(_chain, (10, 10), 100),
    _MANY: _Job(_chain, (100, 10), 100),
}


@contextmanager
def _clients() -> Iterator[dict[str, Any]]:
    """Ours and Dask's own cluster, with the same processes and threads."""
    try:
        device_cluster = our_dask.LocalDeviceCluster
    except ModuleNotFoundError as error:
        raise UsageError(str(error)) from None
    shared: dict[str, Any] = {"threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=_WORKERS, **shared) as theirs,
        device_cluster(["cpu"] * _WORKERS, **shared) as ours,
        distributed.Client(theirs, set_as_default=False) as peer,
        distributed.Client(ours, set_as_default=False) as client,
        xp.use_device("cpu"),
    ):
        yield {_OURS: client, _PEER: peer}


class _Times(NamedTuple):
    """Seconds of each round. Other load on the machine disturbs the processors' seconds less."""

    wall: list[float]
    processors: list[float]


def _processor_seconds(client: Any) -> float:
    """Of the workers and of this process, which holds the client and the scheduler."""
    return float(sum(client.run(time.process_time).values())) + time.process_time()


def _time(
    jobs: Mapping[str, _Job], clients: Mapping[str, Any], rounds: int
) -> tuple[dict[tuple[str, str], _Times], list[str]]:
    """The times of each job and library, which all take turns, and the jobs that we got wrong."""
    runs = [(label, name) for label in jobs for name in clients]
    inputs, answers, times = {}, {}, {run: _Times([], []) for run in runs}
    for label, name in runs:
        shape = tuple(count * jobs[label].side for count in jobs[label].grid)
        with dask.config.set({"array.backend": name}):
            values = da.random.default_rng(0).random(shape, chunks=jobs[label].side)
        inputs[label, name] = clients[name].persist(values)
    for turn in range(rounds + 1):
        for label, name in runs[:: -1 if turn % 2 else 1]:
            with dask.config.set({"array.backend": name, "array.rechunk.method": "tasks"}):
                used, start = _processor_seconds(clients[name]), time.perf_counter()
                result = jobs[label].compute(inputs[label, name], xp if name == _OURS else np)
                answers[label, name] = float(result.compute(scheduler=clients[name]))
                seconds = time.perf_counter() - start
            if turn:  # The first turn warms up, and waits for the inputs.
                times[label, name].wall.append(seconds)
                times[label, name].processors.append(_processor_seconds(clients[name]) - used)
    return times, [
        label
        for label in jobs
        if not math.isclose(answers[label, _OURS], answers[label, _PEER], rel_tol=1e-6)
    ]


def _cells(ours: _Times, peer: _Times, target: float) -> list[str]:
    """Ratios are taken within a round, whose runs meet much the same load."""
    wall, processors = (
        median(a / b for a, b in zip(mine, theirs, strict=True))
        for mine, theirs in zip(ours, peer, strict=True)
    )
    seconds = [f"{median(times.wall):.3f}" for times in (ours, peer)]
    verdict = "met" if wall <= target else "MISSED"
    return [*seconds, f"{wall:.2f}", f"{processors:.2f}", f"{target:g}", verdict]


def _shrunk(job: _Job) -> _Job:
    return job._replace(grid=(max(2, job.grid[0] // 5), 2), side=20)


def run(arguments: argparse.Namespace, console: Console) -> int:
    for name in ("devices", "ops", "dtypes", "seed", "json", "rival", "host_time"):
        if (given := getattr(arguments, name)) is not None and given is not False:
            raise UsageError(f"--{name.replace('_', '-')} does not go with --dask")
    default = 1 if arguments.quick else _ROUNDS
    rounds = default if arguments.rounds is None else arguments.rounds
    if not 1 <= rounds <= 100:
        raise UsageError("--rounds is from 1 to 100")
    table = Table("job", "chunks", "s", "peer's s", "ratio", "CPU", "target", "", box=None)
    table.caption = (
        f"{_WORKERS} workers on cpu, medians of {rounds} rounds. The peer has NumPy's chunks. "
        "CPU is the ratio of processor time"
    )
    jobs = {label: _shrunk(job) if arguments.quick else job for label, job in _JOBS.items()}
    groups = [*([label] for label in jobs if label not in (_FEW, _MANY)), [_FEW, _MANY]]
    times, wrong = {}, []
    with _clients() as clients:
        for group in groups:
            measured, differing = _time({label: jobs[label] for label in group}, clients, rounds)
            times.update(measured)
            wrong += differing
    for label, job in jobs.items():
        cells = _cells(times[label, _OURS], times[label, _PEER], _OVERHEAD_TARGET)
        table.add_row(label, str(math.prod(job.grid)), *cells)
    scaling = _cells(times[_MANY, _OURS], times[_FEW, _OURS], _SCALING_TARGET)
    table.add_row("many beside few", "", *scaling)
    console.print(table)
    for label in wrong:
        console.print(f"WRONG: our answer to {label} differs from NumPy's")
    return int(bool(wrong))
