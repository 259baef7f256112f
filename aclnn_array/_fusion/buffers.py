"""The graph's buffers and the new ones of materialised values, as kernels address them."""

from __future__ import annotations

from typing import NamedTuple

from aclnn_array._compile.graph import Graph, Ref
from aclnn_array._core.dtypes import DType
from aclnn_array._core.layout import layout_of
from aclnn_array._core.shapes import Shape


class Pointer(NamedTuple):
    """A buffer as a vector of one dtype."""

    buffer: int
    dtype: DType
    #: Bytes from the first element of the buffer's own array.
    shift: int
    #: The elements in [low, high) exist.
    low: int
    high: int
    #: Whether it is expected to be a multiple of `Limits.alignment`.
    aligned: bool


class Buffers:
    def __init__(self, graph: Graph, alignment: int) -> None:
        self._graph, self._alignment = graph, alignment
        self._spans = graph.spans()
        self._pointers: dict[tuple[int, DType, int], Pointer] = {}
        self.layouts = list(graph.buffers)
        #: Flags that are false until a kernel sets them.
        self.flags: set[int] = set()

    def new(self, dtype: DType, shape: Shape) -> int:
        self.layouts.append(layout_of(self._graph.device, dtype, shape))
        return len(self.layouts) - 1

    def pointer(self, buffer: int, dtype: DType, start: int) -> Pointer:
        """For views whose first element is `start` bytes into a buffer."""
        key = buffer, dtype, start % dtype.itemsize
        if key not in self._pointers:
            self._pointers[key] = self._pointer(*key)
        return self._pointers[key]

    def _pointer(self, buffer: int, dtype: DType, start: int) -> Pointer:
        # An array's lowest element is the one most likely to be aligned, so pointers go there.
        low, high = Ref(buffer, self.layouts[buffer]).span
        shift = low + (start - low) % dtype.itemsize
        held = self._graph.held.get(buffer)
        offset = 0 if held is None else held._offset * held.itemsize + shift
        aligned = shift == low and offset % self._alignment == 0
        lowest, highest = self._spans.get(buffer, (low, high))
        ends = -((shift - min(low, lowest)) // dtype.itemsize), max(high, highest) - shift
        return Pointer(buffer, dtype, shift, ends[0], ends[1] // dtype.itemsize, aligned)
