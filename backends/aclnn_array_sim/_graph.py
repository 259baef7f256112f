"""A captured graph: its recorded tasks, and the memory that they have frozen (R49 to R51)."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from aclnn_array_sim._memory import Access, Memory
from aclnn_array_sim._status import GRAPH_FAILED, Failure, Violation

if TYPE_CHECKING:
    from aclnn_array_sim._queue import Moment, Stream

GLOBAL, THREAD_LOCAL, RELAXED = MODES = range(3)


class _Task(NamedTuple):
    name: str
    run: Callable[[], None]
    accesses: Sequence[Access]


def _as_part_of_a_graph(run: Callable[[], None]) -> None:
    try:
        run()
    except Violation:
        raise
    except Failure as failure:
        raise Failure(GRAPH_FAILED, str(failure)) from None


class Graph:
    """`defect` is a value of `Config.capture`."""

    def __init__(self, handle: int, origin: Stream, mode: int, defect: str) -> None:
        self.handle = handle
        self.origin = origin
        self.mode = mode
        self.defect = defect
        self.thread = threading.get_ident()
        self.invalidated = False
        #: Whether other work has written to one of its workspaces.
        self.recycled = False
        #: When its replays end.
        self.replays: Moment = {}
        self._tasks: list[_Task] = []
        self._workspaces: list[Access] = []

    @property
    def capturing(self) -> bool:
        return self.origin.capture is self

    def spoiled(self, message: str, code: int) -> Violation:
        """The error for a call that capture does not allow. The capture cannot succeed after it."""
        self.invalidated = True
        return Violation(50, f"{message} during capture", code)

    def record(self, name: str, run: Callable[[], None], accesses: Sequence[Access]) -> None:
        self._tasks.append(_Task(name, run, accesses))
        if self.defect == "runs_at_capture":
            for stream in self.origin.context.streams:
                stream.run_until(stream.submitted)
            self.origin.run_now(name, run)

    def reserve(self, workspace: Access) -> None:
        """Of all that a graph uses, only a workspace is known to be nobody else's to write."""
        self._workspaces.append(workspace)
        workspace.block.workspaces.setdefault(self, set()).add((workspace.low, workspace.high))

    def frozen(self) -> list[Access]:
        return [access for task in self._tasks for access in task.accesses]

    def release(self) -> None:
        for workspace in self._workspaces:
            workspace.block.workspaces.pop(self, None)

    def replay(self, stream: Stream, memory: Memory) -> None:
        if not all(memory.holds(access.block) for access in self.frozen()):
            raise Violation(51, "replays a graph over memory that has been freed")
        if self.recycled:
            raise Violation(51, "replays a graph whose workspace has been given to other work")
        tasks = [] if self.defect == "does_nothing" else self._tasks.copy()
        if tasks and self.defect == "drops_task":
            del tasks[len(tasks) // 2]
        stream.submit("aclmdlRIExecuteAsync", lambda: None, ())
        for name, run, accesses in tasks:
            stream.submit(f"{name} in a graph", partial(_as_part_of_a_graph, run), accesses, self)
        self.replays[stream] = stream.submitted
