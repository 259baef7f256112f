"""Counts launches, waits, transfers and host fallbacks."""

from __future__ import annotations

import threading
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, NamedTuple

from aclnn_array._core.callers import current_call
from aclnn_array._core.public import public

#: A hidden copy is named after the library that made it, and its amount is in bytes.
EventKind = Literal[
    "launches", "host fallbacks", "waits", "bytes to host", "bytes to device", "hidden copies"
]
_DEPARTURES = ("host fallbacks", "bytes to host", "hidden copies")
_KINDS: tuple[EventKind, ...] = (
    "launches",
    "host fallbacks",
    "waits",
    "bytes to host",
    "bytes to device",
)


@public(module="_pickles")
class KernelRun(NamedTuple):
    """A kernel that ran, launched by itself or inside a replayed graph."""

    name: str
    #: The compute unit, on a device that has several: on Ascend, "AI Core" or "AI CPU".
    unit: str | None = None


@public(module="_pickles")
class Work(NamedTuple):
    """A kernel's run, with the details that `aclnn-array profile` bases its advice on."""

    name: str
    unit: str = ""
    dtype: str = ""
    result_dtype: str = ""
    #: Inside a graph, the `file:line` that it was traced at.
    line: str = ""


@public(module="_pickles")
class _Event(NamedTuple):
    kind: EventKind
    name: str
    amount: int
    unit: str
    dtype: str
    reason: str
    operation: str
    line: str
    # Pickled profiles hold these fields by position, so new ones go last, with a default.
    result_dtype: str = ""
    kernels: Sequence[Work] | None = None

    @property
    def work(self) -> Sequence[Work]:
        if self.kernels is not None or self.kind != "launches":
            return self.kernels or ()
        return [Work(self.name, self.unit, self.dtype, self.result_dtype)] * self.amount


@public(module="_pickles")
class Profile:
    """What all threads did on all devices inside a `with profile()` block."""

    def __init__(self) -> None:
        self._events: list[_Event] = []

    def _add(self, event: _Event) -> None:
        self._events.append(event)

    def _names(self, kind: EventKind) -> list[str]:
        return [event.name for event in self._events if event.kind == kind]

    def _total(self, kind: EventKind) -> int:
        return sum(event.amount for event in self._events if event.kind == kind)

    @property
    def launches(self) -> list[str]:
        """What the host launched, in order. A replayed graph is one launch."""
        return self._names("launches")

    @property
    def kernels(self) -> list[KernelRun]:
        """The `name` and `unit` of every kernel that ran, in order, inside a replayed graph too."""
        return [KernelRun(x.name, x.unit or None) for event in self._events for x in event.work]

    @property
    def host_fallbacks(self) -> list[str]:
        """The operations that ran on the host instead of their device, in order."""
        return self._names("host fallbacks")

    @property
    def hidden_copies(self) -> list[str]:
        """For each copy to the host that no `asnumpy` spelt out, the library that made it."""
        return self._names("hidden copies")

    @property
    def syncs(self) -> int:
        """How often the host waited for a device."""
        return self._total("waits")

    @property
    def bytes_to_host(self) -> int:
        """How much was copied from devices to the host."""
        return self._total("bytes to host")

    @property
    def bytes_to_device(self) -> int:
        """How much was copied from the host to devices."""
        return self._total("bytes to device")

    def _table(self, heading: str) -> str:
        totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for event in self._events:
            if event.kind in _KINDS:
                totals[getattr(event, heading)][event.kind] += event.amount
        width = max(map(len, [heading, *totals]))
        rows = ["  ".join([heading.ljust(width), *_KINDS])]
        for label, counts in totals.items():
            cells = (f"{counts[kind]:>{len(kind)},}" for kind in _KINDS)
            rows.append("  ".join([label.ljust(width), *cells]))
        return "\n".join(rows)

    def __repr__(self) -> str:
        tables = [self._table("operation"), self._table("line")]
        hidden = Counter((x.line, x.name) for x in self._events if x.kind == "hidden copies")
        if hidden:
            rows = (f"{line}  {count:,} by {name}" for (line, name), count in hidden.items())
            tables.append("\n".join(["hidden copies to the host", *rows]))
        return "\n\n".join(tables)


# Launch paths test this list themselves before they call `record`, to stay cheap.
profiles: list[Profile] = []
#: These hear only of what leaves a device, and so cost a launch nothing.
departure_profiles: list[Profile] = []


class _Muting(threading.local):
    depth = 0


_muting = _Muting()


def record(
    kind: EventKind,
    name: str = "",
    amount: int = 1,
    *,
    unit: str = "",
    dtype: str = "",
    result_dtype: str = "",
    reason: str = "",
    kernels: Sequence[Work] | None = None,
) -> None:
    """Count an event in every open profile. The keywords are details for `aclnn-array profile`.

    A launch runs the kernel of its name, unless `kernels` lists what it runs, as for a graph.

    >>> with xp.profile() as counts:
    ...     backend.record("launches", "my_kernel")
    >>> counts.launches
    ['my_kernel']
    """
    listeners = profiles
    if departure_profiles and kind in _DEPARTURES:
        listeners = profiles + departure_profiles
    if listeners and not _muting.depth:
        call = current_call()
        event = _Event(kind, name, amount, unit, dtype, reason, *call, result_dtype, kernels)
        for open_profile in tuple(listeners):
            open_profile._add(event)


@contextmanager
def unrecorded() -> Iterator[None]:
    """Keep this thread's events out of profiles."""
    _muting.depth += 1
    try:
        yield
    finally:
        _muting.depth -= 1


@contextmanager
def profile() -> Iterator[Profile]:
    """Count what happens inside a `with` block. Print the result for a table.

    >>> x = xp.ones(3, dtype=xp.float32, device="sim:a2")
    >>> with xp.profile() as counts:
    ...     total = float(xp.sum(x * x))
    >>> counts.launches, counts.syncs, counts.bytes_to_host
    (['aclnnMul', 'aclnnReduceSum'], 1, 4)
    """
    result = Profile()
    profiles.append(result)
    try:
        yield result
    finally:
        profiles.remove(result)
