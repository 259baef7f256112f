"""Norms of vectors and matrices."""

from __future__ import annotations

import math
from typing import Literal

import aclnn_array as xp
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.backend import Plan
from aclnn_array._core.call import Call, Given, Signature
from aclnn_array._core.movement import cast, complex_parts
from aclnn_array._core.op import Op
from aclnn_array._core.shapes import Axes, as_axes
from aclnn_array._standard.factorisations import svdvals
from aclnn_array._standard.matrices import as_matrices, floating, widened
from aclnn_array._standard.reductions import normal_axes, reduction_signature
from aclnn_array._standard.ufuncs import filled


def _infer(x: Given, axes: tuple[int, ...] | None, keepdims: bool, order: float) -> Signature:
    if math.isnan(order):
        raise ValueError("the order of a norm cannot be NaN")
    if order == -math.inf and not all(x.shape[axis] for axis in as_axes(axes, len(x.shape))):
        raise ValueError("this norm is a minimum, which an empty axis does not have")
    dtype = floating(x.dtype)
    return reduction_signature(x, axes, keepdims, dtype, dt.real_part(dtype))


def _negative_power_of_empty_sum(call: Call) -> Plan | None:
    if call.operands[0].size or call.param("ord") >= 0:
        return None
    return lambda x: filled(x, math.inf, call.result.dtype, call.result.shape)


VECTOR_NORM = Op(
    "linalg.vector_norm",
    _infer,
    ["axes", "keepdims", "ord"],
    identity=0,
    shortcut=_negative_power_of_empty_sum,
)


def vector_norm(
    x: Operand, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2
) -> Array:
    """`sum(abs(x) ** ord) ** (1 / ord)` along `axis`. As in NumPy, the powers may overflow.

    Order 0 counts the non-zero elements; inf and -inf give the largest and smallest magnitude.
    """
    if isinstance(ord, str):
        raise ValueError(f"the order of a vector norm must be a number, not {ord!r}")
    return VECTOR_NORM(x, normal_axes(axis), bool(keepdims), float(ord))


def _squared_magnitudes(x: Array) -> Array:
    if x.dtype.kind != "c":
        return x * x
    real, imag = complex_parts(x)
    return real * real + imag * imag


@VECTOR_NORM.composition(lambda call: not dt.is_half(call.dtype))
def _norm_by_sums(x: Array, axes: tuple[int, ...] | None, keepdims: bool, order: float) -> Array:
    def total(terms: Array) -> Array:
        return xp.sum(terms, axes, keepdims=keepdims)

    if order == 0:
        return cast(total(x != 0), dt.real_part(x.dtype))
    if order == 1:
        return total(abs(x))
    if order == 2:
        return xp.sqrt(total(_squared_magnitudes(x)))
    if math.isinf(order):
        return (xp.max if order > 0 else xp.min)(abs(x), axis=axes, keepdims=keepdims)
    return total(abs(x) ** order) ** (1 / order)


def matrix_norm(
    x: Operand, /, *, keepdims: bool = False, ord: float | Literal["fro", "nuc"] | None = "fro"
) -> Array:
    """A norm of each matrix: "fro", "nuc", or order 1, 2 or inf with either sign.

    Orders 1, inf and 2 give the largest column sum, row sum and singular value; negated, the
    smallest. "nuc" is the sum of the singular values.
    """
    matrices = as_matrices("matrix_norm", x)
    if ord is None or ord == "fro":
        return vector_norm(matrices, axis=(-2, -1), keepdims=keepdims)
    if ord in ("nuc", 2, -2):
        values = svdvals(widened(matrices))
    elif ord in (1, -1, math.inf, -math.inf):
        values = vector_norm(widened(matrices), axis=-2 if ord in (1, -1) else -1, ord=1)
    else:
        raise ValueError(
            f"the order of a matrix norm must be 'fro', 'nuc', or 1, 2 or inf with either sign, "
            f"not {ord!r}"
        )
    norm = vector_norm(values, axis=-1, ord=1 if ord == "nuc" else ord * math.inf)
    norm = cast(norm, dt.real_part(floating(matrices.dtype)))
    return norm[..., None, None] if keepdims else norm
