"""Logical and bitwise operations, and `where`."""

from __future__ import annotations

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.op import Cost, Kind, Op
from aclnn_array._ops.elementwise import elementwise_signature, ufunc_op


def _infer_logical(*operands: Given) -> Signature:
    return elementwise_signature(operands, *[dt.bool_] * (len(operands) + 1))


def _infer_where(condition: Given, x1: Given, x2: Given) -> Signature:
    dtype = dt.promote(x1.dtype, x2.dtype)
    return elementwise_signature((condition, x1, x2), dt.bool_, dtype, dtype, dtype)


LOGICAL_AND = Op(
    "logical_and", _infer_logical, kind=Kind.ELEMENTWISE, dtypes="b", ufunc=np.logical_and
)
LOGICAL_OR = Op(
    "logical_or", _infer_logical, kind=Kind.ELEMENTWISE, dtypes="b", ufunc=np.logical_or
)
LOGICAL_XOR = Op(
    "logical_xor", _infer_logical, kind=Kind.ELEMENTWISE, dtypes="b", ufunc=np.logical_xor
)
LOGICAL_NOT = Op(
    "logical_not", _infer_logical, kind=Kind.ELEMENTWISE, dtypes="b", ufunc=np.logical_not
)
BITWISE_AND = ufunc_op("bitwise_and", np.bitwise_and, Cost.CHEAP)
BITWISE_OR = ufunc_op("bitwise_or", np.bitwise_or, Cost.CHEAP)
BITWISE_XOR = ufunc_op("bitwise_xor", np.bitwise_xor, Cost.CHEAP)
BITWISE_INVERT = ufunc_op("bitwise_invert", np.invert, Cost.CHEAP)
WHERE = Op("where", _infer_where, kind=Kind.ELEMENTWISE, main_operand=1, widens=False)
