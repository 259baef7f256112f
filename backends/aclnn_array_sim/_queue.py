"""Contexts, streams and events. Work runs only when somebody waits for it."""

from __future__ import annotations

import traceback
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from aclnn_array_sim import _status
from aclnn_array_sim._graph import Graph
from aclnn_array_sim._memory import Access, Block
from aclnn_array_sim._status import DEVICE_OUT_OF_MEMORY, INTERNAL_ERROR, Failure, Violation

# A longer queue runs its oldest work early. The host has still not waited for that work.
QUEUE_DEPTH = 1024
# Ranges remembered for one stream and block. The older half is forgotten beyond this.
_RANGES_KEPT = 2048

# A point in time: for each stream, how many of its tasks come before it.
Moment = dict["Stream", int]


class Context:
    """A card's default context, or one that somebody created."""

    def __init__(self, handle: int, card: int, sticky: bool, log: Callable[[str], None]) -> None:
        self.handle = handle
        self.card = card
        self.sticky = sticky
        self.log = log
        self.stopped_by: Failure | None = None
        self.default_stream = Stream(self)
        self.streams = [self.default_stream]

    def check_running(self) -> None:
        if self.stopped_by:
            raise Failure(self.stopped_by.code, f"the context has stopped: {self.stopped_by}")


class Stream:
    """Tasks in order, numbered from 1."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.submitted = 0
        self.waited = 0
        self.last_copy = 0
        self.after: Moment = {}
        self._tasks: deque[tuple[str, Callable[[], None]]] = deque()
        self.blocks: set[Block] = set()
        self._fault: Failure | None = None
        #: The graph that its tasks go into, instead of running.
        self.capture: Graph | None = None

    @property
    def busy(self) -> bool:
        return self.waited < self.submitted

    def now(self) -> Moment:
        return {**self.after, self: self.submitted}

    def check_not_capturing(self, action: str) -> None:
        if self.capture:
            raise self.capture.spoiled(action, _status.STREAM_CAPTURED)

    def submit(
        self,
        name: str,
        task: Callable[[], None],
        accesses: Sequence[Access],
        replayed: Graph | None = None,
    ) -> None:
        self.context.check_running()
        if self.capture:
            if self.capture.invalidated:
                raise Failure(_status.CAPTURE_INVALIDATED, "an error has invalidated the capture")
            self.capture.record(name, task, accesses)
            return
        for access in accesses:
            uses = access.block.uses
            if len(uses) > (self in uses) and access.races(self):
                raise Violation(23, "memory is used on two streams with no event or wait between")
            if access.block.unwritten:
                access.track_unwritten()
            if access.block.workspaces:
                access.track_recycling(replayed)
        self.submitted += 1
        for block, low, high, writes in accesses:
            if self not in block.uses:
                block.uses[self] = {}, {}
                self.blocks.add(block)
            ranges = block.uses[self][writes]
            ranges[low, high] = self.submitted
            if len(ranges) > _RANGES_KEPT:
                for old in sorted(ranges, key=ranges.__getitem__)[: _RANGES_KEPT // 2]:
                    del ranges[old]
        self._tasks.append((name, task))
        if len(self._tasks) > QUEUE_DEPTH:
            self.run_until(self.submitted - QUEUE_DEPTH // 2)

    def follow(self, moment: Moment) -> None:
        """Later tasks of this stream come after `moment`."""

        def catch_up() -> None:
            for stream, task in moment.items():
                stream.run_until(task)

        self.submit("aclrtStreamWaitEvent", catch_up, ())
        for stream, task in moment.items():
            self.after[stream] = max(task, self.after.get(stream, 0))

    def run_until(self, last: int) -> None:
        while self.submitted - len(self._tasks) < last:
            name, task = self._tasks.popleft()
            if not self.context.stopped_by:
                self.run_now(name, task)

    def run_now(self, name: str, task: Callable[[], None]) -> None:
        try:
            with np.errstate(all="ignore"):
                task()
            return
        except Failure as failure:
            fault = Failure(failure.code, f"{name}: {failure}")
            if isinstance(failure, Violation):
                self.context.log(str(fault))
        except MemoryError:
            fault = Failure(DEVICE_OUT_OF_MEMORY, f"{name}: the simulator's host is out of memory")
        except Exception:
            fault = Failure(INTERNAL_ERROR, f"{name} raised: {traceback.format_exc()}")
            self.context.log(str(fault))
        self._fault = self._fault or fault
        if self.context.sticky:
            self.context.stopped_by = fault

    def complete(self, last: int) -> None:
        """Run up to task `last`, and let the host know."""
        if last <= self.waited:
            return
        self.run_until(last)
        self.waited = last
        if not self.busy:
            for block in self.blocks:
                del block.uses[self]
            self.blocks.clear()

    def report_fault(self) -> None:
        """A fault is reported once, unless it has stopped the context (R46)."""
        fault, self._fault = self._fault, None
        if fault:
            raise fault
        self.context.check_running()


def reach(moment: Moment) -> None:
    for stream, task in moment.items():
        stream.complete(task)


def wait(moment: Moment) -> None:
    reach(moment)
    for stream in moment:
        stream.report_fault()


@dataclass
class Event:
    context: Context
    can_record_again: bool
    can_hold_a_stream: bool
    can_time: bool
    moment: Moment = field(default_factory=dict)
    polled: bool = False
    #: The capture in which it was last recorded.
    captured_in: Graph | None = None
