"""Rounding to whole numbers. Integers and booleans come back unchanged."""

from __future__ import annotations

import numpy as np

from aclnn_array._core.array import Array, Operand
from aclnn_array._core.backend import Composition
from aclnn_array._core.movement import copy
from aclnn_array._core.op import Op
from aclnn_array._standard.logic import where
from aclnn_array._standard.ufuncs import of_kind, ufunc_op


def _rounding(name: str, ufunc: np.ufunc) -> Op:
    op = ufunc_op(name, ufunc)
    op.compositions.append(Composition(copy, of_kind("biu")))
    return op


CEIL = _rounding("ceil", np.ceil)
FLOOR = _rounding("floor", np.floor)
TRUNC = _rounding("trunc", np.trunc)


def ceil(x: Operand, /) -> Array:
    """Each element rounded up."""
    return CEIL(x)


def floor(x: Operand, /) -> Array:
    """Each element rounded down."""
    return FLOOR(x)


def trunc(x: Operand, /) -> Array:
    """Each element rounded toward zero."""
    return TRUNC(x)


@FLOOR.composition(of_kind("f"))
def _floor_by_ceil(x: Array) -> Array:
    return -ceil(-x)


@TRUNC.composition(of_kind("f"))
def _trunc_by_sign(x: Array) -> Array:
    return where(x < 0, ceil(x), floor(x))
