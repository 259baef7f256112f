"""Compiles Ascend C with aclrtc. Only a child process calls it, since it can crash (K5)."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import product
from typing import Any

from aclnn_array import Device
from aclnn_array.backend import KernelRefusedError
from aclnn_array.backend.checks import in_child
from aclnn_array_ascend import _abi as abi
from aclnn_array_ascend._abi import ffi
from aclnn_array_ascend._installation import COMPILER_LIBRARY, Installation
from aclnn_array_ascend._own.runtime import backend_on

_ARCHITECTURE = "--npu-arch=dav-2201"
# The default level is not documented (K7). Unoptimised, the tensors of a long kernel would each
# take room on a core's stack, which has 32 KiB.
OPTIONS = (_ARCHITECTURE, "-O2")
_ENTRY = re.compile(r"__vector__([^{]*\{)")
_MAX_LOG = 600
#: The most times that one kernel is compiled.
ATTEMPTS = 4


class _Compiler:
    def __init__(self, installation: Installation) -> None:
        try:
            self._symbols = installation.load(COMPILER_LIBRARY, globally=False)
        except OSError as error:
            raise KernelRefusedError(f"{COMPILER_LIBRARY} does not load: {error}") from None

    def _status(self, name: str, *arguments: Any) -> int:
        address = self._symbols(name)
        if not address:
            raise KernelRefusedError(f"{COMPILER_LIBRARY} has no {name}")
        return int(abi.function_at(address, "int", abi.COMPILER_FUNCTIONS[name])(*arguments))

    def _call(self, name: str, *arguments: Any) -> None:
        if status := self._status(name, *arguments):
            raise KernelRefusedError(f"{name} failed with status {status}", lasting=False)

    def _fetch(self, program: Any, name: str) -> bytes:
        size = ffi.new("size_t*")
        self._call(f"{name}Size", program, size)
        data = ffi.new("char[]", size[0] + 1)
        self._call(name, program, data)
        return bytes(ffi.buffer(data, size[0]))

    @contextmanager
    def program(self, source: str) -> Iterator[Any]:
        handle, text = ffi.new("aclrtcProg*"), ffi.new("char[]", source.encode())
        self._call("aclrtcCreateProg", handle, text, b"kernel.asc", 0, ffi.NULL, ffi.NULL)
        try:
            yield handle[0]
        finally:
            self._status("aclrtcDestroyProg", handle)

    def compile(self, source: str, flags: Sequence[str]) -> bytes:
        options = [ffi.new("char[]", flag.encode()) for flag in flags]
        with self.program(source) as program:
            status = self._status("aclrtcCompileProg", program, len(options), options)
            if not status:
                return self._fetch(program, "aclrtcGetBinData")
            log = ""
            with suppress(KernelRefusedError):
                log = self._fetch(program, "aclrtcGetCompileLog").decode(errors="replace")
        lines = log.strip("\0").splitlines()
        errors = "; ".join([line.strip() for line in lines if "error" in line] or lines)
        message = f"aclrtcCompileProg failed with status {status}: {errors[:_MAX_LOG] or 'no log'}"
        raise KernelRefusedError(message, lasting=status in abi.SOURCE_REFUSED)


def start(device: Device) -> None:
    """Make a program and drop it, which is where an incomplete toolkit fails."""
    with _Compiler(backend_on(device).cann.installation).program("\n"):
        pass


def attempt(source: str, options: Sequence[str], device: Device) -> bytes | KernelRefusedError:
    """What the child does: it gives the binary, or the compiler's refusal."""
    compiler = _Compiler(backend_on(device).cann.installation)
    try:
        return compiler.compile(source, options)
    except KernelRefusedError as refusal:
        return refusal


def compile_kernel(source: str, device: Device) -> bytes:
    """The binary. If it is refused, the entry's older form is tried (K15), and then both forms
    with only the option that the vendor's samples give (K2).

    Each attempt has the whole time limit, so that a slow compiler's message is not lost.
    """
    older = _ENTRY.sub(r"__aicore__\1 KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);", source)
    refusals = []
    for options, text in product((OPTIONS, [_ARCHITECTURE]), (source, older)):
        outcome = in_child(device, partial(attempt, text, options), stage="while compiling")
        if isinstance(outcome, bytes):
            return outcome
        refusals.append(outcome)
    # The third cannot be about our own option, or the older form.
    raise KernelRefusedError(str(refusals[2]), lasting=all(x.lasting for x in refusals))
