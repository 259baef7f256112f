"""The parts of complex numbers."""

from __future__ import annotations

from collections.abc import Callable

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, new_array
from aclnn_array._core.layout import layout_of
from aclnn_array._core.movement import complex_parts, copy, from_parts, reinterpret
from aclnn_array._ops.elementwise import dtype_keeping_op, of_kind

CONJ = dtype_keeping_op("conj")


def on_both_parts(function: Callable[[Array], Array], z: Array) -> Array:
    """An elementwise function of floats, applied to real and imaginary parts in one call."""
    pairs = function(reinterpret(z, dt.real_part(z.dtype)))
    return new_array(pairs._buffer, layout_of(z.device, z.dtype, pairs.shape[:-1]))


def times_i(z: Array) -> Array:
    """`z * 1j`, but exact for infinities and zeros of either sign."""
    re, im = complex_parts(z)
    return from_parts(-im, re)


def over_i(z: Array) -> Array:
    """`z / 1j`, but exact for infinities and zeros of either sign."""
    re, im = complex_parts(z)
    return from_parts(im, -re)


CONJ.composition(of_kind("biuf"), rounds_once=True)(copy)


@CONJ.composition(of_kind("c"))
def _conj_by_parts(z: Array) -> Array:
    re, im = complex_parts(z)
    return from_parts(re, -im)
