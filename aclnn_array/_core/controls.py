"""Waiting for a device, and looking after its memory."""

from __future__ import annotations

from aclnn_array._core import deferred, tracing
from aclnn_array._core.backend import MemoryInfo
from aclnn_array._core.device import DeviceLike, opened
from aclnn_array._core.scalars import forget_constants


def synchronize(device: DeviceLike | None = None) -> None:
    """Wait until a device, by default the default one, has finished its work."""
    tracing.interrupt("synchronize waits for the device")
    chosen = opened(device)
    chosen._backend.synchronize()
    deferred.settle(chosen)


def memory_info(device: DeviceLike | None = None) -> MemoryInfo:
    """Bytes held by arrays, cached for reuse, and held at the peak. All None on the CPU."""
    chosen = opened(device)
    forget_constants(chosen)  # They should not count as in use, and are cheap to upload again.
    return chosen._backend.memory_info()


def empty_cache(device: DeviceLike | None = None) -> None:
    """Give a device's cached memory back to its driver. This waits for the device."""
    chosen = opened(device)
    forget_constants(chosen)
    chosen._backend.empty_cache()
