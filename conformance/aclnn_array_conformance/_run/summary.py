"""The few lines with which `run` ends."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from rich.filesize import decimal

import aclnn_array as xp
from aclnn_array._core.device import host_device, open_backends
from aclnn_array_conformance._choices import counted, printable
from aclnn_array_conformance._profile.counting import Counts
from aclnn_array_conformance._scripts.child import Program

_MAX_NAMED = 3


def _commonest(counts: Counts, kind: str) -> str:
    places: Counter[str] = Counter()
    for activity, events in counts.events.items():
        if activity.kind == kind:
            places[f"{activity.name} at {activity.site.place}"] += events
    named = [f"{place} ({events:,})" for place, events in places.most_common(_MAX_NAMED)]
    more = len(places) - len(named)
    return ", ".join(named) + f" and {more:,} more" * bool(more)


def _departures(counts: Counts) -> Iterator[str]:
    fallbacks, hidden, downloads = map(
        counts.total, ("host fallbacks", "hidden copies", "bytes to host")
    )
    if fallbacks.events:
        calls = counted(fallbacks.events, "call")
        yield f"{calls} ran on the host: {_commonest(counts, 'host fallbacks')}."
    if hidden.events:
        copies = f"{counted(hidden.events, 'hidden copy', 'hidden copies')} to the host"
        yield f"{copies}, {decimal(hidden.amount)}: {_commonest(counts, 'hidden copies')}."
    if not fallbacks.events and not hidden.events:
        yield "No call ran on the host, and no library copied an array there."
    if downloads.events:
        yield f"{counted(downloads.events, 'download')} in all, {decimal(downloads.amount)}."
    if fallbacks.events or hidden.events:
        yield "`aclnn-array profile` shows every line, and what to change."


def summary(counts: Counts, program: Program, device: xp.Device) -> list[str]:
    name = Path(program.script).name
    if device._opened is None:
        lines = [f"{name} made no array on {device}."]
    else:
        lines = [f"{name} ran on {device}{' (simulated)' * device._opened.simulated}."]
    if program.mode == "cupy" and program.cupy:
        lines.append(f"{program.cupy} imports CuPy, so NumPy stayed on the host.")
    if any(backend is not host_device()._opened for backend in open_backends()):
        lines += _departures(counts)
    return [f"aclnn-array: {printable(lines[0])}", *(f"  {printable(x)}" for x in lines[1:])]
