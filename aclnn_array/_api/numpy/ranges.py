"""Values that are evenly spaced on a logarithmic scale."""

from __future__ import annotations

import math

from aclnn_array._api.standard.creation import as_number, linspace
from aclnn_array._api.standard.data_types import astype
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array
from aclnn_array._core.call import common_device
from aclnn_array._core.device import DeviceLike
from aclnn_array._core.dtypes import DTypeLike
from aclnn_array._core.public import public
from aclnn_array._core.transfer import default_dtype


def _finished(values: Array, dtype: DTypeLike | None) -> Array:
    return astype(values, default_dtype(values.dtype) if dtype is None else dtype, copy=False)


@public
def logspace(
    start: complex,
    stop: complex,
    num: int = 50,
    endpoint: bool = True,
    base: float = 10.0,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> Array:
    """`base` to the powers of `linspace`, computed in double precision. The ends are numbers."""
    device = device or common_device("logspace", (start, stop, base))
    first, last, radix = (as_number("logspace", value) for value in (start, stop, base))
    work = dt.promote(dt.float64, type(first + last + 0.0))
    powers = linspace(first, last, num, endpoint, dtype=work, device=device)
    return _finished(radix**powers, dtype)


@public
def geomspace(
    start: float,
    stop: float,
    num: int = 50,
    endpoint: bool = True,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> Array:
    """A geometric progression between two real numbers of one sign, which it hits exactly."""
    device = device or common_device("geomspace", (start, stop))
    first, last = (float(as_number("geomspace", value)) for value in (start, stop))
    if not (min(first, last) > 0 or max(first, last) < 0):
        raise ValueError(f"geomspace needs ends of one sign, and not zero: got {first} and {last}")
    low, high = math.log10(abs(first)), math.log10(abs(last))
    values = logspace(low, high, num, endpoint, dtype=dt.float64, device=device)
    values = values if first > 0 else -values
    if endpoint:
        values[-1:] = last
    values[:1] = first
    return _finished(values, dtype)
