"""Bit shifts. The kernels run on the AI CPU, so a scalar count is left to a product or quotient."""

from __future__ import annotations

from typing import Any

from numpy.typing import NDArray

from aclnn_array import Array, broadcast_to
from aclnn_array.backend import Call, Composition, ops
from aclnn_array.backend.routes import NOT_APPLICABLE, Op, Refusal, Table, unless_shifted_out
from aclnn_array.backend.shapes import broadcast
from aclnn_array_ascend._routes.rows import elementwise


def _below_the_width(x: NDArray[Any], count: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    return x, count & count.dtype.type(8 * count.itemsize - 1)


def _needs_broadcast(call: Call) -> Refusal | None:
    """The count too: a 910B has been reported to fault on a 0-d one."""
    return NOT_APPLICABLE if any(x.shape != call.result.shape for x in call.operands) else None


def _rows(op: Op, operator: str) -> Table:
    kernel = op.restricted(f"{op.name} by less than the width", _below_the_width)

    def masked(x: Array, count: Array) -> Array:
        """Other counts give wrong answers (trap 13), which are replaced."""
        shape = broadcast(x.shape, count.shape)
        shifted = kernel(broadcast_to(x, shape), broadcast_to(count, shape))
        return unless_shifted_out(op, x, count, shifted)

    return {
        op: [Composition(masked, lambda call: not call.scalars[1])],
        kernel: [elementwise(operator, _needs_broadcast)],
    }


TABLE: Table = _rows(ops.BITWISE_LEFT_SHIFT, "LeftShift") | _rows(
    ops.BITWISE_RIGHT_SHIFT, "RightShift"
)
