"""Starts a simulator as the environment asks, and opens the real Ascend backend on its cards."""

from __future__ import annotations

import os
from functools import partial

from aclnn_array import DeviceError
from aclnn_array.backend import Backend
from aclnn_array_ascend._backend import AscendBackend
from aclnn_array_ascend._cann import Cann
from aclnn_array_ascend._installation import Symbols
from aclnn_array_sim._config import MAX_MEMORY, Config, Fault
from aclnn_array_sim._simulator import Simulator


class SimulatedInstallation:
    def __init__(self, simulator: Simulator) -> None:
        self.simulator = simulator

    def has(self, library: str) -> bool:
        return library in self.simulator.libraries

    def load(self, library: str, *, globally: bool) -> Symbols:
        return partial(self.simulator.address, library)

    def identity(self) -> str:
        return f"simulated {self.simulator.config!r}"


def load(simulator: Simulator) -> Cann:
    return Cann(SimulatedInstallation(simulator))


def open_card(cann: Cann, config: Config, index: int, name: str) -> AscendBackend:
    card = AscendBackend(cann, index, name, partial(_open_anew, config, index, name))
    card.simulated = True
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
    return load(Simulator(config)), config
