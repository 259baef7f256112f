"""Tests for NaN and infinity. Their compositions read the bits, so they are right on any device."""

from __future__ import annotations

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.dtypes import DType
from aclnn_array._core.movement import bits, complex_parts
from aclnn_array._core.op import Kind, Op
from aclnn_array._ops.elementwise import elementwise_signature, filled, of_kind


def _predicate(name: str, ufunc: np.ufunc | None, for_integers: bool, dtypes: str = "biufc") -> Op:
    """A test of each element, with the answer that integers and booleans always give."""

    def infer(x: Given) -> Signature:
        return elementwise_signature((x,), x.dtype, dt.bool_)

    op = Op(name, infer, kind=Kind.ELEMENTWISE, dtypes=dtypes, ufunc=ufunc)
    op.composition(of_kind("biu"))(lambda x: filled(x, for_integers, dt.bool_))
    return op


def bit_pattern(value: float, dtype: DType) -> int:
    """A float's bits, read as a signed integer."""
    return int(np.array(value, dtype).view(dt.signed(dtype)))


def magnitude_bits(x: Array) -> Array:
    """The bits of each float as an integer, with the sign cleared."""
    return bits(x) & np.iinfo(dt.signed(x.dtype)).max


ISNAN = _predicate("isnan", np.isnan, False)
ISINF = _predicate("isinf", np.isinf, False)
ISFINITE = _predicate("isfinite", np.isfinite, True)
ISPOSINF = _predicate("isposinf", None, False, dtypes="biuf")
ISNEGINF = _predicate("isneginf", None, False, dtypes="biuf")


@ISNAN.composition(of_kind("f"), rounds_once=True)
def _isnan_by_bits(x: Array) -> Array:
    return magnitude_bits(x) > bit_pattern(np.inf, x.dtype)


@ISINF.composition(of_kind("f"), rounds_once=True)
def _isinf_by_bits(x: Array) -> Array:
    return magnitude_bits(x) == bit_pattern(np.inf, x.dtype)


@ISFINITE.composition(of_kind("f"), rounds_once=True)
def _isfinite_by_bits(x: Array) -> Array:
    return magnitude_bits(x) < bit_pattern(np.inf, x.dtype)


@ISPOSINF.composition(of_kind("f"), rounds_once=True)
def _isposinf_by_bits(x: Array) -> Array:
    return bits(x) == bit_pattern(np.inf, x.dtype)


@ISNEGINF.composition(of_kind("f"), rounds_once=True)
def _isneginf_by_bits(x: Array) -> Array:
    return bits(x) == bit_pattern(-np.inf, x.dtype)


@ISNAN.composition(of_kind("c"))
def _isnan_by_parts(x: Array) -> Array:
    real, imag = complex_parts(x)
    return ISNAN(real) | ISNAN(imag)


@ISINF.composition(of_kind("c"))
def _isinf_by_parts(x: Array) -> Array:
    real, imag = complex_parts(x)
    return ISINF(real) | ISINF(imag)


@ISFINITE.composition(of_kind("c"))
def _isfinite_by_parts(x: Array) -> Array:
    real, imag = complex_parts(x)
    return ISFINITE(real) & ISFINITE(imag)
