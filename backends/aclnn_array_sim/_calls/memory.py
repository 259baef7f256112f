"""Allocation and copies."""

import numpy as np

from aclnn_array_sim import _status
from aclnn_array_sim._dtypes import Values
from aclnn_array_sim._exports import Pointer, export, ffi, on_host
from aclnn_array_sim._machine import Machine
from aclnn_array_sim._memory import ALIGNMENT, Access, Block, is_device_address, padded
from aclnn_array_sim._status import INVALID_PARAM, Failure, Violation

_POLICIES = range(8)
_BANDWIDTH_FLAGS = 0x100 | 0x1000
_MEMORY_ATTRIBUTES = range(18)
_DDR_ATTRIBUTES = (0, 2, 3, 6, 7)
_KIND_DEFAULT = 4
# Whether the source and the destination are on a device, for each aclrtMemcpyKind.
_KINDS = {
    0: (False, False),
    1: (False, True),
    2: (True, False),
    3: (True, True),
    5: (False, True),
    6: (True, True),
    7: (True, True),
}
_COPY_ARGUMENTS = "uintptr_t, size_t, uintptr_t, size_t, int"


def _check_size(size: int) -> None:
    if not size:
        raise Violation(17, "the size is zero", INVALID_PARAM)


@export("aclrtMalloc", "uintptr_t*, size_t, int", fails_with=_status.OUT_OF_MEMORY)
def allocate(machine: Machine, address: Pointer, size: int, policy: int) -> None:
    card = machine.context().card
    _check_size(size)
    if policy & ~_BANDWIDTH_FLAGS not in _POLICIES:
        raise Violation(16, f"{policy} is not an allocation policy", INVALID_PARAM)
    on_host(address)
    address[0] = machine.memory.allocate(size, card).start


@export("aclrtMallocHost", "uintptr_t*, size_t", fails_with=_status.OUT_OF_MEMORY)
def allocate_pinned(machine: Machine, address: Pointer, size: int) -> None:
    machine.context()
    _check_size(size)
    on_host(address)
    address[0] = machine.memory.allocate_pinned(size).start


def _check_not_null(address: int) -> None:
    if not address:
        raise Violation(17, "the pointer is null", INVALID_PARAM)


def _release(machine: Machine, block: Block, address: int) -> None:
    if address != block.start:
        raise Violation(18, f"frees a pointer {address - block.start} bytes into its block")
    if Access(block, 0, padded(block.size), writes=True).races(None):
        raise Violation(18, "frees memory that queued work still uses")
    machine.memory.release(block)


@export("aclrtFree", "uintptr_t")
def free(machine: Machine, address: int) -> None:
    card = machine.context().card
    _check_not_null(address)
    _release(machine, machine.memory.device_block(address, card), address)


@export("aclrtFreeHost", "uintptr_t")
def free_pinned(machine: Machine, address: int) -> None:
    machine.context()
    _check_not_null(address)
    block = machine.memory.pinned_block(address)
    if block is None:
        raise Violation(18, f"{address:#x} is freed, or is not from aclrtMallocHost")
    _release(machine, block, address)


@export("aclrtGetMemInfo", "int, size_t*, size_t*")
def memory_info(machine: Machine, attribute: int, free: Pointer, total: Pointer) -> None:
    card = machine.context().card
    if attribute not in _MEMORY_ATTRIBUTES:
        raise Failure(INVALID_PARAM, f"{attribute} is not a kind of memory")
    absent = attribute in _DDR_ATTRIBUTES and machine.config.chip != "310p"
    on_host(total)[0] = 0 if absent else machine.config.memory
    on_host(free)[0] = 0 if absent else machine.config.memory - machine.memory.reserved[card]


def _check_copy(target: int, room: int, source: int, count: int, kind: int) -> None:
    _check_size(count)
    _check_not_null(target)
    _check_not_null(source)
    if count > room:
        raise Violation(19, f"count {count} is above destMax {room}")
    ends = is_device_address(source), is_device_address(target)
    if kind != _KIND_DEFAULT and _KINDS.get(kind) != ends:
        start, end = ("device" if on_device else "host" for on_device in ends)
        raise Violation(19, f"kind {kind} does not describe a copy from {start} to {end}")
    if abs(target - source) < count:
        raise Violation(19, "the source and the destination overlap")


def _access(machine: Machine, address: int, count: int, *, writes: bool) -> Access | None:
    """One end of a copy, or None for pageable memory."""
    block = (
        machine.memory.device_block(address, machine.context().card)
        if is_device_address(address)
        else machine.memory.pinned_block(address)
    )
    if block is None:
        return None
    low = address - block.start
    if low + count > block.size:
        raise Violation(19, f"{count} bytes at offset {low} leave a block of {block.size}")
    return Access(block, low, low + count, writes)


def _bytes_for_now(machine: Machine, address: int, count: int, *, writes: bool) -> Values:
    access = _access(machine, address, count, writes=writes)
    if access is None:
        return np.frombuffer(ffi.buffer(ffi.cast("char*", address), count), np.uint8)
    if access.races(None):
        raise Violation(19, "a synchronous copy touches memory that queued work still uses")
    access.track_unwritten()
    access.track_recycling()
    return access.bytes()


@export("aclrtMemcpy", _COPY_ARGUMENTS, fails_with=_status.DRIVER_ERROR)
def copy(machine: Machine, target: int, room: int, source: int, count: int, kind: int) -> None:
    machine.context().check_running()
    machine.check_synchronous_copy()
    _check_copy(target, room, source, count, kind)
    values = _bytes_for_now(machine, source, count, writes=False)
    _bytes_for_now(machine, target, count, writes=True)[:] = values


@export("aclrtMemcpyAsync", f"{_COPY_ARGUMENTS}, uintptr_t", fails_with=_status.DRIVER_ERROR)
def copy_later(
    machine: Machine, target: int, room: int, source: int, count: int, kind: int, handle: int
) -> None:
    stream = machine.stream(handle)
    _check_copy(target, room, source, count, kind)
    if not (is_device_address(source) or is_device_address(target)):
        raise Violation(20, "an asynchronous copy from host to host", _status.NOT_SUPPORTED)
    read = _access(machine, source, count, writes=False)
    write = _access(machine, target, count, writes=True)
    if read is None or write is None:
        if stream.capture:
            raise stream.capture.spoiled("copies pageable memory", _status.RT_PARAM_INVALID)
        raise Violation(20, "an asynchronous copy uses pageable memory")
    pinned = next((end for end in (read, write) if end.block.card is None), None)
    if pinned is None and (source % ALIGNMENT or target % ALIGNMENT):
        raise Violation(21, "an asynchronous copy within a device is not 64-byte aligned")
    # Only the host can change the buffer, unless a download into it is already queued.
    watched = pinned if pinned and not pinned._replace(writes=False).races(None) else None
    if stream.capture:  # A replay copies whatever the buffer holds by then.
        watched = None
    before = watched.bytes().tobytes() if watched else None

    def transfer() -> None:
        changed = watched is not None and watched.bytes().tobytes() != before
        write.bytes()[:] = read.bytes()
        if changed:
            raise Violation(20, "a pinned buffer was changed before its copy had ended")

    stream.submit("aclrtMemcpyAsync", transfer, (read, write))
    if not stream.capture:
        stream.last_copy = stream.submitted
