"""Result files, checked field by field, so that nothing later meets a surprise."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from aclnn_array._core import dtypes as dt
from aclnn_array_conformance._choices import printable
from aclnn_array_conformance._errors import UsageError
from aclnn_array_conformance._results import PRODUCT, read_run, require_fields

ROUTES = ("native", "composed", "host")
_STATUSES = ("pass", "fail", "error", "crash", "hang")
_MOST_DEVICES = 64
_SCALAR = str | int | float | None
# Within these bounds, products and ratios of a file's counts and times stay finite.
_LARGEST_COUNT, _SHORTEST_TIME, _LONGEST_TIME = 2**80, 1e-12, 1e9


@dataclass(eq=False)
class Place:
    """One device in one file."""

    file: str
    device: str
    simulated: bool
    partial: bool
    facts: dict[str, Any]

    @property
    def title(self) -> str:
        return f"{self.device} ({'simulated, ' * self.simulated}{self.file})"


class Outcome(NamedTuple):
    """The conformance of one operation and dtype."""

    place: Place
    operation: str
    dtype: str
    status: str
    #: One of `ROUTES`, or "" if it is not known.
    route: str
    kernels: list[str]
    #: The slowest compute unit involved, on a device that has several.
    unit: str
    reason: str
    max_ulp: float | None
    cases: int
    inputs: str | None
    notes: list[str]
    failures: list[dict[str, Any]]


class Trap(NamedTuple):
    place: Place
    name: str
    kernel: str
    summary: str
    status: str
    detail: str


class Workload(NamedTuple):
    """Times get a ratio only if all of this is the same."""

    group: str
    operation: str
    case: str
    dtype: str
    shapes: tuple[tuple[int, ...], ...]
    #: The release that defined the workload, the seed, and whether the run was quick.
    conditions: str

    @property
    def label(self) -> str:
        return " ".join(filter(None, (self.operation, self.case)))

    @property
    def size(self) -> str:
        return ", ".join("x".join(map(str, shape)) for shape in self.shapes)


class Time(NamedTuple):
    """A library's attempt at a workload. A failure or a simulator has no times."""

    place: Place
    library: str
    workload: Workload
    status: str
    reason: str
    on_host: bool
    bytes: float | None
    flops: float | None
    wall: float | None = None
    spread: float | None = None
    device_time: float | None = None


@dataclass
class Run:
    label: str
    kind: str
    partial: bool
    #: The date, seed, settings, machine and software.
    about: dict[str, Any]
    places: list[Place]
    outcomes: list[Outcome] = field(default_factory=list)
    traps: list[Trap] = field(default_factory=list)
    times: list[Time] = field(default_factory=list)
    #: What could not be tested, and why.
    skipped: list[str] = field(default_factory=list)


class _Part:
    """An object in a file. A field of the wrong shape is an error that names the file."""

    def __init__(self, path: Path, what: str, fields: Any) -> None:
        require_fields(path, what, fields, {})
        self.path, self.what, self.fields = path, what, fields

    def reject(self, name: str) -> NoReturn:
        raise UsageError(f"{printable(self.path)} is damaged: {self.what} has no valid {name!r}")

    def get(self, name: str, kind: Any = str) -> Any:
        value = self.fields.get(name)
        return value if isinstance(value, kind) else self.reject(name)

    def choice(self, name: str, valid: Collection[str]) -> str:
        value: str = self.get(name)
        return value if value in valid else self.reject(name)

    def number(self, name: str, low: float = 0, high: float = _LARGEST_COUNT) -> float | None:
        value: float | None = self.get(name, int | float | None)
        return value if value is None or low <= value <= high else self.reject(name)

    def texts(self, name: str) -> list[str]:
        values = self.get(name, list | None) or []
        return values if all(isinstance(value, str) for value in values) else self.reject(name)

    def parts(self, name: str, what: str) -> list[_Part]:
        return [_Part(self.path, what, entry) for entry in self.get(name, list | None) or []]

    def scalars(self, name: str) -> dict[str, Any]:
        return {key: v for key, v in self.get(name, dict).items() if isinstance(v, _SCALAR)}

    def place(self, places: Mapping[str, Place]) -> Place:
        return places[self.choice("device", places)]


def _outcome(result: _Part, place: Place, dtypes: Collection[str]) -> Outcome:
    route = _Part(result.path, "a route", result.get("route", dict | None) or {})
    failures = [
        {name: failure.get(name) for name in ("case", "problem")}
        | {"reproduce": failure.get("reproduce", str | None)}
        for failure in result.parts("failures", "a failure")
    ]
    return Outcome(
        place,
        result.get("operation"),
        result.choice("dtype", dtypes),
        result.choice("status", _STATUSES),
        route.choice("kind", ROUTES) if route.fields else "",
        route.texts("kernels"),
        route.get("unit", str | None) or "",
        route.get("reason", str | None) or "",
        result.number("max_ulp", high=sys.float_info.max),
        int(result.number("cases") or 0),
        result.get("inputs", str | None),
        result.texts("notes"),
        failures,
    )


def _shapes(result: _Part) -> tuple[tuple[int, ...], ...]:
    shapes = result.get("shapes", list)
    for shape in shapes or [None]:
        sound = isinstance(shape, list) and len(shape) <= 8
        if not (sound and all(type(n) is int and 0 < n < 2**63 for n in shape)):
            result.reject("shapes")
    return tuple(map(tuple, shapes))


def _times(result: _Part, place: Place, conditions: str) -> list[Time]:
    group, operation, case, dtype = map(result.get, ("group", "op", "case", "dtype"))
    workload = Workload(group, operation, case, dtype, _shapes(result), conditions)
    result.get("timings", list)
    times = []
    for timing in result.parts("timings", "a timing"):
        library, _, variant = timing.get("library").partition(", ")
        time = Time(
            place,
            library,
            workload._replace(case=f"{case} {variant}".strip()),
            timing.choice("status", ("right", "wrong", "failed")),
            timing.get("reason", str | None) or "",
            bool(timing.texts("on_host")),
            result.number("bytes", low=1),
            result.number("flops", low=1),
        )
        if time.status != "failed" and not place.simulated:
            time = time._replace(
                wall=timing.number("wall", _SHORTEST_TIME, _LONGEST_TIME) or timing.reject("wall"),
                spread=timing.number("spread"),
                device_time=timing.number("device_time", _SHORTEST_TIME, _LONGEST_TIME),
            )
        times.append(time)
    return times


def _read(path: Path, label: str) -> Run:
    whole = _Part(path, "the run", read_run(path))
    kind, partial = whole.get("kind"), whole.get("partial", bool)
    if kind == "compare":
        raise UsageError(
            f"{printable(path)} holds a script's arrays, which a report does not show: "
            "give it to `aclnn-array compare`"
        )
    devices = whole.parts("devices", "a device")
    places = {
        d.get("name"): Place(
            label, d.get("name"), d.get("simulated", bool), partial, d.scalars("facts")
        )
        for d in devices
    }
    if not len(devices) == len(places) <= _MOST_DEVICES:
        whole.reject("devices")
    seed, settings, software = (
        whole.fields.get("seed"),
        *map(whole.scalars, ("settings", "software")),
    )
    about = {"run at": whole.get("created"), "seed": seed, **settings}
    run = Run(label, kind, partial, about | whole.scalars("machine") | software, [*places.values()])
    sizes = "quick" if settings.get("quick") else "full"
    conditions = f"{PRODUCT} {software.get(PRODUCT)}, seed {seed}, {sizes}"
    dtypes = {dtype.name for dtype in dt.all_dtypes()}
    for result in whole.parts("results", "a result"):
        if kind == "bench":
            run.times += _times(result, result.place(places), conditions)
        else:
            run.outcomes.append(_outcome(result, result.place(places), dtypes))
    for trap in whole.parts("traps", "a trap"):
        texts = map(trap.get, ("trap", "kernel", "summary", "status", "detail"))
        run.traps.append(Trap(trap.place(places), *texts))
    for entry in whole.parts("skipped", "a skipped operation"):
        what = entry.get("operation", str | None) or "everything"
        run.skipped.append(f"{what} on {entry.get('device')} ({entry.get('reason')})")
    # A second result for the same thing would hide the first.
    keys = [entry[:3] for entry in (*run.outcomes, *run.times)]
    if len(set(keys)) < len(keys):
        raise UsageError(f"{printable(path)} is damaged: it holds a result twice")
    return run


def read_runs(paths: Sequence[Path]) -> list[Run]:
    """Each is labelled with its file's name, since a file does not name its machine."""
    names = Counter(path.name for path in paths)
    return [
        _read(path, path.name if names[path.name] == 1 else f"{path.name} #{number}")
        for number, path in enumerate(paths, 1)
    ]
