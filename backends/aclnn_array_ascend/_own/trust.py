"""The way from a kernel's source to the card: compiled, and compared with the host, in a child."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from aclnn_array import Array, Device
from aclnn_array.backend import Bytes, allocate, layout_of, new_array
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.cache import cached_binary
from aclnn_array.backend.checks import in_child, vouched
from aclnn_array.backend.runtime import switch
from aclnn_array_ascend._own import compiler
from aclnn_array_ascend._own.runtime import Function, backend_on

# An integer, a contiguous array, or such an array and the byte in it that the kernel is pointed to.
Argument: TypeAlias = int | NDArray[Any] | tuple[NDArray[Any], int]
_Launch: TypeAlias = tuple[int, Sequence[Argument]]

# Each sample lies between two bands of these bytes, which a stray store would change.
_GUARD = np.resize(np.array([0xA5, 0x5A, 0xC3], np.uint8), 4096)


class Trial(NamedTuple):
    """One launch on sample data. Outputs are arguments too, and an array given twice is shared."""

    blocks: int
    arguments: Sequence[Argument]
    #: Takes each array argument as the kernel left it. Says what is wrong, or gives None.
    judge: Callable[[list[NDArray[Any]]], str | None]


def _arrays(arguments: Sequence[Argument]) -> list[NDArray[Any]]:
    bare = (x[0] if isinstance(x, tuple) else x for x in arguments)
    return [x for x in bare if isinstance(x, np.ndarray)]


def _upload(device: Device, values: NDArray[Any]) -> Array:
    data = np.concatenate([_GUARD, np.frombuffer(values.tobytes(), np.uint8), _GUARD])
    memory = allocate(layout_of(device, dt.uint8, data.shape))
    device._backend.upload(memory._buffer, 0, data)
    return memory


def _launch(device: Device, function: Function, launch: _Launch) -> list[Bytes]:
    """The memory of each array argument afterwards, with its guard bands."""
    backend, (blocks, arguments) = backend_on(device), launch
    memory = {id(x): _upload(device, x) for x in _arrays(arguments)}

    def placed(argument: Argument) -> Array | int:
        if not isinstance(argument, tuple | np.ndarray):
            return int(argument)
        values, start = argument if isinstance(argument, tuple) else (argument, 0)
        whole = memory[id(values)]
        return new_array(whole._buffer, whole._layout, len(_GUARD) + start)

    backend.own.launcher(backend.lane, function, function.name)(blocks, *map(placed, arguments))
    after = {key: backend.download(x._buffer, 0, x.size) for key, x in memory.items()}
    return [after[id(x)] for x in _arrays(arguments)]


def _try(name: str, binary: bytes, launches: list[_Launch], device: Device) -> list[list[Bytes]]:
    """What the child process does."""
    function = backend_on(device).own.load(name, binary)
    return [_launch(device, function, launch) for launch in launches]


def _problem(trial: Trial, memories: list[Bytes]) -> str | None:
    band, results = len(_GUARD), []
    for before, memory in zip(_arrays(trial.arguments), memories, strict=True):
        if not (np.array_equal(memory[:band], _GUARD) and np.array_equal(memory[-band:], _GUARD)):
            return "it wrote outside an array"
        results.append(memory[band:-band].view(before.dtype).reshape(before.shape))
    return trial.judge(results)


def _examine(device: Device, name: str, binary: bytes, trials: Sequence[Trial]) -> str | None:
    if not trials:
        return "it has no test case"
    launches = [(trial.blocks, trial.arguments) for trial in trials]
    outcomes = in_child(device, partial(_try, name, binary, launches))
    return next(filter(None, map(_problem, trials, outcomes)), None)


def load(
    device: Device, entry: str, source: str, trials: Callable[[], Sequence[Trial]]
) -> Function:
    """The kernel named `entry` in `source`, ready to launch. Do not call it while capturing.

    If it cannot be trusted, this warns once and raises `KernelRefusedError`. `trials` is called
    only if no verdict on the kernel is stored.
    """
    backend = backend_on(device)
    own = backend.own
    if function := own.functions.get(source):
        return function
    verify = own.checks_anew or switch("ACLNN_ARRAY_VERIFY", default=True)

    @cache
    def binary() -> bytes:
        toolchain = f"aclrtc {compiler.OPTIONS} {backend.fingerprint}"
        return cached_binary(toolchain, source, partial(compiler.compile_kernel, source, device))

    def check() -> str | None:
        code = binary()
        return _examine(device, entry, code, trials()) if verify else None

    # An incomplete toolkit would fail every kernel, each at the cost of a child and a warning.
    starts = partial(in_child, device, compiler.start)
    vouched(device, "aclrtc", "CANN's compiler", starts, lambda: None, anew=own.checks_anew)
    digest = hashlib.sha256(source.encode()).hexdigest()[:16]
    variant = f"our own kernel {digest}{'' if verify else ', only compiled'}"
    function = vouched(
        device, entry, variant, check, lambda: own.load(entry, binary()), anew=own.checks_anew
    )
    return own.functions.setdefault(source, function)
