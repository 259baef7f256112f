"""Reductions and scans."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from aclnn_array._standard.reductions import accumulator
from aclnn_array.backend import Call, Kernel
from aclnn_array_numpy._kernels import Function, is_half


def _total(name: str, reduce: Callable[..., Any]) -> Function:
    def function(x: Any, axes: Any, keepdims: bool, dtype: Any) -> Any:
        return reduce(x, axes, accumulator(x.dtype) if dtype is None else dtype)

    return Function(name, function, casts=True)


def _scan(name: str, accumulate: Callable[..., Any]) -> Function:
    def function(x: Any, axis: int, dtype: Any) -> Any:
        out = np.empty(x.shape, accumulator(x.dtype) if dtype is None else dtype)
        return accumulate(x, axis, out.dtype, out)

    return Function(name, function, casts=True)


def _along_axes(name: str, reduce: Callable[..., Any]) -> Function:
    return Function(name, lambda x, axes, keepdims: reduce(x, axes))


def _position(name: str, locate: Callable[..., Any]) -> Function:
    return Function(name, lambda x, axes, keepdims: locate(x, axes and axes[0]))


def _spread(name: str, measure: Callable[..., Any]) -> Function:
    return Function(name, lambda x, axes, keepdims, ddof: measure(x, axes, ddof=ddof), casts=True)


def _is_half_or_complex(call: Call) -> bool:
    return is_half(call) or call.dtype.kind == "c"


TABLE: dict[str, list[Kernel]] = {
    "sum": [_total("sum", np.add.reduce)],
    "prod": [_total("prod", np.multiply.reduce)],
    "cumulative_sum": [_scan("cumulative_sum", np.add.accumulate)],
    "cumulative_prod": [_scan("cumulative_prod", np.multiply.accumulate)],
    "mean": [Function("mean", lambda x, axes, _: x.mean(axes), _is_half_or_complex, casts=True)],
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
