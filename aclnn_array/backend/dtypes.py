"""The dtypes, and how they promote."""

from aclnn_array._core.call import promotable
from aclnn_array._core.dtypes import (
    DType,
    as_dtype,
    bfloat16,
    bool_,
    can_cast,
    complex64,
    complex128,
    float16,
    float32,
    float64,
    float_limits,
    int8,
    int16,
    int32,
    int64,
    is_bfloat16,
    is_half,
    kind,
    name_of,
    promote,
    real_part,
    signed,
    uint8,
    uint16,
    uint32,
    uint64,
    widened,
)
from aclnn_array._core.scalars import host_scalar
from aclnn_array._ops.matrices import not_a_number
from aclnn_array._ops.reductions import accumulator

__all__ = [
    "DType", "accumulator", "as_dtype", "bfloat16", "bool_", "can_cast", "complex64", "complex128",
    "float16", "float32", "float64", "float_limits", "host_scalar", "int8", "int16", "int32",
    "int64", "is_bfloat16", "is_half", "kind", "name_of", "not_a_number", "promotable", "promote",
    "real_part", "signed", "uint8", "uint16", "uint32", "uint64", "widened",
]  # fmt: skip
