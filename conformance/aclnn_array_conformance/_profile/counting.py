"""Counts events inside the script's process, by the user's line."""

from __future__ import annotations

import sys
import threading
import time
from collections import Counter
from typing import Any, NamedTuple

from aclnn_array._core.device import open_backends
from aclnn_array._core.profiling import EventKind, Profile, _Event, profiles
from aclnn_array_conformance._scripts.frames import Site, UserCode

MAX_TRACED = 200_000
NO_SITE = Site("", 0, "")


class Activity(NamedTuple):
    """Events that are alike. There are as many as the script has lines, however long it runs."""

    site: Site
    #: The function of ours behind the event, which a library may have called.
    function: str
    kind: EventKind
    name: str
    #: The compute unit, where it is not the device's fastest.
    slow_unit: str
    dtype: str


class Moment(NamedTuple):
    activity: Activity
    amount: int
    nanoseconds: int


class Counts(NamedTuple):
    events: Counter[Activity]
    amounts: Counter[Activity]
    #: The first reason given for each host fallback.
    reasons: dict[Activity, str]
    #: The first events, if a trace is wanted.
    moments: list[Moment]


class LineCounter(Profile):
    def __init__(self, traced: bool) -> None:
        super().__init__()
        self._room = MAX_TRACED if traced else 0
        self._counts = Counts(Counter(), Counter(), {}, [])
        self._known: dict[Activity, Activity] = {}

    def start(self, code: UserCode) -> None:
        self._code, self._lock, self._began = code, threading.RLock(), time.perf_counter_ns()
        profiles.append(self)

    def _site(self) -> Site:
        """A library's worker thread is charged to the line that the main thread waits at."""
        if site := self._code.site_above(sys._getframe()):
            return site
        main = sys._current_frames().get(threading.main_thread().ident or 0)
        return (main and self._code.site_above(main)) or NO_SITE

    def _add(self, event: _Event) -> None:
        slow_unit = next((x.unit for x in event.work if x.unit in self._slow_units()), "")
        activity = Activity(
            self._site(), event.operation, event.kind, event.name, slow_unit, event.dtype
        )
        with self._lock:
            activity = self._known.setdefault(activity, activity)
            events, amounts, reasons, moments = self._counts
            events[activity] += 1
            amounts[activity] += event.amount
            if event.reason:
                reasons.setdefault(activity, event.reason)
            if len(moments) < self._room:
                moments.append(Moment(activity, event.amount, time.perf_counter_ns() - self._began))

    def _slow_units(self) -> list[str]:
        return [unit for backend in open_backends() for unit in backend.units[1:]]

    def finish(self, variables: dict[str, Any]) -> Counts:
        profiles.remove(self)
        return self._counts
