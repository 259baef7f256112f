"""The standard's creation functions."""

from __future__ import annotations

import math
import operator
from typing import Any, Literal, overload

import numpy as np

from aclnn_array._api import conversion
from aclnn_array._api.arguments import on_one_device
from aclnn_array._api.array.basic_indexing import store
from aclnn_array._api.keywords import with_keywords
from aclnn_array._api.protocols import dlpack
from aclnn_array._api.standard.elementwise import floor
from aclnn_array._core import dtypes as dt
from aclnn_array._core import movement
from aclnn_array._core.array import SCALAR_TYPES, Array, Operand, allocate, arrays_within
from aclnn_array._core.call import common_device
from aclnn_array._core.conversion import asnumpy
from aclnn_array._core.device import Device, DeviceLike, opened
from aclnn_array._core.dtypes import DType, DTypeLike
from aclnn_array._core.errors import UnsupportedFormError
from aclnn_array._core.layout import layout_of
from aclnn_array._core.movement import ASSIGN, as_array, cast, from_parts
from aclnn_array._core.op import Op
from aclnn_array._core.public import public
from aclnn_array._core.scalars import host_scalar
from aclnn_array._core.shapes import Shape, as_shape
from aclnn_array._core.tracing import fixed, plain
from aclnn_array._core.transfer import default_dtype, default_float, from_host, host_data
from aclnn_array._ops.creation import RAMP, TRIL, TRIU, diagonal_view, iota
from aclnn_array._ops.joining import resized
from aclnn_array._ops.views import broadcast_to, reshape

# The modules that this one builds on need `asarray` too, so it is defined apart.
asarray = public(conversion.asarray)


from_dlpack = public(dlpack.from_dlpack)


# From this length on, `linspace` avoids float64 for a narrower result: it is slow on most cards.
_LONG = 1 << 16
# Every float holds the integers up to here, so a short count needs no upload of its start and step.
_EXACT_COUNT = 256


_FAR_FROM_FLOAT32_LIMITS = (1e-20, 1e30)


@public
def empty(
    shape: int | Shape,
    dtype: DTypeLike | None = None,
    *rest: Any,
    device: DeviceLike | None = None,
    **more: Any,
) -> Array:
    """An array whose values are whatever its memory held."""
    if rest or more:
        return with_keywords(empty, locals())
    return _empty(shape, dtype, device)


def _empty(shape: int | Shape, dtype: DTypeLike | None, device: DeviceLike | None) -> Array:
    chosen = default_float() if dtype is None else dt.as_dtype(dtype)
    return allocate(layout_of(opened(device), chosen, as_shape(shape)))


@public
def zeros(
    shape: int | Shape,
    dtype: DTypeLike | None = None,
    *rest: Any,
    device: DeviceLike | None = None,
    **more: Any,
) -> Array:
    """An array of zeros."""
    if rest or more:
        return with_keywords(zeros, locals())
    return ASSIGN(_empty(shape, dtype, device), 0)


@public
def ones(
    shape: int | Shape,
    dtype: DTypeLike | None = None,
    *rest: Any,
    device: DeviceLike | None = None,
    **more: Any,
) -> Array:
    """An array of ones."""
    if rest or more:
        return with_keywords(ones, locals())
    return ASSIGN(_empty(shape, dtype, device), 1)


@public
def full(
    shape: int | Shape,
    fill_value: Operand,
    dtype: DTypeLike | None = None,
    *rest: Any,
    device: DeviceLike | None = None,
    **more: Any,
) -> Array:
    """An array of one value, by default of that value's dtype."""
    if rest or more:
        return with_keywords(full, locals())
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


@public
def empty_like(
    x: Operand,
    /,
    dtype: DTypeLike | None = None,
    *rest: Any,
    device: DeviceLike | None = None,
    shape: int | Shape | None = None,
    **more: Any,
) -> Array:
    """`empty`, with the shape, dtype and device of `x`."""
    if rest or more:
        return with_keywords(empty_like, locals())
    return empty(**_like(x, dtype, device, shape))


@public
def zeros_like(
    x: Operand,
    /,
    dtype: DTypeLike | None = None,
    *rest: Any,
    device: DeviceLike | None = None,
    shape: int | Shape | None = None,
    **more: Any,
) -> Array:
    """`zeros`, with the shape, dtype and device of `x`."""
    if rest or more:
        return with_keywords(zeros_like, locals())
    return zeros(**_like(x, dtype, device, shape))


@public
def ones_like(
    x: Operand,
    /,
    dtype: DTypeLike | None = None,
    *rest: Any,
    device: DeviceLike | None = None,
    shape: int | Shape | None = None,
    **more: Any,
) -> Array:
    """`ones`, with the shape, dtype and device of `x`."""
    if rest or more:
        return with_keywords(ones_like, locals())
    return ones(**_like(x, dtype, device, shape))


@public
def full_like(
    x: Operand,
    /,
    fill_value: Operand,
    dtype: DTypeLike | None = None,
    *rest: Any,
    device: DeviceLike | None = None,
    shape: int | Shape | None = None,
    **more: Any,
) -> Array:
    """`full`, with the shape, dtype and device of `x`."""
    if rest or more:
        return with_keywords(full_like, locals())
    return full(fill_value=fill_value, **_like(x, dtype, device, shape))


@public
def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    k: int = 0,
    dtype: DTypeLike | None = None,
    *rest: Any,
    device: DeviceLike | None = None,
    **more: Any,
) -> Array:
    """A matrix with ones on diagonal `k` and zeros elsewhere."""
    if rest or more:
        return with_keywords(eye, locals())
    k = operator.index(k)
    result = zeros((n_rows, n_rows if n_cols is None else n_cols), dtype, device=device)
    ASSIGN(diagonal_view(result, k), 1)
    return result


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
    if isinstance(value, Array | np.ndarray | list | tuple) and name != "arange":
        raise UnsupportedFormError(f"{name} takes numbers, not {type(value).__name__}")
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
    if isinstance(start, int) and isinstance(stop, int) and isinstance(step, int):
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


@public
def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    dtype: DTypeLike | None = None,
    *rest: Any,
    device: DeviceLike | None = None,
    **more: Any,
) -> Array:
    """Evenly spaced values from `start` up to, but without, `stop`."""
    if rest or more:
        return with_keywords(arange, locals())
    bounds = (0, start) if stop is None else (start, stop)
    first, last, stride = given = (*bounds, step)
    if not type(first) is type(last) is type(stride) is int:
        device = device or common_device("arange", given)
        first, last, stride = map(_real_number, given)
    whole = isinstance(first, int) and isinstance(last, int) and isinstance(stride, int)
    chosen = (
        default_dtype(dt.int64 if whole else dt.float64) if dtype is None else dt.as_dtype(dtype)
    )
    length = _range_length(first, last, stride)
    if not length:
        return empty(0, chosen, device=device)
    if whole and not first and stride == 1 and (chosen is dt.int64 or length <= _EXACT_COUNT):
        return cast(iota(length, opened(device)), chosen)
    host_scalar(first, chosen)  # A start that does not fit the dtype is an error.
    if chosen.kind in "biu":
        return cast(_integer_range(first, stride, length, opened(device)), chosen)
    # As in NumPy, the spacing is the difference of the first two values, rounded to the dtype.
    work = dt.promote(chosen, dt.float32)
    ends = [host_scalar(value, chosen).astype(work)[()] for value in (first, first + stride)]
    with np.errstate(all="ignore"):
        spacing = ends[1] - ends[0] if length > 1 else 0
    return cast(ramp(ends[0], spacing, length, work, opened(device)), chosen)


def _spaced_in_float64(start: float, stop: float, num: int, steps: int, device: Device) -> Array:
    """NumPy's arithmetic."""
    if math.isinf(stop - start) and math.isfinite(start) and math.isfinite(stop):
        return _spaced_in_float64(start / 2, stop / 2, num, steps, device) * 2.0
    step = (stop - start) / steps
    if step or start == stop:
        return ramp(start, step, num, dt.float64, device)
    # A step that underflows is applied in two parts.
    return cast(iota(num, device), dt.float64) / steps * (stop - start) + start


def _spaced_in_float32(start: float, stop: float, num: int, steps: int, device: Device) -> Array:
    """Each value is a coarse one plus a fine one, and each of those is a pair of floats."""
    width, step = math.isqrt(num - 1) + 1, (stop - start) / steps
    exact = np.arange(width) * np.array([[step * width], [step]]) + np.array([[start], [0.0]])
    high = exact.astype(dt.float32)
    parts = from_host(np.stack([high, (exact - high).astype(dt.float32)]), device, share=True)
    values = parts[0, 0, :, None] + parts[0, 1]
    values += parts[1, 0, :, None] + parts[1, 1]
    return reshape(values, -1)[:num]


def _spaced(
    start: float, stop: float, num: int, endpoint: bool, dtype: DType, device: Device
) -> Array:
    """Real values in float64, or in float32 if that is enough for `dtype`."""
    smallest, largest = _FAR_FROM_FLOAT32_LIMITS
    narrow = dt.kind(dtype) == "f" and dtype.itemsize < 8
    if narrow and num >= _LONG and smallest < abs(start) + abs(stop) < largest:
        values = _spaced_in_float32(start, stop, num, num - endpoint, device)
    else:
        values = _spaced_in_float64(start, stop, num, max(num - endpoint, 1), device)
    if endpoint and num > 1:
        ASSIGN(values[-1:], stop)
    return values


@overload
def linspace(
    start: complex,
    stop: complex,
    /,
    num: int = 50,
    endpoint: bool = True,
    *,
    retstep: Literal[False] = False,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Array: ...
@overload
def linspace(
    start: complex,
    stop: complex,
    /,
    num: int = 50,
    endpoint: bool = True,
    *,
    retstep: Literal[True],
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> tuple[Array, Any]: ...
@public
def linspace(
    start: complex,
    stop: complex,
    /,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> Array | tuple[Array, Any]:
    """`num` evenly spaced values from `start` to `stop`. An integer dtype rounds them down.

    With `retstep`, their spacing comes too, as a Python number.
    """
    first, last = as_number("linspace", start), as_number("linspace", stop)
    count, target = operator.index(num), opened(device or common_device("linspace", (start, stop)))
    if retstep:
        steps = count - bool(endpoint)
        values = linspace(first, last, count, endpoint, dtype=dtype, device=target)
        return values, (last - first) / steps if steps > 0 else math.nan
    if count < 0:
        raise ValueError(f"linspace cannot give {count} values")
    is_complex = isinstance(first, complex) or isinstance(last, complex)
    natural = dt.complex128 if is_complex else dt.float64
    chosen = default_dtype(natural) if dtype is None else dt.as_dtype(dtype)
    if is_complex and chosen.kind != "c":
        raise TypeError(f"linspace cannot give {chosen} between complex numbers")
    empty(count, chosen, device=target)  # Refuses an absurd length before any work on the host.
    part = dt.real_part(chosen)
    real = _spaced(float(first.real), float(last.real), count, bool(endpoint), part, target)
    if not is_complex:
        return cast(floor(real) if chosen.kind in "iu" else real, chosen)
    imag = _spaced(float(first.imag), float(last.imag), count, bool(endpoint), part, target)
    return from_parts(cast(real, part), cast(imag, part))


@public
def meshgrid(
    *arrays: Operand, indexing: Literal["xy", "ij"] = "xy", sparse: bool = False, copy: bool = True
) -> tuple[Array, ...]:
    """For each vector, a new array of its values at every point of the grid that they span.

    With `sparse`, each keeps length 1 along the other axes, and so broadcasts to the grid.
    With `copy=False`, they are views.
    """
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing must be 'xy' or 'ij', not {indexing!r}")
    vectors = on_one_device("meshgrid", arrays)
    axes = list(range(len(vectors)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    shape = tuple(vectors[axis].size for axis in axes)
    lines = [
        reshape(x, resized((1,) * len(axes), axis, x.size))
        for x, axis in zip(vectors, axes, strict=True)
    ]
    grids = [line if sparse else broadcast_to(line, shape) for line in lines]
    return tuple(map(movement.copy, grids) if copy else grids)


def _triangle(op: Op, x: Operand, k: int) -> Array:
    matrices = as_array(x)
    if not matrices.ndim:
        raise ValueError(f"{op.name} needs a matrix, not a 0-d array")
    if matrices.ndim == 1:  # As in NumPy, a vector stands for every row of a square.
        matrices = broadcast_to(matrices, matrices.shape * 2)
    rows, columns = matrices.shape[-2:]
    return op(matrices, max(-rows, min(operator.index(k), columns)))


@public
def tril(x: Operand, /, k: int = 0) -> Array:
    """The matrices in `x`, with zeros above diagonal `k`."""
    return _triangle(TRIL, x, k)


@public
def triu(x: Operand, /, k: int = 0) -> Array:
    """The matrices in `x`, with zeros below diagonal `k`."""
    return _triangle(TRIU, x, k)
