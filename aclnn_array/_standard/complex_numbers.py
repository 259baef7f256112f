"""The parts of complex numbers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Unpack

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand, marked_like, new_array, view
from aclnn_array._core.backend import Composition
from aclnn_array._core.layout import layout_of
from aclnn_array._core.movement import as_array, complex_parts, copy, from_parts, reinterpret
from aclnn_array._standard.ufuncs import (
    Keywords,
    Out,
    apply,
    dtype_keeping_op,
    filled,
    of_kind,
)

CONJ = dtype_keeping_op("conj")


def real(x: Operand, /) -> Array:
    """A view of the real parts."""
    x = as_array(x)
    part = complex_parts(x)[0] if x.dtype.kind == "c" else view(x, x.shape, x._layout.strides)
    return marked_like(x, part)


def imag(x: Operand, /) -> Array:
    """A view of the imaginary parts. For a real array, new zeros."""
    x = as_array(x)
    return marked_like(x, complex_parts(x)[1] if x.dtype.kind == "c" else filled(x, 0, x.dtype))


def conj(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The complex conjugate of each element. For a real array, a copy."""
    return apply(CONJ, out, keywords, x)


def on_both_parts(function: Callable[[Array], Array], z: Array) -> Array:
    """An elementwise function of floats, applied to real and imaginary parts in one call."""
    pairs = function(reinterpret(z, dt.real_part(z.dtype)))
    return new_array(pairs._buffer, layout_of(z.device, z.dtype, z.shape))


def times_i(z: Array) -> Array:
    """`z * 1j`, but exact for infinities and zeros of either sign."""
    return from_parts(-imag(z), real(z))


def over_i(z: Array) -> Array:
    """`z / 1j`, but exact for infinities and zeros of either sign."""
    return from_parts(imag(z), -real(z))


CONJ.compositions.append(Composition(copy, of_kind("biuf")))


@CONJ.composition(of_kind("c"))
def _conj_by_parts(z: Array) -> Array:
    return from_parts(real(z), -imag(z))
