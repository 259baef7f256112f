"""What the blocked factorisations share. They suit a device whose strength is the matrix product.

A *panel* of `width` columns is eliminated a column at a time, in a few small operations each. All
other work is matrix products. A panel is held as (column, matrix, row), so each column is dense.
"""

from __future__ import annotations

from typing import Any

from aclnn_array._core.array import Array, permuted
from aclnn_array._core.deferred import never_waiting
from aclnn_array._core.movement import ASSIGN, empty_as
from aclnn_array._core.op import Op
from aclnn_array._ops.elementwise import filled
from aclnn_array._ops.matrices import factorisation_op


def blocked_op(name: str, infer: Any) -> Op:
    """It takes stacks with one leading axis, and then the width of a panel."""
    return factorisation_op(f"blocked {name}", lambda *args: infer(*args[:-1]), ["width"])


def minus_product(x: Array, left: Array, right: Array) -> Array:
    """As in compiled code, the product does not wait to look at its operands."""
    if not left.size or not right.size:
        return x
    with never_waiting():
        return x - left @ right


def panel_of(lines: Array) -> Array:
    """A copy of (matrix, line, place) as (line, matrix, place).

    Zeros round long lines up to one of a few lengths, so that panels share their cached plans.
    """
    count, width, length = lines.shape
    grain = 1 << (length.bit_length() - 3) if length > 64 else 1
    shape = (width, count, -(-length // grain) * grain)
    panel = filled(lines, 0, lines.dtype, shape) if length % grain else empty_as(lines, shape)
    ASSIGN(panel[..., :length], permuted(lines, (1, 0, 2)))
    return panel
