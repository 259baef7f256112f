"""The five core operators: `linalg.inv`, `trace`, `div`, `isposinf` and `array_equal`."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any, Unpack

from aclnn_array._api.keywords import with_keywords
from aclnn_array._api.protocols.dask_hooks import inferring_dtype
from aclnn_array._api.standard.data_types import convertible
from aclnn_array._api.standard.manipulation import permute_dims
from aclnn_array._api.ufuncs import Keywords, Out, apply
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.deferred import never_waiting
from aclnn_array._core.dtypes import DTypeLike
from aclnn_array._core.foreign import any_dask_array
from aclnn_array._core.lazy import lazy_module
from aclnn_array._core.movement import as_array
from aclnn_array._core.public import public
from aclnn_array._core.shapes import as_axes
from aclnn_array._ops.classification import ISNEGINF, ISPOSINF
from aclnn_array._ops.comparison import ARRAY_EQUAL
from aclnn_array._ops.creation import from_diagonal
from aclnn_array._ops.division import DIV, MODES, RoundingMode
from aclnn_array._ops.inverse import INV, forbid_matrices
from aclnn_array._ops.trace import TRACE, require_matrices

if TYPE_CHECKING:
    from aclnn_array._api.protocols import dask_operators
else:
    dask_operators = lazy_module("aclnn_array._api.protocols.dask_operators")

#: An attribute of Dask's arrays. Looking for it first spares other operands a call.
_MARK = "numblocks"


@public
def div(
    x1: Operand, x2: Operand, /, *, rounding_mode: RoundingMode = None, out: Array | None = None
) -> Array:
    """`x1 / x2`, optionally rounded toward zero ("trunc") or down ("floor").

    Integers are exact, and give 0 for a zero divisor. Floats are divided and then rounded, so
    `div(1.0, 0.1, rounding_mode="floor")` is 10, where the exact `1.0 // 0.1` is 9.
    `out` has the broadcast shape, takes the result by "same_kind" casting, and may be an operand.

    >>> x = xp.asarray([7, -7])
    >>> print(xp.div(x, 2, rounding_mode="trunc"), xp.div(x, 2, rounding_mode="floor"))
    [ 3 -3] [ 3 -4]
    """
    if rounding_mode not in MODES:
        raise ValueError(f"rounding_mode must be None, 'trunc' or 'floor', not {rounding_mode!r}")
    if (hasattr(x1, _MARK) or hasattr(x2, _MARK)) and any_dask_array(x1, x2):
        return dask_operators.elementwise(div, x1, x2, rounding_mode=rounding_mode, out=out)
    if out is None:
        return DIV(x1, x2, rounding_mode)
    if type(out) is not Array:
        raise TypeError(f"out must be an aclnn_array array, not {type(out).__name__}")
    return DIV.into(out, x1, x2, rounding_mode)


@public
def array_equal(x1: Operand, x2: Operand, /, equal_nan: bool = False) -> Array:
    """Whether two arrays have the same shape and elements, as a 0-d array on their device.

    A NaN equals nothing, unless `equal_nan` is true. Nothing waits until the result is read.

    >>> x = xp.asarray([1.0, xp.nan])
    >>> bool(xp.array_equal(x, x)), bool(xp.array_equal(x, x, equal_nan=True))
    (False, True)
    """
    if (hasattr(x1, _MARK) or hasattr(x2, _MARK)) and any_dask_array(x1, x2):
        return dask_operators.array_equal(array_equal, x1, x2, bool(equal_nan))
    return ARRAY_EQUAL(x1, x2, bool(equal_nan))


@public
def isposinf(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """Whether each element is positive infinity. Complex input is a TypeError.

    >>> print(xp.isposinf(xp.asarray([xp.inf, -xp.inf, xp.nan])))
    [ True False False]
    """
    if hasattr(x, _MARK) and any_dask_array(x):
        return dask_operators.elementwise(isposinf, x, out=out, **keywords)
    return apply(ISPOSINF, out, keywords, x)


@public
def isneginf(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """Whether each element is negative infinity. Complex input is a TypeError.

    >>> print(xp.isneginf(xp.asarray([xp.inf, -xp.inf, xp.nan])))
    [False  True False]
    """
    if hasattr(x, _MARK) and any_dask_array(x):
        return dask_operators.elementwise(isneginf, x, out=out, **keywords)
    return apply(ISNEGINF, out, keywords, x)


@public(module="linalg")
def inv(x: Operand, /, *, check: bool = True) -> Array:
    """The inverse of each matrix in the last two axes. Integers give float64.

    A zero pivot raises `LinAlgError`, and looking for one is a wait. With `check=False` that matrix
    alone becomes NaN and nothing waits. A matrix that holds an infinity or NaN gives all NaN.

    >>> print(xp.linalg.inv(xp.asarray([[[4.0]], [[0.0]]]), check=False).ravel())
    [0.25  nan]
    """
    if hasattr(x, _MARK) and any_dask_array(x):
        return dask_operators.inv(inv, x, check)
    if not check:
        with never_waiting():
            return INV.results(x)[0]
    inverse, singular = INV.results(x)
    if not (inverse.size == 1 and inferring_dtype.get()):
        forbid_matrices(singular, "Singular matrix")
    return inverse


@public(module="linalg", name="trace")
def stacked_trace(x: Operand, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> Array:
    """The sum along a diagonal of each matrix in the last two axes. Dtypes are those of `sum`.

    >>> print(xp.linalg.trace(xp.arange(8).reshape(2, 2, 2)))
    [ 3 11]
    """
    if hasattr(x, _MARK) and any_dask_array(x):
        return dask_operators.trace(trace, x, offset, -2, -1, dtype)
    if type(offset) is not int or offset:
        x = as_array(x)
        require_matrices(x.shape)
        x = from_diagonal(x, operator.index(offset))
    if dtype is not None:
        dtype = dt.as_dtype(dtype)
        x = convertible(as_array(x), dtype)
    return TRACE(x, dtype)


@public
def trace(
    x: Operand,
    /,
    offset: int = 0,
    axis1: int = 0,
    axis2: int = 1,
    dtype: DTypeLike | None = None,
    *rest: Any,
    **more: Any,
) -> Array:
    """The sum along a diagonal of `axis1` and `axis2`, by default the first two, as in NumPy.

    >>> print(xp.trace(xp.arange(8).reshape(2, 2, 2)))
    [6 8]
    """
    if rest or more:
        return with_keywords(trace, locals())
    if hasattr(x, _MARK) and any_dask_array(x):
        return dask_operators.trace(trace, x, offset, axis1, axis2, dtype)
    source = x if type(x) is Array else as_array(x)
    if source._layout.ndim != 2 or axis1 != 0 or axis2 != 1:
        require_matrices(source.shape)
        pair = as_axes((axis1, axis2), source.ndim)
        source = permute_dims(source, [i for i in range(source.ndim) if i not in pair] + [*pair])
    return stacked_trace(source, offset=offset, dtype=dtype)
