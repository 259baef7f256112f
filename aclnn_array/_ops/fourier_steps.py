"""Fourier transforms of any length, from transforms of the lengths that a device has.

A length with a small factor is a matrix of two shorter transforms, with twiddle factors between
them. Any other is a convolution with a chirp (Bluestein), at the next power of two that holds it.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.dtypes import DType
from aclnn_array._core.movement import ASSIGN, complex_parts, dense, from_parts
from aclnn_array._core.op import Cost, Kind, Op
from aclnn_array._core.shapes import Shape
from aclnn_array._ops.complex_numbers import CONJ, on_both_parts
from aclnn_array._ops.elementwise import filled
from aclnn_array._ops.fourier import FFTN, IFFTN, IRFFTN, RFFTN, Norm, complex_for
from aclnn_array._ops.fourier_tables import Transform, chirp_of, chirp_spectrum, twiddles
from aclnn_array._ops.sliced_products import SLICED_MATMUL
from aclnn_array._ops.slices import SLICE_COUNTS
from aclnn_array._ops.views import reshape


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


def _by_fft(x: Array, inverse: bool) -> Array:
    return (
        IFFTN(x, x.shape[1:], (1,), "forward")
        if inverse
        else FFTN(x, x.shape[1:], (1,), "backward")
    )


def _by_product(x: Array, inverse: bool) -> Array:
    """A transform's error counts against its largest element, so the fewest slices always serve."""
    n = x.shape[1]
    return SLICED_MATMUL(x, twiddles(x, (n, n), n, inverse), SLICE_COUNTS[0])


def _in_two_steps(transform: Transform, x: Array, first: int, inverse: bool) -> Array:
    count, n = x.shape
    second = n // first
    x = transform(reshape(reshape(x, (count, first, second)).mT, (-1, first)), inverse)
    x = reshape(x, (count, second, first)) * twiddles(x, (second, first), n, inverse)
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


def _by_convolution(transform: Transform, x: Array, inverse: bool) -> Array:
    n = x.shape[1]
    length = 1 << (2 * n - 2).bit_length()
    chirp = chirp_of(x, n, inverse)
    spectrum = transform(_fitted(dense(x) * chirp, length), False)
    spectrum *= chirp_spectrum(transform, chirp, length, inverse)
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


def _with_real_ends(spectrum: Array, n: int) -> Array:
    """A real signal's spectrum is real at frequencies 0 and `n / 2`. This writes that in place."""
    ASSIGN(complex_parts(spectrum)[1][:, :: n if n % 2 else n // 2], 0)
    return spectrum


def _mirrored(half: Array, n: int) -> Array:
    """All `n` points of a real signal's spectrum. The imaginary parts that it cannot have go."""
    whole, bins = filled(half, 0, half.dtype, (len(half), n)), n // 2 + 1
    ASSIGN(whole[:, : min(bins, half.shape[1])], half[:, :bins])
    if n > 2:
        ASSIGN(whole[:, bins:], CONJ(whole[:, (n - 1) // 2 : 0 : -1]))
    return _with_real_ends(whole, n)


def transform_in_steps(
    op: Op, limits: tuple[int, int], x: Array, lengths: Shape, axes: Shape, norm: Norm
) -> Array:
    """One of the four transforms by `FFT_IN_STEPS`, whose last two parameters are `limits`."""
    inverse, dtype = op in (IFFTN, IRFFTN), complex_for(x.dtype)

    def whole(n: int, rows: Array) -> Array:
        return FFT_IN_STEPS(_fitted(_as_complex(rows[:, :n], dtype), n), inverse, *limits)

    def from_real(n: int, rows: Array) -> Array:
        return _with_real_ends(whole(n, rows), n)[:, : n // 2 + 1]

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
