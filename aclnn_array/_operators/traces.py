"""`trace` and `linalg.trace`: aclnnTrace."""

from __future__ import annotations

import operator

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.dtypes import DType, DTypeLike
from aclnn_array._core.foreign import any_dask_array
from aclnn_array._core.movement import as_array
from aclnn_array._core.op import Op
from aclnn_array._core.shapes import as_axes
from aclnn_array._operators.chunks import MARK, lazily
from aclnn_array._standard.creation import diagonal_view, from_diagonal
from aclnn_array._standard.data_types import convertible
from aclnn_array._standard.manipulation import permute_dims
from aclnn_array._standard.reductions import accumulator
from aclnn_array._standard.statistics import SUM


def _require_matrices(shape: tuple[int, ...]) -> None:
    if len(shape) < 2:
        raise ValueError(f"trace needs at least 2 axes, not shape {shape}")


def _infer(x: Given, dtype: DType | None) -> Signature:
    _require_matrices(x.shape)
    return Signature(
        (x.dtype,), ((x.shape[:-2], accumulator(x.dtype) if dtype is None else dtype),)
    )


# Sums the main diagonal of the last two axes. Any other diagonal is the main one of a view.
TRACE = Op("linalg.trace", _infer, ["dtype"], widens=False, identity=0)


def stacked_trace(x: Operand, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> Array:
    """The sum along a diagonal of each matrix in the last two axes. Dtypes are those of `sum`."""
    if hasattr(x, MARK) and any_dask_array(x):
        return lazily("trace", x, offset, -2, -1, dtype)
    if type(offset) is not int or offset:
        x = as_array(x)
        _require_matrices(x.shape)
        x = from_diagonal(x, operator.index(offset))
    if dtype is not None:
        dtype = dt.as_dtype(dtype)
        x = convertible(as_array(x), dtype)
    return TRACE(x, dtype)


def trace(
    x: Operand, /, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DTypeLike | None = None
) -> Array:
    """The sum along a diagonal of `axis1` and `axis2`, by default the first two, as in NumPy."""
    if hasattr(x, MARK) and any_dask_array(x):
        return lazily("trace", x, offset, axis1, axis2, dtype)
    source = x if type(x) is Array else as_array(x)
    if source._layout.ndim != 2 or axis1 != 0 or axis2 != 1:
        _require_matrices(source.shape)
        pair = as_axes((axis1, axis2), source.ndim)
        source = permute_dims(source, [i for i in range(source.ndim) if i not in pair] + [*pair])
    return stacked_trace(source, offset=offset, dtype=dtype)


@TRACE.composition()
def _sum_of_diagonal(x: Array, dtype: DType | None) -> Array:
    return SUM(diagonal_view(x), (-1,), False, dtype)
