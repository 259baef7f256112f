"""The pieces of a product in int8 slices."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from aclnn_array import Array
from aclnn_array.backend import Call, Composition, Trust, ops
from aclnn_array.backend.linalg import MAX_LENGTH, SLICE_COUNTS
from aclnn_array.backend.movement import dense
from aclnn_array.backend.routes import NOT_APPLICABLE, Refusal, Table
from aclnn_array.backend.runtime import lazy_module
from aclnn_array.backend.shapes import row_major
from aclnn_array_ascend import _facts as facts
from aclnn_array_ascend._abi import ffi
from aclnn_array_ascend._kernel import Aclnn, Spare, backend_of
from aclnn_array_ascend._routes.generated import FromIr
from aclnn_array_ascend._routes.rows import as_they_are

if TYPE_CHECKING:
    from aclnn_array_ascend._codegen import slice_kernels
else:
    slice_kernels = lazy_module("aclnn_array_ascend._codegen.slice_kernels")

_INT32_ROW = "out=int32"
# A generated sum keeps a partial total for about every 256 terms, in scratch memory.
_TERMS_IN_A_PART, _MOST_SCRATCH_BYTES = 256, 512 << 20


def has_int8_products(call: Call) -> bool:
    return (
        facts.support("aclnnQuantMatmulV3", _INT32_ROW, backend_of(call).chip, "int8") is not None
    )


def _int8_arguments(call: Call) -> list[Any]:
    left, right, scale, out = (x._replace(strides=row_major(x.shape)) for x in as_they_are(call))
    offset, bias, transposes = ffi.NULL, ffi.NULL, (True, False)
    return [left, right, scale, offset, bias, *transposes, out]


def _int8_arguments_v5(call: Call) -> list[Any]:
    left, right, scale, _, bias, *transposes, out = _int8_arguments(call)
    left_scale, out_scale, offsets, group_size = ffi.NULL, ffi.NULL, [ffi.NULL] * 3, 0
    return [left, right, left_scale, scale, out_scale, *offsets, bias, *transposes, group_size, out]


def _is_retired(call: Call) -> Refusal | None:
    """CANN means to drop V3 for V5. A release that has done so is not at fault."""
    find = backend_of(call).cann.operator
    return NOT_APPLICABLE if not find("aclnnQuantMatmulV3") and find("aclnnQuantMatmulV5") else None


def _is_dense(call: Call) -> bool:
    return all(x.dense for x in call.operands)


def _beyond_int8_matmul(call: Call) -> Refusal | None:
    if max(call.result.shape[1:]) > MAX_LENGTH:
        return f"aclnnQuantMatmul takes at most {MAX_LENGTH} rows and columns"
    return None if _is_dense(call) else NOT_APPLICABLE


def _rows_to_redo_at_once(right_bytes: int) -> int:
    return max(1, _MOST_SCRATCH_BYTES * _TERMS_IN_A_PART // right_bytes)


def _is_too_large_to_redo(call: Call) -> bool:
    return call.result.shape[1] > _rows_to_redo_at_once(call.operands[3].nbytes)


def _redo_by_rows(product: Array, needed: Array, left: Array, right: Array) -> Array:
    """The scratch memory is taken whether or not it is needed, and grows as the work does."""
    step = _rows_to_redo_at_once(right.nbytes)
    for start in range(0, product.shape[1], step):
        rows = slice(start, start + step)
        ops.REDO_PRODUCT(product[:, rows], needed, left[..., rows], right)
    return product


class _ByLanes(FromIr):
    """Beside the check that all our kernels get, it meets the hard values of its record."""

    def __init__(self, name: str, count: int | None = None) -> None:
        super().__init__(name, lambda call: slice_kernels.by_lanes(call))
        self.variant, self._count = f"{count} slices" if count else "", count

    def refuses(self, call: Call) -> Refusal | None:
        count = call.param("count") if call.op is ops.SPLIT else len(call.operands) - 2
        is_meant = _is_dense(call) and self._count in (None, count)
        return super().refuses(call) if is_meant else NOT_APPLICABLE

    def trust(self, call: Call) -> Trust:
        return Trust.CHECKED


TABLE: Table = {
    ops.SLICE_KEYS: [_ByLanes("slice_keys")],
    ops.SPLIT: [_ByLanes("split", count) for count in SLICE_COUNTS],
    ops.MERGE: [_ByLanes("merge", count) for count in SLICE_COUNTS],
    ops.REDO_PRODUCT: [
        Composition(_redo_by_rows, _is_too_large_to_redo),
        FromIr("redo_product", lambda call: slice_kernels.redo(call), guard=1),
    ],
    ops.INT8_MATMUL: [
        Aclnn("QuantMatmulV3", _int8_arguments, _is_retired, _beyond_int8_matmul, row=_INT32_ROW),
        Spare("QuantMatmulV5", _int8_arguments_v5, _beyond_int8_matmul, row=_INT32_ROW),
        Composition(
            lambda *operands: ops.INT8_MATMUL(*map(dense, operands)),
            lambda call: not _is_dense(call),
        ),
    ],
}
