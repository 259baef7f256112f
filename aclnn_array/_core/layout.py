"""Everything about an array but its data. Layouts are shared, so they are cheap cache keys."""

from __future__ import annotations

import math
import sys
from typing import TYPE_CHECKING, Any

from aclnn_array._core.dtypes import DType
from aclnn_array._core.shapes import Shape, merge_axes, row_major

if TYPE_CHECKING:
    from aclnn_array._core.device import Device

MAX_RANK = 64
_MAX_REMEMBERED = 8192
_layouts: dict[tuple[Any, ...], Layout] = {}


class Layout:
    """A device, dtype, shape and strides (in elements).

    Equal layouts are usually, but not always, one object: compare fields, never identity.
    """

    __slots__ = (
        *("device", "dtype", "shape", "strides", "ndim", "size", "nbytes"),
        *("dense", "forward", "repeats", "overlaps", "low", "high"),
    )

    def __init__(self, device: Device, dtype: DType, shape: Shape, strides: Shape) -> None:
        if len(shape) > MAX_RANK:
            raise ValueError(f"an array has at most {MAX_RANK} axes, not {len(shape)}")
        if math.prod(filter(None, shape)) * dtype.itemsize > sys.maxsize:
            raise ValueError(f"an array of shape {shape} and dtype {dtype} is too big to address")
        self.device = device
        self.dtype = dtype
        self.shape = shape
        self.strides = strides
        self.ndim = len(shape)
        self.size = math.prod(shape)
        self.nbytes = self.size * dtype.itemsize
        lengths, (steps,) = merge_axes(shape, strides) if self.size else ((), [()])
        reaches = [(length - 1) * step for length, step in zip(lengths, steps, strict=True)]
        # Row-major with no gaps.
        self.dense = steps in ((), (1,))
        # No axis runs backwards through memory.
        self.forward = all(step >= 0 for step in steps)
        # Some element appears more than once, as in a broadcast.
        self.repeats = 0 in steps
        # The elements lie in [low, high), counted from the first one.
        self.low = sum(reach for reach in reaches if reach < 0)
        self.high = sum(reach for reach in reaches if reach > 0) + bool(self.size)
        # Elements share memory, as in a broadcast or in sliding windows.
        moves = [abs(step) for length, step in zip(shape, strides, strict=True) if length > 1]
        twice = len(steps) > 1 and len(set(moves)) < len(moves)
        self.overlaps = self.repeats or twice or self.size > self.high - self.low

    def __repr__(self) -> str:
        return f"Layout({self.device}, {self.dtype}, shape={self.shape}, strides={self.strides})"


def layout_of(device: Device, dtype: DType, shape: Shape, strides: Shape | None = None) -> Layout:
    """The shared layout with these fields; row-major unless strides are given."""
    key = (device, dtype, shape, strides)
    layout = _layouts.get(key)
    if layout is None:
        if len(_layouts) >= _MAX_REMEMBERED:
            _layouts.clear()
        if strides is None:
            layout = layout_of(device, dtype, shape, row_major(shape))
        else:
            layout = Layout(device, dtype, shape, strides)
        _layouts[key] = layout
    return layout
