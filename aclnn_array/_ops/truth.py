"""Whether all elements, or any, are true."""

from __future__ import annotations

from aclnn_array._core import dtypes as dt
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.op import Kind, Op
from aclnn_array._ops.reductions import reduction_signature


def _infer_truth(x: Given, axes: tuple[int, ...] | None, keepdims: bool) -> Signature:
    return reduction_signature(x, axes, keepdims, dt.bool_, dt.bool_)


ALL = Op("all", _infer_truth, ["axes", "keepdims"], kind=Kind.REDUCTION, dtypes="b", identity=True)
ANY = Op("any", _infer_truth, ["axes", "keepdims"], kind=Kind.REDUCTION, dtypes="b", identity=False)
