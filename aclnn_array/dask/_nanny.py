"""Dask's nanny, which starts the worker of one device and replaces it when it dies."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import dask
from dask.system import CPU_COUNT
from distributed import Nanny

from aclnn_array._core import options
from aclnn_array._core.device import Device, host_device
from aclnn_array.dask._worker import CardWorker, DeviceWorker


def require_fresh_processes() -> None:
    if dask.config.get("distributed.worker.multiprocessing-method") == "fork":
        raise ValueError(
            "a forked process cannot use a card: set distributed.worker.multiprocessing-method "
            "to 'spawn', which is its default"
        )


def default_threads(device: Device, devices: Sequence[Device]) -> int:
    """A card has one stream, so more threads would mostly hold more of its memory."""
    return max(1, CPU_COUNT // len(devices)) if device is host_device() else 1


def inherited_options() -> dict[str, str]:
    """The options in force here, as a worker's environment."""
    return {f"ACLNN_ARRAY_{name.upper()}": options.option(name) for name in options.CHOICES}


def device_nanny(
    scheduler: str,
    *,
    device: Device,
    device_memory_limit: float | None,
    env: dict[str, str],
    **keywords: Any,
) -> Nanny:
    if device is host_device():
        keywords["worker_class"] = DeviceWorker
    else:
        keywords |= {"worker_class": CardWorker, "device_memory_limit": device_memory_limit}
    environment = env | {"ACLNN_ARRAY_DEVICE": str(device)}
    return Nanny(scheduler, device=str(device), env=environment, **keywords)
