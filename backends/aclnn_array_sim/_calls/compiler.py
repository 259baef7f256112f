"""aclrtc, which compiles Ascend C at run time. It needs no device (K1 to K7)."""

from dataclasses import dataclass

from aclnn_array_sim import _faults, _status
from aclnn_array_sim._exports import COMPILER, Pointer, export, ffi, on_host
from aclnn_array_sim._machine import Machine, new_handle
from aclnn_array_sim._status import Failure, KernelViolation
from aclnn_array_sim._vector_core import building

_ARCHITECTURE = "--npu-arch=dav-2201"
_OTHER_OPTIONS = ("-O0", "-O2", "-O3")


@dataclass
class Program:
    source: str
    binary: bytes | None = None
    log: str = ""


def _text(pointer: Pointer) -> str:
    return str(ffi.string(on_host(pointer, _status.RTC_BAD_ARGUMENT)).decode())


def _program(machine: Machine, handle: int) -> Program:
    if handle not in machine.programs:
        raise KernelViolation(6, f"{handle:#x} is not a live program", _status.RTC_BAD_HANDLE)
    return machine.programs[handle]


def _binary(machine: Machine, handle: int) -> bytes:
    binary = _program(machine, handle).binary
    if binary is None:
        raise KernelViolation(6, "the program has not been compiled", _status.RTC_BAD_HANDLE)
    return binary


@export("aclrtcCreateProg", "uintptr_t*, const char*, const char*, int, void*, void*", COMPILER)
def create(
    machine: Machine, handle: Pointer, source: Pointer, name: Pointer, headers: int, *_: Pointer
) -> None:
    if machine.config.own_kernel_defect() == "no_compiler":
        _faults.segfault()  # K5
    if _text(name).endswith((".cce", ".aicpu")) or headers:
        message = "only Ascend C with no headers of its own is modelled"
        raise KernelViolation(3, message, _status.RTC_BAD_ARGUMENT)
    program = Program(_text(source))
    on_host(handle, _status.RTC_BAD_ARGUMENT)[0] = number = new_handle()
    machine.programs[number] = program


@export("aclrtcCompileProg", "uintptr_t, int, const char**", COMPILER)
def compile_program(machine: Machine, handle: int, count: int, options: Pointer) -> None:
    program = _program(machine, handle)
    given = {_text(options[index]) for index in range(count)}
    if given.difference(_OTHER_OPTIONS) != {_ARCHITECTURE}:
        message = f"the options are {sorted(given)}, and this chip needs {_ARCHITECTURE}"
        raise KernelViolation(2, message, _status.RTC_BAD_OPTION)
    defect = machine.config.own_kernel_defect(program.source)
    if defect == "compile_hang":
        _faults.hang()
    try:
        if defect == "compile_error":
            raise building.CompileError("error: the compiler does not take this kernel")
        if defect == "old_entry" and "__vector__" in program.source:
            raise building.CompileError("error: unknown type name '__vector__'")
        program.binary = building.kernels(program.source)
    except building.CompileError as error:
        program.log = str(error)
        raise Failure(_status.RTC_COMPILE_ERROR, "the source does not compile") from None


@export("aclrtcGetBinDataSize", "uintptr_t, size_t*", COMPILER)
def binary_size(machine: Machine, handle: int, size: Pointer) -> None:
    on_host(size)[0] = len(_binary(machine, handle))


@export("aclrtcGetBinData", "uintptr_t, char*", COMPILER)
def binary_data(machine: Machine, handle: int, target: Pointer) -> None:
    binary = _binary(machine, handle)
    ffi.memmove(on_host(target), binary, len(binary))


@export("aclrtcGetCompileLogSize", "uintptr_t, size_t*", COMPILER)
def log_size(machine: Machine, handle: int, size: Pointer) -> None:
    on_host(size)[0] = len(_program(machine, handle).log.encode()) + 1


@export("aclrtcGetCompileLog", "uintptr_t, char*", COMPILER)
def log(machine: Machine, handle: int, target: Pointer) -> None:
    text = _program(machine, handle).log.encode() + b"\0"
    ffi.memmove(on_host(target), text, len(text))


@export("aclrtcDestroyProg", "uintptr_t*", COMPILER)
def destroy(machine: Machine, handle: Pointer) -> None:
    _program(machine, on_host(handle)[0])
    del machine.programs[handle[0]]
    handle[0] = 0
