"""Reductions that leave NaN out."""

from __future__ import annotations

import math

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.movement import as_array, cast
from aclnn_array._core.op import Kind, Op
from aclnn_array._core.shapes import Axes
from aclnn_array._ops.classification import ISNAN
from aclnn_array._ops.elementwise import is_inexact
from aclnn_array._ops.extremes import MAX, MIN
from aclnn_array._ops.logic import WHERE
from aclnn_array._ops.reductions import ALL, normal_axes, reduction_signature
from aclnn_array._ops.searching import COUNT_NONZERO
from aclnn_array._ops.statistics import MEAN, SUM


def nan_replaced(a: Operand, value: float) -> Array:
    x = as_array(a)
    if not is_inexact(x):
        return x
    # A complex infinity must be beyond every number in both of its parts.
    fill = complex(value, value) if x.dtype.kind == "c" and math.isinf(value) else value
    return WHERE(ISNAN(x), fill, x)


def _extreme(name: str, plain: Op, loser: float) -> Op:
    def composed(x: Array, axes: tuple[int, ...] | None, keepdims: bool) -> Array:
        if not is_inexact(x):
            return plain(x, axes, keepdims)
        nothing = ALL(ISNAN(x), axes, keepdims)
        return WHERE(nothing, math.nan, plain(nan_replaced(x, loser), axes, keepdims))

    op = Op(name, plain.infer, plain.params, kind=Kind.REDUCTION)
    op.composition(rounds_once=True)(composed)
    return op


def _infer_total(x: Given, axes: tuple[int, ...] | None, keepdims: bool) -> Signature:
    return reduction_signature(x, axes, keepdims, x.dtype, x.dtype)


NANMAX = _extreme("nanmax", MAX, -math.inf)
NANMIN = _extreme("nanmin", MIN, math.inf)
NANSUM = Op(
    "nansum", _infer_total, ["axes", "keepdims"], kind=Kind.REDUCTION, dtypes="fc", identity=0
)
NANMEAN = Op(
    "nanmean",
    _infer_total,
    ["axes", "keepdims"],
    kind=Kind.REDUCTION,
    dtypes="fc",
    shortcut=MEAN.shortcut,
)


@NANSUM.composition(rounds_once=True)
def _sum_with_zeros(x: Array, axes: tuple[int, ...] | None, keepdims: bool) -> Array:
    return SUM(nan_replaced(x, 0), axes, keepdims, None)


@NANMEAN.composition()
def _mean_of_numbers(x: Array, axes: tuple[int, ...] | None, keepdims: bool) -> Array:
    return mean_of(x, x == x, axes, keepdims)


def mean_of(x: Array, kept: Array, axis: Axes, keepdims: bool, ddof: float = 0) -> Array:
    """The sum of the kept elements over their count less `ddof`; NaN unless that is positive."""
    total = SUM(WHERE(kept, x, 0), normal_axes(axis), bool(keepdims), None)
    count = cast(COUNT_NONZERO(kept, normal_axes(axis), bool(keepdims)), dt.real_part(x.dtype))
    if ddof:
        count -= ddof
    return total / WHERE(count > 0, count, math.nan)
