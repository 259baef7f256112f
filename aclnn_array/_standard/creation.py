"""The standard's creation functions."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import SCALAR_TYPES, Array, Operand, allocate, arrays_within, view
from aclnn_array._core.call import Signature, common_device
from aclnn_array._core.conversion import asnumpy
from aclnn_array._core.device import Device, DeviceLike, opened
from aclnn_array._core.dtypes import DType, DTypeLike
from aclnn_array._core.layout import layout_of
from aclnn_array._core.movement import ASSIGN, as_array, cast
from aclnn_array._core.op import Op
from aclnn_array._core.scalars import host_scalar
from aclnn_array._core.shapes import Shape, as_shape
from aclnn_array._core.tracing import fixed, plain
from aclnn_array._core.transfer import default_dtype, default_float, from_host, host_data
from aclnn_array._standard.ingestion import asarray
from aclnn_array._standard.subscripts import store

# Writes 0, 1, 2 and so on into a row-major vector of int64.
IOTA = Op("arange", lambda out: Signature((out.dtype,), ((out.shape, out.dtype),)), mutates=True)
# Takes the vector [step, start], in int64 or a float of at least 32 bits. Gives i * step + start,
# with the product rounded by itself.
RAMP = Op("ramp", lambda x, length: Signature((x.dtype,), (((length,), x.dtype),)), ["length"])


def empty(
    shape: int | Shape, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None
) -> Array:
    """An array whose values are whatever its memory held."""
    chosen = default_float() if dtype is None else dt.as_dtype(dtype)
    return allocate(layout_of(opened(device), chosen, as_shape(shape)))


def zeros(
    shape: int | Shape, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None
) -> Array:
    """An array of zeros."""
    return ASSIGN(empty(shape, dtype, device=device), 0)


def ones(
    shape: int | Shape, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None
) -> Array:
    """An array of ones."""
    return ASSIGN(empty(shape, dtype, device=device), 1)


def full(
    shape: int | Shape,
    fill_value: Operand,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> Array:
    """An array of one value, by default of that value's dtype."""
    if type(fill_value) is Array or arrays_within(fill_value):
        fill_value = asarray(fill_value, device=device)
        device = fill_value.device
    if dtype is None:
        dtype = (fill_value if type(fill_value) is Array else host_data(plain(fill_value))).dtype
    result = empty(shape, dtype, device=device)
    store(result, fill_value)
    return result


def _like(x: Operand, dtype: Any, device: Any, shape: Any) -> dict[str, Any]:
    model = as_array(x)
    return {
        "shape": model.shape if shape is None else shape,
        "dtype": model.dtype if dtype is None else dtype,
        "device": model.device if device is None else device,
    }


def empty_like(
    x: Operand,
    /,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
    shape: int | Shape | None = None,
) -> Array:
    """`empty`, with the shape, dtype and device of `x`."""
    return empty(**_like(x, dtype, device, shape))


def zeros_like(
    x: Operand,
    /,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
    shape: int | Shape | None = None,
) -> Array:
    """`zeros`, with the shape, dtype and device of `x`."""
    return zeros(**_like(x, dtype, device, shape))


def ones_like(
    x: Operand,
    /,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
    shape: int | Shape | None = None,
) -> Array:
    """`ones`, with the shape, dtype and device of `x`."""
    return ones(**_like(x, dtype, device, shape))


def full_like(
    x: Operand,
    /,
    fill_value: Operand,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
    shape: int | Shape | None = None,
) -> Array:
    """`full`, with the shape, dtype and device of `x`."""
    return full(fill_value=fill_value, **_like(x, dtype, device, shape))


def diagonal_view(x: Array, offset: int = 0) -> Array:
    """A writable view of a diagonal of the last two axes."""
    corner = from_diagonal(x, operator.index(offset))
    *outer, down, across = corner._layout.strides
    return view(corner, (*corner.shape[:-2], min(corner.shape[-2:])), (*outer, down + across))


def from_diagonal(x: Array, offset: int) -> Array:
    """The view of `x` whose main diagonal is diagonal `offset` of its last two axes."""
    return x[..., offset:] if offset >= 0 else x[..., -offset:, :]


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    k: int = 0,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> Array:
    """A matrix with ones on diagonal `k` and zeros elsewhere."""
    k = operator.index(k)
    result = zeros((n_rows, n_rows if n_cols is None else n_cols), dtype, device=device)
    ASSIGN(diagonal_view(result, k), 1)
    return result


def iota(length: int, device: Device) -> Array:
    """0, 1, ..., length - 1 in int64."""
    return IOTA(allocate(layout_of(device, dt.int64, (length,))))


@RAMP.composition()
def _scale_and_shift(line: Array, length: int) -> Array:
    values = cast(iota(length, line.device), line.dtype)
    values *= line[0]
    values += line[1]
    return values


def ramp(start: Any, step: Any, length: int, dtype: DType, device: Device) -> Array:
    """`start`, `start + step` and so on, computed in `dtype`."""
    if (start, step, dtype) == (0, 1, dt.int64):
        return iota(length, device)
    with np.errstate(all="ignore"):
        return RAMP(from_host(np.array([step, start], dtype), device, share=True), length)


def as_number(name: str, value: Any) -> Any:
    """A scalar or 0-d array as a Python number."""
    if isinstance(value, Array | np.ndarray) and not value.ndim:
        value = asnumpy(value)[()]
    if not isinstance(value, SCALAR_TYPES):
        raise TypeError(f"{name} takes numbers, not {type(value).__name__}")
    return fixed(value.item() if isinstance(value, np.generic) else value)


def _real_number(value: Any) -> Any:
    number = as_number("arange", value)
    if isinstance(number, complex):
        raise TypeError(f"arange takes real numbers, not {number!r}")
    return number


def _range_length(start: Any, stop: Any, step: Any) -> int:
    if step == 0:
        raise ZeroDivisionError("arange cannot take a step of zero")
    if all(isinstance(value, int) for value in (start, stop, step)):
        return max(0, int(-((start - stop) // step)))
    count = (stop - start) / step
    if math.isnan(count) or count == math.inf:
        raise ValueError(f"arange({start}, {stop}, {step}) has no finite length")
    # A quotient that underflows still means one element, if the step points the right way.
    return math.ceil(count) if count > 0 else int(start != stop and (stop > start) == (step > 0))


def _integer_range(first: Any, step: Any, length: int, device: Device) -> Array:
    def wrapped(value: int) -> int:
        return (value + 2**63) % 2**64 - 2**63

    stride = int(first + step) - int(first)
    return ramp(wrapped(int(first)), wrapped(stride), length, dt.int64, device)


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> Array:
    """Evenly spaced values from `start` up to, but without, `stop`."""
    bounds = (0, start) if stop is None else (start, stop)
    device = device or common_device("arange", (*bounds, step))
    first, last, stride = map(_real_number, (*bounds, step))
    whole = all(isinstance(value, int) for value in (first, last, stride))
    chosen = (
        default_dtype(dt.int64 if whole else dt.float64) if dtype is None else dt.as_dtype(dtype)
    )
    length = _range_length(first, last, stride)
    if not length:
        return empty(0, chosen, device=device)
    host_scalar(first, chosen)  # A start that does not fit the dtype is an error.
    if chosen.kind in "biu":
        return cast(_integer_range(first, stride, length, opened(device)), chosen)
    # As in NumPy, the spacing is the difference of the first two values, rounded to the dtype.
    work = dt.promote(chosen, dt.float32)
    ends = [host_scalar(value, chosen).astype(work)[()] for value in (first, first + stride)]
    with np.errstate(all="ignore"):
        spacing = ends[1] - ends[0] if length > 1 else 0
    return cast(ramp(ends[0], spacing, length, work, opened(device)), chosen)
