"""What the operations of linear algebra share."""

from __future__ import annotations

import math
from functools import partial

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array
from aclnn_array._core.dtypes import DType
from aclnn_array._core.movement import cast, part
from aclnn_array._core.op import Cost, Kind, Op
from aclnn_array._ops.complex_numbers import CONJ, on_both_parts

#: Matrices are factorised in these. `widened` converts the rest.
WIDE_INEXACT = (dt.float32, dt.float64, dt.complex64, dt.complex128)


def floating(dtype: DType) -> DType:
    """The dtype of a result: integers and booleans give float64."""
    return dtype if dt.kind(dtype) in "fc" else dt.float64


def not_a_number(dtype: DType) -> complex:
    """NaN, in both parts for a complex dtype."""
    return complex(math.nan, math.nan) if dtype.kind == "c" else math.nan


def conjugated(x: Array) -> Array:
    """The complex conjugate, with no copy of a real array."""
    return CONJ(x) if x.dtype.kind == "c" else x


def real_view(x: Array) -> Array:
    """The real parts, with no copy."""
    return part(x, dt.real_part(x.dtype), 0)


def divided_by_real(x: Array, divisor: Array) -> Array:
    """`x / divisor`, without a complex division, which might square the divisor and overflow."""
    if x.dtype.kind != "c":
        return x / divisor
    return on_both_parts(lambda parts: parts / divisor[..., None], x)


def widened(x: Array) -> Array:
    """`x` in the dtype that it is computed in."""
    return cast(x, dt.widened(floating(x.dtype)))


factorisation_op = partial(Op, kind=Kind.FACTORISATION, dtypes=WIDE_INEXACT, cost=Cost.EXPENSIVE)
