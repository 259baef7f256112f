"""Starts a simulator as the environment asks, and opens the real Ascend backend on its cards."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from aclnn_array import Array, DeviceError
from aclnn_array.backend import Backend
from aclnn_array_ascend._abi import ffi
from aclnn_array_ascend._backend import AscendBackend
from aclnn_array_ascend._cann import Cann
from aclnn_array_ascend._installation import COMPILER_LIBRARY, Symbols
from aclnn_array_ascend._own.runtime import OwnKernels
from aclnn_array_sim._config import MAX_MEMORY, Config, Fault
from aclnn_array_sim._simulator import Simulator
from aclnn_array_sim._vector_core import building


class SimulatedInstallation:
    def __init__(self, simulator: Simulator) -> None:
        self.simulator = simulator

    def has(self, library: str) -> bool:
        return library in self.simulator.libraries

    def load(self, library: str, *, globally: bool) -> Symbols:
        return partial(self.simulator.address, library)

    def identity(self) -> str:
        model = building.digest() if self.has(COMPILER_LIBRARY) else "none"
        return f"simulated {self.simulator.config!r}, vector core {model}"


class _WatchedKernels(OwnKernels):
    """Tells the simulator where each array ends, so that it sees a store past the end."""

    def __init__(self, card: AscendBackend, simulator: Simulator) -> None:
        super().__init__(card)
        self._simulator = simulator

    def words(self, arguments: Sequence[Array | int]) -> list[int]:
        extents = {
            place: (int(ffi.cast("uintptr_t", x._buffer)), len(x._buffer))
            for place, x in enumerate(arguments)
            if isinstance(x, Array)
        }
        self._simulator.expect_arrays(extents)
        return super().words(arguments)


def load(simulator: Simulator) -> Cann:
    return Cann(SimulatedInstallation(simulator))


def open_card(cann: Cann, config: Config, index: int, name: str) -> AscendBackend:
    card = AscendBackend(cann, index, name, partial(_open_anew, config, index, name))
    card.simulated = True
    assert isinstance(cann.installation, SimulatedInstallation)
    card.own = _WatchedKernels(card, cann.installation.simulator)
    return card


def _open_anew(config: Config, index: int, name: str) -> Backend:
    return open_card(load(Simulator(config)), config, index, name)


def _planted_faults() -> tuple[Fault, ...]:
    entries = filter(None, map(str.strip, os.environ.get("ACLNN_ARRAY_SIM_FAULTS", "").split(",")))
    try:
        return tuple(Fault(*entry.split(":")) for entry in entries)
    except TypeError:
        problem = "write OPERATOR:KIND or OPERATOR:KIND:DTYPE, as in Add:narrow:float32"
    except ValueError as error:
        problem = str(error)
    raise DeviceError(f"ACLNN_ARRAY_SIM_FAULTS: {problem}")


def _card_memory() -> int:
    text = os.environ.get("ACLNN_ARRAY_SIM_MEMORY") or str(Config.memory)
    if not (text.isdecimal() and 0 < int(text) <= MAX_MEMORY):
        raise DeviceError(f"ACLNN_ARRAY_SIM_MEMORY is 1 to {MAX_MEMORY} bytes, not {text!r}")
    return int(text)


def start(chip: str) -> tuple[Cann, Config]:
    release = os.environ.get("ACLNN_ARRAY_SIM_CANN") or "9.1"
    try:
        config = Config(chip, release, memory=_card_memory(), faults=_planted_faults())
    except ValueError as error:
        raise DeviceError(f"ACLNN_ARRAY_SIM_CANN: {error}") from None
    if defect := os.environ.get("ACLNN_ARRAY_SIM_OWN_KERNELS"):
        try:
            config = replace(config, own_kernels=defect)
        except ValueError as error:
            raise DeviceError(f"ACLNN_ARRAY_SIM_OWN_KERNELS: {error}") from None
    return load(Simulator(config)), config
