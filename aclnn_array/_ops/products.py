"""Matrix and vector products."""

from __future__ import annotations

import math

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.op import Cost, Kind, Op
from aclnn_array._core.shapes import broadcast
from aclnn_array._ops.complex_numbers import CONJ
from aclnn_array._ops.statistics import SUM

# The temporary that holds the products has at most this many elements, or an operand's size.
_PRODUCTS_AT_ONCE = 1 << 22


def _infer_matmul(x1: Given, x2: Given) -> Signature:
    left, right = x1.shape, x2.shape
    if not left or not right:
        raise ValueError("matmul needs at least one axis in each operand: use * for a scalar")
    if left[-1] != right[-2:][0]:
        raise ValueError(
            f"matmul cannot multiply shapes {left} and {right}: "
            f"rows of {left[-1]} elements meet columns of {right[-2:][0]}"
        )
    shape = broadcast(left[:-2], right[:-2]) + left[-2:-1] + right[1:][-1:]
    dtype = dt.promote(x1.dtype, x2.dtype)
    return Signature((dtype, dtype), ((shape, dtype),))


def _infer_vecdot(x1: Given, x2: Given) -> Signature:
    if x1.shape[-1] != x2.shape[-1]:
        raise ValueError(
            f"vecdot needs vectors of one length, not {x1.shape[-1]} and {x2.shape[-1]}"
        )
    dtype = dt.promote(x1.dtype, x2.dtype)
    return Signature((dtype, dtype), ((broadcast(x1.shape[:-1], x2.shape[:-1]), dtype),))


MATMUL = Op("matmul", _infer_matmul, kind=Kind.CONTRACTION, cost=Cost.EXPENSIVE, identity=0)
# Along the last axis.
VECDOT = Op("vecdot", _infer_vecdot, kind=Kind.CONTRACTION, cost=Cost.EXPENSIVE, identity=0)


def summed_products(x1: Array, x2: Array) -> Array:
    """The sum of `x1 * x2` along their last axis, a stretch at a time to bound the memory."""
    sums = math.prod(broadcast(x1.shape[:-1], x2.shape[:-1]))
    step = max(1, max(_PRODUCTS_AT_ONCE, x1.size, x2.size) // sums)

    def partial_sum(start: int) -> Array:
        stretch = (..., slice(start, start + step))
        return SUM(x1[stretch] * x2[stretch], (-1,), False, x1.dtype)

    total = partial_sum(0)
    for start in range(step, x1.shape[-1], step):
        total += partial_sum(start)
    return total


@VECDOT.composition()
def _vecdot_by_sums(x1: Array, x2: Array) -> Array:
    return summed_products(CONJ(x1) if x1.dtype.kind == "c" else x1, x2)
