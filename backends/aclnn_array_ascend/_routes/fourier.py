"""Fourier transforms. CANN has just one, aclRfft1D, which is of real float32 along one axis."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import aclnn_array as xp
from aclnn_array import Array
from aclnn_array.backend import Call, Composition, ops
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.linalg import transform_in_steps
from aclnn_array.backend.movement import complex_parts, empty_as, filled, from_parts
from aclnn_array.backend.routes import NOT_APPLICABLE, Op, Table
from aclnn_array.backend.shapes import Shape, row_major
from aclnn_array_ascend._kernel import Aclnn, backend_of
from aclnn_array_ascend._launch import Tensor
from aclnn_array_ascend._routes.limits import (
    composed,
    has_own_kernels,
    host_first,
    host_is_faster,
    on_samples,
)
from aclnn_array_ascend._routes.rows import as_they_are, half_floats

_NORM_CODES = {"backward": 1, "forward": 2, "ortho": 3}
# The norm under which the transform in the other direction has the same scale.
_OPPOSITE = {"backward": "forward", "forward": "backward", "ortho": "ortho"}
_MAX_ANY_LENGTH = 4096
_MAX_POWER_OF_TWO = 262144
_MAX_RANK = 7
_SINGLE = (dt.float32, dt.complex64)
# Up to this length, a step's products cost the matrix unit no more than its slices cost the others.
_MAX_PRODUCT_LENGTH = 256
_HOST_FIRST = host_first(
    "double-precision transforms",
    (16, 64, 256, 512, 1024, 2048),
    on_samples(lambda x: xp.fft.fftn(x), "complex128", lambda n: [(n, n)]),
    "elements",
    lambda n: n * n,
)


def _beyond_rfft(call: Call) -> str | None:
    if call.dtype not in _SINGLE:
        obstacle = backend_of(call).own.obstacle()
        return "aclRfft1D has only single precision" + (f", and {obstacle}" if obstacle else "")
    for n in call.param("lengths"):
        if n > (_MAX_POWER_OF_TWO if n.bit_count() == 1 else _MAX_ANY_LENGTH):
            return (
                f"aclRfft1D takes lengths up to {_MAX_ANY_LENGTH}, "
                f"and powers of two up to {_MAX_POWER_OF_TWO}"
            )
    return None


def _is_one_launch(call: Call) -> bool:
    return len(call.param("axes")) == 1 and call.operands[0].ndim <= _MAX_RANK


def _rfft_arguments(call: Call) -> list[Any]:
    (n,), (axis,), norm = call.params
    pairs = (*call.result.shape, 2)
    out = Tensor(1, dt.float32, pairs, row_major(pairs))
    return [as_they_are(call)[0], n, axis, _NORM_CODES[norm], out]


def _around(x: Array, axis: int) -> Array:
    """`x` with three axes, of which `axis` is the middle one. The functions below take these."""
    return xp.reshape(x, (math.prod(x.shape[:axis]), x.shape[axis], -1))


def _half_spectrum(x: Array, n: int, norm: str) -> Array:
    return ops.RFFTN(x, (n,), (1,), norm)


def _unfolded(even: Array, odd: Array, n: int) -> Array:
    """All `n` points of `even - odd`, from the first halves of an even and an odd sequence."""
    result = empty_as(even, (even.shape[0], n, even.shape[2]))
    paired = (slice(None), slice(1, (n + 1) // 2))
    ops.ASSIGN(result[:, : n // 2 + 1], even)
    ops.ASSIGN(result[paired], even[paired] - odd[paired])
    ops.ASSIGN(result[:, n // 2 + 1 :], (even[paired] + odd[paired])[:, ::-1])
    return result


def _spectrum(x: Array, n: int, norm: str, inverse: bool) -> Array:
    """Combines the transforms of the two parts. The inverse has the sines negated."""
    if x.dtype.kind == "c":
        first, second = (_half_spectrum(part, n, norm) for part in complex_parts(x))
    else:
        first = _half_spectrum(x, n, norm)
        second = xp.zeros_like(first)
    (a, b), (c, d) = complex_parts(first), complex_parts(second)
    if inverse:
        return from_parts(_unfolded(a, -d, n), _unfolded(c, b, n))
    return from_parts(_unfolded(a, d, n), _unfolded(c, -b, n))


def _real_signal(x: Array, n: int, norm: str) -> Array:
    """The real part minus the imaginary is a Hartley transform, which is its own inverse."""
    bins = n // 2 + 1
    if x.shape[1] < bins or x.dtype.kind != "c":
        given, x = x[:, :bins], filled(x, 0, dt.complex64, (x.shape[0], bins, x.shape[2]))
        ops.ASSIGN(x[:, : given.shape[1]], given)
    real, imag = complex_parts(x[:, :bins])
    real, imag = complex_parts(_half_spectrum(_unfolded(real, imag, n), n, norm))
    return _unfolded(real, imag, n)


def _with_shape_of(x: Array, axis: int, transformed: Array) -> Array:
    return xp.reshape(transformed, (*x.shape[:axis], -1, *x.shape[axis + 1 :]))


def _fftn(x: Array, lengths: Shape, axes: Shape, norm: str, inverse: bool = False) -> Array:
    for n, axis in zip(lengths, axes, strict=True):
        x = _with_shape_of(x, axis, _spectrum(_around(x, axis), n, norm, inverse))
    return x


def _ifftn(x: Array, lengths: Shape, axes: Shape, norm: str) -> Array:
    return _fftn(x, lengths, axes, _OPPOSITE[norm], inverse=True)


def _rfftn(x: Array, lengths: Shape, axes: Shape, norm: str) -> Array:
    x = _with_shape_of(x, axes[-1], _half_spectrum(_around(x, axes[-1]), lengths[-1], norm))
    return _fftn(x, lengths[:-1], axes[:-1], norm)


def _irfftn(x: Array, lengths: Shape, axes: Shape, norm: str) -> Array:
    x = _ifftn(x, lengths[:-1], axes[:-1], norm)
    signal = _real_signal(_around(x, axes[-1]), lengths[-1], _OPPOSITE[norm])
    return _with_shape_of(x, axes[-1], signal)


def _in_steps(op: Op) -> list[Composition]:
    """Any length in single precision from aclRfft1D, and in double from products in int8 slices."""
    single = partial(transform_in_steps, op, (_MAX_ANY_LENGTH, _MAX_POWER_OF_TWO))
    double = partial(transform_in_steps, op, (_MAX_PRODUCT_LENGTH, _MAX_PRODUCT_LENGTH))
    return [
        Composition(single, lambda call: call.dtype in _SINGLE and _beyond_rfft(call) is not None),
        Composition(
            double,
            lambda call: call.dtype in (dt.float64, dt.complex128) and has_own_kernels(call),
            slower_than_host=lambda call: host_is_faster(_HOST_FIRST, call, call.size),
        ),
    ]


_UNLESS = (half_floats, _beyond_rfft)

TABLE: Table = {
    ops.RFFTN: [
        Aclnn(
            "aclRfft1D",
            _rfft_arguments,
            *_UNLESS,
            lambda call: None if _is_one_launch(call) else NOT_APPLICABLE,
        ),
        *composed(_rfftn, *_UNLESS, lambda call: NOT_APPLICABLE if _is_one_launch(call) else None),
    ],
    ops.FFTN: composed(_fftn, *_UNLESS),
    ops.IFFTN: composed(_ifftn, *_UNLESS),
    ops.IRFFTN: composed(_irfftn, *_UNLESS),
}
TABLE = {op: [*rows, *_in_steps(op)] for op, rows in TABLE.items()}
