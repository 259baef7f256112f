"""The standard's data type functions."""

from __future__ import annotations

from typing import Any

from numpy.exceptions import ComplexWarning

from aclnn_array._core import dtypes as dt
from aclnn_array._core import movement
from aclnn_array._core.array import SCALAR_TYPES, Array, Operand
from aclnn_array._core.call import promotable
from aclnn_array._core.callers import warn
from aclnn_array._core.conversion import asnumpy
from aclnn_array._core.device import DeviceLike, opened
from aclnn_array._core.dtypes import DType, DTypeLike
from aclnn_array._core.transfer import from_host


def convertible(x: Array, dtype: DType) -> Array:
    """What of `x` survives in `dtype`: as in NumPy, a real one drops imaginary parts and warns."""
    if x.dtype.kind != "c" or dtype.kind in "cb":
        return x
    warn(f"casting {x.dtype} to {dtype} discards the imaginary part", ComplexWarning)
    return movement.complex_parts(x)[0]


def astype(
    x: Operand, dtype: DTypeLike, /, *, copy: bool = True, device: DeviceLike | None = None
) -> Array:
    """`x` converted to `dtype`. With `copy=False`, `x` itself if nothing would change."""
    source, target = movement.as_array(x), dt.as_dtype(dtype)
    result = movement.cast(convertible(source, target), target)
    if device is not None and opened(device) is not source.device:
        return from_host(asnumpy(result), opened(device), share=True)
    if result is source and not copy:
        return source
    return movement.copy(result) if result._buffer is source._buffer else result


def _dtype_of(x: Any) -> DType:
    return dt.as_dtype(x.dtype if hasattr(x, "shape") and not isinstance(x, type) else x)


def result_type(*arrays_and_dtypes: Operand | DTypeLike) -> DType:
    """The dtype that these arrays, dtypes and Python scalars promote to."""
    if not arrays_and_dtypes:
        raise ValueError("result_type needs at least one array, dtype or scalar")
    return dt.promote(
        *(promotable(x) if isinstance(x, SCALAR_TYPES) else _dtype_of(x) for x in arrays_and_dtypes)
    )


def can_cast(from_: Array | DTypeLike, to: DTypeLike, /) -> bool:
    """Whether promotion would turn `from_` into `to`."""
    return dt.can_cast(_dtype_of(from_), dt.as_dtype(to), "safe")
