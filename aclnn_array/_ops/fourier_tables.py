"""The roots of unity that a transform in steps multiplies by.

A small table is made on the host and kept on the device. A large one would take the host longer
than the whole transform, and be too large to keep, so the device makes it from small ones.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from aclnn_array._core.array import Array
from aclnn_array._core.movement import ASSIGN
from aclnn_array._core.scalars import sized_table
from aclnn_array._core.shapes import Shape
from aclnn_array._ops.complex_numbers import CONJ, on_both_parts
from aclnn_array._ops.elementwise import filled
from aclnn_array._ops.views import reshape

#: Transforms each row of a complex matrix, with no scaling. Its flag asks for the inverse.
Transform = Callable[[Array, bool], Array]

_MOST_FROM_HOST = 1 << 18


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


def _host_twiddles(shape: Shape, n: int, step: int, inverse: bool) -> NDArray[np.complex128]:
    return _roots(np.outer(*map(np.arange, shape)) * step, n, inverse)


def _host_chirp(shape: Shape, n: int, step: int, inverse: bool) -> NDArray[np.complex128]:
    return _roots((np.arange(*shape) * step) ** 2, 2 * n, inverse)


def _host_chirp_spectrum(shape: Shape, n: int, inverse: bool) -> NDArray[np.complex128]:
    wrapped = np.zeros(shape, complex)
    wrapped[:n] = _host_chirp((n,), n, 1, not inverse)
    wrapped[:-n:-1] = wrapped[1:n]
    return np.fft.fft(wrapped, norm="forward")


def twiddles(like: Array, shape: Shape, n: int, inverse: bool, step: int = 1) -> Array:
    """The `n`th root of unity to the power `row * column * step`. It must only be read."""
    rows, columns = shape

    def table(rows: int, step: int) -> Array:
        shape = (rows, columns)
        return sized_table(_host_twiddles, like.device, like.dtype, shape, n, step, inverse)

    if rows * columns <= _MOST_FROM_HOST:
        return table(rows, step)
    side = math.isqrt(rows - 1) + 1
    return reshape(table(side, side * step)[:, None] * table(side, step), (-1, columns))[:rows]


def chirp_of(like: Array, n: int, inverse: bool) -> Array:
    """The root of unity of order `2 * n`, to the powers 0, 1, 4, 9... It must only be read."""

    def table(length: int, step: int) -> Array:
        return sized_table(_host_chirp, like.device, like.dtype, (length,), n, step, inverse)

    if n <= _MOST_FROM_HOST:
        return table(n, 1)
    side = math.isqrt(n - 1) + 1
    # The three terms of (row * side + column) ** 2.
    squares = table(side, side)[:, None] * table(side, 1)
    squares *= twiddles(like, (side, side), n, inverse, side)
    return reshape(squares, -1)[:n]


def chirp_spectrum(transform: Transform, chirp: Array, length: int, inverse: bool) -> Array:
    """Of the chirp's conjugate, wrapped round `length` points, and divided by that number."""
    n = len(chirp)
    if length <= _MOST_FROM_HOST:
        return sized_table(_host_chirp_spectrum, chirp.device, chirp.dtype, (length,), n, inverse)
    half = on_both_parts(lambda parts: parts * (1 / length), CONJ(chirp))
    wrapped = filled(chirp, 0, chirp.dtype, (length,))
    ASSIGN(wrapped[:n], half)
    ASSIGN(wrapped[1 - n :], half[:0:-1])
    return transform(wrapped[None], False)[0]
