"""Chooses and checks the devices of a machine's workers, without opening one in this process."""

from __future__ import annotations

from collections.abc import Iterable

from aclnn_array._checks.processes import run_python
from aclnn_array._core.device import Device, DeviceLike, host_device, present_devices, provider_of
from aclnn_array._core.errors import DeviceError

_OPEN_EACH = """
import sys
from aclnn_array._core.device import DeviceError, opened
try:
    for name in sys.argv[1:]:
        opened(name)
except DeviceError as error:
    sys.exit(str(error))
"""


def worker_devices(devices: Iterable[DeviceLike] | DeviceLike | None) -> list[Device]:
    """One device for each worker. Only the CPU may be shared."""
    if devices is None:
        return [one for one in present_devices() if one is not host_device()] or [host_device()]
    given = [devices] if isinstance(devices, str | Device) else list(devices)
    if not given:
        raise ValueError("name at least one device, or none to take every card")
    chosen = list(map(Device, given))
    for index, device in enumerate(chosen):
        if device is not host_device() and (first := chosen.index(device)) < index:
            raise ValueError(
                f"{device} is repeated, as '{given[first]}' and '{given[index]}': "
                "a card has one worker"
            )
    _require([str(device) for device in chosen if not _is_listed(str(device))])
    return chosen


def _is_listed(name: str) -> bool:
    return name in provider_of(name.partition(":")[0]).present()


def _require(names: list[str]) -> None:
    """Only opening tells whether an unlisted device exists, or why not. A child does that."""
    if not names:
        return
    child = run_python("-W", "ignore", "-c", _OPEN_EACH, *names)
    if child.returncode:
        raise DeviceError(child.stderr.strip() or f"opening {', '.join(names)} ended its process")
