"""The standard's manipulation functions that join arrays, or pieces of one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.movement import ASSIGN, as_array, cast, copy, empty_as
from aclnn_array._core.op import Op
from aclnn_array._core.shapes import Axes, Shape, as_axis, as_integers
from aclnn_array._standard.manipulation import expand_dims, on_one_device, reshape


def along(axis: int, part: Any) -> tuple[Any, ...]:
    """The key that applies `part` to one non-negative axis."""
    return (*[slice(None)] * axis, part)


def resized(shape: Shape, axis: int, *lengths: int) -> Shape:
    """`shape` with these lengths in place of one non-negative axis."""
    return (*shape[:axis], *lengths, *shape[axis + 1 :])


def _infer_concat(*args: Any) -> Signature:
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
CONCAT = Op("concat", _infer_concat, ["axis"], widens=False, variadic=True)
# Takes one shift for each axis, from 0 up to but without its length.
ROLL = Op(
    "roll",
    lambda x, shifts: Signature((x.dtype,), ((x.shape, x.dtype),)),
    ["shifts"],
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


def _parts(name: str, arrays: Sequence[Operand] | Array) -> list[Array]:
    if not hasattr(arrays, "__getitem__"):
        raise TypeError(f"{name} takes a list or tuple of arrays, not {type(arrays).__name__}")
    parts = on_one_device(name, arrays)
    if not parts:
        raise ValueError(f"{name} needs at least one array")
    return parts


def concat(arrays: Sequence[Operand] | Array, /, axis: int | None = 0) -> Array:
    """The arrays joined along an axis that they have. With `axis=None` they are flattened first."""
    parts = _parts("concat", arrays)
    if axis is None:
        parts, axis = [reshape(part, -1) for part in parts], 0
    axis = as_axis(axis, parts[0].ndim)
    filled = [part for part in parts if part._layout.size]
    if len(filled) in (0, len(parts)):
        return CONCAT(*parts, axis)
    dtype = _infer_concat(*(Given(part.shape, part.dtype) for part in parts), axis).dtypes[0]
    return CONCAT(*(cast(part, dtype) for part in filled), axis)


def stack(arrays: Sequence[Operand] | Array, /, axis: int = 0) -> Array:
    """Arrays of one shape, joined along a new axis."""
    parts = _parts("stack", arrays)
    shape = parts[0].shape
    for part in parts:
        if part._layout.shape != shape:
            raise ValueError(f"stack needs arrays of one shape, not {shape} and {part.shape}")
    axis = as_axis(axis, len(shape) + 1)
    if axis == len(shape):
        return CONCAT(*[expand_dims(part, axis) for part in parts], axis)
    # Joining along the axis after the new one gives the same order, and needs no views.
    return reshape(CONCAT(*parts, axis), resized(shape, axis, len(parts), shape[axis]))


@ROLL.composition()
def _swap_ends(x: Array, shifts: tuple[int, ...]) -> Array:
    for axis, shift in enumerate(shifts):
        if shift:
            x = CONCAT(x[along(axis, slice(-shift, None))], x[along(axis, slice(-shift))], axis)
    return x


def roll(x: Operand, /, shift: int | Sequence[int], axis: Axes = None) -> Array:
    """Elements moved along axes, coming round at the ends. By default `x` is rolled as if flat."""
    source = as_array(x)
    if axis is None:
        return reshape(roll(reshape(source, -1), shift, 0), source.shape)
    steps, axes = as_integers(shift), as_integers(axis)
    if len(steps) == 1:
        steps *= len(axes)
    elif len(axes) == 1:
        axes *= len(steps)
    if len(steps) != len(axes):
        raise ValueError(f"roll needs one shift, or one for each of axes {axes}, not {steps}")
    shifts = [0] * source.ndim
    for step, given in zip(steps, axes, strict=True):
        position = as_axis(given, source.ndim)
        shifts[position] = (shifts[position] + step) % (source.shape[position] or 1)
    return ROLL(source, tuple(shifts)) if any(shifts) else copy(source)
