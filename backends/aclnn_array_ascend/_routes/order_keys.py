"""Integers that order as other numbers do, for kernels that lack a dtype or mishandle NaN."""

from __future__ import annotations

import numpy as np

from aclnn_array import Array, where
from aclnn_array.backend import Call
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.movement import bit_pattern, bits, cast
from aclnn_array_ascend._kernel import WIDE_UNSIGNED


def has_keys(call: Call) -> bool:
    return dt.kind(call.dtype) in "bf" or call.dtype in WIDE_UNSIGNED


def flip_top_bit(x: Array) -> Array:
    """Turns the order of unsigned integers into that of signed ones, and back."""
    return bits(x) ^ np.iinfo(dt.signed(x.dtype)).min


def order_keys(x: Array, *, nan_first: bool = False) -> Array:
    """Signed integers in the order of `x`. Both zeros get one key, and so does every NaN."""
    if x.dtype == dt.bool_:
        return cast(x, dt.int32)
    if x.dtype in WIDE_UNSIGNED:
        return flip_top_bit(x)
    signed = bits(x)
    if dt.is_half(x.dtype):  # Few operators take int16 on the AI Core.
        signed = cast(signed, dt.int32)
    magnitude = signed & np.iinfo(dt.signed(x.dtype)).max
    infinity = bit_pattern(np.inf, x.dtype)
    nan = -infinity - 1 if nan_first else infinity + 1
    return where(magnitude > infinity, nan, where(signed < 0, -magnitude, magnitude))
