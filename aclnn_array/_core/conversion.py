"""The ways in which a program asks for an array's values, each of which is a wait."""

from __future__ import annotations

from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aclnn_array._core import deferred
from aclnn_array._core.array import Array, arrays_within
from aclnn_array._core.callers import calling_library, warn
from aclnn_array._core.deferred import checked_devices
from aclnn_array._core.errors import HostFallbackWarning, UnsupportedError
from aclnn_array._core.foreign import on_host
from aclnn_array._core.movement import copy, stays_on_device
from aclnn_array._core.options import option
from aclnn_array._core.profiling import record
from aclnn_array._core.tracing import tracers
from aclnn_array._core.transfer import need_values, read, read_span

# A view is gathered on the device first when its gaps would cost more than this to download.
_MAX_GAP_BYTES = 1 << 16
# The ids of the buffers of the last arrays whose `.strides` was read. If an id has been reused, the
# only cost is a larger download.
_strides_in_use: deque[int] = deque(maxlen=16)


def keep_strides(x: Array) -> None:
    """NumPy's `as_strided` applies `x.strides` to `np.asarray(x)`, which must then have them."""
    if id(x._buffer) not in _strides_in_use:
        _strides_in_use.append(id(x._buffer))


def _is_sparse(x: Array) -> bool:
    layout = x._layout
    gaps = (layout.high - layout.low) * layout.dtype.itemsize - layout.nbytes
    return gaps > max(_MAX_GAP_BYTES, layout.nbytes)


def asnumpy(x: Any, /) -> NDArray[Any]:
    """A new NumPy array with the values of `x`. It waits for the device.

    >>> xp.asnumpy(xp.arange(3, device="sim:a2"))
    array([0, 1, 2])
    """
    if type(x) is not Array:
        return np.array([asnumpy(part) for part in x] if arrays_within(x) else on_host(x))
    layout = x._layout
    if not layout.dense and _is_sparse(x):
        need_values(x)
        gathers = layout.device._backend.host_view(x) is None and stays_on_device(copy, x)
        result = read(copy(x) if gathers else x)
    else:
        result = read(x)
    deferred.settle(layout.device, x)
    return result


def to_numpy(x: Array, dtype: Any, copy: bool | None) -> NDArray[Any]:
    """What `np.asarray(x)` gives."""
    need_values(x)
    shared = x.device._backend.host_view(x)
    if shared is not None:
        deferred.settle(x.device, x)
        return np.array(shared.view(), dtype=dtype, copy=copy)
    if copy is False:
        raise ValueError(f"an array on {x.device} cannot reach NumPy without a copy")
    note_implicit_transfer(x)
    awkward = x._layout.overlaps or _is_sparse(x)
    if copy or not x.size or (awkward and id(x._buffer) not in _strides_in_use):
        return np.asarray(asnumpy(x), dtype=dtype)
    return np.asarray(strided_copy(x), dtype=dtype)


def strided_copy(x: Array) -> NDArray[Any]:
    """A non-empty array in NumPy with its own strides, which downloads its gaps too."""
    need_values(x)
    _, result = read_span(x)
    deferred.settle(x.device, x)
    return result


def note_implicit_transfer(x: Array) -> None:
    """Count a copy to the host that nobody spelt out, and warn or refuse as the options say."""
    policy, library = option("implicit_transfer"), calling_library()
    message = (
        f"an array on {x.device} is copied to the host implicitly, by {library}: use asnumpy(x) to "
        "mean it"
    )
    if policy == "error":
        raise UnsupportedError(message)
    record("hidden copies", library, x.nbytes)
    if policy == "warn":
        warn(message, HostFallbackWarning)


def only_value(x: Array) -> Any:
    """The one element of an array as a Python scalar. It waits for the device."""
    device = x._layout.device
    if tracers:
        need_values(x)
    values = x._native
    if values is None or device._subscripter is None:
        values = read(x, share=True)
    if checked_devices:
        deferred.settle(device, x)
    return values.item()


def item(x: Array, target: str) -> Any:
    """The value of a 0-d array as a Python scalar."""
    if x._layout.ndim:
        raise TypeError(
            f"only a 0-d array can become a Python {target}, not one of shape {x.shape}"
        )
    return only_value(x)
