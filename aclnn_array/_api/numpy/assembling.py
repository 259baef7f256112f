"""NumPy's functions that build an array from a pattern or from parts."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from aclnn_array._api.arguments import together
from aclnn_array._api.numpy.creation import array, diag
from aclnn_array._api.numpy.indexing import indices
from aclnn_array._api.standard.creation import ones, tril, zeros
from aclnn_array._api.standard.manipulation import concat, flip, tile
from aclnn_array._api.standard.statistics import cumulative_prod
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand, arrays_within
from aclnn_array._core.call import common_device
from aclnn_array._core.device import DeviceLike
from aclnn_array._core.dtypes import DTypeLike
from aclnn_array._core.movement import as_array, cast, dense
from aclnn_array._core.public import public
from aclnn_array._core.shapes import as_shape
from aclnn_array._core.transfer import default_float
from aclnn_array._ops.views import broadcast_to, reshape


@public
def resize(a: Operand, new_shape: int | Sequence[int]) -> Array:
    """A new array of this shape, filled with the elements of `a` over and over."""
    source, shape = reshape(a, -1), as_shape(new_shape)
    size = math.prod(shape)
    if not source.size or not size:
        return zeros(shape, source.dtype, device=source.device)
    return reshape(tile(source[:size], -(-size // source.size))[:size], shape)


def _depth(blocks: Any) -> int:
    if isinstance(blocks, tuple):
        raise TypeError("block arranges lists, and takes no tuple")
    if not isinstance(blocks, list):
        return 0
    depths = set(map(_depth, blocks))
    if len(depths) != 1:
        raise ValueError("the lists of block must be nested equally deep, and none may be empty")
    return depths.pop() + 1


def _leaves(blocks: Any) -> list[Any]:
    return [x for part in blocks for x in _leaves(part)] if isinstance(blocks, list) else [blocks]


@public
def block(arrays: Any) -> Array:
    """Nested lists of blocks as one array. The innermost lists join along the last axis."""
    depth, leaves = _depth(arrays), together("block", *_leaves(arrays))
    rank, remaining = max(depth, *(x.ndim for x in leaves)), iter(leaves)

    def joined(blocks: Any, depth: int) -> Array:
        if not depth:
            return array(next(remaining), copy=None, ndmin=rank)
        return concat([joined(part, depth - 1) for part in blocks], -depth)

    return joined(arrays, depth) if depth else array(leaves[0])


@public
def tri(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> Array:
    """A matrix with ones on and below diagonal `k`, and zeros above it."""
    return tril(ones((max(N, 0), max(N if M is None else M, 0)), dtype, device=device), k)


@public
def diagflat(v: Operand, k: int = 0) -> Array:
    """A matrix with the flattened `v` on diagonal `k`."""
    return diag(reshape(v, -1), k)


@public
def vander(x: Operand, N: int | None = None, increasing: bool = False) -> Array:
    """The powers of a vector as `N` columns, by default from the highest down to 0."""
    source = as_array(x)
    if source.ndim != 1:
        raise ValueError(f"vander needs a vector, not shape {source.shape}")
    count = len(source) if N is None else operator.index(N)
    source = cast(source, dt.promote(source.dtype, dt.int64))
    powers = ones((len(source), count), source.dtype, device=source.device)
    if count > 1:
        repeated = broadcast_to(source[:, None], (len(source), count - 1))
        powers[:, 1:] = cumulative_prod(repeated, 1)
    return powers if increasing else dense(flip(powers, 1))


@public
def fromfunction(
    function: Callable[..., Any],
    shape: Sequence[int],
    *,
    dtype: DTypeLike | None = None,
    like: Array | None = None,
    **kwargs: Any,
) -> Any:
    """`function` of one array of indices for each axis. It is called once."""
    device = common_device("fromfunction", arrays_within([like, *kwargs.values()]))
    grids = indices(shape, default_float() if dtype is None else dtype, device=device)
    return function(*grids, **kwargs)
