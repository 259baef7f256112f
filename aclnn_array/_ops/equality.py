"""Whether two arrays are equal: aclnnEqual."""

from __future__ import annotations

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array
from aclnn_array._core.backend import Plan
from aclnn_array._core.call import Call, Given, Signature
from aclnn_array._core.op import Kind, Op
from aclnn_array._ops.classification import ISNAN
from aclnn_array._ops.elementwise import filled
from aclnn_array._ops.truth import ALL


def _infer(x1: Given, x2: Given, equal_nan: bool) -> Signature:
    dtypes = dt.ufunc_loop("array_equal", np.equal, [x1.dtype, x2.dtype])[:2]
    return Signature(dtypes, (((), dt.bool_),))


def _shapes_first(call: Call) -> Plan | None:
    if call.operands[0].shape == call.operands[1].shape:
        return None
    return lambda x1, x2: filled(x1, False, dt.bool_, ())


ARRAY_EQUAL = Op(
    "array_equal", _infer, ["equal_nan"], kind=Kind.REDUCTION, identity=True, shortcut=_shapes_first
)


@ARRAY_EQUAL.composition(rounds_once=True)
def _all_equal(x1: Array, x2: Array, equal_nan: bool) -> Array:
    same = x1 == x2
    if equal_nan and dt.kind(x1.dtype) in "fc":
        same = same | (ISNAN(x1) & ISNAN(x2))
    return ALL(same, None, False)
