"""The lower and upper triangles of matrices."""

from __future__ import annotations

import operator

from aclnn_array._core.array import Array
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.op import Kind, Op
from aclnn_array._ops.creation import iota
from aclnn_array._ops.elementwise import filled
from aclnn_array._ops.logic import WHERE


def _infer_triangle(x: Given, k: int) -> Signature:
    return Signature((x.dtype,), ((x.shape, x.dtype),))


TRIL = Op("tril", _infer_triangle, ["k"], kind=Kind.MOVEMENT, widens=False)
TRIU = Op("triu", _infer_triangle, ["k"], kind=Kind.MOVEMENT, widens=False)


def _columns_and_diagonal(x: Array, k: int) -> tuple[Array, Array]:
    """Each column's number, and for each row the column in which diagonal `k` crosses it."""
    return iota(x.shape[-1], x.device), iota(x.shape[-2], x.device)[:, None] + k


@TRIL.composition()
def _select_lower(x: Array, k: int) -> Array:
    return WHERE(operator.le(*_columns_and_diagonal(x, k)), x, filled(x, 0, x.dtype, ()))


@TRIU.composition()
def _select_upper(x: Array, k: int) -> Array:
    return WHERE(operator.ge(*_columns_and_diagonal(x, k)), x, filled(x, 0, x.dtype, ()))
