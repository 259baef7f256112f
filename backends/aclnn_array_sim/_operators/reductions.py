"""Reductions and scans along axes."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from aclnn_array_sim._descriptors import Scalar, Shape, Tensor
from aclnn_array_sim._dtypes import CATEGORY, COMPLEX, INTEGER, Values, convert, widen
from aclnn_array_sim._facts import Kernel
from aclnn_array_sim._operators.arithmetic import EXACT_IN_FLOAT32, keeps_nan
from aclnn_array_sim._operators.plan import (
    Call,
    OperatorPlan,
    axes_of,
    axis_of,
    check_dtype,
    check_shape,
    load,
    operator,
    require,
)

# From the values and a tuple of axes to a result without those axes, or a tuple of results.
Reducer = Callable[[Values, Shape], Any]


def _reduced_axes(x: Tensor, dims: Shape) -> Shape:
    """An empty list means every axis."""
    return axes_of(x, dims) or tuple(range(len(x.shape)))


def _reduction(
    kernel: Kernel, reducer: Reducer, x: Tensor, dims: Shape, keep: bool, *outputs: Tensor
) -> OperatorPlan:
    axes = _reduced_axes(x, dims)
    shape = tuple(1 if i in axes else n for i, n in enumerate(x.shape) if keep or i not in axes)
    for out in outputs:
        check_shape(out, shape)
        require(x.size or CATEGORY[out.dtype] != COMPLEX, "empty input cannot have a complex out")
    if kernel.on_empty == "refused":
        require(all(x.shape[axis] for axis in axes), "a reduced axis is empty")

    def compute(values: Values) -> tuple[Values, ...]:
        results = reducer(widen(load(kernel, values)), axes)
        return tuple(np.reshape(r, shape) for r in (results if len(outputs) > 1 else (results,)))

    return OperatorPlan(kernel, (x,), outputs, compute)


def _accumulator(call: Call, x: Tensor, dtype: str | None, out: Tensor) -> Kernel:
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
) -> OperatorPlan:
    kernel = _accumulator(call, x, dtype, out)
    if dtype == "int64":
        kernel = call.kernel(x.dtype, "dtype=int64")
        if x.dtype == "bool":
            summed = math.prod(x.shape[axis] for axis in _reduced_axes(x, dims))
            if summed < EXACT_IN_FLOAT32 or min(dims, default=0) < 0:  # trap 7
                counter = kernel._replace(computes_as="bool")
                return _reduction(counter, _count_in_float32, x, dims, keep, out)
            kernel = kernel._replace(computes_as="int64")
    return _reduction(kernel, _sum, x, dims, keep, out)


@operator("All", np.all)
@operator("Any", np.any)
def _logical(
    reducer: Reducer, call: Call, x: Tensor, dims: Shape, keep: bool, out: Tensor
) -> OperatorPlan:
    check_dtype(out, "bool")
    return _reduction(call.kernel(x.dtype), reducer, x, dims, keep, out)


def _picker(pick: np.ufunc, kernel: Kernel) -> np.ufunc:
    """Where it is not known what an extreme does with NaN, it passes over it."""
    return pick if keeps_nan(kernel) else np.fmax if pick is np.maximum else np.fmin


@operator("Amax", np.maximum)
@operator("Amin", np.minimum)
def _extreme(
    pick: np.ufunc, call: Call, x: Tensor, dims: Shape, keep: bool, out: Tensor
) -> OperatorPlan:
    check_dtype(out, x.dtype)
    kernel = call.kernel(x.dtype)
    return _reduction(kernel, _picker(pick, kernel).reduce, x, dims, keep, out)


def _locate(pick: np.ufunc, values: Values, axes: Shape) -> tuple[Values, Values]:
    """The extreme along one axis, and where it first occurs."""
    values, axis = np.atleast_1d(values), axes[0] if axes else 0
    extreme = pick.reduce(values, axis, keepdims=True)
    return extreme, np.argmax(
        (values == extreme) | ((values != values) & (extreme != extreme)), axis
    )


@operator("ArgMax", np.maximum)
@operator("ArgMin", np.minimum)
def _position(
    pick: np.ufunc, call: Call, x: Tensor, dim: int, keep: bool, out: Tensor
) -> OperatorPlan:
    check_dtype(out, "int32", "int64")
    if (call.operator, call.chip, CATEGORY[x.dtype]) == ("aclnnArgMin", "310p", INTEGER):
        require(len(x.shape) <= 7, "integer input has rank above 7")
    kernel = call.kernel(x.dtype)
    pick = _picker(pick, kernel)
    return _reduction(kernel, lambda v, axes: _locate(pick, v, axes)[1], x, (dim,), keep, out)


@operator("MaxDim", np.fmax)
@operator("MinDim", np.fmin)
def _extreme_and_position(
    pick: np.ufunc, call: Call, x: Tensor, dim: int, keep: bool, out: Tensor, indices: Tensor
) -> OperatorPlan:
    check_dtype(out, x.dtype)
    check_dtype(indices, "int32", "int64")
    kernel = call.kernel(x.dtype)
    if (call.operator, indices.dtype) == ("aclnnMinDim", "int64"):
        kernel = kernel._replace(doubtful=True)  # its docs grant only int32
    return _reduction(kernel, partial(_locate, pick), x, (dim,), keep, out, indices)


@operator("Mean")
def _mean(
    call: Call, x: Tensor, dims: Shape, keep: bool, dtype: str | None, out: Tensor
) -> OperatorPlan:
    return _reduction(_accumulator(call, x, dtype, out), np.mean, x, dims, keep, out)


@operator("ProdDim")
def _product(
    call: Call, x: Tensor, dim: int, keep: bool, dtype: str | None, out: Tensor
) -> OperatorPlan:
    kernel = _accumulator(call, x, dtype, out)
    return _reduction(kernel, lambda v, axes: v.prod(axes, dtype=v.dtype), x, (dim,), keep, out)


@operator("VarCorrection", np.var)
@operator("Std", np.std)
def _spread(
    measure: Callable[..., Any],
    call: Call,
    x: Tensor,
    dims: Shape,
    correction: int,
    keep: bool,
    out: Tensor,
) -> OperatorPlan:
    call.check_castable(x.dtype, out)

    def reducer(values: Values, axes: Shape) -> Any:
        count = values.size // out.size
        if correction >= count:  # trap 15
            return np.full(out.shape, np.nan if count == correction == 1 else np.inf, np.float32)
        return measure(values, axes, ddof=correction)

    return _reduction(call.kernel(x.dtype), reducer, x, dims, keep, out)


@operator("Cumsum", np.add)
def _scan(
    step: np.ufunc, call: Call, x: Tensor, dim: int, dtype: str | None, out: Tensor
) -> OperatorPlan:
    kernel, axis = _accumulator(call, x, dtype, out), axis_of(x, dim)
    check_shape(out, x.shape)

    def compute(values: Values) -> Values:
        loaded = np.atleast_1d(widen(load(kernel, values)))
        return step.accumulate(loaded, axis, dtype=loaded.dtype).reshape(x.shape)

    return OperatorPlan(kernel, (x,), (out,), compute)


@operator("Cumprod")
def _running_product(
    call: Call, x: Tensor, dim: Scalar, dtype: str | None, out: Tensor
) -> OperatorPlan:
    check_dtype(dim, "int32", "int64")
    return _scan(np.multiply, call, x, int(dim.value), dtype or x.dtype, out)
