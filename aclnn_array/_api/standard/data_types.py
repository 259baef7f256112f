"""The standard's data type functions."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.exceptions import ComplexWarning

from aclnn_array._core import dtypes as dt
from aclnn_array._core import movement
from aclnn_array._core.array import SCALAR_TYPES, Array, Operand, marked_like
from aclnn_array._core.call import promotable
from aclnn_array._core.callers import warn
from aclnn_array._core.conversion import asnumpy
from aclnn_array._core.device import DeviceLike, opened
from aclnn_array._core.dtypes import DType, DTypeLike
from aclnn_array._core.public import public
from aclnn_array._core.transfer import from_host

_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


@public(module="_pickles")
class FloatInfo(NamedTuple):
    """The limits of a floating dtype, as Python numbers."""

    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    smallest_subnormal: float
    dtype: DType

    @property
    def tiny(self) -> float:
        """NumPy's other name for `smallest_normal`."""
        return self.smallest_normal


@public(module="_pickles")
class IntegerInfo(NamedTuple):
    """The limits of an integer dtype."""

    bits: int
    max: int
    min: int
    dtype: DType


def convertible(x: Array, dtype: DType) -> Array:
    """What of `x` survives in `dtype`: as in NumPy, a real one drops imaginary parts and warns."""
    if x.dtype.kind != "c" or dtype.kind in "cb":
        return x
    warn(f"casting {x.dtype} to {dtype} discards the imaginary part", ComplexWarning)
    return movement.complex_parts(x)[0]


@public
def astype(
    x: Operand, dtype: DTypeLike, /, *, copy: bool = True, device: DeviceLike | None = None
) -> Array:
    """`x` converted to `dtype`. With `copy=False`, `x` itself if nothing would change."""
    source, target = movement.as_array(x), dt.as_dtype(dtype)
    result = movement.cast(convertible(source, target), target)
    if device is not None and opened(device) is not source.device:
        result = from_host(asnumpy(result), opened(device), share=True)
    elif result is source and not copy:
        return source
    elif result._buffer is source._buffer:
        result = movement.copy(result)
    return marked_like(source, result)


def _dtype_of(x: Any) -> DType:
    return dt.as_dtype(x.dtype if hasattr(x, "dtype") and not isinstance(x, type) else x)


@public
def result_type(*arrays_and_dtypes: Operand | DTypeLike) -> DType:
    """The dtype that these arrays, dtypes and Python scalars promote to."""
    if not arrays_and_dtypes:
        raise ValueError("result_type needs at least one array, dtype or scalar")
    return dt.promote(
        *(promotable(x) if isinstance(x, SCALAR_TYPES) else _dtype_of(x) for x in arrays_and_dtypes)
    )


@public
def can_cast(from_: Array | DTypeLike, to: DTypeLike, /, casting: str = "safe") -> bool:
    """Whether promotion would turn `from_` into `to`, or another of NumPy's rules allows it."""
    return dt.can_cast(_dtype_of(from_), dt.as_dtype(to), casting)


@public
def finfo(type: Array | DTypeLike, /) -> FloatInfo:
    """The limits of a floating dtype, or of each part of a complex one."""
    dtype = dt.real_part(_dtype_of(type))
    if dt.kind(dtype) != "f":
        raise ValueError(f"finfo takes a floating or complex dtype, not {dtype}: try iinfo")
    limits = dt.float_limits(dtype)
    eps, largest, normal = float(limits.eps), float(limits.max), float(limits.smallest_normal)
    return FloatInfo(limits.bits, eps, largest, -largest, normal, normal * eps, dtype)


@public
def iinfo(type: Array | DTypeLike, /) -> IntegerInfo:
    """The limits of an integer dtype."""
    dtype = _dtype_of(type)
    if dtype.kind not in "iu":
        raise ValueError(f"iinfo takes an integer dtype, not {dtype}")
    limits = np.iinfo(dtype)
    return IntegerInfo(limits.bits, limits.max, limits.min, dtype)


@public
def isdtype(dtype: DTypeLike, kind: DTypeLike | tuple[DTypeLike, ...]) -> bool:
    """Whether `dtype` is a given dtype, or of a kind such as "integral", or any of a tuple."""
    if isinstance(dtype, str) or not isinstance(dtype, np.dtype | type):
        raise TypeError(f"isdtype takes a dtype, not {type(dtype).__name__}")
    kinds = kind if isinstance(kind, tuple) else (kind,)
    matches = [_is_of_kind(dt.as_dtype(dtype), one) for one in kinds]  # Each one is validated.
    return any(matches)


def _is_of_kind(dtype: DType, kind: DTypeLike) -> bool:
    if isinstance(kind, np.dtype | type):
        return dtype == dt.as_dtype(kind)
    if not isinstance(kind, str):
        raise TypeError(f"a kind is a dtype or a string, not {type(kind).__name__}")
    if kind not in _KINDS:
        raise ValueError(f"{kind!r} is no kind of dtype. The kinds are: {', '.join(_KINDS)}")
    return dt.kind(dtype) in _KINDS[kind]
