"""What the blocked factorisations share. They suit a device whose strength is the matrix product.

A *panel* of `width` columns is eliminated a column at a time, in a few small operations each. All
other work is matrix products. A panel is held as (column, matrix, row), so each column is dense.

Each new shape costs a plan, and thousands would not stay cached from one call to the next. So a
panel is padded with zeros to one of a few lengths, and its steps take one of a few heights.
"""

from __future__ import annotations

from typing import Any

from aclnn_array._core.array import Array, permuted
from aclnn_array._core.deferred import never_waiting
from aclnn_array._core.movement import ASSIGN, empty_as
from aclnn_array._core.op import Op
from aclnn_array._core.shapes import Shape
from aclnn_array._ops.elementwise import filled
from aclnn_array._ops.matrices import factorisation_op

_HEIGHTS = 16


def blocked_op(name: str, infer: Any) -> Op:
    """It takes stacks with one leading axis, and then the width of a panel."""
    return factorisation_op(f"blocked {name}", lambda *args: infer(*args[:-1]), ["width"])


def minus_product(x: Array, left: Array, right: Array) -> Array:
    """As in compiled code, the product does not wait to look at its operands."""
    if not left.size or not right.size:
        return x
    with never_waiting():
        return x - left @ right


def padded(x: Array, shape: Shape) -> Array:
    """A copy, with zeros after the end of each axis."""
    result = empty_as(x, shape) if shape == x.shape else filled(x, 0, x.dtype, shape)
    ASSIGN(result[tuple(map(slice, x.shape))], x)
    return result


def _rounded_up(n: int, grain: int) -> int:
    return -(-n // grain) * grain


def later_lines(line: int, width: int) -> slice:
    """The lines after this one, and enough spare ones to make one of a few heights."""
    return slice(line + 1, line + 1 + _rounded_up(width - line - 1, -(-width // _HEIGHTS)))


def with_spare_lines(width: int) -> int:
    """The most that `later_lines` reaches."""
    return width - 1 + -(-width // _HEIGHTS)


def panel_of(lines: Array, least_length: int = 0) -> Array:
    """A copy of (matrix, line, place) as (line, matrix, place), with spare lines and places."""
    count, width, length = lines.shape
    length = max(length, least_length)
    grain = 1 << (length.bit_length() - 3) if length > 64 else 1
    shape = (with_spare_lines(width), count, _rounded_up(length, grain))
    return padded(permuted(lines, (1, 0, 2)), shape)
