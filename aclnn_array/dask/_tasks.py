"""Runs one task on a card: its inputs come back from the host, and a full card is emptied."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dask.typing import Key

from aclnn_array._core.controls import empty_cache, synchronize
from aclnn_array._core.errors import DeviceFaultError, OutOfMemoryError
from aclnn_array.dask._checked import CheckedTask
from aclnn_array.dask._store import CardStore, as_held

# Tasks may be waiting for each other, so no task waits for its turn for ever.
_PATIENCE_SECONDS = 60


class Turns:
    """Tasks share the card, until one needs all of it."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._sharing = self._claims = 0
        self._owned = False

    @contextmanager
    def shared(self) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: not self._claims, _PATIENCE_SECONDS)
            self._sharing += 1
        try:
            yield
        finally:
            with self._changed:
                self._sharing -= 1
                self._changed.notify_all()

    @contextmanager
    def alone(self) -> Iterator[None]:
        with self._changed:
            self._claims += 1
            self._changed.wait_for(lambda: not (self._sharing or self._owned), _PATIENCE_SECONDS)
            self._owned = True
        try:
            yield
        finally:
            with self._changed:
                self._claims -= 1
                self._owned = False
                self._changed.notify_all()


class CardTask(CheckedTask):
    def __init__(self, task: Any, store: CardStore, turns: Turns, repeatable: bool) -> None:
        super().__init__(task, store.device)
        self._store, self._turns, self._repeatable = store, turns, repeatable
        self.fault: DeviceFaultError | None = None

    def __call__(self, held: dict[Key, Any]) -> Any:
        as_held.set(False)  # Each task has a context of its own.
        if self._task.is_coro:  # It runs on the event loop, which must not wait for a turn.
            return super().__call__(self._inputs(held))
        try:
            result = self._run_with_room(held)
            held.clear()  # Or the worker's reference would keep spilled inputs on the card.
            self._store.make_room()
            return result
        except DeviceFaultError as fault:
            self.fault = fault
            raise

    def _inputs(self, held: dict[Key, Any]) -> dict[Key, Any]:
        return {key: self._store.bring(key, value) for key, value in held.items()}

    def _run_with_room(self, held: dict[Key, Any]) -> Any:
        try:
            with self._turns.shared():
                return self._run(held)
        except OutOfMemoryError:
            if not self._repeatable:
                raise
        # Out here the traceback is gone, and with it the arrays of the failed attempt.
        with self._turns.alone():
            for key in held:  # The inputs too: they may lie scattered, or pin larger buffers.
                held[key] = self._store.put_away(key, held[key])
            self._store.spill_all()
            empty_cache(self._device)
            try:
                return self._run(held)
            except OutOfMemoryError as error:
                error.add_note("Every other chunk had been spilled, so use smaller chunks.")
                raise

    def _run(self, held: dict[Key, Any]) -> Any:
        with self._store.pinned(tuple(held)):
            try:
                return self._task(self._inputs(held))
            finally:
                # A kernel's fault shows only at a wait, and must not be blamed on another task.
                synchronize(self._device)
