"""NumPy's linear algebra: its products, and what `numpy.linalg` adds to the standard."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from aclnn_array._api.arguments import together
from aclnn_array._api.core_operators import inv
from aclnn_array._api.keywords import with_keywords
from aclnn_array._api.standard import linalg, statistics, utility
from aclnn_array._api.standard.elementwise import isnan, square
from aclnn_array._api.standard.linalg import matrix_norm, svd, vector_norm
from aclnn_array._api.standard.linear_algebra import tensordot, vecdot
from aclnn_array._api.standard.manipulation import moveaxis
from aclnn_array._api.standard.searching import where
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand, as_scalar
from aclnn_array._core.errors import UnsupportedFormError
from aclnn_array._core.movement import as_array, cast, dense, empty_as
from aclnn_array._core.public import public
from aclnn_array._core.shapes import Axes, as_axes, reduced
from aclnn_array._ops.matrices import conjugated, floating, widened
from aclnn_array._ops.views import reshape


@public
def dot(a: Operand, b: Operand, *rest: Any, **more: Any) -> Array:
    """The sum of products over the last axis of `a` and the second last, or only, axis of `b`."""
    if rest or more:
        return with_keywords(dot, locals())
    if type(a) is Array and type(b) is Array and a._layout.device is b._layout.device:
        first, second = a, b
    else:
        first, second = together("dot", a, b)
    left, right = first._layout, second._layout
    if not left.ndim or not right.ndim:
        return first * second
    if left.shape[-1] != right.shape[-2 if right.ndim > 1 else 0]:
        raise ValueError(f"dot got shapes {left.shape} and {right.shape}, which are not aligned")
    return first.__matmul__(second) if right.ndim <= 2 else tensordot(first, second, (-1, -2))


@public
def inner(a: Operand, b: Operand, /) -> Array:
    """The sum of products over the last axis of each. Nothing is conjugated."""
    first, second = together("inner", a, b)
    if not first.ndim or not second.ndim:
        return first * second
    return as_scalar(tensordot(first, second, (-1, -1)))


@public
def vdot(a: Operand, b: Operand, /) -> Array:
    """The dot product of the flattened arrays, with `a` conjugated."""
    return vecdot(*(reshape(x, -1) for x in together("vdot", a, b)))


@public
def outer(a: Operand, b: Operand, *rest: Any, **more: Any) -> Array:
    """The matrix of products of the elements of the flattened arrays."""
    if rest or more:
        return with_keywords(outer, locals())
    return linalg.outer(*(reshape(x, -1) for x in together("outer", a, b)))


@public
def cross(
    a: Operand,
    b: Operand,
    axisa: int = -1,
    axisb: int = -1,
    axisc: int = -1,
    axis: int | None = None,
) -> Array:
    """The cross product of 3-element vectors. `axis` stands for that of `a`, `b` and the result."""
    axisa, axisb, axisc = (axisa, axisb, axisc) if axis is None else (axis,) * 3
    first, second = together("cross", a, b)
    if not first.ndim or not second.ndim:
        raise ValueError("cross needs vectors, not a 0-d array")
    first, second = moveaxis(first, axisa, -1), moveaxis(second, axisb, -1)
    if {first.shape[-1], second.shape[-1]} in ({2}, {2, 3}):
        raise UnsupportedFormError("cross needs vectors of length 3, not 2")
    return dense(moveaxis(linalg.cross(first, second), -1, axisc))


@public
def kron(a: Operand, b: Operand) -> Array:
    """The Kronecker product: a copy of `b` scaled by each element of `a`."""
    first, second = together("kron", a, b)
    rank = max(first.ndim, second.ndim)
    blocks, block = ((1,) * (rank - x.ndim) + x.shape for x in (first, second))
    left = reshape(first, [length for n in blocks for length in (n, 1)])
    right = reshape(second, [length for n in block for length in (1, n)])
    return reshape(left * right, [m * n for m, n in zip(blocks, block, strict=True)])


@public(module="linalg")
def norm(x: Operand, ord: Any = None, axis: Axes = None, keepdims: bool = False) -> Array:
    """`vector_norm` over one axis and `matrix_norm` over two. By default, that of all elements."""
    source = as_array(x)
    axes = as_axes(axis, source.ndim)
    if ord is None and axis is None:
        return vector_norm(source, keepdims=keepdims)
    if len(axes) == 1:
        return vector_norm(source, axis=axes, keepdims=keepdims, ord=2 if ord is None else ord)
    if len(axes) != 2:
        raise ValueError(f"a norm is over one axis or two, not {len(axes)}")
    norms = matrix_norm(moveaxis(source, axes, (-2, -1)), ord="fro" if ord == "f" else ord)
    return reshape(norms, reduced(source.shape, axes, keepdims))


@public(module="linalg")
def lstsq(a: Operand, b: Operand, rcond: float | None = None) -> tuple[Array, Array, Array, Array]:
    """The shortest `x` that minimises `b - a @ x`, the residuals, the rank and the singular values.

    As in NumPy, it works in double precision, and the residuals are empty unless `a` is tall and of
    full rank. For a tall `a`, finding that out is a wait. Non-finite input gives NaN.
    """
    matrix, given = together("lstsq", a, b)
    if matrix.ndim != 2 or given.ndim not in (1, 2) or len(matrix) != len(given):
        raise LinAlgError(
            "lstsq needs a matrix, and a vector or matrix with as many rows: "
            f"got shapes {matrix.shape} and {given.shape}"
        )
    dtype = dt.promote(floating(matrix.dtype), floating(given.dtype))
    work, real = dt.promote(dtype, dt.float64), dt.real_part(dtype)
    matrix, sides = cast(matrix, work), cast(given if given.ndim == 2 else given[:, None], work)
    rows, columns = matrix.shape
    eps = float(np.finfo(work).eps)
    cutoff = eps * max(rows, columns) if rcond is None else float(rcond)
    u, values, vh = svd(matrix, full_matrices=False)
    # LAPACK takes its rounding unit for any cutoff outside (0, 1).
    kept = values > values[:1] * (cutoff if 0 < cutoff < 1 else eps / 2)
    reciprocals = where(kept, 1 / where(kept, values, 1), 0)
    solution = conjugated(vh).T @ (reciprocals[:, None] * (conjugated(u).T @ sides))
    rank = statistics.sum(kept, dtype=dt.int32)
    residuals = empty_as(matrix, (0,), real)
    if rows > columns and int(rank) == columns:
        residuals = cast(statistics.sum(square(abs(sides - matrix @ solution)), 0), real)
    solution = cast(solution if given.ndim == 2 else solution[:, 0], dtype)
    return solution, residuals, rank, cast(values, real)


@public(module="linalg")
def multi_dot(arrays: Sequence[Operand], *rest: Any, **more: Any) -> Array:
    """The product of matrices, in the cheapest order. The first and last may be vectors."""
    if rest or more:
        return with_keywords(multi_dot, locals())
    given = together("multi_dot", *arrays)
    if len(given) < 2:
        raise ValueError(f"multi_dot needs at least two arrays, not {len(given)}")
    if len(given) == 2:
        return dot(*given)
    first, *inner, last = given
    if any(x.ndim != 2 for x in inner) or not {first.ndim, last.ndim} <= {1, 2}:
        raise LinAlgError(f"multi_dot needs matrices, not shapes {[x.shape for x in given]}")
    sizes = [len(first) if first.ndim == 2 else 1, *map(len, given[1:])]
    sizes.append(last.shape[1] if last.ndim == 2 else 1)

    @cache
    def cheapest(start: int, stop: int) -> tuple[int, int]:
        """The cost of multiplying `given[start:stop]`, and where to split it."""
        ends = sizes[start] * sizes[stop]
        splits = range(start + 1, stop)
        costs = (cheapest(start, k)[0] + cheapest(k, stop)[0] + ends * sizes[k] for k in splits)
        return min(zip(costs, splits, strict=True), default=(0, start))

    def product(start: int, stop: int) -> Array:
        split = cheapest(start, stop)[1]
        return given[start] if split == start else product(start, split) @ product(split, stop)

    return product(0, len(given))


@public(module="linalg")
def cond(x: Operand, p: Any = None) -> Array:
    """The condition number of each matrix in a norm of `matrix_norm`, by default 2."""
    matrices = linalg.as_matrices("cond", x, square=p not in (None, 2, -2))
    if 0 in matrices.shape[-2:]:
        raise LinAlgError("cond is not defined for empty matrices")
    wide = widened(matrices)
    with np.errstate(all="ignore"):
        if p in (None, 2, -2):
            values = linalg.svdvals(wide)
            ratio = (
                values[..., -1] / values[..., 0] if p == -2 else values[..., 0] / values[..., -1]
            )
        else:
            ratio = matrix_norm(wide, ord=p) * matrix_norm(inv(wide, check=False), ord=p)
    is_singular = isnan(ratio) & ~utility.any(isnan(wide), (-2, -1))
    ratio = where(is_singular, math.inf, ratio)
    return as_scalar(cast(ratio, dt.real_part(floating(matrices.dtype))))
