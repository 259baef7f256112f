"""Joining arrays, or pieces of one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array
from aclnn_array._core.call import Signature
from aclnn_array._core.movement import ASSIGN, empty_as
from aclnn_array._core.op import Kind, Op
from aclnn_array._core.shapes import Shape, as_axis
from aclnn_array._ops.views import reshape


def along(axis: int, part: Any) -> tuple[Any, ...]:
    """The key that applies `part` to one non-negative axis."""
    return (*[slice(None)] * axis, part)


def resized(shape: Shape, axis: int, *lengths: int) -> Shape:
    """`shape` with these lengths in place of one non-negative axis."""
    return (*shape[:axis], *lengths, *shape[axis + 1 :])


def infer_concat(*args: Any) -> Signature:
    *parts, axis = args
    first = parts[0].shape
    for shape, _ in parts:
        if len(shape) != len(first) or resized(shape, axis) != resized(first, axis):
            raise ValueError(
                f"shapes {first} and {shape} cannot be joined: only axis {axis} may differ"
            )
    dtype = dt.promote(*{part.dtype for part in parts})
    length = sum(part.shape[axis] for part in parts)
    return Signature((dtype,) * len(parts), ((resized(first, axis, length), dtype),))


# Takes any number of arrays, none of them empty unless all are.
CONCAT = Op("concat", infer_concat, ["axis"], kind=Kind.MOVEMENT, widens=False, variadic=True)
# Takes one shift for each axis, from 0 up to but without its length.
ROLL = Op(
    "roll",
    lambda x, shifts: Signature((x.dtype,), ((x.shape, x.dtype),)),
    ["shifts"],
    kind=Kind.MOVEMENT,
    widens=False,
)


@CONCAT.composition()
def _copy_each_part(*args: Any) -> Array:
    *parts, axis = args
    length = sum(part.shape[axis] for part in parts)
    result, start = empty_as(parts[0], resized(parts[0].shape, axis, length)), 0
    for part in parts:
        ASSIGN(result[along(axis, slice(start, start + part.shape[axis]))], part)
        start += part.shape[axis]
    return result


def stack_arrays(parts: Sequence[Array], axis: int) -> Array:
    """Arrays of one shape on one device, joined along a new axis."""
    shape = parts[0].shape
    for part in parts:
        if part._layout.shape != shape:
            raise ValueError(f"stack needs arrays of one shape, not {shape} and {part.shape}")
    axis = as_axis(axis, len(shape) + 1)
    if axis == len(shape):
        return CONCAT(*[reshape(part, (*shape, 1)) for part in parts], axis)
    # Joining along the axis after the new one gives the same order, and needs no views.
    return reshape(CONCAT(*parts, axis), resized(shape, axis, len(parts), shape[axis]))


@ROLL.composition()
def _swap_ends(x: Array, shifts: tuple[int, ...]) -> Array:
    for axis, shift in enumerate(shifts):
        if shift:
            x = CONCAT(x[along(axis, slice(-shift, None))], x[along(axis, slice(-shift))], axis)
    return x
