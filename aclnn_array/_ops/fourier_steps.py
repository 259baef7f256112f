"""Fourier transforms of any length, from transforms of the lengths that a device has.

A length with a small factor is a matrix of two shorter transforms, with twiddle factors between
them. Any other is a convolution with a chirp (Bluestein), at the next power of two that holds it.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.dtypes import DType
from aclnn_array._core.movement import ASSIGN, complex_parts, dense, from_parts
from aclnn_array._core.op import Cost, Kind, Op
from aclnn_array._core.scalars import sized_table
from aclnn_array._core.shapes import Shape
from aclnn_array._ops.complex_numbers import CONJ, on_both_parts
from aclnn_array._ops.elementwise import filled
from aclnn_array._ops.fourier import FFTN, IFFTN, IRFFTN, RFFTN, Norm, complex_for
from aclnn_array._ops.sliced_products import SLICED_MATMUL
from aclnn_array._ops.slices import SLICE_COUNTS
from aclnn_array._ops.views import reshape

# Transforms each row of a complex matrix, with no scaling. Its flag asks for the inverse.
_Transform = Callable[[Array, bool], Array]


def _infer(x: Given, *params: object) -> Signature:
    return Signature((x.dtype,), ((x.shape, x.dtype),))


# Transforms each row of a matrix, with no scaling. No step is longer than `longest`, except for
# powers of two up to `longest_power`. A step is `FFTN` or `IFFTN` in single precision, and a matrix
# product in double.
FFT_IN_STEPS = Op(
    "fft in steps",
    _infer,
    ["inverse", "longest", "longest_power"],
    kind=Kind.TRANSFORM,
    dtypes="c",
    cost=Cost.EXPENSIVE,
)


def _roots(powers: NDArray[np.int64], n: int, inverse: bool) -> NDArray[np.complex128]:
    """`exp(-2j * pi * powers / n)`, or its conjugate.

    The angle is brought within an eighth of a turn of an axis in integers. So the roots are exact
    on the axes, symmetric, and as accurate for a large power as for a small one.
    """
    powers = powers % n
    quarters = (8 * powers + n) // (2 * n)
    rest = 4 * powers - quarters * n
    angles = rest * (math.pi / 2 / n)
    cosines, sines = np.cos(angles), np.sin(angles)
    sines[2 * abs(rest) == n], cosines[2 * abs(rest) == n] = -math.sqrt(0.5), math.sqrt(0.5)
    roots: NDArray[np.complex128] = (cosines + 1j * sines) * np.array([1, 1j, -1, -1j, 1])[quarters]
    return roots if inverse else roots.conj()


def _twiddles(shape: Shape, n: int, inverse: bool) -> NDArray[np.complex128]:
    return _roots(np.outer(*map(np.arange, shape)), n, inverse)


def _chirp(shape: Shape, inverse: bool) -> NDArray[np.complex128]:
    return _roots(np.arange(*shape) ** 2, 2 * shape[0], inverse)


def _chirp_spectrum(shape: Shape, n: int, inverse: bool) -> NDArray[np.complex128]:
    """With the scale of the inverse transform that follows it."""
    wrapped = np.zeros(shape, complex)
    wrapped[:n] = _chirp((n,), not inverse)
    wrapped[:-n:-1] = wrapped[1:n]
    return np.fft.fft(wrapped, norm="forward")


def _by_fft(x: Array, inverse: bool) -> Array:
    return (
        IFFTN(x, x.shape[1:], (1,), "forward")
        if inverse
        else FFTN(x, x.shape[1:], (1,), "backward")
    )


def _by_product(x: Array, inverse: bool) -> Array:
    """A transform's error counts against its largest element, so the fewest slices always serve."""
    n = x.shape[1]
    matrix = sized_table(_twiddles, x.device, x.dtype, (n, n), n, inverse)
    return SLICED_MATMUL(x, matrix, SLICE_COUNTS[0])


def _in_two_steps(transform: _Transform, x: Array, first: int, inverse: bool) -> Array:
    count, n = x.shape
    second = n // first
    x = transform(reshape(reshape(x, (count, first, second)).mT, (-1, first)), inverse)
    twiddles = sized_table(_twiddles, x.device, x.dtype, (second, first), n, inverse)
    x = reshape(x, (count, second, first)) * twiddles
    x = transform(reshape(x.mT, (-1, second)), inverse)
    return dense(reshape(reshape(x, (count, first, second)).mT, (count, n)))


def _fitted(x: Array, n: int) -> Array:
    """The rows cut, or padded with zeros, to length `n`."""
    count, length = x.shape
    if length >= n:
        return x[:, :n]
    padded = filled(x, 0, x.dtype, (count, n))
    ASSIGN(padded[:, :length], x)
    return padded


def _by_convolution(transform: _Transform, x: Array, inverse: bool) -> Array:
    n = x.shape[1]
    length = 1 << (2 * n - 2).bit_length()
    chirp = sized_table(_chirp, x.device, x.dtype, (n,), inverse)
    spectrum = transform(_fitted(dense(x) * chirp, length), False)
    spectrum *= sized_table(_chirp_spectrum, x.device, x.dtype, (length,), n, inverse)
    return dense(transform(spectrum, True)[:, :n]) * chirp


@FFT_IN_STEPS.composition()
def _in_steps(x: Array, inverse: bool, longest: int, longest_power: int) -> Array:
    def transform(x: Array, inverse: bool) -> Array:
        n = x.shape[1]
        if n <= (longest_power if n.bit_count() == 1 else longest):
            return (_by_fft if x.dtype == dt.complex64 else _by_product)(x, inverse)
        factors = [factor for factor in range(2, longest + 1) if n % factor == 0]
        if not factors:
            return _by_convolution(transform, x, inverse)
        first = min(factors, key=lambda factor: max(factor, n // factor))
        return _in_two_steps(transform, x, first, inverse)

    return transform(x, inverse)


def _along(axis: int, function: Callable[[Array], Array], x: Array) -> Array:
    """Applies a function of rows along an axis."""
    before, after = x.shape[:axis], x.shape[axis + 1 :]
    x = reshape(x, (math.prod(before), x.shape[axis], -1))
    rows = function(reshape(x.mT, (-1, x.shape[1])))
    return reshape(reshape(rows, (x.shape[0], x.shape[2], -1)).mT, (*before, -1, *after))


def _mirrored(half: Array, n: int) -> Array:
    """All `n` points of a real signal's spectrum. The imaginary parts that it cannot have go."""
    whole, bins = filled(half, 0, half.dtype, (len(half), n)), n // 2 + 1
    ASSIGN(whole[:, : min(bins, half.shape[1])], half[:, :bins])
    if n > 2:
        ASSIGN(whole[:, bins:], CONJ(whole[:, (n - 1) // 2 : 0 : -1]))
    ASSIGN(complex_parts(whole)[1][:, :: n if n % 2 else n // 2], 0)
    return whole


def transform_in_steps(
    op: Op, limits: tuple[int, int], x: Array, lengths: Shape, axes: Shape, norm: Norm
) -> Array:
    """One of the four transforms by `FFT_IN_STEPS`, whose last two parameters are `limits`."""
    inverse, dtype = op in (IFFTN, IRFFTN), complex_for(x.dtype)

    def whole(n: int, rows: Array) -> Array:
        return FFT_IN_STEPS(_fitted(_as_complex(rows[:, :n], dtype), n), inverse, *limits)

    def from_real(n: int, rows: Array) -> Array:
        return whole(n, rows)[:, : n // 2 + 1]

    def to_real(n: int, rows: Array) -> Array:
        return complex_parts(whole(n, _mirrored(_as_complex(rows, dtype), n)))[0]

    last = {RFFTN: from_real, IRFFTN: to_real}.get(op, whole)
    steps = [*zip([whole] * (len(axes) - 1) + [last], lengths, axes, strict=True)]
    for function, n, axis in steps if op is IRFFTN else reversed(steps):
        x = _along(axis, partial(function, n), x)
    if norm == ("forward" if inverse else "backward"):
        return dense(x)
    scale = math.prod(lengths) ** (-0.5 if norm == "ortho" else -1)
    return x * scale if op is IRFFTN else on_both_parts(lambda parts: parts * scale, x)


def _as_complex(x: Array, dtype: DType) -> Array:
    """By copies, since an accelerator may leave such a cast to a slow unit."""
    return x if x.dtype == dtype else from_parts(x, filled(x, 0, x.dtype, ()))
