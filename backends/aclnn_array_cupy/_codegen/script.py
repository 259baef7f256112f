"""The Python that a call runs on a card."""

from __future__ import annotations

from collections.abc import Sequence

from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.fusion import KernelScript, Schedule
from aclnn_array.backend.graphs import Task
from aclnn_array_cupy._card import Card


class CudaScript(KernelScript):
    """Its function must run inside `card.entered`."""

    def __init__(self, card: Card, schedule: Schedule, tasks: Sequence[Task]) -> None:
        super().__init__(schedule, tasks)
        self.names.update(reserve=card.reserve, memset=card.cupy.cuda.runtime.memsetAsync)
        self._stream = card.stream.ptr
        self._given = {*self.graph.external, *self.graph.fed}
        #: The buffers that are made here, whose arrays therefore have no offset.
        self._reserved: set[int] = set()

    def array(self, buffer: int) -> str:
        if buffer not in self.present and buffer not in self._given:
            layout = self.graph.buffers[buffer]
            self.assign([buffer], f"new_array(reserve({layout.nbytes}), {self.name(layout)})")
            self._reserved.add(buffer)
        return super().array(buffer)

    def address(self, buffer: int) -> str:
        own, width = self.array(buffer), self.graph.buffers[buffer].dtype.itemsize
        return f"{own}._buffer.ptr" + f" + {own}._offset * {width}" * (buffer not in self._reserved)

    def cleared(self, address: str) -> str:
        return f"memset({address}, 0, 1, {self._stream})"

    def number(self, buffer: int) -> str:
        # CuPy takes a NumPy scalar more quickly, and an array of one element of any dtype.
        is_half = dt.is_half(self.graph.buffers[buffer].dtype)
        return f"h{buffer}" if is_half else super().number(buffer)
