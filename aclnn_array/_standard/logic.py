"""Logical and bitwise functions, and `where`."""

from __future__ import annotations

from typing import Unpack, overload

import numpy as np

import aclnn_array as xp
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand, not_scalar
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.op import Op
from aclnn_array._standard.ufuncs import (
    Keywords,
    Out,
    apply,
    elementwise_signature,
    ufunc_op,
    with_methods,
)


def _infer_logical(*operands: Given) -> Signature:
    return elementwise_signature(operands, *[dt.bool_] * (len(operands) + 1))


def _infer_where(condition: Given, x1: Given, x2: Given) -> Signature:
    dtype = dt.promote(x1.dtype, x2.dtype)
    return elementwise_signature((condition, x1, x2), dt.bool_, dtype, dtype, dtype)


LOGICAL_AND = Op("logical_and", _infer_logical, elementwise=True)
LOGICAL_OR = Op("logical_or", _infer_logical, elementwise=True)
LOGICAL_XOR = Op("logical_xor", _infer_logical, elementwise=True)
LOGICAL_NOT = Op("logical_not", _infer_logical, elementwise=True)
BITWISE_AND = ufunc_op("bitwise_and", np.bitwise_and)
BITWISE_OR = ufunc_op("bitwise_or", np.bitwise_or)
BITWISE_XOR = ufunc_op("bitwise_xor", np.bitwise_xor)
BITWISE_INVERT = ufunc_op("bitwise_invert", np.invert)
WHERE = Op("where", _infer_where, elementwise=True, main_operand=1, widens=False)


@with_methods
def logical_and(
    x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]
) -> Array:
    """Whether both elements are true."""
    return apply(LOGICAL_AND, out, keywords, x1, x2)


@with_methods
def logical_or(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """Whether either element is true."""
    return apply(LOGICAL_OR, out, keywords, x1, x2)


def logical_xor(
    x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]
) -> Array:
    """Whether exactly one of the two elements is true."""
    return apply(LOGICAL_XOR, out, keywords, x1, x2)


def logical_not(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """Whether each element is false."""
    return apply(LOGICAL_NOT, out, keywords, x)


def bitwise_and(
    x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]
) -> Array:
    """`x1 & x2`, for integers and booleans."""
    return apply(BITWISE_AND, out, keywords, x1, x2)


def bitwise_or(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`x1 | x2`, for integers and booleans."""
    return apply(BITWISE_OR, out, keywords, x1, x2)


def bitwise_xor(
    x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]
) -> Array:
    """`x1 ^ x2`, for integers and booleans."""
    return apply(BITWISE_XOR, out, keywords, x1, x2)


def bitwise_invert(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`~x`, for integers and booleans."""
    return apply(BITWISE_INVERT, out, keywords, x)


@overload
def where(condition: Operand, x1: Operand, x2: Operand, /) -> Array: ...
@overload
def where(condition: Operand, /) -> tuple[Array, ...]: ...
def where(
    condition: Operand, x1: Operand | None = None, x2: Operand | None = None, /
) -> Array | tuple[Array, ...]:
    """Elements of `x1` where `condition` is true, and of `x2` elsewhere; alone, its `nonzero`."""
    if x1 is None or x2 is None:
        if x1 is not x2:
            raise ValueError("where takes both x1 and x2, or neither")
        return xp.nonzero(condition)
    result = WHERE(condition, x1, x2)
    return result if result._layout.shape else not_scalar(result)
