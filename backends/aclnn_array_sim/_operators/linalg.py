"""Matrix products, inverses and determinants."""

from typing import Any

import numpy as np

from aclnn_array_sim._descriptors import Shape, Tensor
from aclnn_array_sim._dtypes import (
    CATEGORY,
    FLOATING,
    HALVES,
    Values,
    convert,
    drop_low_bits,
    widen,
)
from aclnn_array_sim._facts import Kernel
from aclnn_array_sim._operators.plan import (
    Call,
    OperatorPlan,
    broadcast,
    check_dtype,
    check_shape,
    kernel_fault,
    load,
    operator,
    require,
)

_KEEP_DTYPE, _ALLOW_LOWER, _USE_FLOAT16, _USE_HF32, _WIDE_ACCUMULATOR = range(5)
_BITS_LOST_IN_HF32 = 13
_MAX_MATMUL_RANK = 6


def check_square(x: Tensor) -> None:
    require(len(x.shape) >= 2 and x.shape[-1] == x.shape[-2], f"shape {x.shape} is not square")


def load_finite(kernel: Kernel, values: Values) -> Values:
    loaded = load(kernel, values)
    if not np.isfinite(loaded).all():
        raise kernel_fault(kernel, "a matrix holds an infinity or NaN")
    return loaded


@operator("Inverse")
def _inverse(call: Call, x: Tensor, out: Tensor) -> OperatorPlan:
    kernel = call.kernel(x.dtype)
    check_square(x)
    check_shape(out, x.shape)
    call.check_castable(x.dtype, out)

    def compute(values: Values) -> Values:
        try:
            return np.linalg.inv(load_finite(kernel, values))
        except np.linalg.LinAlgError:
            raise kernel_fault(kernel, "a matrix is singular") from None

    return OperatorPlan(kernel, (x,), (out,), compute)


@operator("Slogdet")
def _slogdet(call: Call, x: Tensor, sign: Tensor, logarithm: Tensor) -> OperatorPlan:
    kernel = call.kernel(x.dtype)
    check_square(x)
    for out in (sign, logarithm):
        check_shape(out, x.shape[:-2])
        call.check_castable(x.dtype, out)
    return OperatorPlan(
        kernel, (x,), (sign, logarithm), lambda a: np.linalg.slogdet(load_finite(kernel, a))
    )


@operator("Trace")
def _trace(call: Call, x: Tensor, out: Tensor) -> OperatorPlan:
    kernel = call.kernel(x.dtype)
    check_shape(out, ())
    check_dtype(out, x.dtype if CATEGORY[x.dtype] >= FLOATING else "int64")
    return OperatorPlan(kernel, (x,), (out,), lambda values: load(kernel, values.diagonal()).sum())


def _product_shape(left: Shape, right: Shape) -> Shape:
    require(1 <= len(right) <= _MAX_MATMUL_RANK, f"rank {len(right)} is not supported")
    require(left[-1] == right[-2:][0], f"shapes {left} and {right} cannot be multiplied")
    columns = right[-1:] if len(right) > 1 else ()
    return broadcast(left[:-2], right[:-2]) + left[-2:-1] + columns


@operator("Matmul")
def _matmul(call: Call, x: Tensor, y: Tensor, out: Tensor, math_type: int) -> OperatorPlan:
    new_matmul = call.release == "9.1" and call.operator == "aclnnMatmul"
    if math_type == _WIDE_ACCUMULATOR and new_matmul:
        math_type = _KEEP_DTYPE
    variant = f"cubeMathType={math_type}"
    kernel = call.common_kernel((x, y), variant)
    check_shape(out, _product_shape(x.shape, y.shape))
    call.check_castable(kernel.dtype, out, variant)
    in_hf32 = kernel.computes_as == "float32" and math_type in (_ALLOW_LOWER, _USE_HF32)  # trap 9
    keeps_accumulator = new_matmul and call.chip in ("a2", "a3") and kernel.dtype in HALVES

    def compute(*operands: Values) -> Any:
        left, right = (widen(load(kernel, values)) for values in operands)
        if in_hf32:
            left, right = (drop_low_bits(values, _BITS_LOST_IN_HF32) for values in (left, right))
        product = np.asarray(left @ right)
        return product if keeps_accumulator else convert(product, kernel.computes_as)

    return OperatorPlan(kernel, (x, y), (out,), compute)


@operator("BatchMatMul")
def _batch_matmul(call: Call, x: Tensor, y: Tensor, out: Tensor, math_type: int) -> OperatorPlan:
    require(len(y.shape) == 3, f"rank {len(y.shape)} is not 3")
    return _matmul(call, x, y, out, math_type)
