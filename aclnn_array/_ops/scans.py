"""Running sums and products."""

from __future__ import annotations

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.dtypes import DType
from aclnn_array._core.op import Kind, Op
from aclnn_array._ops.elementwise import of_kind
from aclnn_array._ops.reductions import accumulator
from aclnn_array._ops.summation import is_long_scan, scan_in_blocks


def _infer_scan(x: Given, axis: int, dtype: DType | None) -> Signature:
    result = accumulator(x.dtype) if dtype is None else dtype
    return Signature((result,), ((x.shape, result),))


def _scan_op(name: str, identity: int) -> Op:
    """Its `axis` is valid and not negative."""
    op = Op(name, _infer_scan, ["axis", "dtype"], kind=Kind.SCAN, identity=identity)
    op.composition(of_kind("b"))(lambda x, axis, _: op(x, axis, dt.int64) != 0)
    return op


CUMULATIVE_SUM = _scan_op("cumulative_sum", 0)
CUMULATIVE_PROD = _scan_op("cumulative_prod", 1)


@CUMULATIVE_SUM.composition(is_long_scan)
def _running_sum_in_blocks(x: Array, axis: int, _: object) -> Array:
    return scan_in_blocks(CUMULATIVE_SUM, x, axis)
