"""Reductions along axes."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from aclnn_array_sim._descriptors import Shape, Tensor
from aclnn_array_sim._dtypes import CATEGORY, COMPLEX, Values, convert, widen
from aclnn_array_sim._facts import Kernel
from aclnn_array_sim._operators.arithmetic import EXACT_IN_FLOAT32
from aclnn_array_sim._operators.plan import (
    Call,
    Plan,
    axes_of,
    check_dtype,
    check_shape,
    load,
    operator,
    require,
)

# From the values and a tuple of axes to a result without those axes, or a tuple of results.
Reducer = Callable[[Values, Shape], Any]


def reduced_axes(x: Tensor, dims: Shape) -> Shape:
    """An empty list means every axis."""
    return axes_of(x, dims) or tuple(range(len(x.shape)))


def reduction(
    kernel: Kernel, reducer: Reducer, x: Tensor, dims: Shape, keep: bool, *outputs: Tensor
) -> Plan:
    axes = reduced_axes(x, dims)
    shape = tuple(1 if i in axes else n for i, n in enumerate(x.shape) if keep or i not in axes)
    for out in outputs:
        check_shape(out, shape)
        require(x.size or CATEGORY[out.dtype] != COMPLEX, "empty input cannot have a complex out")
    if kernel.on_empty == "refused":
        require(all(x.shape[axis] for axis in axes), "a reduced axis is empty")

    def compute(values: Values) -> tuple[Values, ...]:
        results = reducer(widen(load(kernel, values)), axes)
        return tuple(np.reshape(r, shape) for r in (results if len(outputs) > 1 else (results,)))

    return Plan(kernel, (x,), outputs, compute)


def accumulator(call: Call, x: Tensor, dtype: str | None, out: Tensor) -> Kernel:
    """The kernel of an operator that first casts its input to `dtype`."""
    check_dtype(out, dtype)
    call.kernel(x.dtype)
    return call.kernel(out.dtype)


def _sum(values: Values, axes: Shape) -> Any:
    return values.sum(axes, dtype=values.dtype)


def _count_in_float32(values: Values, axes: Shape) -> Any:
    return convert(np.asarray(np.count_nonzero(values, axes)), "float32")


@operator("ReduceSum")
def _reduce_sum(
    call: Call, x: Tensor, dims: Shape, keep: bool, dtype: str | None, out: Tensor
) -> Plan:
    kernel = accumulator(call, x, dtype, out)
    if dtype == "int64":
        kernel = call.kernel(x.dtype, "dtype=int64")
        if x.dtype == "bool":
            summed = math.prod(x.shape[axis] for axis in reduced_axes(x, dims))
            if summed < EXACT_IN_FLOAT32 or min(dims, default=0) < 0:  # trap 7
                counter = kernel._replace(computes_as="bool")
                return reduction(counter, _count_in_float32, x, dims, keep, out)
            kernel = kernel._replace(computes_as="int64")
    return reduction(kernel, _sum, x, dims, keep, out)


@operator("All", np.all)
@operator("Any", np.any)
def _logical(reducer: Reducer, call: Call, x: Tensor, dims: Shape, keep: bool, out: Tensor) -> Plan:
    check_dtype(out, "bool")
    return reduction(call.kernel(x.dtype), reducer, x, dims, keep, out)
