"""The five operators on Dask's arrays. Each result is a Dask array, and nothing is computed.

Each function is given the operator itself, to run on the chunks.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.array.core import elemwise

from aclnn_array._api.conversion import asarray
from aclnn_array._api.protocols.dask_hooks import install_local_hooks
from aclnn_array._api.standard.creation import empty
from aclnn_array._api.standard.data_types import astype
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import SCALAR_TYPES, Array
from aclnn_array._core.call import Given
from aclnn_array._core.callers import warn
from aclnn_array._core.dtypes import DType, DTypeLike
from aclnn_array._core.errors import PerformanceWarning
from aclnn_array._ops.inverse import square_batch
from aclnn_array._ops.views import reshape

install_local_hooks()

#: An operator on our own arrays.
_Eager = Callable[..., Array]


def _chunked(x: Any) -> Any:
    if isinstance(x, da.Array):
        return x
    return da.from_array(x if type(x) is Array else np.asarray(x), chunks=-1)


def _sample(x: Any) -> Any:
    """An empty operand of the same dtype, from which the eager function gives dtypes and errors."""
    return x if isinstance(x, SCALAR_TYPES) else empty((0, 0), dtype=x.dtype, device="cpu")


def _with_meta(result: Any, dtype: DType, *operands: Any) -> Array:
    """A Dask array, typed as the array that it stands in for.

    Dask's own guess at the meta fails for operands whose metas are on two devices.
    """
    metas = [x._meta for x in operands if type(getattr(x, "_meta", None)) is Array]
    meta = empty((0,) * result.ndim, dtype=dtype, device=metas[0].device if metas else None)
    chunked: Array = da.Array(result.dask, result.name, result.chunks, meta=meta)
    return chunked


def elementwise(function: _Eager, *operands: Any, **keywords: Any) -> Array:
    if keywords.pop("out") is not None or "where" in keywords:
        raise TypeError(f"{function.__name__} takes no `out` or `where` with a Dask array")
    given = [x if isinstance(x, SCALAR_TYPES) else _chunked(x) for x in operands]
    bound = partial(function, **keywords)
    dtype = bound(*map(_sample, given)).dtype
    return _with_meta(elemwise(bound, *given, dtype=dtype), dtype, *given)


def _require_lengths(name: str, *lengths: float) -> None:
    if any(map(math.isnan, lengths)):
        raise ValueError(f"{name} needs the sizes of the chunks: call compute_chunk_sizes() first")


def _blocks_equal(function: _Eager, x1: Any, x2: Any, equal_nan: bool) -> Array:
    return reshape(function(x1, x2, equal_nan=equal_nan), (1,) * np.ndim(x1))


def array_equal(function: _Eager, x1: Any, x2: Any, equal_nan: bool) -> Array:
    x1, x2 = _chunked(x1), _chunked(x2)
    _require_lengths("array_equal", *x1.shape, *x2.shape)
    meta = function(_sample(x1), _sample(x2))
    if x1.shape != x2.shape:
        same = da.zeros((), dtype=bool, meta=np.empty(())).map_blocks(asarray, meta=meta)
        return _with_meta(same, dt.bool_, x1, x2)
    axes = tuple(range(x1.ndim))
    blocks = da.blockwise(
        *(partial(_blocks_equal, function), axes, x1, axes, x2, axes),
        token="blocks_equal",
        equal_nan=equal_nan,
        adjust_chunks=dict.fromkeys(axes, 1),
        meta=meta,
    )
    return _with_meta(blocks.all(), dt.bool_, x1, x2)


def _widened(block: Any, dtype: DType, wide: DType) -> Array:
    return astype(astype(asarray(block), dtype, copy=False), wide, copy=False)


def trace(
    function: _Eager, x: Any, offset: int, axis1: int, axis2: int, dtype: DTypeLike | None
) -> Array:
    """Only the chunks that the diagonal passes through are computed."""
    _require_lengths("trace", *x.shape)
    model = empty((0,) * x.ndim, dtype=x.dtype, device="cpu")
    result = function(model, offset, axis1, axis2, dtype).dtype
    wide = dt.widened(result)  # So that the sum is rounded once.
    diagonal = da.diagonal(x, operator.index(offset), axis1, axis2)
    terms = diagonal.map_blocks(_widened, result, wide, meta=astype(model, wide))
    return _with_meta(terms.sum(axis=-1, dtype=wide).astype(result), result, x)


def inv(function: _Eager, x: Any, check: bool) -> Array:
    """A card inverts whole matrices, so a stack is divided only along its batch axes."""
    _require_lengths("inv", *x.shape[-2:])
    batch, dtype = square_batch("inv", Given(x.shape, dt.as_dtype(x.dtype)))
    if x.numblocks[-2:] != (1, 1):
        if math.prod(batch) == 1:
            warn(
                f"inv joins the {x.npartitions} chunks of this matrix on one worker. "
                "Pass x.rechunk(-1) to mean it",
                PerformanceWarning,
            )
        # As many matrices to a chunk as keep it near its old size.
        limit = max(1, math.prod(x.chunksize) * x.itemsize)
        x = x.rechunk((*["auto"] * len(batch), -1, -1), block_size_limit=limit, method="tasks")
    meta = empty(0, dtype=dtype, device="cpu")
    return _with_meta(x.map_blocks(function, check=check, meta=meta), dtype, x)
