"""`isposinf` and `isneginf`: aclnnIsPosInf and aclnnIsNegInf."""

from __future__ import annotations

import math
from typing import Unpack

from aclnn_array._core.array import Array, Operand
from aclnn_array._core.foreign import any_dask_array
from aclnn_array._core.movement import bits
from aclnn_array._operators.chunks import MARK, lazily
from aclnn_array._standard.classification import bit_pattern, predicate
from aclnn_array._standard.ufuncs import Keywords, Out, apply, of_kind

ISPOSINF = predicate("isposinf", False, kinds="biuf")
ISNEGINF = predicate("isneginf", False, kinds="biuf")


def isposinf(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """Whether each element is positive infinity. Complex input is a TypeError."""
    if hasattr(x, MARK) and any_dask_array(x):
        return lazily("elementwise", isposinf, x, out=out, **keywords)
    return apply(ISPOSINF, out, keywords, x)


def isneginf(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """Whether each element is negative infinity. Complex input is a TypeError."""
    if hasattr(x, MARK) and any_dask_array(x):
        return lazily("elementwise", isneginf, x, out=out, **keywords)
    return apply(ISNEGINF, out, keywords, x)


@ISPOSINF.composition(of_kind("f"))
def _isposinf_by_bits(x: Array) -> Array:
    return bits(x) == bit_pattern(math.inf, x.dtype)


@ISNEGINF.composition(of_kind("f"))
def _isneginf_by_bits(x: Array) -> Array:
    return bits(x) == bit_pattern(-math.inf, x.dtype)
