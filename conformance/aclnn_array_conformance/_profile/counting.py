"""Counts events inside the script's process, by the user's line."""

from __future__ import annotations

import sys
import threading
import time
from collections import Counter
from types import FrameType
from typing import Any, NamedTuple

from aclnn_array._core.device import open_backends
from aclnn_array._core.profiling import (
    EventKind,
    Profile,
    Work,
    _Event,
    departure_profiles,
    profiles,
)
from aclnn_array_conformance._scripts.sites import Site, UserCode

MAX_TRACED = 200_000
NO_SITE = Site("", 0, "")


class Activity(NamedTuple):
    """Events that are alike. There are as many as the script has lines, however long it runs."""

    site: Site
    #: The function of ours behind the event, which a library may have called.
    function: str
    kind: EventKind
    name: str
    #: The compute unit, where a launch's kernels use one that is not the device's fastest.
    slow_unit: str
    dtype: str


class Origin(NamedTuple):
    """One call in the user's code. In a replayed graph, all the calls of one line."""

    site: Site
    function: str
    #: Tells apart the calls of one line. None in a graph.
    instruction: int | None


class Moment(NamedTuple):
    activity: Activity
    amount: int
    nanoseconds: int


class Total(NamedTuple):
    events: int
    amount: int


class Counts(NamedTuple):
    events: Counter[Activity]
    amounts: Counter[Activity]
    #: The kernels that ran, in the order in which each was first seen. `unit` is "" unless slow.
    kernels: dict[Origin, Counter[Work]]
    #: The first reason given for each host fallback.
    reasons: dict[Activity, str]
    #: The first events, if a trace is wanted.
    moments: list[Moment]

    def total(self, kind: str) -> Total:
        alike = [activity for activity in self.events if activity.kind == kind]
        return Total(sum(self.events[x] for x in alike), sum(self.amounts[x] for x in alike))


class LineCounter(Profile):
    def __init__(self, traced: bool, only_departures: bool = False) -> None:
        super().__init__()
        self._only_departures = only_departures
        self._room = MAX_TRACED if traced else 0
        self._counts = Counts(Counter(), Counter(), {}, {}, [])
        self._known: dict[Activity, Activity] = {}

    def start(self, code: UserCode) -> None:
        self._code, self._lock, self._began = code, threading.RLock(), time.perf_counter_ns()
        self._listeners = departure_profiles if self._only_departures else profiles
        self._listeners.append(self)

    def _origin(self, function: str) -> Origin:
        """A library's worker thread is charged to the line that the main thread waits at."""
        frame: FrameType | None = sys._getframe()
        if not (frame and (site := self._code.site_above(frame))):
            frame = sys._current_frames().get(threading.main_thread().ident or 0)
            site = (frame and self._code.site_above(frame)) or NO_SITE
        while frame and self._code.file_of(frame) is None:
            frame = frame.f_back
        return Origin(site, function, frame.f_lasti if frame else 0)

    def _traced_origin(self, line: str, replay: Origin) -> Origin:
        """A step of a graph is charged to its own line, or if that is a library's, to the call."""
        path, _, number = line.rpartition(":")
        file = self._code.name_of(path)
        site = Site(file, int(number), "(compiled)") if file else replay.site
        return Origin(site, replay.function, None)

    def _add(self, event: _Event) -> None:
        origin, slow = self._origin(event.operation), self._slow_units() if event.work else []
        work = [x if x.unit in slow else x._replace(unit="") for x in event.work]
        slow_unit = next((x.unit for x in work if x.unit), "")
        activity = Activity(
            origin.site, event.operation, event.kind, event.name, slow_unit, event.dtype
        )
        with self._lock:
            activity = self._known.setdefault(activity, activity)
            events, amounts, kernels, reasons, moments = self._counts
            events[activity] += 1
            amounts[activity] += event.amount
            for kernel in work:
                source = self._traced_origin(kernel.line, origin) if kernel.line else origin
                kernels.setdefault(source, Counter())[kernel] += 1
            if event.reason:
                reasons.setdefault(activity, event.reason)
            if len(moments) < self._room:
                moments.append(Moment(activity, event.amount, time.perf_counter_ns() - self._began))

    def _slow_units(self) -> list[str]:
        return [unit for backend in open_backends() for unit in backend.units[1:]]

    def finish(self, variables: dict[str, Any]) -> Counts:
        self._listeners.remove(self)
        return self._counts
