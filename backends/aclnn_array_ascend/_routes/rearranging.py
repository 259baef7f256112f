"""Joining and triangles."""

from __future__ import annotations

from typing import Any

from aclnn_array import Array
from aclnn_array.backend import Call, Composition, Kernel, ops
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.movement import bits, reinterpret
from aclnn_array.backend.routes import NOT_APPLICABLE, Op, Table
from aclnn_array_ascend._kernel import Aclnn
from aclnn_array_ascend._launch import TensorList
from aclnn_array_ascend._routes.movement import (
    as_integers,
    from_integers,
    moves_as_integers,
    plainly_moved,
)
from aclnn_array_ascend._routes.rows import as_they_are

# CANN 9.1 joins longer lists in groups of this size itself. For 8.1 no limit is known.
_MAX_PARTS = 32


def _has_many_parts(call: Call) -> bool:
    return len(call.operands) > _MAX_PARTS


def _cat_arguments(call: Call) -> list[Any]:
    *parts, out = as_they_are(call)
    return [TensorList(tuple(parts)), call.param("axis"), out]


def _concat_in_groups(*args: Any) -> Array:
    *parts, axis = args
    groups = range(0, len(parts), _MAX_PARTS)
    return ops.CONCAT(
        *[ops.CONCAT(*parts[start : start + _MAX_PARTS], axis) for start in groups], axis
    )


def _concat_as_integers(*args: Any) -> Array:
    *parts, axis = args
    return from_integers(ops.CONCAT(*map(as_integers, parts), axis), parts[0].dtype)


def _triangle_arguments(call: Call) -> list[Any]:
    x, out = as_they_are(call)
    return [x, call.param("k"), out]


def _triangle(operator: str, op: Op) -> list[Kernel | Composition]:
    return [
        Aclnn(operator, _triangle_arguments, plainly_moved),
        Composition(
            lambda x, k: reinterpret(op(bits(x), k), x.dtype),
            lambda call: moves_as_integers(call) and call.dtype != dt.complex128,
        ),
    ]


TABLE: Table = {
    ops.CONCAT: [
        Composition(_concat_as_integers, moves_as_integers),
        Composition(_concat_in_groups, _has_many_parts),
        Aclnn(
            "Cat",
            _cat_arguments,
            plainly_moved,
            lambda call: NOT_APPLICABLE if _has_many_parts(call) else None,
        ),
    ],
    ops.TRIL: _triangle("Tril", ops.TRIL),
    ops.TRIU: _triangle("Triu", ops.TRIU),
}
