"""CuPy's numbered cards. Card 0 is the default device, and the others of its kind follow."""

from __future__ import annotations

import operator
from contextvars import ContextVar
from functools import cache
from typing import Any, Self

from aclnn_array._api.cupy.lacking import PartOfCuda
from aclnn_array._core import controls, device
from aclnn_array._core.device import opened, provider_of
from aclnn_array._core.errors import DeviceError, UnsupportedError

_Cards = tuple[device.Device, ...]
# The card that CuPy's calls made current, and the numbering that held then.
_current: ContextVar[tuple[device.Device | None, _Cards]] = ContextVar("card", default=(None, ()))
# What each open `with` block will restore.
_outer: ContextVar[tuple[Any, ...]] = ContextVar("outer cards", default=())


@cache
def _starting_at(first: device.Device) -> _Cards:
    present = provider_of(str(first).partition(":")[0]).present()
    return tuple(dict.fromkeys([first, *map(device.Device, present)]))


def cards() -> _Cards:
    card, numbering = _current.get()
    return numbering if card is opened(None) else _starting_at(opened(None))


def number_of(card: device.Device) -> int:
    """-1 for a device of another kind, as CuPy numbers the host."""
    return cards().index(card) if card in cards() else -1


def _use(card: device.Device) -> None:
    if card is not opened(None):
        _current.set((card, cards()))
        device.set_scoped_default(opened(card))


def _enter(card: device.Device) -> device.Device:
    before = device.scoped_default(), _current.get()
    _use(card)
    _outer.set((*_outer.get(), before))
    return card


def _leave(*_: object) -> None:
    *rest, (default, current) = _outer.get()
    _outer.set(tuple(rest))
    _current.set(current)
    device.set_scoped_default(default)


class Device(PartOfCuda):
    """A card by its number, by default the current one. `with` makes it current in this thread."""

    def __init__(self, device: Any = None) -> None:
        self._card = _card_for(device)
        self.id = number_of(self._card)

    def __enter__(self) -> Self:
        _enter(self._card)
        return self

    __exit__ = _leave

    def use(self) -> Self:
        _use(self._card)
        return self

    def synchronize(self) -> None:
        controls.synchronize(self._card)

    @property
    def mem_info(self) -> tuple[int, int]:
        """The bytes that our pool does not hold, and the card's total."""
        total = opened(self._card)._backend._capacity()
        if total is None:
            raise UnsupportedError(f"{self._card} does not tell its size: use memory_info()")
        in_use, cached, _ = controls.memory_info(self._card)
        return total - (in_use or 0) - (cached or 0), total

    def __int__(self) -> int:
        return self.id

    def __eq__(self, other: object) -> bool:
        return self._card is (other._card if isinstance(other, Device) else other)

    def __hash__(self) -> int:
        return hash(self._card)

    def __repr__(self) -> str:
        return f"<Device {self.id}: {self._card}>"


def _card_for(choice: Any) -> device.Device:
    if choice is None or isinstance(choice, device.Device):
        return opened(choice)
    if isinstance(choice, Device):
        return choice._card
    if not 0 <= operator.index(choice) < len(cards()):
        known = ", ".join(f"{number} is {card}" for number, card in enumerate(cards()))
        raise DeviceError(f"there is no device number {choice}: {known}")
    return cards()[operator.index(choice)]


def _properties(number: int) -> dict[str, Any]:
    card = opened(_card_for(number))
    name = (
        card._backend.describe().get("chip", str(card)) + " (simulated)" * card._backend.simulated
    )
    return {"name": name.encode(), "totalGlobalMem": card._backend._capacity()}


def _set_device(number: int) -> None:
    Device(number).use()


#: The names of `cupy.cuda.runtime`.
RUNTIME = {
    "CUDARuntimeError": DeviceError,
    "deviceSynchronize": controls.synchronize,
    "getDevice": lambda: Device().id,
    "getDeviceCount": lambda: len(cards()),
    "getDeviceProperties": _properties,
    "is_hip": False,
    "memGetInfo": lambda: Device().mem_info,
    "setDevice": _set_device,
}

#: What importing this adds to our `Device`, since CuPy programs use `x.device` as one of their own.
ADDED_TO_DEVICE = {
    "id": property(number_of),
    "use": _use,
    "synchronize": controls.synchronize,
    "__enter__": _enter,
    "__exit__": _leave,
}
for _name, _member in ADDED_TO_DEVICE.items():
    setattr(device.Device, _name, _member)
