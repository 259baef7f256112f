"""Sliding windows, and views with any strides."""

from __future__ import annotations

from collections.abc import Sequence

from aclnn_array._core.array import Array, Operand, view
from aclnn_array._core.movement import as_array
from aclnn_array._core.public import public
from aclnn_array._core.shapes import Axes, as_axis, as_integers, as_shape, row_major
from aclnn_array._core.tracing import interrupt


@public(module="lib.stride_tricks")
def as_strided(
    x: Operand,
    shape: Sequence[int] | None = None,
    strides: Sequence[int] | None = None,
    subok: bool = False,
    writeable: bool = True,
) -> Array:
    """A view from the first element of `x`, with this shape and these strides in bytes.

    It must lie between the start of the array that `x` is a view of, and the last byte of `x`.
    With `writeable=False` a view is given all the same, and it is for the caller not to write.
    """
    source = as_array(x)
    old, width = source._layout, source.itemsize
    lengths = old.shape if shape is None else as_shape(shape)
    if strides is None:
        steps = row_major(lengths) if old.dense else old.strides
    elif any(stride % width for stride in as_integers(strides)):
        raise ValueError(f"strides {strides} must be multiples of the item size, {width} bytes")
    else:
        steps = tuple(stride // width for stride in as_integers(strides))
    if len(steps) != len(lengths):
        raise ValueError(f"shape {lengths} needs one stride for each axis, not {len(steps)}")
    result = view(source, lengths, steps)
    new = result._layout
    if new.low < old.low:
        interrupt("whether as_strided can reach back depends on where the array starts")
    if new.size and (not old.size or source._offset + new.low < 0 or new.high > old.high):
        raise ValueError(
            f"shape {lengths} with strides {result.strides} is out of bounds for an array of "
            f"shape {old.shape}. If that is a view, pass one that reaches further"
        )
    return result


@public(module="lib.stride_tricks")
def sliding_window_view(
    x: Operand, window_shape: int | Sequence[int], axis: Axes = None, *, writeable: bool = False
) -> Array:
    """A view of every window along the axes, with each window's own axes last.

    Windows that overlap cannot be written to.
    """
    if writeable:
        raise ValueError("sliding_window_view cannot be writeable: its windows share memory")
    source, window = as_array(x), as_shape(window_shape)
    given = range(source.ndim) if axis is None else as_integers(axis)
    axes = [as_axis(position, source.ndim) for position in given]
    if len(axes) != len(window):
        raise ValueError(f"window_shape {window} needs one length for each of {len(axes)} axes")
    shape, strides = list(source.shape), source._layout.strides
    for position, length in zip(axes, window, strict=True):
        if length > shape[position]:
            raise ValueError(f"window_shape {window} is larger than shape {source.shape}")
        shape[position] -= length - 1
    return view(source, (*shape, *window), (*strides, *(strides[position] for position in axes)))
