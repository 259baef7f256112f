"""A worker's results: on its card up to a limit, and beyond it in Dask's own store."""

from __future__ import annotations

import threading
from collections import Counter, OrderedDict
from collections.abc import Iterator, MutableMapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from dask.typing import Key

from aclnn_array._core.device import Device
from aclnn_array.dask._spilled import Spilled, is_on_card, may_hold_arrays, spill

#: Reading gives a spilled value as it is held, so that the event loop need not wait for the card.
as_held: ContextVar[bool] = ContextVar("as_held", default=False)


class CardStore(MutableMapping[Key, Any]):
    """Spills the least recently used results when the card holds more than `limit` bytes.

    The bytes are those that the card's pool counts, so the whole buffer under a view counts, and a
    shared one counts once. Copies are made outside the lock.
    """

    def __init__(self, device: Device, limit: int | None, host: MutableMapping[Key, Any]) -> None:
        self.device = device
        self.limit = limit
        #: Bare arrays on the card. Every other value is Dask's to weigh, and to write to disk.
        self.card: dict[Key, Any] = {}
        self.host = host
        #: The keys that may hold memory of the card, the least recently used first.
        self._order: OrderedDict[Key, None] = OrderedDict()
        self._pins: Counter[Key] = Counter()
        self._lock = threading.RLock()

    def __len__(self) -> int:
        return len(self.card) + len(self.host)

    def __iter__(self) -> Iterator[Key]:
        with self._lock:
            return iter([*self.card, *self.host])

    def __contains__(self, key: object) -> bool:
        with self._lock:
            return key in self.card or key in self.host

    def __setitem__(self, key: Key, value: Any) -> None:
        with self._lock:
            if key in self:
                del self[key]
            (self.card if is_on_card(value) else self.host)[key] = value
            if may_hold_arrays(value):
                self._order[key] = None

    def __delitem__(self, key: Key) -> None:
        with self._lock:
            del (self.card if key in self.card else self.host)[key]
            self._order.pop(key, None)

    def __getitem__(self, key: Key) -> Any:
        held = self._held(key)
        return held if as_held.get() else self.bring(key, held)

    def clear(self) -> None:
        for key in self:  # The inherited method would read each value back first.
            del self[key]

    def _held(self, key: Key) -> Any:
        with self._lock:
            return self.card[key] if key in self.card else self.host[key]

    def _replace(self, key: Key, value: Any) -> None:
        with self._lock:
            if key in self:  # It may have been released during the copy.
                self[key] = value

    def bring(self, key: Key, held: Any) -> Any:
        """A value that was read `as_held`, with its arrays on the card."""
        with self._lock:
            held = self.card.get(key, held)
            if key in self._order:
                self._order.move_to_end(key)
        if type(held) is not Spilled:
            return held
        self.make_room(held.nbytes)
        value = held.restored()
        self._replace(key, value)
        return value

    def put_away(self, key: Key, held: Any) -> Any:
        """The value with its arrays on the host, where the store now keeps it too."""
        spilled = spill(held)
        if type(spilled) is Spilled and key in self._order:
            self._replace(key, spilled)
        return spilled

    @contextmanager
    def pinned(self, keys: Sequence[Key]) -> Iterator[None]:
        """Spilling what a task is using would free nothing."""
        with self._lock:
            self._pins.update(keys)
        try:
            yield
        finally:
            with self._lock:
                for key in keys:
                    self._pins[key] -= 1
                    if not self._pins[key]:
                        del self._pins[key]

    def make_room(self, nbytes: int = 0) -> None:
        """Spill until `nbytes` more fit under the limit, or nothing is left to spill."""
        if self.limit is None:
            return
        memory_info = self.device._backend.memory_info
        while (memory_info().in_use or 0) + nbytes > self.limit and self._spill_oldest():
            pass

    def spill_all(self) -> None:
        while self._spill_oldest():
            pass

    def _spill_oldest(self) -> bool:
        with self._lock:
            for key in self._order:
                if key not in self._pins:
                    break
            else:
                return False
            del self._order[key]
            if key not in self.card and key not in getattr(self.host, "fast", self.host):
                return True  # Dask has written it to disk.
            value = self._held(key)
        try:
            spilled = spill(value)
        except MemoryError:
            self._replace(key, value)  # It stays a candidate.
            raise
        if spilled is not value:
            self._replace(key, spilled)
        return True

    # What Dask's memory monitor and its dashboard ask of a store.

    @property
    def fast(self) -> bool:
        return bool(getattr(self.host, "fast", False))

    def evict(self) -> int:
        with self._lock:
            return int(self.host.evict()) if self.fast else -1  # type: ignore[attr-defined]

    @property
    def spilled_total(self) -> Any:
        return self.host.spilled_total  # type: ignore[attr-defined]

    @property
    def cumulative_metrics(self) -> Any:
        return self.host.cumulative_metrics  # type: ignore[attr-defined]
