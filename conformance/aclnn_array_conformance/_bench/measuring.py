"""Checks and times one workload in every library."""

from __future__ import annotations

import math
import statistics
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

import aclnn_array as xp
from aclnn_array.backend import DeviceFaultError
from aclnn_array_conformance._bench.answers import Several, Values
from aclnn_array_conformance._bench.compiled import empty_disk_cache
from aclnn_array_conformance._bench.libraries import NUMPY, OURS, Library
from aclnn_array_conformance._bench.targets import Timing
from aclnn_array_conformance._bench.work import Work
from aclnn_array_conformance._results import anonymous

_FEWEST_ROUNDS = 3
# In seconds. The system may count other threads' time only once in 4 ms.
_NAP = 0.005


class Effort(NamedTuple):
    rounds: int
    #: Calls are repeated until a sample lasts about this many seconds.
    span: float
    #: After this many seconds on one workload, further rounds are left out.
    patience: float
    #: The most naps before a sample, while another library's threads are still running.
    naps: int = 0


QUICK, FULL = Effort(5, 2e-4, 0.2), Effort(15, 5e-3, 3.0, 20)


def _settle(naps: int) -> None:
    """JAX frees memory after its result is ready, and so takes a core from the next library."""
    for _ in range(naps):
        before = time.process_time()
        time.sleep(_NAP)
        if time.process_time() - before < _NAP / 10:
            break


def _parts(result: Any) -> Sequence[Any]:
    return result if isinstance(result, tuple | list) else (result,)


class _Problem:
    """A workload's operands, and NumPy's answers."""

    def __init__(self, work: Work, seed: int) -> None:
        self.work, self.operands = work, work.operands(np.random.default_rng(seed))

    def _solved(self, operands: Several) -> list[Values]:
        function = self.work.function(NUMPY)
        assert function is not None
        return [np.asarray(part) for part in _parts(function(*operands))]

    @cached_property
    def _precise(self) -> list[Values]:
        wide = {"f": "float64", "c": "complex128"}
        return self._solved([x.astype(wide.get(x.dtype.kind, x.dtype)) for x in self.operands])

    @cached_property
    def expected(self) -> list[Values]:
        return self._precise if self.work.dtype in NUMPY.emulated else self._solved(self.operands)

    def is_right(self, answers: Several) -> bool:
        # NumPy's own long float32 sums drift, and a better answer is not a wrong one.
        check = partial(self.work.is_right, self.operands, answers)
        return check(self.expected) or check(self._precise)


@dataclass
class _Entrant:
    library: Library
    call: Callable[[], Any]
    loops: int = 1
    wall: list[float] = field(default_factory=list)
    device: list[float] = field(default_factory=list)

    def _repeat(self) -> Any:
        for _ in range(self.loops - 1):
            self.call()
        return self.call()

    def _wall_seconds(self) -> float:
        start = time.perf_counter()
        self.library.wait(self._repeat())
        return (time.perf_counter() - start) / self.loops

    def warm_up(self, span: float) -> None:
        """Fills the pool and the caches, and finds how many calls make a sample."""
        self._wall_seconds()
        self.loops = math.ceil(span / max(self._wall_seconds(), 1e-7))

    def sample(self) -> None:
        self.wall.append(self._wall_seconds())
        # In a pass of its own, so that the events' cost stays out of the wall time.
        seconds = self.library.time_on_device(self._repeat)
        if seconds is not None and seconds > 0:
            self.device.append(seconds / self.loops)

    def times(self) -> dict[str, Any]:
        low, median, high = statistics.quantiles(self.wall, n=4, method="inclusive")
        return {
            "wall": median,
            "spread": (high - low) / median,
            "device_time": statistics.median(self.device) if self.device else None,
            "rounds": len(self.wall),
            "loops": self.loops,
        }


def _copier(values: Values, libraries: Sequence[Library]) -> _Entrant:
    """A device copy: on a GPU the driver's, so that no kernel of ours sets the bar."""
    for library in libraries:
        if library.name == "CuPy":
            cupy, source = library.namespace, library.upload(values)
            return _Entrant(library, partial(cupy.copyto, cupy.empty_like(source), source))
    return _Entrant(libraries[0], partial(xp.asarray, libraries[0].upload(values), copy=True))


class _Race:
    """The libraries' attempts at one problem."""

    def __init__(self, problem: _Problem, effort: Effort) -> None:
        self.problem, self.effort = problem, effort
        self.entries: dict[str, dict[str, Any]] = {}
        self.entrants: dict[str, _Entrant] = {}
        self.result_bytes = 0

    def _guarded(self, name: str, step: Callable[[], None]) -> None:
        try:
            step()
        except DeviceFaultError:
            raise
        except Exception as error:  # One library's failure is a result, and the others go on.
            self.entrants.pop(name, None)
            reason = anonymous(f"{type(error).__name__}: {error}")
            self.entries[name] = {"library": name, "status": "failed", "reason": reason[:500]}

    def enter(self, name: str, library: Library, function: Callable[..., Any]) -> None:
        self._guarded(name, partial(self._enter, name, library, function))

    def _enter(self, name: str, library: Library, function: Callable[..., Any]) -> None:
        work, operands = self.problem.work, self.problem.operands
        given = operands if work.name == "upload" else [*map(library.upload, operands)]
        library.wait(given)
        start = time.perf_counter()
        call = (partial if work.group == "transfer" else library.prepare)(function, *given)
        with xp.profile() as seen:
            result = call()
        library.wait(result)
        first_call = time.perf_counter() - start
        parts = _parts(result)
        answers = [x if isinstance(x, np.ndarray) else library.download(x) for x in parts]
        self.result_bytes = self.result_bytes or sum(x.nbytes for x in answers)
        self.entries[name] = {
            "library": name,
            "status": "right" if self.problem.is_right(answers) else "wrong",
            "on_host": list(dict.fromkeys(seen.host_fallbacks)),
        }
        if work.group == "compiled":
            self.entries[name]["first_call"] = first_call
        entrant = self.entrants[name] = _Entrant(library, call)
        entrant.warm_up(self.effort.span)

    def run(self, *extras: _Entrant) -> None:
        """The libraries take turns, so that a drifting clock touches all alike."""
        deadline = time.perf_counter() + self.effort.patience
        shares_cores = self.problem.work.group == "compiled" and NUMPY.name in self.entrants
        for done in range(self.effort.rounds):
            if done >= _FEWEST_ROUNDS and time.perf_counter() > deadline:
                break
            for name, entrant in list(self.entrants.items()):
                _settle(self.effort.naps * shares_cores)
                self._guarded(name, entrant.sample)
            for extra in extras:
                extra.sample()
        for name, entrant in self.entrants.items():
            self.entries[name] |= entrant.times()


def measure(work: Work, libraries: Sequence[Library], effort: Effort, seed: int) -> dict[str, Any]:
    """A result of the file, without its device. The first library is ours."""
    problem = _Problem(work, seed)
    race, operands = _Race(problem, effort), problem.operands
    for library in libraries:
        function = work.function(library)
        # JAX keeps an array's host copy, so it downloads only once.
        cached = (work.name, library.name) == ("download", "JAX")
        if not function or work.dtype in library.emulated or cached:
            continue
        name = library.name
        if work.group == "compiled" and library.compiler:
            with empty_disk_cache():
                race.enter(library.compiler[0], library, library.compiler[1](function))
            name = f"{OURS}, eager" if name == OURS else name
        race.enter(name, library, function)
    for variant, function in work.variants:
        race.enter(f"{OURS}, {variant}", libraries[0], function)
    copiers = []
    if work.target and work.target.needs_copy:
        with suppress(MemoryError):  # The verdict is then left out.
            copier = _copier(operands[0], libraries)
            copier.warm_up(effort.span)
            copiers.append(copier)
    race.run(*copiers)

    moved = sum(x.nbytes for x in operands) + race.result_bytes * (work.group != "transfer")
    copy = copiers[0].times()["wall"] if copiers else None
    right = {name: e["wall"] for name, e in race.entries.items() if e["status"] == "right"}
    verdict = None
    if work.target and OURS in right and (copy or not work.target.needs_copy):
        peers = {name: seconds for name, seconds in right.items() if not name.startswith(OURS)}
        traffic = moved / (2 * operands[0].nbytes)
        verdict = work.target.verdict(Timing(right[OURS], peers, copy or math.nan, traffic))
    return {
        "group": work.group,
        "op": work.name,
        "case": work.case,
        "dtype": work.dtype,
        "shapes": [list(x.shape) for x in operands],
        "bytes": moved if work.streams else None,
        "flops": work.flops,
        "copy": copy,
        "target": work.target and work.target.text,
        "verdict": verdict,
        "timings": list(race.entries.values()),
    }
