"""The entry point for `sim:a2` and its kin: the real Ascend backend, handed the simulator."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from aclnn_array.backend import Backend, Provider
from aclnn_array.backend.runtime import UnknownDeviceError, lazy_module

if TYPE_CHECKING:
    from aclnn_array_ascend._cann import Cann
    from aclnn_array_sim import _cards, _config
else:
    _cards = lazy_module("aclnn_array_sim._cards")
    _config = lazy_module("aclnn_array_sim._config")


class SimulatorProvider(Provider):
    kind = "sim"

    def __init__(self) -> None:
        self._machines: dict[str, tuple[Cann, _config.Config]] = {}

    def canonical(self, address: str) -> str:
        chip, _, card = (address or _config.CHIPS[0]).partition(":")
        if chip not in _config.CHIPS or (card and not (card.isascii() and card.isdecimal())):
            names = ", ".join(f"'sim:{known}'" for known in _config.CHIPS)
            raise UnknownDeviceError(
                f"'sim:{address}' names no device: write {names}, or 'sim:a2:1' for a second card"
            )
        return f"sim:{chip}:{int(card)}" if int(card or 0) else f"sim:{chip}"

    def present(self) -> Sequence[str]:
        return []

    def open(self, name: str) -> Backend:
        _, chip, *card = name.split(":")
        if chip not in self._machines:
            self._machines[chip] = _cards.start(chip)
        return _cards.open_card(*self._machines[chip], int(card[0]) if card else 0, name)
