"""`bench --dask`: our chunks on `cpu` beside NumPy's, and ten times the chunks beside one."""

from __future__ import annotations

import argparse
import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from rich.console import Console
from rich.table import Table

import aclnn_array as xp
from aclnn_array_conformance._cli import UsageError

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


_FEW, _MANY = "elementwise, std; few small", "elementwise, std; many small"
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
        from aclnn_array.dask import LocalDeviceCluster
    except ModuleNotFoundError as error:
        raise UsageError(str(error)) from None
    from distributed import Client, LocalCluster

    shared = {"threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=_WORKERS, **shared) as theirs,
        LocalDeviceCluster(["cpu"] * _WORKERS, **shared) as ours,  # type: ignore[arg-type]
        Client(theirs, set_as_default=False) as peer,
        Client(ours, set_as_default=False) as client,
        xp.use_device("cpu"),
    ):
        yield {_OURS: client, _PEER: peer}


def _time(job: _Job, clients: Mapping[str, Any], rounds: int) -> tuple[dict[str, float], bool]:
    """The best seconds of each library, taking turns, and whether their answers agree."""
    import dask
    import dask.array as da

    inputs, answers, best = {}, {}, dict.fromkeys(clients, math.inf)
    shape = tuple(count * job.side for count in job.grid)
    for name, client in clients.items():
        with dask.config.set({"array.backend": name}):
            inputs[name] = client.persist(da.random.default_rng(0).random(shape, chunks=job.side))
    for turn in range(rounds + 1):
        for name in sorted(clients, reverse=bool(turn % 2)):
            with dask.config.set({"array.backend": name, "array.rechunk.method": "tasks"}):
                start = time.perf_counter()
                result = job.compute(inputs[name], xp if name == _OURS else np)
                answers[name] = float(result.compute(scheduler=clients[name]))
                seconds = time.perf_counter() - start
            if turn:  # The first turn warms up, and waits for the inputs.
                best[name] = min(best[name], seconds)
    return best, math.isclose(answers[_OURS], answers[_PEER], rel_tol=1e-6)


def _cells(ours: float, peer: float, target: float) -> list[str]:
    ratio = ours / peer
    verdict = "met" if ratio <= target else "MISSED"
    return [f"{ours:.3f}", f"{peer:.3f}", f"{ratio:.2f}", f"{target:g}", verdict]


def run(arguments: argparse.Namespace, console: Console) -> int:
    for name in ("devices", "ops", "dtypes", "seed", "json", "rival", "host_time"):
        if (given := getattr(arguments, name)) is not None and given is not False:
            raise UsageError(f"--{name.replace('_', '-')} does not go with --dask")
    default = 1 if arguments.quick else _ROUNDS
    rounds = default if arguments.rounds is None else arguments.rounds
    if not 1 <= rounds <= 100:
        raise UsageError("--rounds is from 1 to 100")
    table = Table("job", "chunks", "s", "peer's s", "ratio", "target", "", box=None)
    table.caption = f"{_WORKERS} workers on cpu, best of {rounds}. The peer has NumPy's chunks"
    ours, wrong = {}, []
    with _clients() as clients:
        for label, job in _JOBS.items():
            if arguments.quick:
                job = job._replace(grid=(max(2, job.grid[0] // 5), 2), side=20)
            best, agrees = _time(job, clients, rounds)
            ours[label] = best[_OURS]
            wrong += [] if agrees else [label]
            cells = _cells(best[_OURS], best[_PEER], _OVERHEAD_TARGET)
            table.add_row(label, str(math.prod(job.grid)), *cells)
    table.add_row("many beside few", "", *_cells(ours[_MANY], ours[_FEW], _SCALING_TARGET))
    console.print(table)
    for label in wrong:
        console.print(f"WRONG: our answer to {label} differs from NumPy's")
    return int(bool(wrong))
