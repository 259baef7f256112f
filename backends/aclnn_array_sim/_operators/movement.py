"""Casts, copies and selections."""

from functools import partial

import numpy as np

from aclnn_array_sim._descriptors import Shape, Tensor
from aclnn_array_sim._dtypes import CATEGORY, COMPLEX, Values, convert, name_of
from aclnn_array_sim._facts import Kernel
from aclnn_array_sim._operators.plan import (
    Call,
    Plan,
    axes_of,
    broadcast,
    check_dtype,
    check_like,
    check_shape,
    load,
    operator,
    require,
)
from aclnn_array_sim._status import OP_PARAM_INVALID, Violation

_INT32 = np.iinfo(np.int32)


def _cast(chip: str, target: str, values: Values) -> Values:
    """The Cast kernel: wrong wherever its docs stop promising."""
    source = name_of(values.dtype)
    if CATEGORY[source] == COMPLEX and CATEGORY[target] != COMPLEX:
        values = values.real
    if (source, target) == ("int32", "int8"):
        values = np.where((values > -2048) & (values < 1920), values, values.clip(-128, 127))
    elif target == "uint8" and source in ("float64", "complex64", "complex128"):
        values = np.where(values < 0, 0, values)
    elif chip == "310p" and {source, target} == {"int64", "float32"}:
        values = np.asarray(values.clip(_INT32.min, _INT32.max))
    return convert(values, target)


def _converting(call: Call, kernel: Kernel, x: Tensor, out: Tensor) -> Plan:
    compute = partial(_cast, call.chip, out.dtype)
    return Plan(kernel, (x,), (out,), compute, elementwise=True, moves_bits=x.dtype == out.dtype)


@operator("Cast")
def _cast_operator(call: Call, x: Tensor, dtype: str | None, out: Tensor) -> Plan:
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
def _copy(call: Call, target: Tensor, source: Tensor) -> Plan:
    check_shape(target, broadcast(target.shape, source.shape))
    kernel = call.kernel(target.dtype, _copy_variant(target, source))
    if source.dtype != target.dtype:
        call._replace(operator="aclnnCast").kernel(source.dtype, f"to={target.dtype}")
    return _converting(call, kernel, source, target)


@operator("Flip")
def _flip(call: Call, x: Tensor, dims: Shape, out: Tensor) -> Plan:
    check_like(out, x)
    compute = partial(np.flip, axis=axes_of(x, dims))
    return Plan(call.kernel(x.dtype), (x,), (out,), compute, moves_bits=True)


@operator("SWhere")
def _where(call: Call, condition: Tensor, x: Tensor, y: Tensor, out: Tensor) -> Plan:
    check_dtype(condition, "bool", "uint8")
    kernel = call.common_kernel((x, y))
    require(out.dtype == kernel.dtype, f"out is {out.dtype}, not {kernel.dtype}")
    check_shape(out, broadcast(condition.shape, x.shape, y.shape))

    def compute(mask: Values, first: Values, second: Values) -> Values:
        return np.where(mask, load(kernel, first), load(kernel, second))

    return Plan(kernel, (condition, x, y), (out,), compute, elementwise=True, moves_bits=True)
