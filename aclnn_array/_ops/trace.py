"""The trace of matrices: aclnnTrace."""

from __future__ import annotations

from aclnn_array._core.array import Array
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.dtypes import DType
from aclnn_array._core.op import Kind, Op
from aclnn_array._ops.creation import diagonal_view
from aclnn_array._ops.reductions import accumulator
from aclnn_array._ops.statistics import SUM


def require_matrices(shape: tuple[int, ...]) -> None:
    if len(shape) < 2:
        raise ValueError(f"trace needs at least 2 axes, not shape {shape}")


def _infer(x: Given, dtype: DType | None) -> Signature:
    require_matrices(x.shape)
    return Signature(
        (x.dtype,), ((x.shape[:-2], accumulator(x.dtype) if dtype is None else dtype),)
    )


# Sums the main diagonal of the last two axes. Any other diagonal is the main one of a view.
TRACE = Op("linalg.trace", _infer, ["dtype"], kind=Kind.REDUCTION, widens=False, identity=0)


@TRACE.composition()
def _sum_of_diagonal(x: Array, dtype: DType | None) -> Array:
    return SUM(diagonal_view(x), (-1,), False, dtype)
