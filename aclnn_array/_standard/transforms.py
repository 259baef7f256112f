"""The functions of `fft`, over the operations in `fourier`."""

from __future__ import annotations

from collections.abc import Sequence

import aclnn_array as xp
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.device import DeviceLike, opened
from aclnn_array._core.dtypes import DTypeLike
from aclnn_array._core.movement import as_array, cast
from aclnn_array._core.shapes import Axes, as_axes
from aclnn_array._core.transfer import default_float
from aclnn_array._standard import fourier
from aclnn_array._standard.creation import iota
from aclnn_array._standard.fourier import Norm
from aclnn_array._standard.matrices import conjugated


def fft(
    x: Operand, /, n: int | None = None, axis: int = -1, norm: Norm | None = "backward"
) -> Array:
    """The discrete Fourier transform along `axis`."""
    return fourier.along_axis(fourier.FFTN, x, n, axis, norm)


def ifft(
    x: Operand, /, n: int | None = None, axis: int = -1, norm: Norm | None = "backward"
) -> Array:
    """The inverse of `fft`."""
    return fourier.along_axis(fourier.IFFTN, x, n, axis, norm)


def rfft(
    x: Operand, /, n: int | None = None, axis: int = -1, norm: Norm | None = "backward"
) -> Array:
    """The transform of a real signal: its `n // 2 + 1` non-negative frequencies."""
    return fourier.along_axis(fourier.RFFTN, x, n, axis, norm)


def irfft(
    x: Operand, /, n: int | None = None, axis: int = -1, norm: Norm | None = "backward"
) -> Array:
    """The inverse of `rfft`: `n` real points, by default `2 * (x.shape[axis] - 1)`."""
    return fourier.along_axis(fourier.IRFFTN, x, n, axis, norm)


def hfft(
    x: Operand, /, n: int | None = None, axis: int = -1, norm: Norm | None = "backward"
) -> Array:
    """The real spectrum of a Hermitian signal, from its first half. `n` is as in `irfft`."""
    return irfft(conjugated(as_array(x)), n, axis, fourier.opposite(norm))


def ihfft(
    x: Operand, /, n: int | None = None, axis: int = -1, norm: Norm | None = "backward"
) -> Array:
    """The inverse of `hfft`."""
    return conjugated(rfft(x, n, axis, fourier.opposite(norm)))


def fftn(
    x: Operand,
    /,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm | None = "backward",
) -> Array:
    """The discrete Fourier transform along `axes`, by default all of them."""
    return fourier.along_axes(fourier.FFTN, x, s, axes, norm)


def ifftn(
    x: Operand,
    /,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm | None = "backward",
) -> Array:
    """The inverse of `fftn`."""
    return fourier.along_axes(fourier.IFFTN, x, s, axes, norm)


def rfftn(
    x: Operand,
    /,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm | None = "backward",
) -> Array:
    """`rfft` along the last of `axes`, then `fft` along the others."""
    return fourier.along_axes(fourier.RFFTN, x, s, axes, norm)


def irfftn(
    x: Operand,
    /,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm | None = "backward",
) -> Array:
    """The inverse of `rfftn`. The last of `s` is like the `n` of `irfft`."""
    return fourier.along_axes(fourier.IRFFTN, x, s, axes, norm)


def _frequencies(cycles: Array, span: float, dtype: DTypeLike | None) -> Array:
    target = default_float() if dtype is None else dt.as_dtype(dtype)
    if dt.kind(target) != "f":
        raise TypeError(f"frequencies need a real floating dtype, not {target}")
    if span == 0:
        raise ZeroDivisionError("the sample spacing d cannot be zero")
    return cast(cast(cycles, dt.promote(target, dt.float32)) * (1 / span), target)


def fftfreq(
    n: int, /, d: float = 1.0, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None
) -> Array:
    """The frequency of each result of `fft`, for `n` samples that lie `d` apart."""
    length = fourier.as_length(n)
    cycles = iota(length, opened(device))
    aliased = cycles[(length + 1) // 2 :]
    aliased -= length
    return _frequencies(cycles, length * float(d), dtype)


def rfftfreq(
    n: int, /, d: float = 1.0, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None
) -> Array:
    """The frequency of each result of `rfft`, for `n` samples that lie `d` apart."""
    length = fourier.as_length(n)
    return _frequencies(iota(length // 2 + 1, opened(device)), length * float(d), dtype)


def _rolled_by_half(x: Array, axes: Axes, direction: int) -> Array:
    chosen = as_axes(axes, x.ndim)
    return xp.roll(x, tuple(direction * (x.shape[axis] // 2) for axis in chosen), axis=chosen)


def fftshift(x: Operand, /, axes: Axes = None) -> Array:
    """Moves the zero frequency to the middle of `axes`, by default all of them."""
    return _rolled_by_half(as_array(x), axes, 1)


def ifftshift(x: Operand, /, axes: Axes = None) -> Array:
    """The inverse of `fftshift`."""
    return _rolled_by_half(as_array(x), axes, -1)
