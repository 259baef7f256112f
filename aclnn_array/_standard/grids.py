"""The standard's creation functions for even spacing, grids and triangles."""

from __future__ import annotations

import math
import operator
from typing import Any, Literal, overload

import numpy as np

import aclnn_array as xp
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.call import Given, Signature, common_device
from aclnn_array._core.device import Device, DeviceLike, opened
from aclnn_array._core.dtypes import DType, DTypeLike
from aclnn_array._core.movement import ASSIGN, as_array, cast, copy, from_parts
from aclnn_array._core.op import Op
from aclnn_array._core.transfer import default_dtype, from_host
from aclnn_array._standard.creation import as_number, iota, ramp
from aclnn_array._standard.joining import resized
from aclnn_array._standard.logic import WHERE
from aclnn_array._standard.manipulation import broadcast_to, on_one_device, reshape
from aclnn_array._standard.ufuncs import filled

# From this length on, a narrow result is not worth float64 work, which is slow on most cards.
_LONG = 1 << 16
_FAR_FROM_FLOAT32_LIMITS = (1e-20, 1e30)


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
def linspace(
    start: complex,
    stop: complex,
    /,
    num: int = 50,
    endpoint: bool = True,
    *,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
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
    xp.empty(count, chosen, device=target)  # Refuses an absurd length before any work on the host.
    part = dt.real_part(chosen)
    real = _spaced(float(first.real), float(last.real), count, bool(endpoint), part, target)
    if not is_complex:
        return cast(xp.floor(real) if chosen.kind in "iu" else real, chosen)
    imag = _spaced(float(first.imag), float(last.imag), count, bool(endpoint), part, target)
    return from_parts(cast(real, part), cast(imag, part))


def meshgrid(
    *arrays: Operand, indexing: Literal["xy", "ij"] = "xy", sparse: bool = False
) -> tuple[Array, ...]:
    """For each vector, a new array of its values at every point of the grid that they span.

    With `sparse`, each keeps length 1 along the other axes, and so broadcasts to the grid.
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
    return tuple(copy(line if sparse else broadcast_to(line, shape)) for line in lines)


def _infer_triangle(x: Given, k: int) -> Signature:
    return Signature((x.dtype,), ((x.shape, x.dtype),))


TRIL = Op("tril", _infer_triangle, ["k"], widens=False)
TRIU = Op("triu", _infer_triangle, ["k"], widens=False)


def _columns_and_diagonal(x: Array, k: int) -> tuple[Array, Array]:
    """Each column's number, and for each row the column in which diagonal `k` crosses it."""
    return iota(x.shape[-1], x.device), iota(x.shape[-2], x.device)[:, None] + k


@TRIL.composition()
def _select_lower(x: Array, k: int) -> Array:
    return WHERE(operator.le(*_columns_and_diagonal(x, k)), x, filled(x, 0, x.dtype, ()))


@TRIU.composition()
def _select_upper(x: Array, k: int) -> Array:
    return WHERE(operator.ge(*_columns_and_diagonal(x, k)), x, filled(x, 0, x.dtype, ()))


def _triangle(op: Op, x: Operand, k: int) -> Array:
    matrices = as_array(x)
    if not matrices.ndim:
        raise ValueError(f"{op.name} needs a matrix, not a 0-d array")
    if matrices.ndim == 1:  # As in NumPy, a vector stands for every row of a square.
        matrices = broadcast_to(matrices, matrices.shape * 2)
    rows, columns = matrices.shape[-2:]
    return op(matrices, max(-rows, min(operator.index(k), columns)))


def tril(x: Operand, /, k: int = 0) -> Array:
    """The matrices in `x`, with zeros above diagonal `k`."""
    return _triangle(TRIL, x, k)


def triu(x: Operand, /, k: int = 0) -> Array:
    """The matrices in `x`, with zeros below diagonal `k`."""
    return _triangle(TRIU, x, k)
