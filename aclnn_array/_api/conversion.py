"""`asarray`: how data from anywhere becomes an array."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from aclnn_array._api.keywords import with_keywords
from aclnn_array._api.standard.data_types import astype
from aclnn_array._core import dtypes as dt
from aclnn_array._core import movement
from aclnn_array._core.array import HOST_TYPES, Array, arrays_within, not_scalar, viewable
from aclnn_array._core.call import common_device
from aclnn_array._core.device import Device, DeviceLike, opened, providers
from aclnn_array._core.dtypes import DType, DTypeLike
from aclnn_array._core.tracing import current, interrupt
from aclnn_array._core.transfer import fed, from_host, host_data
from aclnn_array._ops.joining import stack_arrays


def asarray(
    obj: Any,
    /,
    dtype: DTypeLike | None = None,
    *rest: Any,
    device: DeviceLike | None = None,
    copy: bool | None = None,
    **more: Any,
) -> Array:
    """An array from numbers, nested sequences, a buffer, or an array of ours, NumPy or CuPy.

    Host data goes to the default device, and an array on a card stays there. Memory is shared where
    it can be, unless `copy` is true; with `copy=False`, needing a copy is a ValueError.
    """
    if rest or more:
        return with_keywords(asarray, locals())
    if type(obj) is Array and dtype is None and device is None and obj._layout.ndim:
        return movement.copy(obj) if copy else obj
    chosen = dt.optional_dtype(dtype)
    if held := arrays_within(obj):
        if copy is False:
            raise ValueError("copy=False, but a sequence of arrays cannot be joined without a copy")
        return _stacked(obj, chosen, opened(device or common_device("asarray", held)))
    if type(obj) is not Array and not isinstance(obj, HOST_TYPES):
        obj = _adopted(obj)
    if type(obj) is not Array:
        return _from_host_data(obj, chosen, device, copy)
    target = obj.device if device is None else opened(device)
    if copy is False and (target is not obj.device or (chosen or obj.dtype) != obj.dtype):
        raise ValueError(
            f"copy=False, but {obj.dtype} on {obj.device} cannot become "
            f"{chosen or obj.dtype} on {target} without a copy"
        )
    result = astype(obj, chosen or obj.dtype, copy=bool(copy), device=target)
    if result is not obj:
        return not_scalar(result)
    return obj if copy is False else viewable(obj)


def _stacked(items: Iterable[Any], dtype: DType | None, device: Device) -> Array:
    return stack_arrays([asarray(item, dtype, device=device) for item in items], 0)


def _adopted(foreign: Any) -> Any:
    """Another library's array on one of our cards as ours; anything else unchanged."""
    for provider in providers():
        if (name := provider.locate(foreign)) is not None:
            interrupt("another library's array is shared")
            device = opened(name)
            adopted = device._backend.adopt(foreign, device)
            return foreign if adopted is None else adopted
    return foreign


def _from_host_data(
    obj: Any, dtype: DType | None, device: DeviceLike | None, copy: bool | None
) -> Array:
    target = opened(device)
    if copy is not False and (x := fed(obj, dtype, target)) is not None:
        return x
    data = host_data(obj, dtype, False if copy is False else None)
    if copy is False:
        interrupt("copy=False shares host memory")
        shared = target._backend.adopt(data, target)
        if shared is None:
            raise ValueError(f"copy=False, but this host data cannot reach {target} without a copy")
        return shared
    fresh = isinstance(obj, HOST_TYPES) and not isinstance(obj, np.ndarray)
    # Read-only data is copied, so that the result can be written to on every device alike.
    shares = not fresh and not copy and data.flags.writeable
    tracer = current() if shares and target._real is None else None
    if tracer and (borrowed := tracer.borrow(data, target)) is not None:
        return borrowed
    return from_host(data, target, share=fresh or shares)
