"""The standard's inspection utilities: what this library and this machine offer."""

from __future__ import annotations

from typing import Any

from aclnn_array._api.standard.data_types import isdtype
from aclnn_array._core import dtypes as dt
from aclnn_array._core.device import Device, DeviceLike, opened, present_devices
from aclnn_array._core.dtypes import DType
from aclnn_array._core.layout import MAX_RANK
from aclnn_array._core.public import public
from aclnn_array._core.transfer import default_dtype


@public(module="_pickles")
class Info:
    """Facts about the namespace. Every device has the same dtypes and defaults."""

    def capabilities(self) -> dict[str, Any]:
        """Which optional parts of the standard work."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": MAX_RANK}

    def default_device(self) -> Device:
        """Where new arrays go here and now."""
        return opened(None)

    def default_dtypes(self, *, device: DeviceLike | None = None) -> dict[str, DType]:
        """The dtypes that Python numbers and indices get."""
        _require_device_name(device)
        return {
            "real floating": default_dtype(dt.float64),
            "complex floating": default_dtype(dt.complex128),
            "integral": dt.int64,
            "indexing": dt.int64,
        }

    def devices(self) -> tuple[Device, ...]:
        """The real devices of this machine, and the default one even if it is simulated."""
        return tuple(dict.fromkeys([self.default_device(), *present_devices()]))

    def dtypes(
        self, *, device: DeviceLike | None = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        """The standard's dtypes by name, so without float16 and bfloat16."""
        _require_device_name(device)
        return {d.name: d for d in dt.STANDARD if kind is None or isdtype(d, kind)}


def _require_device_name(device: DeviceLike | None) -> None:
    if device is not None:
        Device(device)


@public
def __array_namespace_info__() -> Info:
    """An object that tells the capabilities, devices and dtypes of the namespace."""
    return Info()
