"""Waiting for a device, and looking after its memory."""

from __future__ import annotations

from aclnn_array._core import deferred, tracing
from aclnn_array._core.backend import MemoryInfo
from aclnn_array._core.device import DeviceLike, opened
from aclnn_array._core.scalars import forget_constants


def synchronize(device: DeviceLike | None = None) -> None:
    """Wait until a device, by default the default one, has finished its work.

    >>> x = xp.ones(1000, device="sim:a2") * 2  # This only queues the work.
    >>> with xp.profile() as counts:
    ...     xp.synchronize(x.device)
    >>> counts.syncs
    1
    """
    tracing.interrupt("synchronize waits for the device")
    chosen = opened(device)
    chosen._backend.synchronize()
    deferred.settle(chosen)


def memory_info(device: DeviceLike | None = None) -> MemoryInfo:
    """Bytes held by arrays, cached for reuse, and held at the peak. All None on the CPU.

    >>> x = xp.zeros(1000, dtype=xp.float32, device="sim:a2")
    >>> xp.memory_info("sim:a2").in_use >= x.nbytes
    True
    """
    chosen = opened(device)
    forget_constants(chosen)  # They should not count as in use, and are cheap to upload again.
    return chosen._backend.memory_info()


def empty_cache(device: DeviceLike | None = None) -> None:
    """Give a device's cached memory back to its driver. This waits for the device.

    >>> x = xp.empty(2**26, dtype=xp.int8, device="sim:a2")
    >>> del x
    >>> before = xp.memory_info("sim:a2").cached
    >>> xp.empty_cache("sim:a2")
    >>> xp.memory_info("sim:a2").cached < before
    True
    """
    chosen = opened(device)
    forget_constants(chosen)
    chosen._backend.empty_cache()
