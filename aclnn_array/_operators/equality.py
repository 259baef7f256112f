"""`array_equal`: aclnnEqual."""

from __future__ import annotations

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.backend import Plan
from aclnn_array._core.call import Call, Given, Signature
from aclnn_array._core.foreign import any_dask_array
from aclnn_array._core.op import Op
from aclnn_array._operators.chunks import MARK, lazily
from aclnn_array._standard import utility
from aclnn_array._standard.classification import isnan
from aclnn_array._standard.ufuncs import filled


def _infer(x1: Given, x2: Given, equal_nan: bool) -> Signature:
    dtypes = dt.ufunc_loop("array_equal", np.equal, [x1.dtype, x2.dtype])[:2]
    return Signature(dtypes, (((), dt.bool_),))


def _shapes_first(call: Call) -> Plan | None:
    if call.operands[0].shape == call.operands[1].shape:
        return None
    return lambda x1, x2: filled(x1, False, dt.bool_, ())


ARRAY_EQUAL = Op("array_equal", _infer, ["equal_nan"], identity=True, shortcut=_shapes_first)


def array_equal(x1: Operand, x2: Operand, /, *, equal_nan: bool = False) -> Array:
    """Whether two arrays have the same shape and elements, as a 0-d array on their device.

    A NaN equals nothing, unless `equal_nan` is true. Nothing waits until the result is read.
    """
    if (hasattr(x1, MARK) or hasattr(x2, MARK)) and any_dask_array(x1, x2):
        return lazily("array_equal", x1, x2, bool(equal_nan))
    return ARRAY_EQUAL(x1, x2, bool(equal_nan))


@ARRAY_EQUAL.composition()
def _all_equal(x1: Array, x2: Array, equal_nan: bool) -> Array:
    same = x1 == x2
    if equal_nan and dt.kind(x1.dtype) in "fc":
        same = same | (isnan(x1) & isnan(x2))
    return utility.all(same)
