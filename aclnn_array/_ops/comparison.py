"""Comparisons of elements and of whole arrays. They are exact for every pair of integers."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array
from aclnn_array._core.backend import Plan
from aclnn_array._core.call import Call, Given, Signature
from aclnn_array._core.movement import ASSIGN, ASTYPE, complex_parts, reinterpret
from aclnn_array._core.op import Cost, Kind, Op
from aclnn_array._ops.classification import ISNAN
from aclnn_array._ops.elementwise import filled, of_kind, ufunc_op
from aclnn_array._ops.logic import WHERE
from aclnn_array._ops.reductions import ALL


def _mixes_signs(call: Call) -> bool:
    return call.dtypes[0] != call.dtypes[1]


def _comparison(name: str, ufunc: np.ufunc, compare: Callable[[Any, Any], Any]) -> Op:
    def value_check(call: Call, run: Plan) -> Plan:
        """A Python integer beyond the dtype's range compares alike with every element."""
        if call.dtype.kind not in "iu" or not any(call.scalars):
            return run
        position = call.scalars.index(True)
        limits = np.iinfo(call.dtypes[position])
        low, high = limits.min, limits.max

        def checked(*args: Any) -> Any:
            scalar = args[position]
            if low <= scalar <= high:
                return run(*args)
            answer = compare(0, scalar) if position else compare(scalar, 0)
            return (
                ASSIGN(args[2], answer)
                if call.out
                else filled(args[1 - position], answer, dt.bool_)
            )

        return checked

    def across_signs(x1: Array, x2: Array) -> Array:
        """int64 against uint64: a negative number is the smaller, and the rest fit in uint64."""
        negative, answer = (
            (x1 < 0, compare(-1, 0)) if x1.dtype == dt.int64 else (x2 < 0, compare(0, -1))
        )
        return WHERE(negative, answer, op(reinterpret(x1, dt.uint64), reinterpret(x2, dt.uint64)))

    op = ufunc_op(name, ufunc, Cost.CHEAP, value_check=value_check)
    op.composition(_mixes_signs)(across_signs)
    return op


EQUAL = _comparison("equal", np.equal, operator.eq)
NOT_EQUAL = _comparison("not_equal", np.not_equal, operator.ne)
LESS = _comparison("less", np.less, operator.lt)
LESS_EQUAL = _comparison("less_equal", np.less_equal, operator.le)
GREATER = _comparison("greater", np.greater, operator.gt)
GREATER_EQUAL = _comparison("greater_equal", np.greater_equal, operator.ge)


@EQUAL.composition(of_kind("c"))
def _equal_by_parts(x1: Array, x2: Array) -> Array:
    (real1, imag1), (real2, imag2) = complex_parts(x1), complex_parts(x2)
    return EQUAL(real1, real2) & EQUAL(imag1, imag2)


@EQUAL.composition(of_kind("biuf"), rounds_once=True)
def _equal_by_order(x1: Array, x2: Array) -> Array:
    return GREATER_EQUAL(x1, x2) & GREATER_EQUAL(x2, x1)


@NOT_EQUAL.composition(rounds_once=True)
def _not_equal(x1: Array, x2: Array) -> Array:
    return ~EQUAL(x1, x2)


@LESS.composition(rounds_once=True)
def _less_swapped(x1: Array, x2: Array) -> Array:
    return GREATER(x2, x1)


@LESS_EQUAL.composition(rounds_once=True)
def _less_equal_swapped(x1: Array, x2: Array) -> Array:
    return GREATER_EQUAL(x2, x1)


@ASTYPE.composition(lambda call: call.result.dtype == dt.bool_ and call.dtype != dt.bool_)
def _nonzero_is_true(x: Array, dtype: Any) -> Array:
    return NOT_EQUAL(x, 0)


def _infer_array_equal(x1: Given, x2: Given, equal_nan: bool) -> Signature:
    dtypes = dt.ufunc_loop("array_equal", np.equal, [x1.dtype, x2.dtype])[:2]
    return Signature(dtypes, (((), dt.bool_),))


def _shapes_first(call: Call) -> Plan | None:
    if call.operands[0].shape == call.operands[1].shape:
        return None
    return lambda x1, x2: filled(x1, False, dt.bool_, ())


ARRAY_EQUAL = Op(
    "array_equal",
    _infer_array_equal,
    ["equal_nan"],
    kind=Kind.REDUCTION,
    identity=True,
    shortcut=_shapes_first,
)


@ARRAY_EQUAL.composition(rounds_once=True)
def _all_equal(x1: Array, x2: Array, equal_nan: bool) -> Array:
    same = x1 == x2
    if equal_nan and dt.kind(x1.dtype) in "fc":
        same = same | (ISNAN(x1) & ISNAN(x2))
    return ALL(same, None, False)
