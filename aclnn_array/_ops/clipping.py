"""The larger or smaller of two elements, and `clip`. All but `fmax` and `fmin` keep a NaN."""

from __future__ import annotations

from typing import Any

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.movement import complex_parts
from aclnn_array._core.op import Cost, Kind, Op
from aclnn_array._ops.classification import ISNAN
from aclnn_array._ops.comparison import GREATER, GREATER_EQUAL, LESS, LESS_EQUAL
from aclnn_array._ops.elementwise import elementwise_signature, of_kind, ufunc_op
from aclnn_array._ops.logic import LOGICAL_AND, LOGICAL_OR, WHERE


def _extreme(name: str, ufunc: np.ufunc, beats: Op, yields_to: Op) -> Op:
    op = ufunc_op(name, ufunc, Cost.CHEAP)

    @op.composition(of_kind("iuf"), takes_scalars=True, rounds_once=True)
    def by_order(x1: Any, x2: Any) -> Array:
        # Against a scalar that is a number, one comparison can let the array's NaN through.
        if type(x2) is not Array and x2 == x2:
            return WHERE(yields_to(x1, x2), x2, x1)
        if type(x1) is not Array and x1 == x1:
            return WHERE(beats(x1, x2), x1, x2)
        if type(x1) is not Array:
            return by_order(x2, x1)
        wins = beats(x1, x2)
        return WHERE(wins | ISNAN(x1) if dt.kind(x1.dtype) == "f" else wins, x1, x2)

    return op


def _extreme_of_numbers(name: str, ufunc: np.ufunc, plain: Op, beats: Op) -> Op:
    op = ufunc_op(name, ufunc, Cost.CHEAP)
    op.composition(of_kind("biu"), takes_scalars=True)(plain)

    @op.composition(of_kind("f"), rounds_once=True)
    def by_order(x1: Array, x2: Array) -> Array:
        return WHERE(beats(x1, x2) | ISNAN(x2), x1, x2)

    @op.composition(of_kind("c"))
    def by_parts(x1: Array, x2: Array) -> Array:
        (real1, imag1), (real2, imag2) = complex_parts(x1), complex_parts(x2)
        wins = WHERE(real1 == real2, beats(imag1, imag2), beats(real1, real2))
        return WHERE((wins & ~ISNAN(imag1)) | ISNAN(x2), x1, x2)

    return op


def _infer_clip(*operands: Given) -> Signature:
    return elementwise_signature(operands, *[dt.promote(*(x.dtype for x in operands))] * 4)


MAXIMUM = _extreme("maximum", np.maximum, GREATER, LESS_EQUAL)
MINIMUM = _extreme("minimum", np.minimum, LESS, GREATER_EQUAL)
FMAX = _extreme_of_numbers("fmax", np.fmax, MAXIMUM, GREATER_EQUAL)
FMIN = _extreme_of_numbers("fmin", np.fmin, MINIMUM, LESS_EQUAL)
CLIP = Op("clip", _infer_clip, kind=Kind.ELEMENTWISE)


MAXIMUM.composition(of_kind("b"))(LOGICAL_OR)
MINIMUM.composition(of_kind("b"))(LOGICAL_AND)


@CLIP.composition(takes_scalars=True, rounds_once=True)
def _clip_by_extremes(x: Array, low: Any, high: Any) -> Array:
    return MINIMUM(MAXIMUM(x, low), high)
