"""The Python that a call runs: allocations and launches, with nothing looked up."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.graphs import Graph, HostValue, Ref, Script, Task
from aclnn_array_cupy._card import Card
from aclnn_array_cupy._fusion.buffers import Buffers, Parameter, Pointer


class KernelTask(Task):
    """A task that gets an address for each `Ref`, and a number for each `HostValue`."""

    __slots__ = ()

    @classmethod
    def of(
        cls, run: Callable[..., None], parameters: Iterable[Parameter], buffers: Buffers
    ) -> KernelTask:
        operands = (
            Ref(x.buffer, buffers.layouts[x.buffer], x.shift)
            if isinstance(x, Pointer)
            else HostValue(x.buffer)
            for x in parameters
        )
        return cls(run, tuple(operands))


class KernelScript(Script):
    """Its function must run inside `card.entered`. `flags` are the buffers that start as false."""

    def __init__(
        self, card: Card, graph: Graph, tasks: Sequence[Task], flags: Collection[int]
    ) -> None:
        super().__init__(graph, tasks)
        self.names.update(reserve=card.reserve, memset=card.cupy.cuda.runtime.memsetAsync)
        self._flags, self._stream = flags, card.stream.ptr
        self._given = {*graph.external, *graph.fed}
        #: The buffers that are made here, whose arrays therefore have no offset.
        self._reserved: set[int] = set()

    def array(self, buffer: int) -> str:
        if buffer not in self.present and buffer not in self._given:
            layout = self.graph.buffers[buffer]
            self.assign([buffer], f"new_array(reserve({layout.nbytes}), {self.name(layout)})")
            self._reserved.add(buffer)
            if buffer in self._flags:
                self.lines.append(f"memset(m{buffer}._buffer.ptr, 0, 1, {self._stream})")
        return super().array(buffer)

    def _value(self, x: Any) -> str:
        dtype = self.graph.buffers[x.buffer].dtype
        if type(x) is HostValue:
            # CuPy takes a NumPy scalar more quickly, and an array of one element of any dtype.
            return f"h{x.buffer}" if dt.is_half(dtype) else f"h{x.buffer}[()]"
        own = self.array(x.buffer)
        offset = "" if x.buffer in self._reserved else f" + {own}._offset * {dtype.itemsize}"
        return f"{own}._buffer.ptr{offset}" + (f" + {x.start}" if x.start else "")

    def call(self, index: int, task: Task) -> None:
        if isinstance(task, KernelTask):
            values = ", ".join(map(self._value, task.operands))
            self.lines.append(f"{self.name(task.run)}({values})")
        else:
            super().call(index, task)
