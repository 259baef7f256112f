"""The one way in which an aclnn operator is launched.

What `launcher` returns is all that runs for each call, and is the piece that a compiled launcher
would replace.
"""

from __future__ import annotations

from functools import partial
from operator import attrgetter, call
from typing import TYPE_CHECKING, Any, NoReturn

from aclnn_array import Array, DeviceError, DeviceWarning, OutOfMemoryError
from aclnn_array.backend import (
    KernelRefusedError,
    Plan,
    new_array,
    record,
)
from aclnn_array.backend.runtime import profiles, unrecorded, warn
from aclnn_array_ascend import _abi as abi
from aclnn_array_ascend._abi import ffi
from aclnn_array_ascend._descriptors import Descriptors
from aclnn_array_ascend._launch import Lane, Launch
from aclnn_array_ascend._pool import block_size, sized

if TYPE_CHECKING:
    from aclnn_array_ascend._backend import AscendBackend

_offset_of = attrgetter("_offset")
_buffer_of = attrgetter("_buffer")


class _RoomWasMadeError(Exception):
    """CANN was out of memory, and the pool has given some back."""


def launcher(backend: AscendBackend, lane: Lane, launch: Launch) -> Plan:
    """The plan of one launch. Only its descriptors are its own: the rest serves every shape."""
    operator, label, _, results, _, returned, sized_by_data, _ = launch
    first_result = slice(-len(results), None) if len(results) > 1 else -1 if results else returned
    key = (id(lane), operator, label, sized_by_data)
    run = backend.runners.get(key)
    if run is None:
        run = _runner(backend, lane, operator, label, sized_by_data)
        if lane is backend.lane:  # A capture's lane lasts for one recording.
            backend.runners[key] = run
    return partial(run, Descriptors(backend.cann, launch), first_result)


def _runner(
    backend: AscendBackend, lane: Lane, operator: str, label: str, sized_by_data: bool
) -> Plan:
    cann, stream = backend.cann, backend.stream
    handle, take, queued, blocking, _ = lane
    phases = cann.operator(operator)
    assert phases is not None
    phase_1, phase_2 = phases
    create_tensor, get_context = cann.aclCreateTensor, cann.aclrtGetCurrentContext
    lock, our_context = stream.lock, stream.context
    null, context = ffi.NULL, ffi.new("aclrtContext*")
    workspace_size, executor = ffi.new("uint64_t*"), ffi.new("aclOpExecutor**")

    busy = False

    def fail(function: str, status: int, nothing_written: bool) -> NoReturn:
        # CANN allocates outside our pool, so memory that the pool gives back may be enough.
        if nothing_written and status in abi.OUT_OF_MEMORY:
            message = cann.failure(function, status)
            if backend.pool.make_room():
                raise _RoomWasMadeError
            raise OutOfMemoryError(backend.pool.shortage(operator, message))
        if nothing_written and abi.is_refusal(status):
            lasting = status == abi.PARAMETER_REFUSED
            raise KernelRefusedError(cann.failure(function, status), lasting)
        if sized_by_data and function == operator and status == abi.RUNTIME_ERROR_IN_OPERATOR:
            # Such an operator waits for the stream itself, so this status reports a card fault.
            stream.fault(cann.failure(function, status))
        stream.fail(function, status)

    def run(descriptors: Descriptors, first_result: int | slice, *operands: Array) -> Any:
        nonlocal busy
        if stream.ended:
            stream.require_usable()
        with lock:
            if (status := get_context(context)) or context[0] != our_context or stream.ended:
                if status:
                    cann.failure("aclrtGetCurrentContext", status)
                with stream.entered():
                    return run(descriptors, first_result, *operands)
            if busy:  # A finalizer or signal handler of the user's has broken into this launch.
                again = _runner(backend, lane, operator, label, sized_by_data)
                return again(Descriptors(cann, descriptors.launch), first_result, *operands)
            arrays = operands
            for size, nbytes, layout in descriptors.wanted:
                arrays += (new_array(sized(take(size), nbytes), layout),)
            buffers = [*map(_buffer_of, arrays)]
            places = [*map(_offset_of, arrays), *map(len, buffers)]
            handles: list[Any] = []  # Fresh ones for each call (R33).
            destroying = map(call, descriptors.destroyers, handles)
            try:
                busy = True
                if places != descriptors.placed_for:
                    descriptors.place(places)
                handles += map(create_tensor, *descriptors.columns, buffers)
                if descriptors.makers:
                    handles += map(call, descriptors.makers)
                if not all(handles):
                    raise DeviceError(cann.failure(f"creating a descriptor for {operator}"))
                if descriptors.listed:
                    descriptors.enlist(handles)
                values = [*handles, *descriptors.plain, workspace_size, executor]
                if status := phase_1(*descriptors.in_order(values)):
                    executor[0] = null
                    fail(f"{operator}GetWorkspaceSize", status, True)
                size = workspace_size[0]
                # It goes back to the pool at once, which is safe on one stream (R39).
                workspace = take(block_size(size)) if size else null
                queued[label] = True
                ready, executor[0] = executor[0], null  # Phase 2 frees it, even if it fails (R34).
                if status := phase_2(workspace, size, ready, handle):
                    fail(operator, status, bool(descriptors.wanted))
                # Marked again: a finalizer may have waited meanwhile, and cleared the mark.
                queued[label] = True
                if sized_by_data:
                    stream.wait()  # Phase 2 has waited already. This lets profiles count it.
                    arrays = descriptors.as_written(handles, arrays)
            except _RoomWasMadeError:
                busy = False
                return run(descriptors, first_result, *operands)
            except BaseException:
                if executor[0]:  # R35
                    ready, executor[0] = executor[0], null
                    cann.attempt("aclDestroyAclOpExecutor", ready)
                raise
            finally:
                busy = False
                if sum(destroying):
                    warn(cann.failure(f"destroying a descriptor of {operator}"), DeviceWarning)
            if profiles:
                descriptors.details = descriptors.details or descriptors.launch.details()
                record("launches", operator, 1, **descriptors.details)
            if blocking:
                stream.wait()
        return arrays[first_result]

    def run_when_idle(descriptors: Descriptors, first_result: int | slice, *operands: Array) -> Any:
        """Wait first: the operator's own wait would clear an earlier fault unnamed (R42, R46)."""
        with stream.entered():
            with unrecorded():
                stream.wait()
            return run(descriptors, first_result, *operands)

    return run_when_idle if sized_by_data else run
