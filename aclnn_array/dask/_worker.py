"""Dask's worker, tied to one device."""

from __future__ import annotations

import asyncio
import logging
import os
import signal
from collections.abc import Awaitable, Callable, Collection
from typing import Any, NoReturn

from dask.typing import Key
from distributed import Worker
from distributed.protocol import to_serialize
from distributed.utils import offload
from distributed.worker_state_machine import ExecuteFailureEvent, GatherDepSuccessEvent, TaskState

from aclnn_array._core.deferred import separate_threads
from aclnn_array._core.device import opened, set_default_device
from aclnn_array._core.errors import DeviceFaultError
from aclnn_array.dask import _faults, _wire
from aclnn_array.dask._arrivals import Arrivals
from aclnn_array.dask._checked import CheckedTask
from aclnn_array.dask._limits import limit_in_bytes
from aclnn_array.dask._spilled import Spilled, may_hold_arrays, spill
from aclnn_array.dask._store import CardStore, as_held
from aclnn_array.dask._tasks import CardTask, Turns

logger = logging.getLogger("distributed.worker")

_FAULT_STATUS = 70
_FAREWELL_SECONDS = 10


class DeviceWorker(Worker):
    """Needs a process of its own, whose default device it sets."""

    def __init__(self, *args: Any, device: str, **keywords: Any) -> None:
        # Ctrl-C reaches every process of a terminal. The parent decides what it means.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        set_default_device(device)
        _wire.usual_landing = _wire.on_default_device
        super().__init__(*args, **keywords)
        self._device = opened(None)
        if self.state.nthreads > 1:
            separate_threads(self._device)  # Or one task's wait would take another's error.
        self.startup_information["device"] = lambda worker: device

    async def execute(self, key: Key, *, stimulus_id: str) -> Any:
        state = self.state.tasks[key]
        executor = self.executors.get((state.annotations or {}).get("executor", "default"))
        if "ThreadPoolExecutor" not in type(executor).__name__:  # It runs in another process.
            return await super().execute(key, stimulus_id=stimulus_id)
        return await self._execute_here(state, stimulus_id)

    async def _execute_here(self, state: TaskState, stimulus_id: str) -> Any:
        return await self._execute_as(CheckedTask(state.run_spec, self._device), state, stimulus_id)

    async def _execute_as(self, stand_in: Any, state: TaskState, stimulus_id: str) -> Any:
        task, state.run_spec = state.run_spec, stand_in
        try:
            return await super().execute(state.key, stimulus_id=stimulus_id)
        finally:
            if state.run_spec is stand_in:
                state.run_spec = task


class _Reply:
    """A connection that prepares the chunks of a reply before it writes them."""

    def __init__(self, comm: Any, prepare: Callable[[dict[Key, Any]], Awaitable[Any]]) -> None:
        self._comm, self._prepare = comm, prepare

    def __getattr__(self, name: str) -> Any:
        return getattr(self._comm, name)

    async def write(self, message: dict[str, Any], **keywords: Any) -> Any:
        chunks = await self._prepare({key: one.data for key, one in message["data"].items()})
        return await self._comm.write({**message, "data": chunks}, **keywords)


def _for_sending(value: object) -> Any:
    spilled = spill(value)
    return spilled.as_message() if type(spilled) is Spilled else to_serialize(value)


class CardWorker(DeviceWorker):
    """Spills its card's chunks to the host. If the card faults it exits, and is replaced."""

    def __init__(self, *args: Any, device_memory_limit: float | None, **keywords: Any) -> None:
        super().__init__(*args, **keywords)
        limit = limit_in_bytes(device_memory_limit, self._device)
        self._store = CardStore(self._device, limit, self.data)
        self.memory_manager.data = self.state.data = self._store
        self.startup_information["device_memory_limit"] = lambda worker: limit
        self._turns = Turns()
        self._faults = _faults.FaultLog(self.scheduler)
        self._leaving = asyncio.Lock()
        self._arrivals = Arrivals(
            self._store, lambda fault: self.loop.add_callback(self._leave, fault, [])
        )
        self.handlers["update_data"] = self._take_scattered
        _wire.usual_landing = self._arrivals.land

    async def _execute_here(self, state: TaskState, stimulus_id: str) -> Any:
        key, run_id, annotations = state.key, state.run_id, state.annotations or {}
        if (error := await self._faults.verdict(key)) is not None:
            return ExecuteFailureEvent.from_exception(
                error, key=key, run_id=run_id, stimulus_id=stimulus_id
            )
        guarded = CardTask(
            state.run_spec, self._store, self._turns, annotations.get("retries") != 0
        )
        as_held.set(True)  # This coroutine has a context of its own.
        try:
            outcome = await self._execute_as(guarded, state, stimulus_id)
        finally:
            as_held.set(False)
        if guarded.fault is not None:
            await self._leave(guarded.fault, [_faults.running(key)], (key, run_id))
        return outcome

    async def get_data(self, comm: Any, *args: Any, **keywords: Any) -> Any:
        token = as_held.set(True)
        try:
            reply: Any = _Reply(comm, self._prepare)
            return await super().get_data(reply, *args, **keywords)
        finally:
            as_held.reset(token)

    async def _prepare(self, chunks: dict[Key, Any]) -> dict[Key, Any]:
        def prepare() -> dict[Key, Any]:
            return {key: _for_sending(value) for key, value in chunks.items()}

        try:
            # A download waits for the card, which the event loop must not.
            return (
                await offload(prepare) if any(map(may_hold_arrays, chunks.values())) else prepare()
            )
        except DeviceFaultError as fault:
            await self._leave(fault, sorted(set(map(_faults.copying, chunks))))

    async def gather_dep(
        self, worker: str, to_gather: Collection[Key], *args: Any, **keywords: Any
    ) -> Any:
        # A batch may be larger than the card, so each chunk is uploaded when a task needs it.
        with _wire.landing(_wire.on_host):
            outcome = await super().gather_dep(worker, to_gather, *args, **keywords)
        if isinstance(outcome, GatherDepSuccessEvent):
            outcome.data = {key: spill(value) for key, value in outcome.data.items()}
        return outcome

    def update_data(self, data: dict[Key, Any], *args: Any, **keywords: Any) -> Any:
        self.loop.add_callback(self._trim)
        return super().update_data(self._arrivals.stored(data), *args, **keywords)

    def _take_scattered(self, data: dict[Key, Any], stimulus_id: str | None = None) -> Any:
        reply = self.update_data(data, stimulus_id)
        data.clear()  # The connection keeps its last message, and would keep these on the card.
        return reply

    async def _trim(self) -> None:
        try:
            await offload(self._store.make_room)
        except DeviceFaultError as fault:
            await self._leave(fault, [])

    async def _leave(
        self, fault: DeviceFaultError, activities: list[str], run: tuple[Key, int] | None = None
    ) -> NoReturn:
        """Exit without closing: the nanny then starts a new process, and the scheduler retries."""
        await self._leaving.acquire()  # Whatever else meets the fault waits here for the end.
        try:
            logger.error("This worker exits, to be replaced: %s", fault)
            async with asyncio.timeout(_FAREWELL_SECONDS):
                await self._faults.add(activities, fault)
                if run and (error := await self._faults.verdict(run[0])) is not None:
                    await self._fail(*run, error)
        finally:
            os._exit(_FAULT_STATUS)

    async def _fail(self, key: Key, run_id: int, error: Exception) -> None:
        self.handle_stimulus(
            ExecuteFailureEvent.from_exception(error, key=key, run_id=run_id, stimulus_id="fault")
        )
        while self.batched_stream.buffer:
            await asyncio.sleep(0.01)
        await self.scheduler.identity()  # By its answer, the scheduler has read the failure.
