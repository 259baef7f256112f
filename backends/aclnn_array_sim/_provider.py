"""The entry point for `sim:a2` and its kin: the real Ascend backend, handed the simulator."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from aclnn_array import DeviceError
from aclnn_array._core.errors import UnknownDeviceError
from aclnn_array.backend import Backend, Provider

if TYPE_CHECKING:
    from aclnn_array_ascend._backend import AscendBackend
    from aclnn_array_ascend._cann import Cann
    from aclnn_array_ascend._installation import Symbols
    from aclnn_array_sim._config import Config, Fault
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
    from aclnn_array_ascend._cann import Cann

    return Cann(SimulatedInstallation(simulator))


def open_card(cann: Cann, config: Config, index: int, name: str) -> AscendBackend:
    from aclnn_array_ascend._backend import AscendBackend

    card = AscendBackend(cann, index, name, partial(_open_anew, config, index, name))
    card.simulated = True
    return card


def _open_anew(config: Config, index: int, name: str) -> Backend:
    from aclnn_array_sim._simulator import Simulator

    return open_card(load(Simulator(config)), config, index, name)


def _planted_faults() -> tuple[Fault, ...]:
    from aclnn_array_sim._config import Fault

    entries = filter(None, map(str.strip, os.environ.get("ACLNN_ARRAY_SIM_FAULTS", "").split(",")))
    try:
        return tuple(Fault(*entry.split(":")) for entry in entries)
    except TypeError:
        problem = "write OPERATOR:KIND or OPERATOR:KIND:DTYPE, as in Add:narrow:float32"
    except ValueError as error:
        problem = str(error)
    raise DeviceError(f"ACLNN_ARRAY_SIM_FAULTS: {problem}")


def _card_memory() -> int:
    from aclnn_array_sim._config import MAX_MEMORY, Config

    text = os.environ.get("ACLNN_ARRAY_SIM_MEMORY") or str(Config.memory)
    if not (text.isdecimal() and 0 < int(text) <= MAX_MEMORY):
        raise DeviceError(f"ACLNN_ARRAY_SIM_MEMORY is 1 to {MAX_MEMORY} bytes, not {text!r}")
    return int(text)


class SimulatorProvider(Provider):
    kind = "sim"

    def __init__(self) -> None:
        self._machines: dict[str, tuple[Cann, Config]] = {}

    def canonical(self, address: str) -> str:
        from aclnn_array_sim._config import CHIPS

        chip, _, card = (address or CHIPS[0]).partition(":")
        if chip not in CHIPS or (card and not (card.isascii() and card.isdecimal())):
            names = ", ".join(f"'sim:{known}'" for known in CHIPS)
            raise UnknownDeviceError(
                f"'sim:{address}' names no device: write {names}, or 'sim:a2:1' for a second card"
            )
        return f"sim:{chip}:{int(card)}" if int(card or 0) else f"sim:{chip}"

    def present(self) -> Sequence[str]:
        return []

    def open(self, name: str) -> Backend:
        _, chip, *card = name.split(":")
        if chip not in self._machines:
            self._machines[chip] = self._start(chip)
        return open_card(*self._machines[chip], int(card[0]) if card else 0, name)

    def _start(self, chip: str) -> tuple[Cann, Config]:
        from aclnn_array_sim._config import Config
        from aclnn_array_sim._simulator import Simulator

        release = os.environ.get("ACLNN_ARRAY_SIM_CANN") or "9.1"
        try:
            config = Config(chip, release, memory=_card_memory(), faults=_planted_faults())
        except ValueError as error:
            raise DeviceError(f"ACLNN_ARRAY_SIM_CANN: {error}") from None
        return load(Simulator(config)), config
