"""The table of C functions.

Handles and device addresses are declared `uintptr_t`. That is a pointer's ABI, and it reaches
Python as a plain int.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import cffi

from aclnn_array_sim._config import RELEASES
from aclnn_array_sim._memory import FIRST_DEVICE_ADDRESS
from aclnn_array_sim._status import INTERNAL_ERROR, INVALID_PARAM, Failure, Violation

ffi: Any = cffi.FFI()

_FIRST_DEVICE_POINTER = ffi.cast("void*", FIRST_DEVICE_ADDRESS)

# A cffi pointer to host memory.
Pointer = Any

RUNTIME = {"8.1": "libascendcl.so", "9.1": "libacl_rt.so"}
RUNTIME_9_1 = {"9.1": RUNTIME["9.1"]}
COMPILER_LIBRARY = "libacl_rtc.so"
COMPILER = {"9.1": COMPILER_LIBRARY}
OPBASE = dict.fromkeys(RELEASES, "libnnopbase.so")
_SPLIT = ("math", "nn", "cv", "transformer", "legacy")
LIBRARIES = {
    "8.1": frozenset({"libascendcl.so", "libnnopbase.so", "libopapi.so"}),
    "9.1": frozenset(
        {"libascendcl.so", "libacl_rt.so", "libnnopbase.so"}
        | {f"libopapi_{part}.so" for part in _SPLIT}
    ),
}


class Export(NamedTuple):
    """`function` takes the machine and the C arguments. None stands for success or null."""

    function: Callable[..., int | None]
    arguments: str
    libraries: dict[str, str]
    fails_with: int
    returns_pointer: bool = False
    # What a call does even when it is made to fail.
    on_failure: Callable[..., object] | None = None


EXPORTS: dict[str, Export] = {}

Function = TypeVar("Function", bound=Callable[..., int | None])


def export(
    symbol: str,
    arguments: str,
    libraries: dict[str, str] = RUNTIME,
    *,
    fails_with: int = INTERNAL_ERROR,
    returns_pointer: bool = False,
) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        EXPORTS[symbol] = Export(function, arguments, libraries, fails_with, returns_pointer)
        return function

    return register


def address_of(pointer: Pointer) -> int:
    return int(ffi.cast("uintptr_t", pointer))


def on_host(pointer: Pointer, null_code: int = INVALID_PARAM) -> Pointer:
    """The pointer, once it is known to be safe to follow."""
    if not pointer:
        raise Failure(null_code, "a required pointer is null")
    if pointer >= _FIRST_DEVICE_POINTER:
        raise Violation(19, "the host cannot reach memory through a device pointer")
    return pointer
