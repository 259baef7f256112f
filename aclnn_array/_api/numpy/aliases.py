"""NumPy's names for what the standard has under another name or in another form."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Literal, Unpack

import numpy as np

from aclnn_array._api.conversion import asarray
from aclnn_array._api.standard.elementwise import (
    floor_divide,
    remainder,
)
from aclnn_array._api.standard.manipulation import permute_dims
from aclnn_array._api.standard.statistics import cumulative_prod, cumulative_sum
from aclnn_array._api.ufuncs import Keywords, Out, apply, as_array_for
from aclnn_array._core import dtypes as dt
from aclnn_array._core import movement
from aclnn_array._core.array import Array, Operand, arrays_within
from aclnn_array._core.device import DeviceLike
from aclnn_array._core.dtypes import DTypeLike
from aclnn_array._core.movement import as_array
from aclnn_array._core.public import public
from aclnn_array._core.shapes import Shape, as_axis
from aclnn_array._ops.arithmetic import ABS
from aclnn_array._ops.rounding import ROUND
from aclnn_array._ops.views import reshape


@public
def array(
    obj: Any,
    /,
    dtype: DTypeLike | None = None,
    *,
    copy: bool | None = True,
    ndmin: int = 0,
    device: DeviceLike | None = None,
) -> Array:
    """`asarray` that copies by default, with leading axes added up to `ndmin`."""
    result = asarray(obj, dtype, device=device, copy=copy)
    return result if result.ndim >= ndmin else result[(None,) * (ndmin - result.ndim)]


@public
def ascontiguousarray(x: Operand, /, dtype: DTypeLike | None = None) -> Array:
    """`x` if it is row-major with no gaps, else such a copy. It has at least one axis."""
    return movement.dense(array(x, dtype, copy=None, ndmin=1))


@public
def copy(x: Operand, /, order: Literal["C", "K"] = "C") -> Array:
    """A copy, which is always row-major."""
    if order not in ("C", "K"):
        raise ValueError(f"copies are row-major, so order must be 'C' or 'K', not {order!r}")
    return asarray(x, copy=True)


@public
def shape(x: Operand, /) -> Shape:
    """The length of each axis."""
    return as_array(x).shape if arrays_within([x]) else np.shape(x)


@public
def ndim(x: Operand, /) -> int:
    """The number of axes."""
    return len(shape(x))


@public
def size(x: Operand, /, axis: int | None = None) -> int:
    """The number of elements, in all or along `axis`."""
    lengths = shape(x)
    return math.prod(lengths) if axis is None else lengths[as_axis(axis, len(lengths))]


@public
def iscomplexobj(x: Operand, /) -> bool:
    """Whether the dtype is complex, whatever the values."""
    return as_array(x).dtype.kind == "c" if arrays_within([x]) else np.iscomplexobj(x)


@public
def isrealobj(x: Operand, /) -> bool:
    """Whether the dtype is not complex."""
    return not iscomplexobj(x)


@public
def transpose(x: Operand, /, axes: Sequence[int] | None = None) -> Array:
    """A view with the axes in the given order, by default reversed."""
    return as_array(x).T if axes is None else permute_dims(x, axes)


@public
def swapaxes(x: Operand, /, axis1: int, axis2: int) -> Array:
    """A view with two axes exchanged."""
    source = as_array(x)
    order = list(range(source.ndim))
    first, second = as_axis(axis1, source.ndim), as_axis(axis2, source.ndim)
    order[first], order[second] = second, first
    return permute_dims(source, order)


@public
def cumsum(x: Operand, /, axis: int | None = None, dtype: DTypeLike | None = None) -> Array:
    """`cumulative_sum`, by default of the flattened array."""
    return cumulative_sum(reshape(x, -1) if axis is None else x, axis, dtype)


@public
def cumprod(x: Operand, /, axis: int | None = None, dtype: DTypeLike | None = None) -> Array:
    """`cumulative_prod`, by default of the flattened array."""
    return cumulative_prod(reshape(x, -1) if axis is None else x, axis, dtype)


def _as_float(like: np.ufunc, x: Array) -> Array:
    return movement.cast(x, dt.ufunc_loop(like.__name__, like, [x.dtype])[0])


@public
def fabs(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`abs` of real numbers, as floats."""
    return apply(ABS, out, keywords, _as_float(np.fabs, as_array_for(out, x)))


@public
def rint(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`round` to whole numbers, as floats."""
    return apply(ROUND, out, keywords, _as_float(np.rint, as_array_for(out, x)))


@public
def divmod(x1: Operand, x2: Operand, /) -> tuple[Array, Array]:
    """`x1 // x2` and `x1 % x2`."""
    return floor_divide(x1, x2), remainder(x1, x2)
