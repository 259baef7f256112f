"""Matrix and vector products."""

from __future__ import annotations

import math
from collections.abc import Callable

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, permuted
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.movement import dense
from aclnn_array._core.op import Cost, Kind, Op
from aclnn_array._core.shapes import Shape, broadcast
from aclnn_array._ops.complex_numbers import CONJ
from aclnn_array._ops.statistics import SUM
from aclnn_array._ops.views import reshape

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
    shape = left[-2:-1] + right[1:][-1:]
    if len(left) > 2 or len(right) > 2:
        shape = broadcast(left[:-2], right[:-2]) + shape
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


def as_matrices(x1: Array, x2: Array) -> tuple[Array, Array, Shape]:
    """Vectors as a row and a column, and the shape of the product as `matmul` gives it."""
    shape = broadcast(x1.shape[:-2], x2.shape[:-2]) + x1.shape[-2:-1] + x2.shape[1:][-1:]
    return x1[None] if x1.ndim == 1 else x1, x2[:, None] if x2.ndim == 1 else x2, shape


def as_one_stack(multiply: Callable[[Array, Array], Array], x1: Array, x2: Array) -> Array:
    """`x1 @ x2`, by a function that gives `left.mT @ right` for two stacks of one length.

    Batch axes that only one operand has become more of its rows or columns, so nothing is repeated.
    """
    x1, x2, shape = as_matrices(x1, x2)
    rank = max(x1.ndim, x2.ndim) - 2
    x1, x2 = (x[(None,) * (rank + 2 - x.ndim)] for x in (x1, x2))
    shared = [i for i in range(rank) if x1.shape[i] == x2.shape[i]]
    first, second = (
        [i for i in range(rank) if x.shape[i] > y.shape[i]] for x, y in ((x1, x2), (x2, x1))
    )
    stack = (math.prod(x1.shape[i] for i in shared), x1.shape[-1], -1)
    left = reshape(permuted(x1, (*shared, *second, rank + 1, *first, rank)), stack)
    right = reshape(permuted(x2, (*shared, *first, rank, *second, rank + 1)), stack)
    order = [*shared, *first, rank, *second, rank + 1]
    lengths = (*broadcast(x1.shape[:-2], x2.shape[:-2]), x1.shape[-2], x2.shape[-1])
    product = reshape(multiply(left, right), [lengths[i] for i in order])
    return reshape(dense(permuted(product, [*map(order.index, range(rank + 2))])), shape)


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
