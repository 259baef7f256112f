"""Reading and writing by index or mask. An index out of range faults the kernel."""

import math
from typing import Any

import numpy as np

from aclnn_array_sim import _ai_cpu
from aclnn_array_sim._descriptors import Tensor
from aclnn_array_sim._dtypes import Values, widen
from aclnn_array_sim._facts import Kernel
from aclnn_array_sim._operators.plan import (
    Call,
    OperatorPlan,
    axis_of,
    broadcast,
    check_dtype,
    check_shape,
    kernel_fault,
    load,
    operator,
    require,
)
from aclnn_array_sim._status import Violation

_MAX_NONZERO_BYTES = 2**31
_MAX_STRIDED_PUT_RANK = 4


def checked_indices(kernel: Kernel, indices: Values, length: int, lowest: int = 0) -> Values:
    outside = indices[(indices < lowest) | (indices >= length)]
    if outside.size:
        raise kernel_fault(kernel, f"index {outside[0]} is outside an axis of length {length}")
    return indices


def _check_worst_case(out: Tensor, size: int) -> None:
    if out.size < size:
        raise Violation(42, f"out holds {out.size} elements, and the worst case is {size}")


@operator("NonzeroV2")
def _nonzero(call: Call, x: Tensor, out: Tensor) -> OperatorPlan:
    kernel, worst_case = call.kernel(x.dtype), max(len(x.shape), 1) * x.size
    check_dtype(out, "int64")
    require(8 * worst_case < _MAX_NONZERO_BYTES, "the largest possible result is 2 GiB or more")
    _check_worst_case(out, worst_case)

    def compute(values: Values) -> Values:
        return np.array(np.nonzero(np.atleast_1d(widen(values))), np.int64)

    return OperatorPlan(kernel, (x,), (out,), compute, data_dependent=True)


@operator("MaskedSelect")
def _masked_select(call: Call, x: Tensor, mask: Tensor, out: Tensor) -> OperatorPlan:
    kernel, shape = call.kernel(x.dtype), broadcast(x.shape, mask.shape)
    check_dtype(mask, "bool", "uint8")
    check_dtype(out, x.dtype)
    require(len(out.shape) == 1, f"out has shape {out.shape}, not one dimension")
    _check_worst_case(out, math.prod(shape))

    def compute(values: Values, chosen: Values) -> Any:
        return np.broadcast_to(values, shape)[np.broadcast_to(chosen != 0, shape)]

    return OperatorPlan(kernel, (x, mask), (out,), compute, moves_bits=True, data_dependent=True)


def _gather_kernel(call: Call, x: Tensor, index: Tensor, out: Tensor) -> Kernel:
    check_dtype(index, "int32", "int64")
    check_dtype(out, x.dtype)
    return call.kernel(x.dtype)


@operator("IndexSelect")
def _index_select(call: Call, x: Tensor, dim: int, index: Tensor, out: Tensor) -> OperatorPlan:
    kernel, axis = _gather_kernel(call, x, index, out), axis_of(x, dim)
    require(len(index.shape) <= 1, f"the index has shape {index.shape}")
    require(x.shape or index.size == 1, "a 0-d tensor takes exactly one index")
    check_shape(out, tuple(index.size if i == axis else n for i, n in enumerate(x.shape)))

    def compute(values: Values, indices: Values) -> Values:
        values = np.atleast_1d(values)
        indices = checked_indices(kernel, indices.ravel(), values.shape[axis])
        return values.take(indices, axis).reshape(out.shape)

    return OperatorPlan(kernel, (x, index), (out,), compute, moves_bits=True)


@operator("Gather")
def _gather(call: Call, x: Tensor, dim: int, index: Tensor, out: Tensor) -> OperatorPlan:
    kernel, axis = _gather_kernel(call, x, index, out), axis_of(x, dim)
    check_shape(out, index.shape)
    fits = len(index.shape) == len(x.shape) and all(
        i == axis or n <= x.shape[i] for i, n in enumerate(index.shape)
    )
    require(fits, f"an index of shape {index.shape} does not fit shape {x.shape}")
    corner = tuple(slice(None if i == axis else n) for i, n in enumerate(index.shape))

    def compute(values: Values, indices: Values) -> Values:
        values, indices = np.atleast_1d(values[corner], indices)
        checked_indices(kernel, indices, values.shape[axis], lowest=-values.shape[axis])
        return np.take_along_axis(values, indices, axis).reshape(out.shape)

    return OperatorPlan(kernel, (x, index), (out,), compute, moves_bits=True)


@operator("InplaceScatter")
def _scatter(
    call: Call, target: Tensor, dim: int, index: Tensor, source: Tensor, mode: int
) -> OperatorPlan:
    kernel, axis = _gather_kernel(call, target, index, source), axis_of(target, dim)
    kernel = kernel._replace(on_ai_cpu=target.dtype in ("float64", "complex128"))
    require(mode in (0, 1, 2), f"reduce is {mode}, not 0, 1 or 2")
    fits = len(index.shape) == len(source.shape) == len(target.shape) and all(
        n <= source.shape[i] and (i == axis or n <= target.shape[i])
        for i, n in enumerate(index.shape)
    )
    require(fits, f"an index of shape {index.shape} does not fit the other tensors")

    def compute(old: Values, indices: Values, new: Values) -> Values:
        result, indices, new = np.atleast_1d(old.copy(), indices, new)
        places: list[Any] = list(np.indices(indices.shape))
        new = new[tuple(places)].ravel()
        places[axis] = checked_indices(kernel, indices, result.shape[axis])
        key = tuple(place.ravel() for place in places)
        if mode:
            (np.add if mode == 1 else np.multiply).at(result, key, new)
        else:  # As in IndexPutImpl, the first of equal indices wins.
            result[tuple(place[::-1].copy() for place in key)] = new[::-1].copy()
        return result.reshape(old.shape)

    inputs = (target, index, source)
    return OperatorPlan(kernel, inputs, (target,), compute, in_place=True, moves_bits=not mode)


def _check_put_indices(target: Tensor, indices: list[Tensor]) -> list[int]:
    """The first axis of `target` that each index applies to."""
    axes, axis = [], 0
    for index in indices:
        axes.append(axis)
        if index.shape == (0,):
            axis += 1
            continue
        check_dtype(index, "int32", "int64", "bool")
        require(index.size <= (4e7 if len(target.shape) == 8 else 6e7), "an index is too large")
        covered = len(index.shape) if index.dtype == "bool" else 1
        if index.dtype == "bool":
            check_shape(index, target.shape[axis : axis + covered])
        axis += covered
    require(axis <= len(target.shape), f"too many indices for shape {target.shape}")
    broadcast(*(i.shape for i in indices if i.shape != (0,) and i.dtype != "bool"))
    return axes


@operator("IndexPutImpl")
def _index_put(
    call: Call,
    target: Tensor,
    indices: list[Tensor],
    source: Tensor,
    accumulate: bool,
    unsafe: bool,
) -> OperatorPlan:
    kernel = call.kernel(target.dtype, f"accumulate={'true' if accumulate else 'false'}")
    check_dtype(source, target.dtype)
    for tensor in (target, source, *indices):
        fits = tensor.layout.dense or len(tensor.shape) <= _MAX_STRIDED_PUT_RANK
        require(fits, f"a strided operand has rank above {_MAX_STRIDED_PUT_RANK}")
    axes = _check_put_indices(target, indices)
    if _ai_cpu.takes_put(target, indices, accumulate, call.chip):
        kernel = kernel._replace(on_ai_cpu=True)
    # An index of shape [0] takes its axis whole.
    given = [slot for slot, index in enumerate(indices) if index.shape != (0,)]

    def compute(old: Values, new: Values, *index_values: Values) -> Values:
        key: list[Any] = [slice(None)] * len(indices)
        for slot, index in zip(given, index_values, strict=True):
            is_mask = index.dtype == bool
            key[slot] = index if is_mask else checked_indices(kernel, index, old.shape[axes[slot]])
        try:
            places = np.arange(old.size).reshape(old.shape)[tuple(key)]
            new = np.broadcast_to(load(kernel, new), places.shape)
        except (IndexError, ValueError) as error:
            raise kernel_fault(kernel, f"the values do not fit the indices: {error}") from None
        result = load(kernel, old).flatten()
        if accumulate:
            np.add.at(result, places.ravel(), new.ravel())
        else:  # No order is promised among equal indices, so the first wins, unlike in NumPy.
            result[places.ravel()[::-1].copy()] = new.ravel()[::-1].copy()
        return result.reshape(old.shape)

    inputs = (target, source, *(indices[slot] for slot in given))
    return OperatorPlan(
        kernel, inputs, (target,), compute, in_place=True, moves_bits=not accumulate
    )
