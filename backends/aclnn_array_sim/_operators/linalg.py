"""Matrix products, inverses and determinants."""

from typing import Any

import numpy as np

from aclnn_array_sim._descriptors import Shape, Tensor, row_major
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
_MAX_QUANTISED_AXIS = 65535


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


def _quantised_shape(x: Tensor, transposed: bool) -> Shape:
    """The shape that an operand is multiplied in. Only its last two axes may be out of order."""
    check_dtype(x, "int8")
    require(2 <= len(x.shape) <= _MAX_MATMUL_RANK, f"rank {len(x.shape)} is not supported")
    require(x.size, "an input is empty")
    shape, strides = (axes[:-2] + axes[:-3:-1] for axes in (x.shape, x.strides))
    swapped = all(
        n == 1 or a == b for n, a, b in zip(shape, strides, row_major(shape), strict=True)
    )
    require(x.layout.dense or swapped, f"strides {x.strides} are not contiguous")
    last = x.shape[-1] if x.layout.dense else shape[-1]
    require(last <= _MAX_QUANTISED_AXIS, f"a last axis of {last} is over {_MAX_QUANTISED_AXIS}")
    return shape if transposed else x.shape


@operator("QuantMatmulV3")
def _quantised_matmul(call: Call, x: Tensor, y: Tensor, scale: Tensor, *rest: Any) -> OperatorPlan:
    """Only the form that gives int32, which needs a scale and does not apply it."""
    offset, bias, transpose_x, transpose_y, out = rest
    kernel = call.kernel(x.dtype, "out=int32")
    shape = _product_shape(_quantised_shape(x, transpose_x), _quantised_shape(y, transpose_y))
    check_dtype(out, "int32")
    check_shape(out, shape)
    check_dtype(scale, "float32", "bfloat16")
    require(scale.shape in ((1,), shape[-1:]), f"the scale has shape {scale.shape}")
    require(offset is None, "an offset needs an int8 result")
    require(bias is None, "the simulator has no bias")

    def compute(left: Values, right: Values) -> Values:
        left, right = left.mT if transpose_x else left, right.mT if transpose_y else right
        # float64 holds these sums exactly. Those beyond int32 wrap.
        return (
            (left.astype(np.float64) @ right.astype(np.float64)).astype(np.int64).astype(np.int32)
        )

    return OperatorPlan(kernel, (x, y), (out,), compute)


@operator("QuantMatmulV5")
def _quantised_matmul_v5(call: Call, x: Tensor, y: Tensor, *rest: Any) -> OperatorPlan:
    x_scale, y_scale, *others, bias, transpose_x, transpose_y, group_size, out = rest
    unwanted = (x_scale, *others)
    require(all(one is None for one in unwanted), "an int32 result takes only x2Scale")
    require(group_size == 0, "an int32 result has no groups")
    return _quantised_matmul(call, x, y, y_scale, None, bias, transpose_x, transpose_y, out)
