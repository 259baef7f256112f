"""The functions of `numpy.linalg` that the standard lacks."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

import aclnn_array as xp
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.movement import as_array, cast, empty_as
from aclnn_array._core.shapes import Axes, as_axes, reduced
from aclnn_array._extensions.operands import together
from aclnn_array._standard.factorisations import svd
from aclnn_array._standard.matrices import conjugated, floating
from aclnn_array._standard.norms import matrix_norm, vector_norm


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
    norms = matrix_norm(xp.moveaxis(source, axes, (-2, -1)), ord="fro" if ord == "f" else ord)
    return xp.reshape(norms, reduced(source.shape, axes, keepdims))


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
    reciprocals = xp.where(kept, 1 / xp.where(kept, values, 1), 0)
    solution = conjugated(vh).T @ (reciprocals[:, None] * (conjugated(u).T @ sides))
    rank = xp.sum(kept, dtype=dt.int32)
    residuals = empty_as(matrix, (0,), real)
    if rows > columns and int(rank) == columns:
        residuals = cast(xp.sum(xp.square(abs(sides - matrix @ solution)), 0), real)
    solution = cast(solution if given.ndim == 2 else solution[:, 0], dtype)
    return solution, residuals, rank, cast(values, real)
