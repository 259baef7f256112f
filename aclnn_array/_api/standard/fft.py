"""The standard's `fft` extension."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

from aclnn_array._api.keywords import with_keywords
from aclnn_array._api.standard.manipulation import roll
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.device import DeviceLike, opened
from aclnn_array._core.dtypes import DTypeLike
from aclnn_array._core.errors import UnsupportedFormError
from aclnn_array._core.movement import as_array, cast, copy
from aclnn_array._core.op import Op
from aclnn_array._core.public import public
from aclnn_array._core.shapes import Axes, as_axes, as_axis, as_integers
from aclnn_array._core.transfer import default_float
from aclnn_array._ops.creation import iota
from aclnn_array._ops.fourier import (
    FFTN,
    IFFTN,
    IRFFTN,
    RFFTN,
    Norm,
    as_norm,
    complex_for,
    opposite,
)
from aclnn_array._ops.matrices import conjugated


def as_length(n: int) -> int:
    length = operator.index(n)
    if length < 1:
        raise ValueError(f"a Fourier transform needs at least 1 point, not {length}")
    return length


def along_axis(op: Op, x: Operand, n: int | None, axis: int, norm: Norm | None) -> Array:
    return along_axes(op, x, None if n is None else (as_length(n),), (axis,), norm)


def along_axes(
    op: Op, x: Operand, s: Sequence[int] | None, axes: Sequence[int] | None, norm: Norm | None
) -> Array:
    source, norm = as_array(x), as_norm(norm)
    asked = None if s is None else as_integers(s)
    named = () if axes is None else as_integers(axes)
    if len(named) > 1 and len({as_axis(axis, source.ndim) for axis in named}) < len(named):
        raise UnsupportedFormError(f"an axis is repeated in {axes}")
    chosen = as_axes(range(-len(asked), 0) if axes is None and asked else axes, source.ndim)
    lengths = [source.shape[axis] for axis in chosen]
    if asked is not None and len(asked) != len(chosen):
        raise ValueError(f"s={asked} needs one length for each of the axes {chosen}")
    if not chosen:
        if op in (RFFTN, IRFFTN):
            raise ValueError(f"{op.name} needs at least one axis to transform")
        return copy(cast(source, complex_for(source.dtype)))
    if op is IRFFTN:
        if len(chosen) > 1 and dt.is_half(source.dtype):  # NumPy's first pass gives complex64.
            source = cast(source, dt.float32)
        lengths[-1] = 2 * (lengths[-1] - 1)
    if asked is not None:
        lengths = [whole if n == -1 else n for n, whole in zip(asked, lengths, strict=True)]
    return op(source, tuple(map(as_length, lengths)), chosen, norm)


@public(module="fft")
def fft(
    x: Operand,
    /,
    n: int | None = None,
    axis: int = -1,
    norm: Norm | None = "backward",
    *rest: Any,
    **more: Any,
) -> Array:
    """The discrete Fourier transform along `axis`."""
    if rest or more:
        return with_keywords(fft, locals())
    return along_axis(FFTN, x, n, axis, norm)


@public(module="fft")
def ifft(
    x: Operand,
    /,
    n: int | None = None,
    axis: int = -1,
    norm: Norm | None = "backward",
    *rest: Any,
    **more: Any,
) -> Array:
    """The inverse of `fft`."""
    if rest or more:
        return with_keywords(ifft, locals())
    return along_axis(IFFTN, x, n, axis, norm)


@public(module="fft")
def rfft(
    x: Operand,
    /,
    n: int | None = None,
    axis: int = -1,
    norm: Norm | None = "backward",
    *rest: Any,
    **more: Any,
) -> Array:
    """The transform of a real signal: its `n // 2 + 1` non-negative frequencies."""
    if rest or more:
        return with_keywords(rfft, locals())
    return along_axis(RFFTN, x, n, axis, norm)


@public(module="fft")
def irfft(
    x: Operand,
    /,
    n: int | None = None,
    axis: int = -1,
    norm: Norm | None = "backward",
    *rest: Any,
    **more: Any,
) -> Array:
    """The inverse of `rfft`: `n` real points, by default `2 * (x.shape[axis] - 1)`."""
    if rest or more:
        return with_keywords(irfft, locals())
    return along_axis(IRFFTN, x, n, axis, norm)


@public(module="fft")
def hfft(
    x: Operand,
    /,
    n: int | None = None,
    axis: int = -1,
    norm: Norm | None = "backward",
    *rest: Any,
    **more: Any,
) -> Array:
    """The real spectrum of a Hermitian signal, from its first half. `n` is as in `irfft`."""
    if rest or more:
        return with_keywords(hfft, locals())
    return irfft(conjugated(as_array(x)), n, axis, opposite(norm))


@public(module="fft")
def ihfft(
    x: Operand,
    /,
    n: int | None = None,
    axis: int = -1,
    norm: Norm | None = "backward",
    *rest: Any,
    **more: Any,
) -> Array:
    """The inverse of `hfft`."""
    if rest or more:
        return with_keywords(ihfft, locals())
    return conjugated(rfft(x, n, axis, opposite(norm)))


@public(module="fft")
def fftn(
    x: Operand,
    /,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm | None = "backward",
    *rest: Any,
    **more: Any,
) -> Array:
    """The discrete Fourier transform along `axes`, by default all of them."""
    if rest or more:
        return with_keywords(fftn, locals())
    return along_axes(FFTN, x, s, axes, norm)


@public(module="fft")
def ifftn(
    x: Operand,
    /,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm | None = "backward",
    *rest: Any,
    **more: Any,
) -> Array:
    """The inverse of `fftn`."""
    if rest or more:
        return with_keywords(ifftn, locals())
    return along_axes(IFFTN, x, s, axes, norm)


@public(module="fft")
def rfftn(
    x: Operand,
    /,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm | None = "backward",
    *rest: Any,
    **more: Any,
) -> Array:
    """`rfft` along the last of `axes`, then `fft` along the others."""
    if rest or more:
        return with_keywords(rfftn, locals())
    return along_axes(RFFTN, x, s, axes, norm)


@public(module="fft")
def irfftn(
    x: Operand,
    /,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm | None = "backward",
    *rest: Any,
    **more: Any,
) -> Array:
    """The inverse of `rfftn`. The last of `s` is like the `n` of `irfft`."""
    if rest or more:
        return with_keywords(irfftn, locals())
    return along_axes(IRFFTN, x, s, axes, norm)


def _frequencies(cycles: Array, span: float, dtype: DTypeLike | None) -> Array:
    target = default_float() if dtype is None else dt.as_dtype(dtype)
    if dt.kind(target) != "f":
        raise TypeError(f"frequencies need a real floating dtype, not {target}")
    if span == 0:
        raise ZeroDivisionError("the sample spacing d cannot be zero")
    return cast(cast(cycles, dt.promote(target, dt.float32)) * (1 / span), target)


@public(module="fft")
def fftfreq(
    n: int, /, d: float = 1.0, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None
) -> Array:
    """The frequency of each result of `fft`, for `n` samples that lie `d` apart."""
    length = as_length(n)
    cycles = iota(length, opened(device))
    aliased = cycles[(length + 1) // 2 :]
    aliased -= length
    return _frequencies(cycles, length * float(d), dtype)


@public(module="fft")
def rfftfreq(
    n: int, /, d: float = 1.0, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None
) -> Array:
    """The frequency of each result of `rfft`, for `n` samples that lie `d` apart."""
    length = as_length(n)
    return _frequencies(iota(length // 2 + 1, opened(device)), length * float(d), dtype)


def _rolled_by_half(x: Array, axes: Axes, direction: int) -> Array:
    chosen = as_axes(axes, x.ndim)
    return roll(x, tuple(direction * (x.shape[axis] // 2) for axis in chosen), axis=chosen)


@public(module="fft")
def fftshift(x: Operand, /, axes: Axes = None) -> Array:
    """Moves the zero frequency to the middle of `axes`, by default all of them."""
    return _rolled_by_half(as_array(x), axes, 1)


@public(module="fft")
def ifftshift(x: Operand, /, axes: Axes = None) -> Array:
    """The inverse of `fftshift`."""
    return _rolled_by_half(as_array(x), axes, -1)
