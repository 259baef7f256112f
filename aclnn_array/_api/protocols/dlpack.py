"""Exchanging arrays with other libraries through DLPack."""

from __future__ import annotations

from typing import Any

import numpy as np

from aclnn_array._api.conversion import asarray
from aclnn_array._core import deferred
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array
from aclnn_array._core.conversion import note_implicit_transfer
from aclnn_array._core.device import Device, DeviceLike, host_device, opened, providers
from aclnn_array._core.errors import CopyNeededError
from aclnn_array._core.tracing import interrupt
from aclnn_array._core.transfer import need_values


def _pair(dl_device: Any) -> tuple[int, int]:
    kind, index = dl_device
    return int(getattr(kind, "value", kind)), int(index)


def to_capsule(
    x: Array, stream: Any, max_version: tuple[int, int] | None, dl_device: Any, copy: bool | None
) -> Any:
    """`x.__dlpack__`."""
    need_values(x)
    if dt.is_bfloat16(x.dtype):
        raise BufferError("bfloat16 cannot be exported through DLPack: convert it to float32")
    if dl_device is not None and _pair(dl_device) != x.__dlpack_device__():
        if _pair(dl_device) != host_device()._backend.dlpack_device:
            raise BufferError(
                f"an array on {x.device} can be exported where it is or to the host, "
                f"not to DLPack device {_pair(dl_device)}"
            )
        _require_copy_allowed(copy, x.device, host_device())
        if not copy:
            note_implicit_transfer(x)
        x, copy = asarray(x, device=host_device()), True  # So that the capsule says it is a copy.
    deferred.settle(x.device, x)
    return x.device._backend.export_dlpack(x, stream, max_version, copy)


def _require_copy_allowed(copy: bool | None, source: object, target: Device) -> None:
    if copy is False:
        raise CopyNeededError(f"copy=False, but data on {source} cannot reach {target} without one")


def _imported(x: Any, device: DeviceLike | None, copy: bool | None) -> Array:
    """Another library's array: where it is, or else on the host, on its way to `device`."""
    interrupt("another library's array is shared")
    place = _pair(x.__dlpack_device__())
    for provider in providers():
        if (name := provider.locate_dlpack(place) or provider.locate(x)) is not None:
            source = opened(name)
            return source._backend.import_dlpack(x, source, copy)
    if device is None:
        raise BufferError(
            f"the memory of DLPack device {place} cannot be shared: name a device to copy it to"
        )
    _require_copy_allowed(copy, f"DLPack device {place}", Device(device))
    return asarray(np.from_dlpack(x, device="cpu"), device=host_device())


def from_dlpack(
    x: object, /, *, device: DeviceLike | None = None, copy: bool | None = None
) -> Array:
    """An array with the data of any object that has `__dlpack__`, by default on the same device.

    Memory is shared where it can be, unless `copy` is true or the memory is read-only.
    """
    source = x[...] if type(x) is Array else _imported(x, device, False if copy is False else None)
    if device is not None and opened(device) is not source.device:
        _require_copy_allowed(copy, source.device, opened(device))
    return asarray(source, device=device, copy=copy)
