"""Casts, copies and rearrangements."""

from collections.abc import Callable
from functools import partial

import numpy as np

from aclnn_array_sim._descriptors import Shape, Tensor
from aclnn_array_sim._dtypes import CATEGORY, COMPLEX, Values, cast_on_chip
from aclnn_array_sim._facts import Kernel
from aclnn_array_sim._operators.plan import (
    Call,
    OperatorPlan,
    axes_of,
    axis_of,
    broadcast,
    check_dtype,
    check_like,
    check_shape,
    load,
    operator,
    require,
)
from aclnn_array_sim._status import OP_PARAM_INVALID, Violation


def _converting(call: Call, kernel: Kernel, x: Tensor, out: Tensor) -> OperatorPlan:
    compute = partial(cast_on_chip, target=out.dtype, chip=call.chip)
    return OperatorPlan(
        kernel, (x,), (out,), compute, elementwise=True, moves_bits=x.dtype == out.dtype
    )


@operator("Cast")
def _cast(call: Call, x: Tensor, dtype: str | None, out: Tensor) -> OperatorPlan:
    check_dtype(out, dtype)
    check_shape(out, x.shape)
    kernel = call.kernel(x.dtype, f"to={dtype}")
    if not x.layout.dense and (x.dtype == "bool" or CATEGORY[x.dtype] == COMPLEX):
        raise Violation(41, f"Cast needs its {x.dtype} input contiguous", OP_PARAM_INVALID)
    return _converting(call, kernel, x, out)


def _copy_variant(target: Tensor, source: Tensor) -> str:
    strides = [stride for _, stride in source.layout.runs]
    if source.size != target.size or 0 in strides:
        return "src=broadcast"
    if strides != sorted(strides, reverse=True):
        return "src=transposed"
    if not source.layout.dense:
        return "src=strided"
    return "" if target.layout.dense else "dst=strided"


@operator("InplaceCopy")
def _copy(call: Call, target: Tensor, source: Tensor) -> OperatorPlan:
    check_shape(target, broadcast(target.shape, source.shape))
    kernel = call.kernel(target.dtype, _copy_variant(target, source))
    if source.dtype != target.dtype:
        cast = call._replace(operator="aclnnCast").kernel(source.dtype, f"to={target.dtype}")
        kernel = kernel._replace(on_ai_cpu=kernel.on_ai_cpu or cast.on_ai_cpu)
    return _converting(call, kernel, source, target)


@operator("Flip")
def _flip(call: Call, x: Tensor, dims: Shape, out: Tensor) -> OperatorPlan:
    check_like(out, x)
    compute = partial(np.flip, axis=axes_of(x, dims))
    return OperatorPlan(call.kernel(x.dtype), (x,), (out,), compute, moves_bits=True)


@operator("SWhere")
def _where(call: Call, condition: Tensor, x: Tensor, y: Tensor, out: Tensor) -> OperatorPlan:
    check_dtype(condition, "bool", "uint8")
    kernel = call.common_kernel((x, y))
    require(out.dtype == kernel.dtype, f"out is {out.dtype}, not {kernel.dtype}")
    check_shape(out, broadcast(condition.shape, x.shape, y.shape))

    def compute(mask: Values, first: Values, second: Values) -> Values:
        return np.where(mask, load(kernel, first), load(kernel, second))

    return OperatorPlan(
        kernel, (condition, x, y), (out,), compute, elementwise=True, moves_bits=True
    )


@operator("Cat")
def _concatenate(call: Call, tensors: list[Tensor], dim: int, out: Tensor) -> OperatorPlan:
    kernel, axis = call.common_kernel(tensors), axis_of(tensors[0], dim)
    before, after = tensors[0].shape[:axis], tensors[0].shape[axis + 1 :]
    for tensor in tensors:
        require(len(tensor.shape) == len(tensors[0].shape), "the tensors differ in rank")
        check_shape(tensor, (*before, tensor.shape[axis], *after))
    check_shape(out, (*before, sum(tensor.shape[axis] for tensor in tensors), *after))
    call.check_castable(kernel.dtype, out)

    def compute(*parts: Values) -> Values:
        return np.concatenate([load(kernel, part) for part in parts], axis)

    return OperatorPlan(kernel, [x for x in tensors if x.size], (out,), compute, moves_bits=True)


@operator("Tril", np.tril)
@operator("Triu", np.triu)
def _triangle(
    keep: Callable[..., Values], call: Call, x: Tensor, diagonal: int, out: Tensor
) -> OperatorPlan:
    check_like(out, x)
    require(len(x.shape) >= 2, f"shape {x.shape} is not that of a matrix")
    diagonal = max(-x.shape[-2], min(diagonal, x.shape[-1]))
    return OperatorPlan(
        call.kernel(x.dtype), (x,), (out,), partial(keep, k=diagonal), moves_bits=True
    )
