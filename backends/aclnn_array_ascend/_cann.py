"""One loaded CANN: its functions, its errors, and its life in this process."""

from __future__ import annotations

import os
import sys
import threading
import weakref
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from aclnn_array import DeviceError
from aclnn_array.backend.runtime import releases
from aclnn_array_ascend import _abi as abi
from aclnn_array_ascend import _facts as facts
from aclnn_array_ascend._abi import ffi
from aclnn_array_ascend._installation import RUNTIME_LIBRARIES, Installation, Symbols

if TYPE_CHECKING:
    from aclnn_array_ascend._backend import AscendBackend

DESCRIPTOR_LIBRARY = "libnnopbase.so"
_SINGLE_LIBRARY = "libopapi.so"
_SPLIT_LIBRARIES = tuple(f"libopapi_{n}.so" for n in ("math", "nn", "cv", "transformer", "legacy"))
_OLD_LIBRARIES = (
    _SINGLE_LIBRARY,
    *(f"libaclnn_{name}.so" for name in ("ops_infer", "ops_train", "math", "rand")),
)
# Python packages that use CANN too, and would be torn down by our aclFinalize (R12).
_OTHER_CLIENTS = ("torch_npu", "mindspore", "acl", "asnumpy", "paddle", "npu_device", "candle")
_HINTS = {
    abi.NO_OPP_PATH: "source CANN's set_env.sh before starting Python",
    **dict.fromkeys(abi.NO_KERNEL, "this chip's operator package may not be installed"),
}

_instances: weakref.WeakSet[Cann] = weakref.WeakSet()


def _disown_after_fork() -> None:
    for cann in _instances:
        cann.disown()


def _finish_copies_before_fork() -> None:
    """A fork must not meet a copy in flight (R14), and any operator may have queued one."""
    for cann in list(_instances):
        for card in cann.cards:
            if card.stream.queued:
                with suppress(DeviceError):  # A fault is raised again at the card's next use.
                    card.synchronize()


os.register_at_fork(before=_finish_copies_before_fork, after_in_child=_disown_after_fork)


class Cann:
    """Its attributes named `acl...` are CANN's functions, bound on first use."""

    def __init__(self, installation: Installation) -> None:
        self.installation = installation
        #: Why no call may be made any more, once that is so.
        self.gone: str | None = None
        self.cards: list[AscendBackend] = []
        #: The operator libraries that would not load, and why.
        self.load_errors: dict[str, str] = {}
        self._lock = threading.RLock()
        self._initialised = self._must_finalise = False
        self._operator_symbols: dict[str, Symbols | None] = {}
        self._operators: dict[str, tuple[Any, Any] | None] = {}
        self.base_libraries = [*filter(installation.has, RUNTIME_LIBRARIES), DESCRIPTOR_LIBRARY]
        candidates = _SPLIT_LIBRARIES if installation.has(_SPLIT_LIBRARIES[0]) else _OLD_LIBRARIES
        self.operator_libraries = [*filter(installation.has, candidates)]
        try:
            self._base = [installation.load(name, globally=True) for name in self.base_libraries]
        except OSError as error:
            raise DeviceError(
                f"CANN cannot be loaded: {error}. Check that the NPU driver is installed, and "
                "source CANN's set_env.sh before starting Python (see `aclnn-array doctor`)"
            ) from error
        _instances.add(self)

    def __getattr__(self, name: str) -> Any:
        if name not in abi.FUNCTIONS:
            raise AttributeError(name)
        function = self.optional(name)
        if function is None:
            raise DeviceError(f"this CANN has no {name}: release 8.1 or later is needed")
        setattr(self, name, function)
        return function

    def optional(self, name: str) -> Any:
        """A runtime function, or None if this release lacks it (R6)."""
        address = next(filter(None, (symbols(name) for symbols in self._base)), None)
        return address and abi.function_at(address, *abi.FUNCTIONS[name])

    def operator(self, name: str) -> tuple[Any, Any] | None:
        """Both phases of an operator, from one library (R4); None if it is missing."""
        if name not in self._operators:
            self._operators[name] = self._find_operator(name)
        return self._operators[name]

    def _find_operator(self, name: str) -> tuple[Any, Any] | None:
        for symbols in filter(None, map(self._operator_library, self.operator_libraries)):
            first, second = symbols(f"{name}GetWorkspaceSize"), symbols(name)
            if first and second:
                parameters = f"{facts.parameters(name)}, {abi.PHASE_1_TAIL}"
                return (
                    abi.function_at(first, "int32_t", parameters),
                    abi.function_at(second, "int32_t", abi.PHASE_2),
                )
        return None

    def _operator_library(self, library: str) -> Symbols | None:
        if library not in self._operator_symbols:
            try:
                self._operator_symbols[library] = self._load_operators(library)
            except OSError as error:
                self._operator_symbols[library], self.load_errors[library] = None, str(error)
        return self._operator_symbols[library]

    def _load_operators(self, library: str) -> Symbols:
        try:
            return self.installation.load(library, globally=False)
        except OSError as error:
            if "undefined symbol" not in str(error) or not self.installation.has(_SINGLE_LIBRARY):
                raise
        self.installation.load(_SINGLE_LIBRARY, globally=True)  # R5
        return self.installation.load(library, globally=False)

    def failure(self, function: str, status: int | None = None) -> str:
        """Says what went wrong. Call it at once after every failure, to take CANN's text (R44)."""
        text = self.aclGetRecentErrMsg()
        detail = ffi.string(text).decode(errors="replace").strip() if text else "no message"
        code = "" if status is None else f" with status {status}"
        hint = f" ({_HINTS[status]})" if status in _HINTS else ""
        return f"{function} failed{code}{hint}: {detail}"

    def call(self, function: str, *arguments: Any) -> None:
        if status := getattr(self, function)(*arguments):
            raise DeviceError(self.failure(function, status))

    def attempt(self, function: str, *arguments: Any) -> bool:
        """Call a function that may be missing or may fail. Returns whether it succeeded."""
        bound = self.optional(function)
        if bound is None:
            return False
        if status := bound(*arguments):
            self.failure(function, status)
        return not status

    def initialise(self) -> None:
        """Precedes every call that is not a card's, since it also raises if none may be made."""
        if self.gone:
            raise DeviceError(self.gone)
        with self._lock:
            if self._initialised:
                return
            status = self.aclInit(ffi.NULL)
            if status:
                message = self.failure("aclInit", status)
                if status != abi.ALREADY_INITIALISED:  # That means another client went first (R8).
                    raise DeviceError(f"{message}. Check the NPU driver with `npu-smi info`")
            self._initialised, self._must_finalise = True, not status
            releases[self.shut_down] = None

    def card_count(self) -> int:
        self.initialise()
        count = ffi.new("uint32_t*")
        if status := self.aclrtGetDeviceCount(count):
            message = self.failure("aclrtGetDeviceCount", status)
            if status != abi.NO_DEVICE:
                raise DeviceError(f"{message}. Check the NPU driver with `npu-smi info`")
        return 0 if status else int(count[0])

    def soc_name(self) -> str:
        self.initialise()
        name = self.aclrtGetSocName()
        if not name:
            self.failure("aclrtGetSocName")
        return str(ffi.string(name).decode(errors="replace")) if name else "unknown"

    def capture_obstacle(self) -> str | None:
        """Why graphs cannot be captured here, as far as can be told without trying."""
        for name in abi.FUNCTIONS:
            if name.startswith("aclmdlRI") and not self.optional(name):
                return f"this CANN has no {name}"
        chip = self.soc_name()
        return f"{chip} cannot capture graphs" if facts.chip_of(chip) == "310b" else None  # R49

    def release(self) -> str:
        self.initialise()
        package = ffi.new("aclCANNPackageVersion*")
        found = self.attempt(
            "aclsysGetVersionStr", ffi.new("char[]", b"runtime"), package.version
        ) or self.attempt("aclsysGetCANNVersion", abi.PACKAGE_CANN, package)
        return str(ffi.string(package.version).decode(errors="replace")) if found else "unknown"

    def _forbid_calls(self, reason: str) -> None:
        self.gone = reason
        for card in self.cards:
            card.stream.stop(reason)

    def disown(self) -> None:
        """In a forked child, which must not call CANN, not even to free (R14)."""
        if self._initialised:
            self._forbid_calls(
                "CANN was initialised before this process was forked, and cannot be used in the "
                "child. Start processes with spawn: multiprocessing.get_context('spawn')"
            )

    def shut_down(self) -> None:
        """Release everything, ignoring errors: another client may have gone first (R13)."""
        releases.pop(self.shut_down, None)
        if self.gone or not self._initialised:
            return
        self._forbid_calls("CANN has been shut down, as the process is exiting")
        released = [card.release() for card in self.cards]
        if not (self._must_finalise and all(released)):
            return
        if self.optional("aclFinalizeReference"):
            self.attempt("aclFinalizeReference", ffi.new("uint64_t*"))
        elif not any(client in sys.modules for client in _OTHER_CLIENTS):
            self.attempt("aclFinalize")
