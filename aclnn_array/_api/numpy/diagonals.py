"""Diagonals and triangles of matrices."""

from __future__ import annotations

import operator

import numpy as np

from aclnn_array._api.arguments import together
from aclnn_array._api.conversion import asarray
from aclnn_array._api.standard.creation import arange, eye, zeros
from aclnn_array._api.standard.manipulation import moveaxis, tile
from aclnn_array._core.array import Array, Operand, view
from aclnn_array._core.device import DeviceLike
from aclnn_array._core.dtypes import DTypeLike
from aclnn_array._core.movement import ASSIGN, as_array
from aclnn_array._core.public import public
from aclnn_array._ops.creation import diagonal_view
from aclnn_array._ops.views import reshape


@public
def diagonal(a: Operand, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """A writable view of a diagonal of two axes, which becomes the last axis."""
    x = as_array(a)
    if x.ndim < 2:
        raise ValueError(f"diagonal needs at least 2 axes, not shape {x.shape}")
    return diagonal_view(moveaxis(x, (axis1, axis2), (-2, -1)), offset)


@public
def diag(v: Operand, k: int = 0) -> Array:
    """A view of diagonal `k` of a matrix, or a matrix with a vector on that diagonal."""
    x, k = as_array(v), operator.index(k)
    if x.ndim == 2:
        return diagonal_view(x, k)
    if x.ndim != 1:
        raise ValueError(f"diag needs a vector or a matrix, not shape {x.shape}")
    result = zeros((x.size + abs(k),) * 2, x.dtype, device=x.device)
    ASSIGN(diagonal_view(result, k), x)
    return result


@public
def identity(n: int, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None) -> Array:
    """The identity matrix."""
    return eye(n, dtype=dtype, device=device)


@public
def fill_diagonal(a: Array, val: Operand) -> None:
    """Store `val`, repeated as needed, where all the indices of `a` are equal."""
    if type(a) is not Array:
        raise TypeError(f"fill_diagonal writes to an array of ours, not to {type(a).__name__}")
    if a.ndim < 2 or (a.ndim > 2 and len(set(a.shape)) > 1):
        raise ValueError(f"fill_diagonal needs a matrix or axes of one length, not {a.shape}")
    line = view(a, (min(a.shape),), (sum(a._layout.strides),))
    if isinstance(val, int | float | complex):
        line[...] = val
    elif (values := reshape(together("fill_diagonal", a, val)[1], -1)).size:
        line[...] = tile(values, -(-line.size // values.size))[: line.size]


@public
def triu_indices(
    n: int, k: int = 0, m: int | None = None, *, device: DeviceLike | None = None
) -> tuple[Array, ...]:
    """The rows and columns of an n-by-m matrix from diagonal `k` up, made on the host."""
    return tuple(asarray(index, device=device) for index in np.triu_indices(n, k, m))


@public
def tril_indices(
    n: int, k: int = 0, m: int | None = None, *, device: DeviceLike | None = None
) -> tuple[Array, ...]:
    """The rows and columns of an n-by-m matrix from diagonal `k` down, made on the host."""
    return tuple(asarray(index, device=device) for index in np.tril_indices(n, k, m))


@public
def diag_indices(n: int, ndim: int = 2, *, device: DeviceLike | None = None) -> tuple[Array, ...]:
    """The indices of the main diagonal of an array with `ndim` axes of length `n`."""
    return (arange(operator.index(n), device=device),) * ndim
