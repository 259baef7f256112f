"""Logical and bitwise functions, and `where`."""

from __future__ import annotations

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.op import Op
from aclnn_array._standard.ufuncs import elementwise_signature, ufunc_op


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


def logical_and(x1: Operand, x2: Operand, /) -> Array:
    """Whether both elements are true."""
    return LOGICAL_AND(x1, x2)


def logical_or(x1: Operand, x2: Operand, /) -> Array:
    """Whether either element is true."""
    return LOGICAL_OR(x1, x2)


def logical_xor(x1: Operand, x2: Operand, /) -> Array:
    """Whether exactly one of the two elements is true."""
    return LOGICAL_XOR(x1, x2)


def logical_not(x: Operand, /) -> Array:
    """Whether each element is false."""
    return LOGICAL_NOT(x)


def bitwise_and(x1: Operand, x2: Operand, /) -> Array:
    """`x1 & x2`, for integers and booleans."""
    return BITWISE_AND(x1, x2)


def bitwise_or(x1: Operand, x2: Operand, /) -> Array:
    """`x1 | x2`, for integers and booleans."""
    return BITWISE_OR(x1, x2)


def bitwise_xor(x1: Operand, x2: Operand, /) -> Array:
    """`x1 ^ x2`, for integers and booleans."""
    return BITWISE_XOR(x1, x2)


def bitwise_invert(x: Operand, /) -> Array:
    """`~x`, for integers and booleans."""
    return BITWISE_INVERT(x)


def where(condition: Operand, x1: Operand, x2: Operand, /) -> Array:
    """Elements of `x1` where `condition` is true, and of `x2` elsewhere."""
    return WHERE(condition, x1, x2)
