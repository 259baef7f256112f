"""Whether a card runs our own kernels, and their loading and launching (K8 to K14)."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from aclnn_array import Array, Device
from aclnn_array.backend import KernelRefusedError, Layout, new_array, record
from aclnn_array.backend.runtime import profiles, switch
from aclnn_array_ascend import _abi as abi
from aclnn_array_ascend import _facts as facts
from aclnn_array_ascend._abi import ffi
from aclnn_array_ascend._cann import Cann
from aclnn_array_ascend._installation import COMPILER_LIBRARY
from aclnn_array_ascend._launch import Lane
from aclnn_array_ascend._pool import block_size, sized

if TYPE_CHECKING:
    from aclnn_array.backend.fusion import Target
    from aclnn_array_ascend._backend import AscendBackend

#: The name of the fusion compiler's kernels.
FUSED = "fused"
SWITCH = "ACLNN_ARRAY_OWN_KERNELS"
UNTUNED = "our own kernels are off until `aclnn-array tune` has passed on this card"
_CHIPS = ("a2", "a3")
_FIRST_RELEASE = (8, 5)
_NEEDED = (
    "aclrtBinaryLoadFromData",
    "aclrtBinaryGetFunction",
    "aclrtLaunchKernelWithHostArgs",
    "aclrtBinaryUnLoad",
)
# The fewest that any A2 or A3 has, for a CANN that does not tell.
_USUAL_CORES = 40
_WORD = (1 << 64) - 1


def backend_on(device: Device) -> AscendBackend:
    return cast("AscendBackend", device._backend)


def lack(cann: Cann) -> str | None:
    """Why this chip and CANN cannot run our own kernels, as far as can be told without trying."""
    if facts.chip_of(cann.soc_name()) not in _CHIPS:
        return f"our own kernels are for Atlas A2 and A3, not {cann.soc_name()}"
    release = tuple(map(int, re.findall(r"\d+", cann.release())[:2]))
    if (release and release < _FIRST_RELEASE) or not all(map(cann.optional, _NEEDED)):
        return "our own kernels need CANN 8.5 or later"
    if not cann.installation.has(COMPILER_LIBRARY):
        return f"our own kernels need the CANN toolkit's compiler, {COMPILER_LIBRARY}"
    return None


class Function(NamedTuple):
    """A kernel that is loaded on a card."""

    name: str
    handle: Any


class OwnKernels:
    """Those of one card. Routes get them from `trust.load`, which checks them first."""

    def __init__(self, backend: AscendBackend) -> None:
        self._backend = backend
        #: The kernels that are in use, by their source.
        self.functions: dict[str, Function] = {}
        #: The fusion compiler's target for this card, once it has been needed.
        self.target: Target | None = None
        #: The kinds of eager call whose kernel could not be built.
        self.declined: set[Any] = set()
        #: Whether stored verdicts are set aside, and every kernel is checked, as `tune` wants.
        self.checks_anew = False
        # Each binary's handle, and the bytes that CANN may still read (K10).
        self._binaries: list[tuple[Any, Any]] = []

    @cached_property
    def lack(self) -> str | None:
        """Why they cannot run here, whatever the user wants."""
        if self._backend.saturates:
            return lack(self._backend.cann) or "our own kernels need infinities and NaN"
        return lack(self._backend.cann)

    @cached_property
    def unwanted(self) -> str | None:
        """Why they are switched off. Plans depend on it, so it is decided once."""
        if not switch(SWITCH, default=True):
            return f"{SWITCH}=0"
        return None if switch(SWITCH, default=False) or self._backend.tuning.passed else UNTUNED

    def obstacle(self) -> str | None:
        """Why they are not used on this card; None if they are."""
        return self.lack or self.unwanted

    @property
    def are_on(self) -> bool:
        return not (self.unwanted or self.lack)

    @cached_property
    def cores(self) -> int:
        """The card's vector cores, which is the advised number of blocks (K13)."""
        stream, count = self._backend.stream, ffi.new("int64_t*")
        with stream.entered():
            stream.cann.attempt("aclrtGetDeviceInfo", stream.index, abi.VECTOR_CORE_COUNT, count)
        return int(count[0]) if count[0] > 0 else _USUAL_CORES

    def load(self, name: str, binary: bytes) -> Function:
        """Put a kernel on the card, where it stays until the card is released."""
        stream, data = self._backend.stream, ffi.new("char[]", binary)
        option = ffi.new("aclrtBinaryLoadOption*", (abi.LOAD_MAGIC, [abi.VECTOR_CORE_MAGIC]))
        options = ffi.new("aclrtBinaryLoadOptions*", (option, 1))
        loaded, function = ffi.new("aclrtBinHandle*"), ffi.new("aclrtFuncHandle*")
        with stream.entered():
            self._binaries.append((loaded, data))
            self._call("aclrtBinaryLoadFromData", data, len(binary), options, loaded)
            self._call("aclrtBinaryGetFunction", loaded[0], name.encode(), function)
        return Function(name, function[0])

    def _call(self, function: str, *arguments: Any) -> None:
        stream = self._backend.stream
        status = getattr(stream.cann, function)(*arguments)
        if status in abi.FAULTS or status in abi.OUT_OF_MEMORY:
            stream.fail(function, status)
        if status:
            raise KernelRefusedError(stream.cann.failure(function, status), lasting=True)

    def allocate(self, lane: Lane, layout: Layout) -> Array:
        """A new array from the lane's pool."""
        with self._backend.stream.entered():
            return new_array(sized(lane.take(block_size(layout.nbytes)), layout.nbytes), layout)

    def words(self, arguments: Sequence[Array | int]) -> list[int]:
        """Every argument takes 8 bytes, so that all ways to lay them out agree (K12)."""
        return [
            int(ffi.cast("uintptr_t", x._buffer)) + x._offset * x._layout.dtype.itemsize
            if isinstance(x, Array)
            else x & _WORD
            for x in arguments
        ]

    def launcher(
        self, lane: Lane, function: Function, label: str, dtype: str = "", result_dtype: str = ""
    ) -> Callable[..., None]:
        """Gives `run(blocks, *arguments)`, which queues the kernel.

        An argument is an integer, or an array, which stands for the address of its first element.
        `label` is what a fault's message calls the launch, and the dtypes are for profiles.
        """
        stream, null = self._backend.stream, ffi.NULL
        launch = stream.cann.aclrtLaunchKernelWithHostArgs
        name, kernel = function
        handle, queued = lane.handle, lane.queued
        details: dict[str, Any] = {"dtype": dtype, "result_dtype": result_dtype}

        def run(blocks: int, *arguments: Array | int) -> None:
            with stream.entered():
                words = ffi.new("uint64_t[]", self.words(arguments))
                queued[label] = True
                if status := launch(kernel, blocks, handle, null, words, 8 * len(words), null, 0):
                    stream.fail("aclrtLaunchKernelWithHostArgs", status)
                queued[label] = True  # A finalizer may have waited meanwhile, and cleared the mark.
                if profiles:
                    record("launches", name, 1, unit=facts.AI_CORE, **details)
                if lane.blocking:
                    stream.wait()

        return run

    def close(self) -> None:
        """Unload them all. The caller is in the card's context, and has waited for its work."""
        while self._binaries:
            loaded, _bytes = self._binaries.pop()
            if loaded[0]:
                self._backend.cann.attempt("aclrtBinaryUnLoad", loaded[0])
