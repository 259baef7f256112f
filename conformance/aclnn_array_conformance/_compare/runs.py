"""One run of a script on one device, and its form in a result file. See docs/results.md."""

from __future__ import annotations

import base64
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array_conformance._choices import printable
from aclnn_array_conformance._compare.reads import READ_ELEMENTS
from aclnn_array_conformance._compare.recording import Recording, Step
from aclnn_array_conformance._compare.snapshots import (
    ARRAY_BLOCKS,
    STATISTICS,
    STEP_BLOCKS,
    Snapshot,
    abridged,
    block_width,
    is_exact,
)
from aclnn_array_conformance._errors import UsageError
from aclnn_array_conformance._results import anonymous, read_run, require_fields
from aclnn_array_conformance._scripts.sites import Site

#: The name of the real NumPy among the devices.
NUMPY = "numpy"
_BYTES_FOR_ARRAYS = 16 << 20
_FEWEST_ELEMENTS = 4096
_MAX_SIZE = 1 << 40
_DTYPES = {dtype.name: dtype for dtype in dt.all_dtypes()}

_RUN = {
    "device": str,
    "simulated": bool,
    "script": str,
    "sources": dict,
    "arguments": str,
    "failure": str | None,
    "calls": int,
    "arrays": dict,
    "steps": list,
    "attributes": dict | None,
    "reads": dict | None,
    "by_assignment": bool | None,
}
#: The fields of a run that hold named arrays, and the blocks that an abridged one has.
SECTIONS = {"arrays": ARRAY_BLOCKS, "attributes": ARRAY_BLOCKS, "reads": STEP_BLOCKS}
_STEP = {"file": str, "line": int, "operation": str, "visit": int, "number": int, "results": list}
_SNAPSHOT = {"dtype": str, "shape": list, "values": str, "digest": str | None, "blocks": str | None}


class Run(NamedTuple):
    device: str
    simulated: bool
    script: str
    sources: dict[str, str]
    #: A digest, since arguments often hold paths.
    arguments: str
    failure: str | None
    calls: int
    arrays: dict[str, Snapshot]
    steps: list[Step]
    #: These two are None in a file from a release that did not record them.
    attributes: dict[str, Snapshot] | None = None
    reads: dict[str, Snapshot] | None = None
    #: Whether its steps are statements, as a comparison with NumPy needs, and not calls.
    by_assignment: bool | None = None
    #: The result file that it was read from.
    origin: str | None = None

    @property
    def shows_anything(self) -> bool:
        return bool(self.arrays or self.attributes or self.reads or self.steps)

    @property
    def label(self) -> str:
        notes = [*["simulated"] * self.simulated, *filter(None, [self.origin])]
        return printable(f"{self.device} ({', '.join(notes)})" if notes else self.device)


def with_recording(run: Run, recording: Recording, values: Path) -> Run:
    """The global arrays are whole, and stay on disk."""
    data = np.asarray(np.memmap(values, mode="r")) if values.stat().st_size else np.empty(0, "B")
    arrays: dict[str, Snapshot] = {}
    attributes: dict[str, Snapshot] = {}
    start = 0
    for name, is_attribute, dtype, shape in recording.arrays:
        section = attributes if is_attribute else arrays
        end = start + math.prod(shape) * dtype.itemsize
        shared = anonymous(name)  # A key may be a path.
        while shared in section:
            shared = f"{anonymous(name)} #{len(section)}"
        section[shared], start = Snapshot(shape, data[start:end].view(dtype)), end
    return run._replace(
        sources=recording.sources,
        calls=recording.calls,
        arrays=arrays,
        steps=recording.steps,
        attributes=attributes,
        reads=recording.reads,
    )


def _text(values: np.ndarray[Any, Any]) -> str:
    return base64.b64encode(values.tobytes()).decode()


def _snapshot_entry(kept: Snapshot) -> dict[str, Any]:
    entry = {"dtype": kept.values.dtype.name, "shape": kept.shape, "values": _text(kept.values)}
    if kept.digest is not None:
        entry |= {"digest": kept.digest}
    return entry if kept.blocks is None else entry | {"blocks": _text(kept.blocks)}


def _elements_each(arrays: Sequence[Snapshot], budget: int) -> int:
    count = 1 << 22
    while count > _FEWEST_ELEMENTS:
        if sum(min(x.size, count) * x.values.itemsize for x in arrays) <= budget:
            break
        count //= 2
    return count


def entry_of(run: Run, runs_in_file: int) -> dict[str, Any]:
    """An entry of "results". The largest arrays are abridged until the run fits its share."""
    variables = [*run.arrays.values(), *(run.attributes or {}).values()]
    count = _elements_each(variables, _BYTES_FOR_ARRAYS // runs_in_file)
    sections = {}
    for section, blocks in SECTIONS.items():
        limit = READ_ELEMENTS if section == "reads" else count
        sections[section] = {
            name: _snapshot_entry(abridged(x, limit, blocks) if x.whole else x)
            for name, x in (getattr(run, section) or {}).items()
        }
    steps = [
        {
            **step.site._asdict(),
            "visit": step.visit,
            "number": step.number,
            "results": list(map(_snapshot_entry, step.results)),
        }
        for step in run.steps
    ]
    return {name: getattr(run, name) for name in _RUN} | sections | {"steps": steps}


def _read_snapshot(path: str, entry: Any, blocks: int) -> Snapshot:
    require_fields(path, "an array", entry, _SNAPSHOT)
    shape = tuple(entry["shape"])
    if len(shape) > 64 or not all(type(length) is int and length >= 0 for length in shape):
        raise ValueError("an array has no valid shape")
    if entry["dtype"] not in _DTYPES:
        raise ValueError("an array has no valid dtype")
    values = np.frombuffer(
        base64.b64decode(entry["values"], validate=True), _DTYPES[entry["dtype"]]
    )
    kept = Snapshot(shape, values, entry.get("digest"))
    if not (values.size == kept.size if kept.whole else 0 < values.size < kept.size <= _MAX_SIZE):
        raise ValueError("an array's values do not fit its shape")
    if kept.whole or is_exact(values.dtype):
        return kept
    table = np.frombuffer(base64.b64decode(entry.get("blocks") or "", validate=True))
    columns = math.ceil(kept.size / block_width(kept.size, blocks))
    return kept._replace(blocks=table.reshape(len(STATISTICS), columns))


def _read_step(path: str, entry: Any) -> Step:
    require_fields(path, "a step", entry, _STEP)
    results = [_read_snapshot(path, result, STEP_BLOCKS) for result in entry["results"]]
    site = Site(entry["file"], entry["line"], entry["operation"])
    return Step(site, entry["visit"], entry["number"], results)


def read_runs(path: str) -> list[Run]:
    content = read_run(path)
    if content["kind"] != "compare":
        raise UsageError(f"{printable(path)} is a result of {content['kind']}, not of compare")
    if not content["results"]:
        raise UsageError(f"{printable(path)} holds no finished run")
    runs = []
    for entry in content["results"]:
        require_fields(path, "a run", entry, _RUN)
        try:
            steps = [_read_step(path, step) for step in entry["steps"]]
            sections = {
                section: {n: _read_snapshot(path, x, blocks) for n, x in entry[section].items()}
                for section, blocks in SECTIONS.items()
                if entry.get(section) is not None
            }
        except ValueError as error:
            raise UsageError(f"{printable(path)} is damaged: {printable(error)}") from None
        fields: dict[str, Any] = {name: entry.get(name) for name in _RUN} | sections
        runs.append(Run(**fields)._replace(steps=steps, origin=path))
    return runs
