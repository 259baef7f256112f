"""Running sums and products."""

from __future__ import annotations

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.backend import Composition
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.dtypes import DType, DTypeLike
from aclnn_array._core.movement import ASSIGN, empty_as
from aclnn_array._core.op import Op
from aclnn_array._core.shapes import as_axis
from aclnn_array._standard.joining import along, resized
from aclnn_array._standard.reductions import accumulator, with_accumulator
from aclnn_array._standard.summation import is_long_scan, scan_in_blocks
from aclnn_array._standard.ufuncs import of_kind


def _infer_scan(x: Given, axis: int, dtype: DType | None) -> Signature:
    result = accumulator(x.dtype) if dtype is None else dtype
    return Signature((result,), ((x.shape, result),))


def _scan_op(name: str, identity: int) -> Op:
    """Its `axis` is valid and not negative."""
    op = Op(name, _infer_scan, ["axis", "dtype"], identity=identity)
    op.compositions.append(Composition(lambda x, axis, _: op(x, axis, dt.int64) != 0, of_kind("b")))
    return op


CUMULATIVE_SUM = _scan_op("cumulative_sum", 0)
CUMULATIVE_PROD = _scan_op("cumulative_prod", 1)


@CUMULATIVE_SUM.composition(is_long_scan)
def _running_sum_in_blocks(x: Array, axis: int, _: object) -> Array:
    return scan_in_blocks(CUMULATIVE_SUM, x, axis)


def cumulative_sum(
    x: Operand,
    /,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    *,
    include_initial: bool = False,
) -> Array:
    """Running sums along `axis`, in the dtype of `sum`. `include_initial` puts a 0 first."""
    return _scan(CUMULATIVE_SUM, x, axis, dtype, include_initial)


def cumulative_prod(
    x: Operand,
    /,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    *,
    include_initial: bool = False,
) -> Array:
    """Running products along `axis`, in the dtype of `prod`. `include_initial` puts a 1 first."""
    return _scan(CUMULATIVE_PROD, x, axis, dtype, include_initial)


def _scan(
    op: Op, x: Operand, axis: int | None, dtype: DTypeLike | None, include_initial: bool
) -> Array:
    x, dtype = with_accumulator(x, dtype)
    if axis is None and x.ndim > 1:
        raise ValueError(f"{op.name} needs an axis for an array of shape {x.shape}")
    x = x if x.ndim else x[None]
    axis = 0 if axis is None else as_axis(axis, x.ndim)
    running = op(x, axis, dtype)
    if not include_initial:
        return running
    result = empty_as(running, resized(x.shape, axis, x.shape[axis] + 1))
    ASSIGN(result[along(axis, slice(1))], op.identity)
    ASSIGN(result[along(axis, slice(1, None))], running)
    return result
