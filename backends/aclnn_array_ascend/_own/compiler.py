"""Compiles Ascend C with aclrtc. Only a child process calls it, since it can crash (K5)."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from aclnn_array import Device
from aclnn_array.backend import KernelRefusedError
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


def compile_kernel(source: str, device: Device) -> bytes:
    """The binary. If it is refused, the entry's older form is tried (K15), and then both forms
    with only the option that the vendor's samples give (K2)."""
    compiler = _Compiler(backend_on(device).cann.installation)
    try:
        return compiler.compile(source, OPTIONS)
    except KernelRefusedError:
        older = _ENTRY.sub(r"__aicore__\1 KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);", source)
        for attempt in ((older, OPTIONS), (source, [_ARCHITECTURE]), (older, [_ARCHITECTURE])):
            with suppress(KernelRefusedError):
                return compiler.compile(*attempt)
        raise
