"""The events of a run in the Trace Event format, which Perfetto opens."""

from __future__ import annotations

from itertools import groupby
from typing import Any

from aclnn_array_conformance._profile.counting import Activity, Counts

_BYTES = ("bytes to device", "bytes to host", "hidden copies")
_TRACKS = ("script", "launches", "waits", "host fallbacks", *_BYTES)
_ORDER_ONLY = "order of events only, not time"
_HOST_TIME = "host time at which each event was reported, not device time"


def _event(track: str, name: str, **fields: Any) -> dict[str, Any]:
    return {"name": name, "pid": 1, "tid": _TRACKS.index(track) + 1, **fields}


def _details(activity: Activity, amount: int) -> dict[str, Any]:
    size = amount if activity.kind in _BYTES else None
    details = {"dtype": activity.dtype, "unit": activity.slow_unit, "bytes": size}
    return {name: value for name, value in details.items() if value}


def trace_of(counts: Counts, label: str, simulated: bool) -> dict[str, Any]:
    """A simulator's events are one tick apart, since its times say nothing of a device."""
    clock, total = _ORDER_ONLY if simulated else _HOST_TIME, counts.events.total()
    title = f"{label}: {clock}"
    if total > len(counts.moments):
        title += f"; the first {len(counts.moments):,} of {total:,} events"
    events = [_event("script", "process_name", ph="M", args={"name": title})]
    events += [_event(track, "thread_name", ph="M", args={"name": track}) for track in _TRACKS]
    form = {"ph": "X", "dur": 1} if simulated else {"ph": "i", "s": "t"}
    timed = [
        (tick if simulated else moment.nanoseconds // 1000, moment)
        for tick, moment in enumerate(counts.moments)
    ]
    for site, group in groupby(timed, key=lambda entry: entry[1].activity.site):
        members = list(group)
        start, end = members[0][0], members[-1][0] + simulated
        name = f"{site.file}:{site.line} {site.operation}" if site.file else "outside the script"
        events.append(_event("script", name, ph="X", ts=start, dur=end - start))
        for time, (activity, amount, _) in members:
            name, details = activity.name or activity.kind, _details(activity, amount)
            events.append(_event(activity.kind, name, ts=time, args=details, **form))
    about = {"simulated": simulated, "clock": clock, "events": total, "traced": len(timed)}
    return {"traceEvents": events, "otherData": about}
