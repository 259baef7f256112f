"""Sliding windows."""

from __future__ import annotations

from collections.abc import Sequence

from aclnn_array._core.array import Array, Operand, view
from aclnn_array._core.movement import as_array
from aclnn_array._core.shapes import Axes, as_axis, as_integers, as_shape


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
