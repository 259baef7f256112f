"""One open Ascend card."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from aclnn_array import Array, Device, DeviceError
from aclnn_array.backend import (
    Backend,
    Bytes,
    Call,
    Composition,
    Diagnosis,
    Kernel,
    MemoryInfo,
    Trap,
)
from aclnn_array.backend.routes import Op
from aclnn_array.backend.runtime import lazy_module, switch
from aclnn_array_ascend import _abi as abi
from aclnn_array_ascend import _dlpack as dlpack
from aclnn_array_ascend import _facts as facts
from aclnn_array_ascend._abi import ffi
from aclnn_array_ascend._cann import Cann
from aclnn_array_ascend._capture.models import Models
from aclnn_array_ascend._launch import Lane
from aclnn_array_ascend._own.runtime import OwnKernels
from aclnn_array_ascend._pool import Pool, block_size, sized
from aclnn_array_ascend._routes import TABLE, blocked, generated
from aclnn_array_ascend._staging import Staging
from aclnn_array_ascend._stream import Stream
from aclnn_array_ascend._tolerances import tolerance

if TYPE_CHECKING:
    from aclnn_array.backend.graphs import Graph, Program
    from aclnn_array_ascend import _doctor, _traps, _tuning
    from aclnn_array_ascend._capture import choice
    from aclnn_array_ascend._codegen import target
else:
    _doctor = lazy_module("aclnn_array_ascend._doctor")
    _traps = lazy_module("aclnn_array_ascend._traps")
    _tuning = lazy_module("aclnn_array_ascend._tuning")
    choice = lazy_module("aclnn_array_ascend._capture.choice")
    target = lazy_module("aclnn_array_ascend._codegen.target")

# At exit, how long a daemon thread may keep the card busy before we leave it to the driver.
_EXIT_PATIENCE_SECONDS = 5


class AscendBackend(Backend):
    table = TABLE
    units = (facts.AI_CORE, facts.AI_CPU)

    def __init__(self, cann: Cann, index: int, name: str, reopen: Callable[[], Backend]) -> None:
        count = cann.card_count()
        if index >= count:
            raise DeviceError(
                f"there is no {name}: CANN sees {count} cards, numbered from 0. "
                "Check `npu-smi info` and ASCEND_RT_VISIBLE_DEVICES"
            )
        blocking = switch("ACLNN_ARRAY_LAUNCH_BLOCKING", default=False)
        self.cann = cann
        self.stream = Stream(cann, index, name)
        self.models = Models(self.stream)
        self.pool = Pool(self.stream, partial(self.models.release, evicting=True))
        self.lane = Lane(self.stream.handle, self.pool.take, self.stream.queued, blocking)
        #: What `launcher` keeps for each operator.
        self.runners: dict[tuple[Any, ...], Callable[..., Any]] = {}
        self._staging = Staging(self.stream)
        self.own = OwnKernels(self)
        self.lock = self.stream.lock
        cann.cards.append(self)
        self.chip = facts.chip_of(cann.soc_name())
        self.saturates = self.stream.saturates or self.chip in facts.SATURATING_CHIPS
        self.fingerprint = repr((self.describe(), self.saturates, cann.installation.identity()))
        self.reopen = reopen
        self.dlpack_device = (abi.DLPACK_DEVICE_TYPE, index)
        self.warned_of_slow_work = False

    @cached_property
    def tuning(self) -> _tuning.Tuning:
        return _tuning.load(str(self.fingerprint))

    def allocate(self, nbytes: int) -> Any:
        return sized(self.stream.within(self.pool.take, block_size(nbytes)), nbytes)

    def upload(self, buffer: Any, start: int, data: Bytes) -> None:
        self.stream.within(self._copy_in, buffer, start, data)

    def download(self, buffer: Any, start: int, nbytes: int) -> Bytes:
        data = np.empty(nbytes, np.uint8)
        self.stream.within(self._copy_out, buffer, start, data)
        return data

    def _copy_in(self, buffer: Any, start: int, data: Bytes) -> None:
        self._staging.upload(ffi.cast("char*", buffer) + start, data)

    def _copy_out(self, buffer: Any, start: int, data: Bytes) -> None:
        self.stream.wait()  # aclrtMemcpy waits for no stream (R19).
        source, target, nbytes = ffi.cast("char*", buffer) + start, ffi.from_buffer(data), data.size
        self.stream.call("aclrtMemcpy", target, nbytes, source, nbytes, abi.DEVICE_TO_HOST)

    def synchronize(self) -> None:
        with self.stream.entered():
            self.stream.wait()

    def describe(self) -> dict[str, str]:
        return {"chip": self.cann.soc_name(), "CANN": self.cann.release()}

    def time_on_device(self, work: Callable[[], object]) -> float:
        stream, milliseconds = self.stream, ffi.new("float*")
        events = ffi.new("aclrtEvent[2]")
        with stream.entered(), ExitStack() as made:
            for index in range(2):  # Without this flag an event holds no time (R24).
                stream.call("aclrtCreateEventExWithFlag", events + index, abi.EVENT_TIME_LINE)
                made.callback(self.cann.attempt, "aclrtDestroyEvent", events[index])
            start, end = events
            stream.call("aclrtRecordEvent", start, stream.handle)
            try:
                work()
                stream.call("aclrtRecordEvent", end, stream.handle)
            finally:
                stream.queued["aclrtRecordEvent"] = True
                stream.wait()
            stream.call("aclrtEventElapsedTime", milliseconds, start, end)
        return float(milliseconds[0]) / 1000

    def traps(self) -> Sequence[Trap]:
        return _traps.TRAPS

    def _tolerance(self, operation: str, operands: Sequence[NDArray[Any]]) -> float | NDArray[Any]:
        return tolerance(operation, operands)

    def memory_info(self) -> MemoryInfo:
        with self.stream.entered():
            if self.stream.retired and not (self.stream.queued or self.stream.parked):
                self.stream.wait()  # It has nothing to wait for, and destroys the retired graphs.
            return self.pool.info()

    def empty_cache(self) -> None:
        with self.stream.entered():
            self.models.release()
            self.pool.release_cache()

    def _compile(self, graph: Graph) -> Program:
        return target.compiled(graph) if self.own.are_on else choice.program_for(self, graph)

    def _fuses(self, call: Call) -> bool:
        return self.own.are_on and (blocked.is_too_long_to_fuse(call) or target.fuses(call))

    def _routes_for(self, op: Op) -> Sequence[Kernel | Composition]:
        routes = super()._routes_for(op)
        return [*generated.rows_for(op), *routes] if self.own.are_on else routes

    def _diagnosis(self) -> Diagnosis:
        return _doctor.diagnose_card(self)

    def _capacity(self) -> int | None:
        with self.stream.entered():
            memory = self.stream.card_memory()
        return memory[1] if memory else None

    def adopt(self, foreign: Any, device: Device) -> Array | None:
        if isinstance(foreign, np.ndarray):
            return None
        return self.import_dlpack(foreign, device, None)

    def export_dlpack(
        self, x: Array, stream: Any, max_version: tuple[int, int] | None, copy: bool | None
    ) -> Any:
        # The array is complete when this returns, which suits whatever stream is named.
        return dlpack.lend(self.stream, x, max_version, copy)

    def import_dlpack(self, foreign: Any, device: Device, copy: bool | None) -> Array:
        return dlpack.borrow(self.stream, foreign, device, spills=self.chip in facts.SPILLING_CHIPS)

    def release(self) -> bool:
        """Release the card in the order of R13. False if it is left for the process's end to do."""
        cann, stream = self.cann, self.stream
        if not self.lock.acquire(timeout=_EXIT_PATIENCE_SECONDS):
            return False
        try:
            with stream.in_context():
                # The first wait may only report an earlier fault, with work still queued behind it.
                if not any(cann.attempt("aclrtSynchronizeStream", stream.handle) for _ in range(2)):
                    return False
                self.models.close()
                self.own.close()
                self.pool.close()
                self._staging.close()
                cann.attempt("aclrtDestroyStream", stream.handle)
        except DeviceError:
            return False
        finally:
            self.lock.release()
        return cann.attempt("aclrtResetDevice", stream.index)
