"""Matrix products: on the matrix unit, whole or in int8 slices, or else as sums of products."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from aclnn_array import Array, matmul, permute_dims, reshape
from aclnn_array.backend import Call, Composition, ops
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.dtypes import DType
from aclnn_array.backend.linalg import accurate_sliced_matmul, as_matrices, summed_matmul
from aclnn_array.backend.movement import bits, cast, complex_parts, dense, from_parts, reinterpret
from aclnn_array.backend.routes import NOT_APPLICABLE, Refusal, Table, summed_products
from aclnn_array.backend.shapes import broadcast, row_major
from aclnn_array_ascend import _facts as facts
from aclnn_array_ascend._kernel import Aclnn, backend_of
from aclnn_array_ascend._launch import Tensor
from aclnn_array_ascend._routes.limits import (
    AI_CPU_WORK,
    Limit,
    composed,
    exceeds,
    has_own_kernels,
    host_first,
    host_is_faster,
    host_limit,
    lacks_own_kernels,
    on_samples,
)
from aclnn_array_ascend._routes.rows import as_they_are, half_floats
from aclnn_array_ascend._routes.slices import has_int8_products

# Every other cubeMathType lowers float32 to HF32 or float16 (trap 9).
_KEEP_DTYPE = 0
_KEEP_DTYPE_ROW = f"cubeMathType={_KEEP_DTYPE}"
_MAX_RANK = 6
_BY_FLOAT32 = (dt.bool_, dt.complex64)
# Sums of products go through memory, so they lose to BLAS even on the AI Core.
_ON_AI_CORE = host_limit(
    "sums of products on the AI Core",
    512**3,
    (17, 64, 128, 256, 512, 1024),
    on_samples(matmul, "int32", lambda n: [(n, n)] * 2),
)
_ON_AI_CPU = host_limit(
    "sums of products on the AI CPU",
    AI_CPU_WORK,
    (17, 32, 64, 128, 256, 512),
    on_samples(matmul, "float64", lambda n: [(n, n)] * 2),
)
_ORDERS = (24, 64, 128, 256, 512)
_INTEGER_SLICES = Limit(
    "integer products in slices",
    AI_CPU_WORK,
    "multiply-adds",
    "sums",
    "int8 slices",
    _ORDERS,
    on_samples(matmul, "int64", lambda n: [(n, n)] * 2),
    lambda n: n**3,
)
_OF_DOUBLES = on_samples(matmul, "float64", lambda n: [(n, n)] * 2)
_FLOAT_SLICES = replace(
    _INTEGER_SLICES, name="float64 products in slices", work=_OF_DOUBLES, own=True
)
_HOST_FIRST = host_first("large float64 products", (136, 256, 512, 1024, 2048, 4096), _OF_DOUBLES)

_OF_ANY_VALUES = ops.MATMUL.restricted("matmul of any values", lambda *operands: operands)
_UNFIT = "its values are not finite, or too far apart in size for the matrix unit's int8 slices"


def _matmul_arguments(call: Call) -> list[Any]:
    """A vector is described as a matrix of one row, or one column."""
    x1, x2, _ = as_they_are(call)
    if len(x1.shape) == 1:
        x1 = Tensor(0, x1.dtype, (1, *x1.shape), (x1.shape[0] * x1.strides[0], *x1.strides))
    if len(x2.shape) == 1:
        x2 = Tensor(1, x2.dtype, (*x2.shape, 1), (*x2.strides, 1))
    shape = (*broadcast(x1.shape[:-2], x2.shape[:-2]), x1.shape[-2], x2.shape[-1])
    return [x1, x2, Tensor(2, call.dtype, shape, row_major(shape)), _KEEP_DTYPE]


def _has_too_many_axes(call: Call) -> bool:
    return max(x.ndim for x in call.operands) > _MAX_RANK


def _with_three_batch_axes(x1: Array, x2: Array) -> Array:
    """Merges the batch axes that both have, those of only `x1`, and those of only `x2`."""
    x1, x2, shape = as_matrices(x1, x2)
    batch = broadcast(x1.shape[:-2], x2.shape[:-2])
    rank = len(batch)
    x1, x2 = (x[(None,) * (rank + 2 - x.ndim)] for x in (x1, x2))
    groups = [
        0 if x1.shape[i] == x2.shape[i] else 1 if x2.shape[i] == 1 else 2 for i in range(rank)
    ]
    order = sorted(range(rank), key=groups.__getitem__)

    def grouped(x: Array) -> Array:
        lengths = [1, 1, 1]
        for group, length in zip(groups, x.shape, strict=False):
            lengths[group] *= length
        return reshape(permute_dims(x, (*order, -2, -1)), (*lengths, *x.shape[-2:]))

    product = ops.MATMUL(grouped(x1), grouped(x2))
    product = reshape(product, (*(batch[i] for i in order), *product.shape[-2:]))
    return reshape(dense(permute_dims(product, (*map(order.index, range(rank)), -2, -1))), shape)


def _real_dtype(dtype: DType) -> DType:
    """The dtype whose products give those of `dtype` exactly."""
    if dtype in _BY_FLOAT32:
        return dt.float32
    if dtype.kind in "iu":
        return dt.int64 if dtype.itemsize == 8 else dt.int32
    return dtype


def _too_large_for_sums(call: Call) -> str | None:
    dtype, chip = _real_dtype(call.dtype).name, backend_of(call).chip
    if dtype != call.dtype.name and facts.support("aclnnMatmul", _KEEP_DTYPE_ROW, chip, dtype):
        return None
    steps = [facts.support(name, "", chip, dtype) for name in ("aclnnMul", "aclnnReduceSum")]
    on_core = all(step and step.unit == facts.AI_CORE for step in steps)
    limit = (_ON_AI_CORE if on_core else _ON_AI_CPU).of(call.device)
    if not exceeds(call, _work(call), limit):
        return None
    unit = facts.AI_CORE if on_core else facts.AI_CPU
    return f"sums of products on the {unit} are used only up to {limit:,} multiply-adds"


def _by_real_products(x1: Array, x2: Array) -> Array:
    if x1.dtype == dt.bool_:  # However a count rounds, it stays above zero.
        return ops.MATMUL(cast(x1, dt.float32), cast(x2, dt.float32)) > 0
    (a, b), (c, d) = (map(dense, complex_parts(x)) for x in (x1, x2))
    return from_parts(a @ c - b @ d, a @ d + b @ c)


def _by_sums(x1: Array, x2: Array) -> Array:
    dtype = x1.dtype
    if dtype.kind == "u":  # The low bits of a product do not depend on the signs.
        x1, x2 = bits(x1), bits(x2)
    rows, columns, shape = as_matrices(*(cast(x, _real_dtype(dtype)) for x in (x1, x2)))
    product = summed_products(rows[..., None, :], columns.mT[..., None, :, :])
    return reinterpret(cast(reshape(product, shape), x1.dtype), dtype)


def _by_other_operations(x1: Array, x2: Array) -> Array:
    return (_by_real_products if x1.dtype in _BY_FLOAT32 else _by_sums)(x1, x2)


def _work(call: Call) -> int:
    return call.result.size * call.operands[0].shape[-1]


def _takes_integer_slices(call: Call) -> bool:
    if call.dtype.kind not in "iu" or not has_int8_products(call):
        return False
    return exceeds(call, _work(call), _INTEGER_SLICES.of(call.device))


def _by_integer_slices(x1: Array, x2: Array) -> Array:
    return ops.SLICED_MATMUL(x1, x2, x1.itemsize)


def _is_double(call: Call) -> bool:
    return call.dtype in (dt.float64, dt.complex128)


def _takes_float_slices(call: Call) -> bool:
    if not _is_double(call) or not has_own_kernels(call):
        return False
    return exceeds(call, _work(call), _FLOAT_SLICES.of(call.device))


def _by_float_slices(x1: Array, x2: Array) -> Array:
    product = accurate_sliced_matmul(x1, x2)
    return _OF_ANY_VALUES(x1, x2) if product is None else product


def _slices_lose(call: Call) -> str | None:
    return host_is_faster(_HOST_FIRST, call, _work(call))


def _large_sums_lose(call: Call) -> str | None:
    return (
        _too_large_for_sums(call)
        if exceeds(call, _work(call), _FLOAT_SLICES.of(call.device))
        else None
    )


def _needs_merging(call: Call) -> Refusal | None:
    return NOT_APPLICABLE if _has_too_many_axes(call) else None


TABLE: Table = {
    ops.MATMUL: [
        Composition(_with_three_batch_axes, _has_too_many_axes),
        Aclnn("Matmul", _matmul_arguments, _needs_merging, row=_KEEP_DTYPE_ROW),
        Composition(_by_integer_slices, _takes_integer_slices),
        Composition(_by_float_slices, _takes_float_slices, slower_than_host=_slices_lose),
        *composed(_by_other_operations, _needs_merging, half_floats, _too_large_for_sums),
        Composition(
            _by_sums, _is_double, refuses=lacks_own_kernels, slower_than_host=_large_sums_lose
        ),
    ],
    _OF_ANY_VALUES: [Composition(summed_matmul, slower_than_host=lambda call: _UNFIT)],
}
