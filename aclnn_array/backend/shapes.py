"""Arithmetic on shapes, axes and strides. Strides count elements."""

from aclnn_array._core.shapes import (
    Shape,
    as_axes,
    broadcast,
    broadcast_strides,
    merge_axes,
    reduced,
    row_major,
)
from aclnn_array._ops.convolution import overhang
from aclnn_array._ops.joining import along, resized

__all__ = [
    "Shape", "along", "as_axes", "broadcast", "broadcast_strides", "merge_axes",
    "overhang", "reduced", "resized", "row_major",
]  # fmt: skip
