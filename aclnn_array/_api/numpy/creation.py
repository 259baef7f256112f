"""NumPy's array creation routines."""

from __future__ import annotations

import math
import operator
from typing import Any

from aclnn_array._api.conversion import asarray
from aclnn_array._api.keywords import with_keywords
from aclnn_array._api.standard.creation import as_number, eye, linspace, zeros
from aclnn_array._api.standard.data_types import astype
from aclnn_array._core import dtypes as dt
from aclnn_array._core import movement
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.call import common_device
from aclnn_array._core.device import DeviceLike
from aclnn_array._core.dtypes import DTypeLike
from aclnn_array._core.movement import ASSIGN, as_array
from aclnn_array._core.public import public
from aclnn_array._core.transfer import default_dtype
from aclnn_array._ops.creation import diagonal_view


@public
def array(
    obj: Any,
    /,
    dtype: DTypeLike | None = None,
    *rest: Any,
    copy: bool | None = True,
    ndmin: int = 0,
    device: DeviceLike | None = None,
    **more: Any,
) -> Array:
    """`asarray` that copies by default, with leading axes added up to `ndmin`."""
    if rest or more:
        return with_keywords(array, locals())
    result = asarray(obj, dtype, device=device, copy=copy)
    return result if result.ndim >= ndmin else result[(None,) * (ndmin - result.ndim)]


@public
def ascontiguousarray(x: Operand, /, dtype: DTypeLike | None = None) -> Array:
    """`x` if it is row-major with no gaps, else such a copy. It has at least one axis."""
    source = asarray(x, dtype)
    return movement.dense(source if source._layout.ndim else source[None])


@public
def copy(x: Operand, /, order: str | None = "C", subok: bool = False) -> Array:
    """A copy, by default row-major."""
    return asarray(x, copy=True) if order == "C" else array(x, order=order or "K")


@public
def asfortranarray(x: Operand, /, dtype: DTypeLike | None = None) -> Array:
    """`x` if it is column-major with no gaps, else such a copy. It has at least one axis."""
    if type(x) is Array and dtype is None and x.ndim:
        columns = x.T
        return x if columns._layout.dense else movement.copy(columns).T
    return array(x, dtype, copy=None, ndmin=1, order="F")


@public
def require(a: Any, dtype: DTypeLike | None = None, requirements: Any = None) -> Array:
    """`a`, or a copy if it lacks the dtype or one of these `flags`, such as "C" or "WRITEABLE"."""
    wanted = {flag.upper() for flag in requirements or ()} - {"E", "ENSUREARRAY"}
    orders = {flag[0] for flag in wanted} & {"C", "F"}
    if len(orders) > 1:
        raise ValueError("require cannot give both C and F order")
    order = orders.pop() if orders else "A"
    result = asarray(a, dtype) if order == "A" else asarray(a, dtype, order=order)
    return result if all(result.flags[flag] for flag in wanted) else result.copy(order)


@public
def asanyarray(a: Any, dtype: DTypeLike | None = None, *rest: Any, **more: Any) -> Array:
    """`asarray`, since our arrays have no subclasses."""
    return asarray(a, dtype, *rest, **more) if rest or more else asarray(a, dtype)


@public
def identity(
    n: int,
    dtype: DTypeLike | None = None,
    *rest: Any,
    device: DeviceLike | None = None,
    **more: Any,
) -> Array:
    """The identity matrix."""
    if rest or more:
        return with_keywords(identity, locals())
    return eye(n, dtype=dtype, device=device)


@public
def diag(v: Operand, k: int = 0) -> Array:
    """A view of diagonal `k` of a matrix, or a matrix with a vector on that diagonal."""
    x, k = as_array(v), operator.index(k)
    if x.ndim == 2:
        return diagonal_view(x, k)
    if x.ndim != 1:
        raise ValueError(f"diag needs a vector or a matrix, not shape {x.shape}")
    result = zeros((x.size + abs(k),) * 2, x.dtype, device=x.device)
    ASSIGN(diagonal_view(result, k), x)
    return result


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
