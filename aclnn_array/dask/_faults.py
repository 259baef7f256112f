"""The record of card faults, which the scheduler keeps as events, so that it outlives workers."""

from __future__ import annotations

from collections import defaultdict
from contextlib import suppress
from typing import Any

import dask
from dask.typing import Key
from distributed.utils import key_split_group

from aclnn_array._core.errors import DeviceFaultError

TOPIC = "device-faults"


def running(key: Key) -> str:
    return f"running {key!r}"


def copying(key: Key) -> str:
    """By group, since which chunk is the first to be copied varies from one attempt to the next."""
    return f"copying a chunk of {key_split_group(key)!r}"


class FaultLog:
    """Dask retries a task whose worker dies, but knows nothing of faults between tasks."""

    def __init__(self, scheduler: Any) -> None:
        self._scheduler = scheduler
        self._allowed = int(dask.config.get("distributed.scheduler.allowed-failures"))
        #: The faults of each activity, since it was last given up.
        self._faults: defaultdict[str, list[str]] = defaultdict(list)
        self._is_read = False

    async def _refresh(self) -> None:
        events = await self._scheduler.events(topic=TOPIC)
        self._is_read = True
        self._faults.clear()
        for _, event in events:
            for activity in event["activities"]:
                if event["action"] == "fault":
                    self._faults[activity].append(event["error"])
                else:
                    self._faults.pop(activity, None)

    async def add(self, activities: list[str], fault: DeviceFaultError) -> None:
        event = {"action": "fault", "activities": activities, "error": str(fault)}
        await self._scheduler.log_event(topic=TOPIC, msg=event)
        await self._refresh()

    async def verdict(self, key: Key) -> DeviceFaultError | None:
        """The error for a task that has faulted too often. A later job starts a new count."""
        if not self._is_read:
            with suppress(OSError):  # The task runs all the same, and the next one asks again.
                await self._refresh()
        for activity in (running(key), copying(key)) if self._faults else ():
            if len(faults := self._faults.get(activity, [])) > self._allowed:
                del self._faults[activity]
                event = {"action": "give up", "activities": [activity]}
                await self._scheduler.log_event(topic=TOPIC, msg=event)
                return DeviceFaultError(
                    f"cards have faulted {len(faults)} times while {activity}, which is more than "
                    f"distributed.scheduler.allowed-failures. The last time: {faults[-1]}"
                )
        return None
