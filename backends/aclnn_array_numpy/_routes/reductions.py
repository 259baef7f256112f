"""Reductions and scans."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from aclnn_array.backend import Call, Composition, ops
from aclnn_array.backend.dtypes import accumulator
from aclnn_array.backend.routes import Table, is_long_scan
from aclnn_array_numpy._kernels import Condition, Function, is_half
from aclnn_array_numpy._summation import blocked_sum, drifts, widened_running_sum


def _total(name: str, reduce: Callable[..., Any], unless: Condition = is_half) -> Function:
    def function(x: Any, axes: Any, keepdims: bool, dtype: Any) -> Any:
        return reduce(x, axes, accumulator(x.dtype) if dtype is None else dtype)

    return Function(name, function, unless, casts=True)


def _scan(name: str, accumulate: Callable[..., Any], unless: Condition = is_half) -> Function:
    def function(x: Any, axis: int, dtype: Any) -> Any:
        out = np.empty(x.shape, accumulator(x.dtype) if dtype is None else dtype)
        return accumulate(x, axis, out.dtype, out)

    return Function(name, function, unless, casts=True)


def _along_axes(name: str, reduce: Callable[..., Any]) -> Function:
    return Function(name, lambda x, axes, keepdims: reduce(x, axes))


def _position(name: str, locate: Callable[..., Any]) -> Function:
    return Function(name, lambda x, axes, keepdims: locate(x, axes and axes[0]))


def _variance(name: str, measure: Callable[..., Any]) -> Function:
    def function(x: Any, axes: Any, keepdims: bool, ddof: float) -> Any:
        return measure(x, axes, ddof=ddof)

    return Function(name, function, _is_half_or_drifts, casts=True)


def _is_half_or_drifts(call: Call) -> bool:
    """A mean or variance that is refused for its length is composed of sums."""
    return is_half(call) or drifts(call)


def _mean_needs_composing(call: Call) -> bool:
    return _is_half_or_drifts(call) or call.dtype.kind == "c"


def _is_half_or_long_single(call: Call) -> bool:
    return is_half(call) or is_long_scan(call)


def _long_running_sum(x: Any, axis: int, dtype: Any) -> Any:
    return widened_running_sum(x, axis, x.dtype if dtype is None else dtype)


TABLE: Table = {
    ops.SUM: [_total("sum", np.add.reduce, _is_half_or_drifts), _total("sum", blocked_sum)],
    ops.PROD: [_total("prod", np.multiply.reduce)],
    ops.CUMULATIVE_SUM: [
        _scan("cumulative_sum", np.add.accumulate, _is_half_or_long_single),
        Function("cumulative_sum", _long_running_sum, casts=True),
    ],
    ops.CUMULATIVE_PROD: [_scan("cumulative_prod", np.multiply.accumulate)],
    ops.MEAN: [
        Function("mean", lambda x, axes, _: x.mean(axes), _mean_needs_composing, casts=True)
    ],
    ops.VAR: [_variance("var", np.ndarray.var)],
    ops.STD: [_variance("std", np.ndarray.std)],
    ops.MAX: [_along_axes("max", np.maximum.reduce)],
    ops.MIN: [_along_axes("min", np.minimum.reduce)],
    ops.MAX_OF_NUMBERS: [Composition(ops.MAX)],
    ops.MIN_OF_NUMBERS: [Composition(ops.MIN)],
    ops.ARGMAX: [_position("argmax", np.ndarray.argmax)],
    ops.ARGMIN: [_position("argmin", np.ndarray.argmin)],
    ops.COUNT_NONZERO: [_along_axes("count_nonzero", np.count_nonzero)],
    ops.ALL: [_along_axes("all", np.logical_and.reduce)],
    ops.ANY: [_along_axes("any", np.logical_or.reduce)],
}
