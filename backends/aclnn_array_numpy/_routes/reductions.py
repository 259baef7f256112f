"""Reductions and scans."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from aclnn_array._ops.reductions import accumulator
from aclnn_array._ops.summation import is_long_scan
from aclnn_array.backend import Call, Kernel
from aclnn_array_numpy._kernels import Function, Refusal, is_half
from aclnn_array_numpy._summation import blocked_sum, drifts, widened_running_sum


def _total(name: str, reduce: Callable[..., Any], unless: Refusal = is_half) -> Function:
    def function(x: Any, axes: Any, keepdims: bool, dtype: Any) -> Any:
        return reduce(x, axes, accumulator(x.dtype) if dtype is None else dtype)

    return Function(name, function, unless, casts=True)


def _scan(name: str, accumulate: Callable[..., Any], unless: Refusal = is_half) -> Function:
    def function(x: Any, axis: int, dtype: Any) -> Any:
        out = np.empty(x.shape, accumulator(x.dtype) if dtype is None else dtype)
        return accumulate(x, axis, out.dtype, out)

    return Function(name, function, unless, casts=True)


def _along_axes(name: str, reduce: Callable[..., Any]) -> Function:
    return Function(name, lambda x, axes, keepdims: reduce(x, axes))


def _position(name: str, locate: Callable[..., Any]) -> Function:
    return Function(name, lambda x, axes, keepdims: locate(x, axes and axes[0]))


def _spread(name: str, measure: Callable[..., Any]) -> Function:
    def function(x: Any, axes: Any, keepdims: bool, ddof: float) -> Any:
        return measure(x, axes, ddof=ddof)

    return Function(name, function, _is_half_or_drifts, casts=True)


def _is_half_or_drifts(call: Call) -> bool:
    """A mean or spread that is refused for its length is composed of sums."""
    return is_half(call) or drifts(call)


def _mean_needs_composing(call: Call) -> bool:
    return _is_half_or_drifts(call) or call.dtype.kind == "c"


def _is_half_or_long_single(call: Call) -> bool:
    return is_half(call) or is_long_scan(call)


def _long_running_sum(x: Any, axis: int, dtype: Any) -> Any:
    return widened_running_sum(x, axis, x.dtype if dtype is None else dtype)


TABLE: dict[str, list[Kernel]] = {
    "sum": [_total("sum", np.add.reduce, _is_half_or_drifts), _total("sum", blocked_sum)],
    "prod": [_total("prod", np.multiply.reduce)],
    "cumulative_sum": [
        _scan("cumulative_sum", np.add.accumulate, _is_half_or_long_single),
        Function("cumulative_sum", _long_running_sum, casts=True),
    ],
    "cumulative_prod": [_scan("cumulative_prod", np.multiply.accumulate)],
    "mean": [Function("mean", lambda x, axes, _: x.mean(axes), _mean_needs_composing, casts=True)],
    "var": [_spread("var", np.ndarray.var)],
    "std": [_spread("std", np.ndarray.std)],
    "max": [_along_axes("max", np.maximum.reduce)],
    "min": [_along_axes("min", np.minimum.reduce)],
    "argmax": [_position("argmax", np.ndarray.argmax)],
    "argmin": [_position("argmin", np.ndarray.argmin)],
    "count_nonzero": [_along_axes("count_nonzero", np.count_nonzero)],
    "all": [_along_axes("all", np.logical_and.reduce)],
    "any": [_along_axes("any", np.logical_or.reduce)],
}
