"""Devices, the backends behind them, and the default device."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar, final

from aclnn_array._core import exiting  # noqa: F401 - its hook must predate those of the user
from aclnn_array._core.backend import Backend, Provider
from aclnn_array._core.callers import warn
from aclnn_array._core.errors import DeviceError, DeviceWarning, UnknownDeviceError
from aclnn_array._core.lazy import lazy_module
from aclnn_array._core.options import variable
from aclnn_array._core.subscripter import Subscripter
from aclnn_array._core.tracing import current, tracers

if TYPE_CHECKING:
    from importlib import metadata
else:
    metadata = lazy_module("importlib.metadata")

_opening = threading.RLock()
_devices: dict[str, Device] = {}

if hasattr(
    os, "register_at_fork"
):  # A child must not inherit the lock from a thread that it lacks.
    os.register_at_fork(
        before=_opening.acquire, after_in_parent=_opening.release, after_in_child=_opening.release
    )


@cache
def entry_points() -> dict[str, metadata.EntryPoint]:
    return {entry.name: entry for entry in metadata.entry_points(group="aclnn_array.backends")}


@cache
def provider_of(kind: str) -> Provider:
    entry = entry_points().get(kind)
    if entry is None:
        known = ", ".join(sorted(entry_points())) or "none, so install aclnn-array with pip"
        raise UnknownDeviceError(f"{kind!r} is no kind of device. The kinds are: {known}")
    try:
        provider: Provider = entry.load()
    except Exception as error:
        raise DeviceError(f"the backend {entry.value} cannot be loaded: {error}") from error
    return provider


@cache
def providers() -> tuple[Provider, ...]:
    """Every backend that loads, once each."""
    found = []
    for kind in entry_points():
        try:
            found.append(provider_of(kind))
        except DeviceError as error:
            warn(str(error), DeviceWarning)
    return tuple(dict.fromkeys(found))


@final
class Device:
    """A place where arrays live: "cpu", "cuda:0", "ascend:0", "sim:a2" and so on.

    Naming a device does not open it; its first array does.

    >>> x = xp.ones(3, device=xp.Device("sim:a2"))
    >>> print(x.device, x.to_device("cpu").device)
    sim:a2 cpu
    """

    _name: str
    _opened: Backend | None
    #: The backend's, once that is open.
    _subscripter: Subscripter | None
    #: Where this device only stands in for another in a dry run, that other.
    _real: Device | None
    #: This device's value of each `PerDevice`.
    _state: dict[Any, Any]

    def __new__(cls, name: str | Device) -> Device:
        if type(name) is str and name in _devices:
            return _devices[name]
        if isinstance(name, Device):
            return name
        if not isinstance(name, str):
            raise TypeError(f"a device is a Device or a name such as 'cpu', not {name!r}")
        if name not in _devices:
            kind, _, address = name.partition(":")
            canonical = provider_of(kind).canonical(address)
            _devices[name] = _devices.setdefault(canonical, unlisted_device(canonical))
        return _devices[name]

    @property
    def _backend(self) -> Backend:
        if self._opened is None:
            with _opening:
                if self._opened is None:
                    self._opened = provider_of(self._name.partition(":")[0]).open(self._name)
                    self._subscripter = self._opened._subscripter
                    _announce(self)
        return self._opened

    def __str__(self) -> str:
        return self._name

    def __repr__(self) -> str:
        return f"Device({self._name!r})"

    def __reduce__(self) -> tuple[type[Device], tuple[str]]:
        return Device, (self._name,)


DeviceLike: TypeAlias = Device | str
_State = TypeVar("_State")


class PerDevice(Generic[_State]):
    """State of which each device has its own, made on first use and freed with the device.

    Declare `_seen: PerDevice[set[str]] = PerDevice(set)` in a module, and use `_seen[device]`.
    """

    def __init__(self, make: Callable[[], _State]) -> None:
        self._make = make

    def __getitem__(self, device: Device) -> _State:
        states: dict[PerDevice[_State], _State] = device._state
        return states[self] if self in states else states.setdefault(self, self._make())


def unlisted_device(
    name: str, backend: Backend | None = None, real: Device | None = None
) -> Device:
    """A device that `Device(name)` does not return."""
    device = object.__new__(Device)
    device._name, device._opened, device._real, device._state = name, backend, real, {}
    device._subscripter = backend._subscripter if backend else None
    return device


def open_backends() -> list[Backend]:
    return [device._opened for device in dict.fromkeys(_devices.values()) if device._opened]


def _announce(device: Device) -> None:
    if device._backend.saturates:
        warn(
            f"{device} saturates: its arithmetic gives a huge number for infinity, and 0 for NaN",
            DeviceWarning,
        )


@cache
def host_device() -> Device:
    return Device("cpu")


def present_devices() -> Iterator[Device]:
    """The real devices of this machine, in the order in which they become the default."""
    ranked = [provider for provider in providers() if provider.default_rank is not None]
    for provider in sorted(ranked, key=lambda provider: provider.default_rank or 0):
        try:
            yield from map(Device, provider.present())
        except DeviceError as error:
            _pass_over(provider.kind, error)


def _pass_over(name: object, error: DeviceError) -> None:
    warn(f"{name} is installed but cannot be used, so it is passed over: {error}", DeviceWarning)


@cache
def _first_present() -> Device:
    for device in present_devices():
        try:
            return opened(device)
        except DeviceError as error:
            _pass_over(device, error)
    return host_device()


_scoped_default: ContextVar[Device | None] = ContextVar("device", default=None)
scoped_default, set_scoped_default = _scoped_default.get, _scoped_default.set
_process_default: Device | None = None


def chosen_default() -> DeviceLike | None:
    """The default device, if the user has chosen one."""
    return _scoped_default.get() or _process_default or variable("ACLNN_ARRAY_DEVICE")


def opened(device: DeviceLike | None) -> Device:
    """The device that a `device=` argument means, ready for use."""
    if device is None:
        if tracers and (tracer := current()):
            tracer.consulted.add("device")
        device = chosen_default() or _first_present()
    result = device if type(device) is Device else Device(device)
    if result._opened is None:
        _ = result._backend
    return result


def set_default_device(device: DeviceLike | None) -> None:
    """Choose where new arrays go, for the whole process. None undoes the choice.

    >>> xp.set_default_device("sim:a2")
    >>> print(xp.ones(3).device)
    sim:a2
    >>> xp.set_default_device(None)
    """
    global _process_default
    _process_default = None if device is None else opened(device)


@contextmanager
def use_device(device: DeviceLike) -> Iterator[Device]:
    """Choose where new arrays go inside a `with` block, for this thread or task.

    >>> with xp.use_device("sim:a2"):
    ...     print(xp.ones(3).device)
    sim:a2
    """
    chosen = opened(Device(device))
    token = _scoped_default.set(chosen)
    try:
        yield chosen
    finally:
        _scoped_default.reset(token)
