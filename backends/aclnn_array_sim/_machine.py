"""The state behind the C calls of one simulator."""

from __future__ import annotations

import itertools
import threading
from collections import Counter, deque
from typing import TYPE_CHECKING, TypeVar

from aclnn_array_sim import _status
from aclnn_array_sim._config import Config
from aclnn_array_sim._graph import GLOBAL, RELAXED, Graph
from aclnn_array_sim._memory import Memory
from aclnn_array_sim._queue import Context, Event, Stream, reach
from aclnn_array_sim._status import Failure, Violation

if TYPE_CHECKING:
    from aclnn_array_sim._calls.compiler import Program
    from aclnn_array_sim._calls.kernels import Binary
    from aclnn_array_sim._descriptors import Descriptor
    from aclnn_array_sim._executor import Executor
    from aclnn_array_sim._vector_core.running import KernelCounts

# Who holds a reference: the code under test, or another CANN client in the process.
CALLER, OTHER = "caller", "other client"

_VIOLATIONS_KEPT = 1000
_KERNEL_RUNS_KEPT = 100_000
_MESSAGES_KEPT = 16
_STREAMS_PER_CARD = 1984

# Never reused, so a stale handle is always noticed; wider than 32 bits, so a cut one is too.
new_handle = itertools.count(0x00AC_0000_0000_0000, 16).__next__

Handled = TypeVar("Handled")


def look_up(table: dict[int, Handled], handle: int, kind: str, rule: int) -> Handled:
    found = table.get(handle)
    if found is None:
        raise Violation(rule, f"{handle:#x} is not a live {kind}")
    return found


class ThreadState(threading.local):
    def __init__(self) -> None:
        self.context = 0
        self.capture_mode = GLOBAL
        self.messages: deque[str] = deque(maxlen=_MESSAGES_KEPT)
        self.returned_text: object = None
        self.extents: dict[int, tuple[int, int]] = {}


class Machine:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.lock = threading.RLock()
        self.thread = ThreadState()
        self.violations: list[str] = []
        self.units: Counter[tuple[str, str]] = Counter()
        self.memory = Memory(config.memory)
        self.initialised_by: str | None = None
        self.finalised_by: str | None = None
        self.forked = False
        self.init_references: Counter[str] = Counter()
        self.card_references: Counter[tuple[int, str]] = Counter()
        self.default_contexts: dict[int, Context] = {}
        self.context_owners: dict[int, str] = {}
        self.contexts: dict[int, Context] = {}
        self.streams: dict[int, Stream] = {}
        self.events: dict[int, Event] = {}
        self.graphs: dict[int, Graph] = {}
        self.descriptors: dict[int, Descriptor] = {}
        self.executors: dict[int, Executor] = {}
        self.programs: dict[int, Program] = {}
        self.binaries: dict[int, Binary] = {}
        self.functions: dict[int, Binary] = {}
        self.kernel_runs: deque[KernelCounts] = deque(maxlen=_KERNEL_RUNS_KEPT)

    def log(self, violation: str) -> None:
        if len(self.violations) < _VIOLATIONS_KEPT:
            self.violations.append(violation)

    def initialise(self, client: str) -> bool:
        """Take a reference, and say whether it was the first."""
        if self.finalised_by:
            self.check_initialised()
        self.init_references[client] += 1
        first = self.initialised_by is None
        if first:
            self.initialised_by = client
        return first

    def finalise(self, client: str) -> None:
        self.finalised_by = client
        for context in list(self.contexts.values()):
            self.destroy_context(context)

    def check_initialised(self) -> None:
        if self.finalised_by == OTHER:
            # The caller cannot know this, and R13 tells it to put up with the errors.
            raise Failure(_status.UNINITIALIZED, "another client has finalized CANN")
        if self.finalised_by:
            raise Violation(12, "called after finalize", _status.UNINITIALIZED)
        if not self.initialised_by:
            raise Violation(8, "called before aclInit", _status.UNINITIALIZED)

    def check_card(self, card: int) -> None:
        self.check_initialised()
        if not 0 <= card < self.config.cards:
            message = f"there is no card {card}, only {self.config.cards} cards"
            raise Violation(9, message, _status.INVALID_DEVICE)

    def context(self) -> Context:
        """The calling thread's context, which every device call needs."""
        context = self.contexts.get(self.thread.context)
        if context is None:
            self.check_initialised()
            raise Violation(10, "this thread has no current context", _status.CONTEXT_NULL)
        return context

    def stream(self, handle: int) -> Stream:
        context = self.context()
        if not handle:
            for stream in context.streams:
                if stream.capture:
                    raise stream.capture.spoiled(
                        "uses the default stream", _status.CAPTURE_IMPLICIT
                    )
            return context.default_stream
        stream = look_up(self.streams, handle, "stream", 23)
        if stream.context is not context:
            raise Violation(10, "the stream belongs to another context", _status.STREAM_CONTEXT)
        return stream

    def check_stream_left(self, card: int) -> None:
        """A graph takes one of the card's streams too."""
        in_use = sum(len(c.streams) for c in self.contexts.values() if c.card == card)
        in_use += sum(graph.origin.context.card == card for graph in self.graphs.values())
        if in_use >= _STREAMS_PER_CARD:
            raise Failure(_status.NO_STREAMS_LEFT, f"card {card} has no streams left")

    def check_synchronous_copy(self) -> None:
        """A capture that is not relaxed bars its own thread, and a global one the others too."""
        mine = self.thread.capture_mode
        for stream in self.context().streams if mine != RELAXED else ():
            graph = stream.capture
            if graph is None or graph.mode == RELAXED:
                continue
            if graph.thread == threading.get_ident() or graph.mode == mine == GLOBAL:
                raise graph.spoiled("a synchronous copy", _status.BARRED_BY_CAPTURE_MODE)

    def set_device(self, card: int, client: str) -> None:
        self.check_card(card)
        if card not in self.default_contexts:
            self.default_contexts[card] = self._new_context(card)
        self.card_references[card, client] += 1
        self.thread.context = self.default_contexts[card].handle

    def reset_device(self, card: int, client: str) -> None:
        self.check_card(card)
        if not self.card_references[card, client]:
            raise Violation(12, f"card {card} is reset more often than this client set it")
        self.card_references[card, client] -= 1
        if not self.card_references[card, CALLER] + self.card_references[card, OTHER]:
            self.destroy_context(self.default_contexts.pop(card))

    def create_context(self, card: int, client: str) -> int:
        self.check_card(card)
        handle = self.thread.context = self._new_context(card).handle
        self.context_owners[handle] = client
        return handle

    def destroy_context(self, context: Context) -> None:
        for stream in context.streams:
            reach(stream.now())
        del self.contexts[context.handle]
        self.context_owners.pop(context.handle, None)
        self.streams = {h: s for h, s in self.streams.items() if s.context is not context}

    def _new_context(self, card: int) -> Context:
        context = Context(new_handle(), card, self.config.sticky_faults, self.log)
        self.contexts[context.handle] = context
        return context
