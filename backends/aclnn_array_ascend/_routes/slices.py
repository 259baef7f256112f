"""The pieces of a product in int8 slices."""

from __future__ import annotations

from typing import Any

from aclnn_array.backend import Call, Composition, ops
from aclnn_array.backend.linalg import MAX_LENGTH
from aclnn_array.backend.movement import dense
from aclnn_array.backend.routes import NOT_APPLICABLE, Refusal, Table
from aclnn_array.backend.shapes import row_major
from aclnn_array_ascend import _facts as facts
from aclnn_array_ascend._abi import ffi
from aclnn_array_ascend._kernel import Aclnn, backend_of
from aclnn_array_ascend._routes.rows import as_they_are

_INT32_ROW = "out=int32"


def has_int8_products(call: Call) -> bool:
    return (
        facts.support("aclnnQuantMatmulV3", _INT32_ROW, backend_of(call).chip, "int8") is not None
    )


def _int8_arguments(call: Call) -> list[Any]:
    left, right, scale, out = (x._replace(strides=row_major(x.shape)) for x in as_they_are(call))
    offset, bias, transposes = ffi.NULL, ffi.NULL, (True, False)
    return [left, right, scale, offset, bias, *transposes, out]


def _is_dense(call: Call) -> bool:
    return all(x.dense for x in call.operands)


def _beyond_int8_matmul(call: Call) -> Refusal | None:
    if max(call.result.shape[1:]) > MAX_LENGTH:
        return f"aclnnQuantMatmulV3 takes at most {MAX_LENGTH} rows and columns"
    return None if _is_dense(call) else NOT_APPLICABLE


TABLE: Table = {
    ops.INT8_MATMUL: [
        Aclnn("QuantMatmulV3", _int8_arguments, _beyond_int8_matmul, row=_INT32_ROW),
        Composition(
            lambda *operands: ops.INT8_MATMUL(*map(dense, operands)),
            lambda call: not _is_dense(call),
        ),
    ],
}
