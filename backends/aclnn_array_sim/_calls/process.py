"""Initialisation, versions, cards, contexts and error messages."""

from aclnn_array_sim import _status
from aclnn_array_sim._exports import RUNTIME_9_1, Pointer, address_of, export, ffi, on_host
from aclnn_array_sim._machine import CALLER, OTHER, Machine, look_up
from aclnn_array_sim._queue import Context
from aclnn_array_sim._status import Failure, Violation

# Plain "Ascend910B" is the first generation, and is easily taken for an A2 (R7).
_SOC_NAMES = {
    chip: ffi.new("char[]", name)
    for chip, name in {
        "a2": b"Ascend910B3",
        "a3": b"Ascend910_9382",
        "910": b"Ascend910B",
        "310p": b"Ascend310P3",
    }.items()
}
_API_LEVELS = {"8.1": (1, 13, 0), "9.1": (1, 17, 0)}
_VERSIONS = {"8.1": b"8.1.RC1", "9.1": b"9.1.0"}
_VERSION_FIELD_OFFSETS = (0, 128, 192, 256)
_VERSION_STRUCT_SIZE = 512
_PACKAGE_CODES = range(8)
_SATURATION, _INF_NAN = 0, 1


@export("aclInit", "const char*")
def initialise(machine: Machine, config_path: Pointer) -> None:
    if not machine.initialise(CALLER):
        raise Failure(_status.REPEAT_INITIALIZE, "CANN is already initialised")


def _check_may_finalise(machine: Machine) -> None:
    if machine.finalised_by == CALLER or (
        machine.initialised_by == CALLER and not machine.init_references[CALLER]
    ):
        raise Violation(12, "finalized twice", _status.REPEAT_FINALIZE)
    machine.check_initialised()
    if machine.initialised_by != CALLER:
        raise Violation(12, "finalizes a CANN that another client initialised")
    if any(stream.busy for context in machine.contexts.values() for stream in context.streams):
        raise Violation(13, "finalizes with work still queued")


@export("aclFinalize", "void")
def finalise(machine: Machine) -> None:
    _check_may_finalise(machine)
    if machine.init_references[OTHER]:
        raise Violation(12, "tears down a CANN that another client is using")
    machine.finalise(CALLER)


@export("aclFinalizeReference", "uint64_t*", RUNTIME_9_1)
def drop_reference(machine: Machine, references_left: Pointer) -> None:
    _check_may_finalise(machine)
    machine.init_references[CALLER] -= 1
    left = machine.init_references.total()
    if not left:
        machine.finalise(CALLER)
    if references_left:
        on_host(references_left)[0] = left


@export("aclrtGetVersion", "int32_t*, int32_t*, int32_t*")
def api_level(machine: Machine, *parts: Pointer) -> None:
    for part, number in zip(parts, _API_LEVELS[machine.config.release], strict=True):
        on_host(part)[0] = number


@export("aclsysGetCANNVersion", "int, char*")
def version_struct(machine: Machine, package: int, struct: Pointer) -> None:
    if package not in _PACKAGE_CODES:
        raise Failure(_status.INVALID_PARAM, f"unknown package {package}")
    version = _VERSIONS[machine.config.release]
    ffi.memmove(on_host(struct), bytes(_VERSION_STRUCT_SIZE), _VERSION_STRUCT_SIZE)
    for offset, text in zip(_VERSION_FIELD_OFFSETS, [version, *version.split(b".")], strict=True):
        ffi.memmove(struct + offset, text, len(text))


@export("aclsysGetVersionStr", "char*, char*", RUNTIME_9_1)
def version_string(machine: Machine, package: Pointer, text: Pointer) -> None:
    on_host(package)
    version = _VERSIONS[machine.config.release] + b"\0"
    ffi.memmove(on_host(text), version, len(version))


@export("aclGetRecentErrMsg", "void", returns_pointer=True)
def recent_message(machine: Machine) -> int | None:
    thread = machine.thread
    text = "\n".join(thread.messages).encode()
    thread.messages.clear()
    if not text or machine.config.null_messages:
        return None
    thread.returned_text = ffi.new("char[]", text)
    return address_of(thread.returned_text)


@export("aclrtGetDeviceCount", "uint32_t*", fails_with=_status.DRIVER_ERROR)
def device_count(machine: Machine, count: Pointer) -> None:
    machine.check_initialised()
    on_host(count)[0] = machine.config.cards


@export("aclrtGetSocName", "void", returns_pointer=True)
def soc_name(machine: Machine) -> int | None:
    machine.check_initialised()
    return address_of(_SOC_NAMES[machine.config.chip]) if machine.config.cards else None


@export("aclrtSetDevice", "int32_t", fails_with=_status.DEVICE_SETUP_ERROR)
def set_device(machine: Machine, card: int) -> None:
    machine.set_device(card, CALLER)


@export("aclrtResetDevice", "int32_t")
def reset_device(machine: Machine, card: int) -> None:
    machine.reset_device(card, CALLER)


def _ask_for_context(machine: Machine) -> Context:
    """Asking is how a client learns that the thread has none, so it breaks no rule."""
    machine.check_initialised()
    context = machine.contexts.get(machine.thread.context)
    if context is None:
        raise Failure(_status.CONTEXT_NULL, "this thread has no current context")
    return context


@export("aclrtGetDevice", "int32_t*")
def current_device(machine: Machine, card: Pointer) -> None:
    on_host(card)[0] = _ask_for_context(machine).card


@export("aclrtGetCurrentContext", "uintptr_t*")
def current_context(machine: Machine, handle: Pointer) -> None:
    on_host(handle)[0] = _ask_for_context(machine).handle


@export("aclrtSetCurrentContext", "uintptr_t")
def set_context(machine: Machine, handle: int) -> None:
    machine.check_initialised()
    if not handle:
        raise Violation(11, "null cannot be set as a context", _status.INVALID_PARAM)
    machine.thread.context = look_up(machine.contexts, handle, "context", 10).handle


@export("aclrtCreateContext", "uintptr_t*, int32_t", fails_with=_status.DEVICE_SETUP_ERROR)
def create_context(machine: Machine, handle: Pointer, card: int) -> None:
    on_host(handle)
    handle[0] = machine.create_context(card, CALLER)


@export("aclrtDestroyContext", "uintptr_t")
def destroy_context(machine: Machine, handle: int) -> None:
    machine.check_initialised()
    context = look_up(machine.contexts, handle, "context", 10)
    if machine.context_owners.get(handle) != CALLER:
        raise Violation(12, "destroys a context that this client did not create")
    if any(stream.busy for stream in context.streams):
        raise Violation(13, "destroys a context with work still queued")
    machine.destroy_context(context)


@export("aclrtGetDeviceSatMode", "int*")
def saturation_mode(machine: Machine, mode: Pointer) -> None:
    machine.context()
    on_host(mode)[0] = _SATURATION if machine.config.saturates else _INF_NAN
