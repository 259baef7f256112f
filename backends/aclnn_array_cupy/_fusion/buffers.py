"""The graph's buffers and the new ones of materialised values, as kernels address them."""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

from aclnn_array.backend import layout_of
from aclnn_array.backend.dtypes import DType
from aclnn_array.backend.graphs import Graph, Ref
from aclnn_array.backend.shapes import Shape
from aclnn_array_cupy._card import address
from aclnn_array_cupy._programs import PACK_BYTES


class Pointer(NamedTuple):
    """A kernel's parameter for a buffer."""

    buffer: int
    dtype: DType
    #: Bytes from the first element of the buffer's own array.
    shift: int
    #: The elements in [low, high) exist.
    low: int
    high: int
    #: Whether it is expected to be a multiple of `PACK_BYTES`.
    aligned: bool


class ScalarParameter(NamedTuple):
    """A kernel's parameter for a scalar that each call passes by value."""

    buffer: int
    dtype: DType


Parameter: TypeAlias = Pointer | ScalarParameter


class Buffers:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._spans = graph.spans()
        self.layouts = list(graph.buffers)
        #: Flags that are false until a kernel sets them.
        self.flags: set[int] = set()

    def new(self, dtype: DType, shape: Shape) -> int:
        self.layouts.append(layout_of(self._graph.device, dtype, shape))
        return len(self.layouts) - 1

    def pointer(self, buffer: int, dtype: DType, start: int = 0) -> Pointer:
        """For views whose first element is `start` bytes into a buffer.

        An array's lowest element is the one most likely to be aligned, so pointers go there.
        """
        low, high = Ref(buffer, self.layouts[buffer]).span
        shift = low + (start - low) % dtype.itemsize
        held = self._graph.held.get(buffer)
        aligned = shift == low and (held is None or (address(held) + shift) % PACK_BYTES == 0)
        lowest, highest = self._spans.get(buffer, (low, high))
        ends = -((shift - min(low, lowest)) // dtype.itemsize), max(high, highest) - shift
        return Pointer(buffer, dtype, shift, ends[0], ends[1] // dtype.itemsize, aligned)
