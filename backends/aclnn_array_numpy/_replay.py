"""The steps of a compiled function as straight NumPy calls, which reuse their temporaries."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from aclnn_array.backend import allocate, record
from aclnn_array.backend.dtypes import host_scalar
from aclnn_array.backend.graphs import (
    Graph,
    Program,
    Ref,
    Script,
    Step,
    Task,
    describe_step,
    eager_task,
    under_errstate,
)
from aclnn_array.backend.runtime import profiles
from aclnn_array_numpy._arrays import native
from aclnn_array_numpy._kernels import Function, Ufunc


def _count(names: list[str]) -> None:
    for name in names:
        record("launches", name)


class NumpyScript(Script):
    """The variables of arguments hold our arrays, and those of temporaries hold NumPy's."""

    def __init__(self, graph: Graph, stages: Sequence[Step | Task], launches: list[str]) -> None:
        super().__init__(graph, [eager_task(x) if isinstance(x, Step) else x for x in stages])
        self.names.update(native=native, ndarray=np.ndarray, profiles=profiles)
        self.stages, self.reused = stages, 0
        #: The buffers that are not temporaries.
        self.given = graph.external | {*graph.fed}
        self._fed = frozenset(graph.fed)
        self.lines.append(f"if profiles: {self.name(partial(_count, launches))}()")

    def array(self, buffer: int) -> str:
        if buffer in self._fed:
            return f"h{buffer}"
        if buffer not in self.present:
            self.present.add(buffer)
            layout = self.graph.buffers[buffer]
            self.lines.append(f"m{buffer} = native({self.name(partial(allocate, layout))}())")
        return f"m{buffer}"

    def output(self, buffer: int) -> str:
        own = self.array(buffer)
        return f"new_array({own}, {self.name(self.graph.buffers[buffer])}, 0, {own})"

    def operand(self, x: Any) -> str:
        if type(x) is not Ref:
            return self.name(x)
        graph, layout = self.graph, x.layout
        if x.buffer in graph.held:
            return self.name(native(x.over(graph.held[x.buffer])))
        own, whole = self.array(x.buffer), graph.buffers[x.buffer]
        storage, start = own, str(x.start)
        if x.buffer in graph.arguments:
            if self.is_whole(x):
                return f"({own}._native if {own}._native is not None else native({own}))"
            storage, start = f"{own}._buffer", f"{own}._offset * {whole.dtype.itemsize} + {start}"
        elif self.is_whole(x):
            return own
        strides = tuple(stride * layout.dtype.itemsize for stride in layout.strides)
        return f"ndarray({layout.shape}, {self.name(layout.dtype)}, {storage}, {start}, {strides})"

    def _spare(self, index: int, step: Step) -> int | None:
        """A temporary that this step is the last to read, and that could hold its result."""
        graph, result = self.graph, step.call.result
        refs = [x for x in step.operands if type(x) is Ref]
        for buffer in (x.buffer for x in refs if self.last_use.get(x.buffer) == index):
            layout = graph.buffers[buffer]
            fits = (layout.dtype, layout.shape) == (result.dtype, result.shape)
            ours = buffer not in self.given
            if fits and ours and all(self.is_whole(x) for x in refs if x.buffer == buffer):
                return buffer
        return None

    def call(self, index: int, task: Task) -> None:
        step = self.stages[index]
        assert isinstance(step, Step)
        call, kernel = step.call, step.kernel
        assert isinstance(kernel, Function | Ufunc)
        operands = list(step.operands)
        for position, dtype in enumerate(call.dtypes):
            # A true ufunc is quickest with arrays. Our wrappers have short cuts for numbers.
            quicker = isinstance(kernel, Ufunc) and type(kernel.ufunc) is np.ufunc
            if call.scalars[position] and (quicker or not kernel.takes_scalars):
                operands[position] = host_scalar(operands[position], dtype)
        arguments = [*map(self.operand, operands)]
        if call.out is not None:
            arguments.append(f"out={self.operand(step.results[0])}")
        elif isinstance(kernel, Ufunc) and (spare := self._spare(index, step)) is not None:
            arguments.append(f"out=m{spare}")
            self.reused += 1
        function = under_errstate(step, kernel.on_numpy(call))
        self.assign(task.creates, f"{self.name(function)}({', '.join(arguments)})")


def replayed(graph: Graph, reason: str) -> Program:
    """`reason` says why nothing is fused."""
    script = NumpyScript(graph, graph.steps, [x.kernel.name for x in graph.steps if x.kernel])
    run, reused = script.function(), script.reused

    def describe() -> list[str]:
        heading = (
            f"{len(graph.steps)} NumPy calls with no dispatch, {reused} of them into a used "
            f"temporary. Nothing is fused: {reason}"
        )
        return [heading, *(f"  {describe_step(step)}" for step in graph.steps)]

    return Program(run, describe)
