"""How values are kept in files and pickles: as NumPy arrays that need only NumPy to open."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from aclnn_array._api.conversion import asarray
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, arrays_within
from aclnn_array._core.conversion import asnumpy
from aclnn_array._core.device import Device
from aclnn_array._core.transfer import from_host, host_data

# NumPy would store bfloat16 as two anonymous bytes. A record of one field says what they are.
_BFLOAT16_BITS = np.dtype([("bfloat16", np.uint16)])


def to_stored(x: Any) -> NDArray[Any]:
    """An array, or anything that `asarray` takes, in the form that is stored."""
    if arrays_within(x):
        x = asarray(x)
    data = asnumpy(x) if type(x) is Array else host_data(x)
    return data.view(_BFLOAT16_BITS) if dt.is_bfloat16(data.dtype) else data


def from_stored(data: NDArray[Any], device: Device) -> Array:
    """A row-major array from stored values in any byte order. It may take over their memory."""
    if data.dtype.newbyteorder("=") == _BFLOAT16_BITS:
        data = data.astype(_BFLOAT16_BITS, copy=False).view(dt.bfloat16())
    data = np.asarray(data, dt.as_dtype(data.dtype), order="C")
    return from_host(data, device, share=data.flags.writeable)
