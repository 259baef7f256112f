"""Loading compiled kernels, and launching them (K8 to K14)."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial

from aclnn_array_sim import _faults, _status
from aclnn_array_sim._exports import RUNTIME_9_1, Pointer, export, ffi, on_host
from aclnn_array_sim._machine import Machine, new_handle
from aclnn_array_sim._memory import Access, padded
from aclnn_array_sim._queue import Context, Stream
from aclnn_array_sim._status import Failure, KernelViolation
from aclnn_array_sim._vector_core import running

_MAGIC_OPTION, _VECTOR_CORE_MAGIC = 2, 0x41415246
_MAX_BLOCKS, _MAX_ARGUMENTS = 65535, 128
_VECTOR_CORES = {"a2": 40, "a3": 48}
_AI_CPU_CORES, _CUBE_CORE_COUNT, _VECTOR_CORE_COUNT, _BUFFER_BYTES = 1, 102, 201, 204


@dataclass
class Binary:
    context: Context
    #: The caller's bytes, and what they were when it was loaded.
    memory: Pointer
    loaded: bytes
    entries: dict[str, running.Entry]
    functions: dict[int, running.Entry] = field(default_factory=dict)
    #: The last launch of any of its kernels on each stream.
    launches: dict[Stream, int] = field(default_factory=dict)
    unloaded: bool = False


def _binary(machine: Machine, handle: int) -> Binary:
    context, binary = machine.context(), machine.binaries.get(handle)
    if binary is None:
        raise KernelViolation(10, f"{handle:#x} is not a live binary")
    if binary.context is not context:
        raise KernelViolation(10, "the binary belongs to another context")
    if ffi.buffer(binary.memory, len(binary.loaded))[:] != binary.loaded:
        raise KernelViolation(10, "the binary's bytes were not kept")
    return binary


@export("aclrtGetDeviceInfo", "uint32_t, int, int64_t*", RUNTIME_9_1)
def device_information(machine: Machine, card: int, attribute: int, value: Pointer) -> None:
    machine.check_card(card)
    known = {_AI_CPU_CORES: 6}
    if cores := _VECTOR_CORES.get(machine.config.chip):
        known |= {_CUBE_CORE_COUNT: cores // 2, _VECTOR_CORE_COUNT: cores, _BUFFER_BYTES: 196608}
    if attribute not in known:
        raise Failure(_status.INVALID_PARAM, f"attribute {attribute} is not known")
    on_host(value)[0] = known[attribute]


@export("aclrtBinaryLoadFromData", "const char*, size_t, size_t*, uintptr_t*", RUNTIME_9_1)
def load(machine: Machine, data: Pointer, size: int, options: Pointer, handle: Pointer) -> None:
    context = machine.context()
    first, count = ffi.unpack(options, 2) if options else (0, 0)
    option = ffi.unpack(on_host(ffi.cast("uint32_t*", first)), 2) if count == 1 else None
    if option != [_MAGIC_OPTION, _VECTOR_CORE_MAGIC]:
        raise KernelViolation(9, "the one option must be the vector core's magic number")
    loaded = ffi.buffer(on_host(data), size)[:]
    try:
        entries = running.entries(loaded)
    except OSError as error:
        raise Failure(_status.RT_PARAM_INVALID, str(error)) from None
    if any(machine.config.own_kernel_defect(name) == "load_error" for name in entries):
        raise Failure(_status.RT_PARAM_INVALID, "the binary cannot be parsed")
    on_host(handle)[0] = number = new_handle()
    machine.binaries[number] = Binary(context, data, loaded, entries)


@export("aclrtBinaryGetFunction", "uintptr_t, const char*, uintptr_t*", RUNTIME_9_1)
def function_of(machine: Machine, binary_handle: int, name: Pointer, handle: Pointer) -> None:
    binary = _binary(machine, binary_handle)
    machine.check_synchronous_copy()  # The first call copies the binary to the card.
    entry = binary.entries.get(ffi.string(on_host(name)).decode())
    if entry is None:
        raise Failure(_status.RT_PARAM_INVALID, "the binary has no kernel of that name")
    on_host(handle)[0] = number = new_handle()
    binary.functions[number], machine.functions[number] = entry, binary


@export("aclrtBinaryUnLoad", "uintptr_t", RUNTIME_9_1)
def unload(machine: Machine, handle: int) -> None:
    binary = _binary(machine, handle)
    if any(stream.waited < task for stream, task in binary.launches.items()):
        raise KernelViolation(10, "unloads a binary whose launch nobody has waited for")
    binary.unloaded = True
    del machine.binaries[handle]
    for function in binary.functions:
        del machine.functions[function]


def _array_at(
    machine: Machine, address: int, extent: tuple[int, int] | None, writes: bool
) -> Access:
    """The array that `address` is in: the whole allocation, unless `extent` tells more."""
    block = machine.memory.device_block(address, machine.context().card)
    start, size = extent or (block.start, block.size)
    low = start - block.start
    if not start <= address <= start + size <= block.start + block.size:
        raise KernelViolation(21, f"{address:#x} is past the end of its array")
    return Access(block, low, low + size, writes)


def _run(
    machine: Machine,
    binary: Binary,
    entry: running.Entry,
    blocks: int,
    words: list[int],
    arrays: dict[int, Access],
) -> None:
    defect = machine.config.own_kernel_defect(entry.name)
    if binary.unloaded:
        raise KernelViolation(10, "its binary has been unloaded")
    if defect == "crash":
        _faults.segfault()
    if defect == "hang":
        _faults.hang()
    if defect == "kernel_fault":
        raise Failure(_status.VECTOR_CORE_EXCEPTION, "the vector core raised an exception")
    regions, before = {}, {}
    for place, array in arrays.items():
        data, offset = array.bytes(), words[place] - array.block.start - array.low
        regions[place] = running.Region(data, offset, padded(len(data)) - len(data))
        if defect in ("wrong", "overrun"):
            before[place] = data.copy()
    machine.kernel_runs.append(entry.run(blocks, words, regions))
    for place, old in before.items():
        data, (block, low, _, _) = regions[place].data, arrays[place]
        changed = (data != old).nonzero()[0]
        if defect == "wrong":
            data[changed] ^= 0x10
        elif len(changed):
            end = low + int(changed[-1]) + 1
            block.bytes(end, end + 32)[:] = 0


@export(
    "aclrtLaunchKernelWithHostArgs",
    "uintptr_t, uint32_t, uintptr_t, void*, uint64_t*, size_t, void*, size_t",
    RUNTIME_9_1,
)
def launch(
    machine: Machine,
    function: int,
    blocks: int,
    stream_handle: int,
    configuration: Pointer,
    arguments: Pointer,
    size: int,
    _: Pointer,
    placeholders: int,
) -> None:
    extents, machine.thread.extents = machine.thread.extents, {}
    stream, binary = machine.stream(stream_handle), machine.functions.get(function)
    if binary is None or binary.context is not stream.context:
        raise KernelViolation(10, f"{function:#x} is not a live function of this context")
    entry = binary.functions[function]
    if not 1 <= blocks <= _MAX_BLOCKS:
        raise KernelViolation(13, f"{blocks} blocks are outside 1 to {_MAX_BLOCKS}")
    if configuration or placeholders:
        raise KernelViolation(11, "a configuration and placeholders are not modelled")
    count = len(entry.parameters)
    if "?" in entry.parameters or count > _MAX_ARGUMENTS:
        raise KernelViolation(12, "a kernel takes at most 128 pointers and 64-bit integers")
    if size != 8 * count:
        raise KernelViolation(12, f"{entry.name} takes {8 * count} bytes of arguments, not {size}")
    words = ffi.unpack(on_host(arguments), count) if count else []
    arrays = {
        place: _array_at(machine, word, extents.get(place), letter == "W")
        for place, (letter, word) in enumerate(zip(entry.parameters, words, strict=True))
        if letter != "I" and word
    }
    machine.units[entry.name, "AI Core"] += 1
    if stream.capture and stream.capture.defect == "drops_own_kernels":
        return
    run = partial(_run, machine, binary, entry, blocks, words, arrays)
    stream.submit(entry.name, run, [*arrays.values()])
    binary.launches[stream] = stream.submitted
