"""Which times may be compared, and their ratios."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from aclnn_array_conformance._report.reading import Run, Time, Workload


class Ratio(NamedTuple):
    baseline: Time
    #: How many times as fast as the baseline, by wall time.
    speedup: float


def by_workload(runs: Iterable[Run]) -> dict[Workload, list[Time]]:
    rows = defaultdict(list)
    for run in runs:
        for time in run.times:
            rows[time.workload].append(time)
    return rows


def ratios(row: Sequence[Time]) -> dict[Time, Ratio]:
    """One workload's right answers on real devices, each against the first of them."""
    fair = [(time, time.wall) for time in row if time.wall and time.status == "right"]
    return {time: Ratio(fair[0][0], fair[0][1] / wall) for time, wall in fair[1:]}


def billions_a_second(amount: float | None, time: Time) -> float | None:
    return amount / time.wall / 1e9 if amount and time.wall and time.status == "right" else None
