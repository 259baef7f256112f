"""The host time of every small call, on a repeated shape and new ones. See docs/benchmarks.md."""

from __future__ import annotations

import statistics
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from rich.table import Table

import aclnn_array as xp
from aclnn_array._core import layout, router
from aclnn_array._core.device import opened
from aclnn_array._core.dtypes import DType
from aclnn_array_conformance._bench.survey_calls import Case, Names, cases, for_numpy

WORST = 20
# The first length is called before the clock starts, so only the shapes are new, not the call.
_LENGTHS = range(8, 16)
_REPEAT_SECONDS = 2e-4
_LOOP = """
def loop(turns, clock, {names}):
    began = clock()
    for _ in turns:
        {statement}
    return clock() - began
"""


class Times(NamedTuple):
    """Seconds for one call. Those of NumPy are 0 where it was not timed."""

    repeated: float
    new: float
    #: On the same shapes as `new`, once they are known.
    known: float
    numpy_repeated: float
    numpy_new: float
    launches: int


class _Timer:
    """One statement, with the variables for each length."""

    def __init__(self, statement: str, variables: Sequence[Names]) -> None:
        scope: Names = {}
        exec(_LOOP.format(names=", ".join(variables[0]), statement=statement), scope)
        self._loop: Callable[..., float] = scope["loop"]
        self._variables = variables

    def run(self, position: int, turns: int = 1) -> float:
        # The thread's clock is slow to read, and the other one runs on while the thread waits.
        began = time.thread_time()
        passed = self._loop(range(turns), time.perf_counter, **self._variables[position])
        return min(passed, time.thread_time() - began) / turns

    def repeated(self) -> float:
        return self.run(0, min(int(_REPEAT_SECONDS / max(self.run(0, 2), 1e-8)) + 2, 1000))

    def others(self) -> float:
        return statistics.median(map(self.run, range(1, len(self._variables))))


def _ours(case: Case, dtype: DType) -> tuple[str, list[Names]]:
    """Variables whose shapes no cache has met."""
    router.forget_choices(opened(None))
    layout.forget_layouts()
    built = [case.build(dtype, length) for length in _LENGTHS]
    return built[0][0], [names for _, names in built]


def _time(case: Case, dtype: DType, beside_numpy: bool) -> Times:
    statement, variables = _ours(case, dtype)
    ours = _Timer(statement, variables)
    theirs = _Timer(statement, [for_numpy(case, x) for x in variables]) if beside_numpy else None
    with xp.profile() as counted:
        ours.run(0)
    # They take turns, so that a busy machine slows both alike.
    turns = [(ours.repeated(), theirs.repeated() if theirs else 0.0) for _ in range(3)]
    repeated, numpy_repeated = map(min, zip(*turns, strict=True))
    new, numpy_new, known = ours.others(), theirs.others() if theirs else 0.0, ours.others()
    return Times(repeated, new, known, numpy_repeated, numpy_new, len(counted.launches))


def measure(names: Sequence[str] = ()) -> dict[str, Times | str]:
    """One round on the default device: each call's times, or why it has none."""
    is_cpu = str(opened(None)) == "cpu"
    dtypes = (xp.float64 if is_cpu else xp.float32, xp.int64, xp.complex128)
    found: dict[str, Times | str] = {}
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        for case in cases():
            for dtype in dtypes if not names or case.name in names else ():
                try:
                    found[case.name] = _time(case, dtype, is_cpu)
                    break
                except Exception as error:  # Most often the function takes other dtypes.
                    found.setdefault(case.name, f"{type(error).__name__}: {error}")
    return found


def best_of(rounds: Sequence[Mapping[str, Any]]) -> dict[str, Times]:
    """The least of each figure, for the calls that every round has timed."""
    timed = [name for name in rounds[0] if not any(isinstance(x[name], str) for x in rounds)]
    return {name: Times(*map(min, zip(*(x[name] for x in rounds), strict=True))) for name in timed}


def _worst(title: str, peer: str, pairs: Mapping[str, tuple[float, float]], aim: str = "") -> Table:
    ratios = {name: ours / theirs for name, (ours, theirs) in pairs.items()}
    table = Table("call", "µs", peer, "ratio", title=title, box=None, min_width=70)
    table.caption = f"The median of {len(ratios)} is {statistics.median(ratios.values()):.1f}{aim}"
    for name in sorted(ratios, key=ratios.__getitem__, reverse=True)[:WORST]:
        ours, theirs = pairs[name]
        table.add_row(name, f"{ours * 1e6:.2f}", f"{theirs * 1e6:.2f}", f"{ratios[name]:.1f}")
    return table


def report(cpu: Mapping[str, Times], ascend: Mapping[str, Times]) -> Iterator[Table]:
    """The worst calls by each measure."""
    repeated = {name: (x.repeated, x.numpy_repeated) for name, x in cpu.items()}
    yield _worst("cpu, a repeated shape", "NumPy's", repeated, ". Targets: 3, and 25 at worst")
    yield _worst("cpu, new shapes", "NumPy's", {n: (x.new, x.numpy_new) for n, x in cpu.items()})
    launching = {name: x for name, x in ascend.items() if x.launches}
    plain = launching["a + b"].repeated
    each = {name: (x.repeated / x.launches, plain) for name, x in launching.items()}
    yield _worst("do-nothing CANN, a repeated shape, for each launch", "a + b", each)
    new = {name: (x.new, x.known) for name, x in launching.items()}
    yield _worst("do-nothing CANN, new shapes", "known ones", new, ". Target: 4")
