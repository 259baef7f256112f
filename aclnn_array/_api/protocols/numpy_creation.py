"""NumPy's meaning of the functions that make arrays. `numpy_semantics.py` lists them."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from aclnn_array._api import conversion
from aclnn_array._api.arguments import together, weak_together
from aclnn_array._api.numpy import creation as numpy_creation
from aclnn_array._api.standard import creation
from aclnn_array._api.standard.data_types import astype, result_type
from aclnn_array._api.standard.elementwise import floor, log10, sign
from aclnn_array._api.standard.manipulation import broadcast_arrays, expand_dims, moveaxis
from aclnn_array._core import deferred
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import SCALAR_TYPES, Array
from aclnn_array._core.device import DeviceLike, opened, use_device
from aclnn_array._core.dtypes import DTypeLike
from aclnn_array._core.movement import cast, dense
from aclnn_array._core.shapes import as_axis
from aclnn_array._core.tracing import plain
from aclnn_array._core.transfer import default_dtype
from aclnn_array._ops.creation import iota
from aclnn_array._ops.elementwise import is_inexact
from aclnn_array._ops.logic import WHERE
from aclnn_array._ops.matrices import floating


def _order(x: Any, order: Any) -> dict[str, Any]:
    """The keyword, unless the result would be row-major anyway."""
    if order == "K" and (
        x._layout.dense if type(x) is Array else type(x) is not np.ndarray or x.flags.c_contiguous
    ):
        return {}
    return {"order": order or "K"}


def array(
    obj: Any,
    /,
    dtype: DTypeLike | None = None,
    *,
    copy: bool | None = True,
    order: str | None = "K",
    ndmin: int = 0,
    device: DeviceLike | None = None,
) -> Array:
    """A copy lies in memory as the original does."""
    ordered = _order(obj, order)
    return numpy_creation.array(obj, dtype, copy=copy, ndmin=ndmin, device=device, **ordered)


def asarray(
    a: Any,
    /,
    dtype: DTypeLike | None = None,
    order: str | None = None,
    *,
    device: DeviceLike | None = None,
    copy: bool | None = None,
) -> Array:
    """An upload or a copy lies in memory as the original does."""
    is_plain = dtype is None and order is None and device is None and copy is None
    if is_plain and type(a) is Array and a._layout.ndim:
        return a
    return conversion.asarray(a, dtype, device=device, copy=copy, **_order(a, order or "K"))


def copy(x: Any, /, order: str | None = "K") -> Array:
    """A copy lies in memory as the original does."""
    return numpy_creation.array(x, **_order(x, order))


def like(make: Callable[..., Array]) -> Callable[..., Array]:
    def function(
        x: Any,
        /,
        *fill_value: Any,
        dtype: DTypeLike | None = None,
        order: str | None = "K",
        shape: Any = None,
        device: DeviceLike | None = None,
    ) -> Array:
        """The result lies in memory as `x` does."""
        return make(x, *fill_value, dtype, shape=shape, device=device, **_order(x, order))

    function.__name__ = function.__qualname__ = make.__name__
    return function


def arange(
    start: Any = None,
    stop: Any = None,
    step: Any = None,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> Array:
    """Each argument can have a name or be None, and no more than two booleans make a range."""
    if start is None and stop is None:
        raise TypeError("arange needs a stop")
    first, stride = 0 if start is None else start, 1 if step is None else step
    values = creation.arange(first, stop, stride, dtype, device=device)
    if values.dtype == dt.bool_ and values.size > 2:
        raise TypeError(f"arange gives at most 2 booleans, not {values.size}")
    return values


def _are_numbers(*ends: Any) -> bool:
    return all(isinstance(plain(x), SCALAR_TYPES) or getattr(x, "ndim", 1) == 0 for x in ends)


def _dtype_of_ends(dtype: DTypeLike | None, *ends: Any) -> DTypeLike | None:
    typed = [end for end in map(plain, ends) if hasattr(end, "dtype")]
    if dtype is not None or not typed:
        return dtype
    common = result_type(*map(plain, ends), 0.0)
    return common if any(map(is_inexact, typed)) else default_dtype(common)


def _between_arrays(start: Any, stop: Any, num: int, endpoint: bool) -> tuple[Array, Any]:
    """The values along a new first axis, and their spacing."""
    if (count := operator.index(num)) < 0:
        raise ValueError(f"linspace cannot give {count} values")
    ends = weak_together("linspace", start, stop)
    dtype = floating(dt.promote(*(x.dtype for x in ends)))
    first, last = broadcast_arrays(*(cast(x, dt.promote(dtype, dt.float32)) for x in ends))
    steps, span = count - bool(endpoint), last - first
    ramp = cast(iota(count, first.device), dt.real_part(span.dtype))[(..., *[None] * span.ndim)]
    step = span / max(steps, 1)
    # A step that underflows is applied in two parts.
    values = WHERE(step == 0, ramp / max(steps, 1) * span, ramp * step) + first
    if endpoint and count > 1:
        values[-1] = last
    return cast(values, dtype), cast(step, dtype) if steps > 0 else math.nan


def _finished(values: Array, axis: int, dtype: DTypeLike | None) -> Array:
    return dense(astype(moveaxis(values, 0, axis), dtype or values.dtype, copy=False))


def linspace(
    start: Any,
    stop: Any,
    /,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    axis: int = 0,
    *,
    device: DeviceLike | None = None,
) -> Any:
    """Ends that have a dtype give it to the result, and they may be arrays."""
    if _are_numbers(start, stop):
        as_axis(axis, 1)
        spaced: Any = creation.linspace
        chosen = _dtype_of_ends(dtype, start, stop)
        return spaced(start, stop, num, endpoint, retstep=retstep, dtype=chosen, device=device)
    with use_device(opened(device)):
        values, step = _between_arrays(start, stop, num, endpoint)
    is_whole = dtype is not None and dt.as_dtype(dtype).kind in "iu"
    values = _finished(floor(values) if is_whole else values, axis, dtype)
    return (values, step) if retstep else values


def logspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    base: Any = 10.0,
    dtype: DTypeLike | None = None,
    axis: int = 0,
) -> Array:
    """Ends that have a dtype give it to the result, and they and the base may be arrays."""
    if _are_numbers(start, stop, base):
        as_axis(axis, 1)
        chosen = _dtype_of_ends(dtype, start, stop, base)
        return numpy_creation.logspace(start, stop, num, endpoint, base, chosen)
    if _are_numbers(base):
        powers = base ** _between_arrays(start, stop, num, endpoint)[0]
    else:
        start, stop, base = broadcast_arrays(*together("logspace", start, stop, base))
        powers = expand_dims(base) ** _between_arrays(start, stop, num, endpoint)[0]
    return _finished(powers, axis, dtype)


def geomspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    dtype: DTypeLike | None = None,
    axis: int = 0,
) -> Array:
    """The ends may be arrays or complex. Looking for a zero among them is a wait."""
    are_plain = all(type(plain(x)) in (int, float) for x in (start, stop))
    if are_plain and start * stop > 0 and axis in (0, -1):
        return numpy_creation.geomspace(start, stop, num, endpoint, dtype)
    ends = broadcast_arrays(*together("geomspace", start, stop))
    deferred.forbid((ends[0] == 0) | (ends[1] == 0), lambda: ValueError("geomspace cannot reach 0"))
    asked = () if dtype is None else (dt.as_dtype(dtype),)
    first, last = (cast(x, dt.promote(*(x.dtype for x in ends), dt.float64, *asked)) for x in ends)
    direction = sign(first)
    logs = (log10(x / direction) for x in (first, last))
    values = 10.0 ** _between_arrays(next(logs), next(logs), num, endpoint)[0] * direction
    if endpoint:
        values[-1:] = last
    values[:1] = first
    return _finished(values, axis, dtype)
