"""Consecutive fused kernels are one native call, with one block for their temporaries."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from aclnn_array.backend.fusion import Launch, Schedule
from aclnn_array.backend.graphs import Ref, Step, Task
from aclnn_array_numpy._blocks import LINE, aligned_empty
from aclnn_array_numpy._codegen import runtime
from aclnn_array_numpy._codegen.kernels import Compiled
from aclnn_array_numpy._codegen.tiling import TASK_WORK
from aclnn_array_numpy._replay import NumpyScript

# Below this many bytes, aligning an array takes longer than it saves.
_WORTH_ALIGNING = 1 << 15
#: What `profile` calls a launch.
NAME = "fused kernel"


class _Arena:
    """Places in one block. A place that is released serves the next request of about its size."""

    def __init__(self) -> None:
        self.nbytes = 0
        self._free: dict[int, list[int]] = defaultdict(list)
        self._sizes: dict[int, int] = {}

    def take(self, nbytes: int) -> int:
        size = max(1 << (nbytes - 1).bit_length(), LINE) if nbytes < 1 << 20 else nbytes
        if self._free[size]:
            return self._free[size].pop()
        start = self.nbytes
        self._sizes[start] = size
        # The gap keeps arrays whose size is a power of two out of each other's cache sets.
        self.nbytes += size + -size % LINE + 5 * LINE * (size >= 4096)
        return start

    def release(self, start: int) -> None:
        self._free[self._sizes[start]].append(start)


def _buffers(stage: Step | Iterable[Launch]) -> set[int]:
    if isinstance(stage, Step):
        return {x.buffer for x in stage.refs}
    return {x.buffer for launch in stage for x in launch.arguments}


def _chain(schedule: Schedule, launches: Sequence[Launch], private: set[int]) -> Task:
    """Its operands are the bytes of its arena, and the buffers that are not `private` to it."""
    layouts, arena = schedule.buffers.layouts, _Arena()
    last_use = {x.buffer: launch for launch in launches for x in launch.arguments}
    shared = [buffer for buffer in last_use if buffer not in private]
    places = {buffer: (position, 0) for position, buffer in enumerate(shared, 1)}
    kernels: list[Compiled] = [schedule.launchers[launch.kernel] for launch in launches]
    made: list[runtime.Launch] = []
    for launch, kernel in zip(launches, kernels, strict=True):
        own = dict.fromkeys(x.buffer for x in launch.arguments if x.buffer in private)
        places |= {x: (0, arena.take(layouts[x].nbytes)) for x in own if x not in places}
        scratch = [*map(arena.take, kernel.scratch)]
        addresses = [(places[x][0], places[x][1] + shift) for x, shift in launch.arguments]
        made += kernel.launches([*addresses, *((0, start) for start in scratch)])
        for start in (*scratch, *(places[x][1] for x in own if last_use[x] is launch)):
            arena.release(start)
    is_long = sum(kernel.work for kernel in kernels) >= TASK_WORK
    function = runtime.chain(made, set(kernels), is_long=is_long)
    return Task(function, (arena.nbytes, *(Ref(x, layouts[x]) for x in shared)))


def _aligned(shape: tuple[int, ...], dtype: Any, nbytes: int) -> Any:
    return np.ndarray(shape, dtype, aligned_empty(nbytes))


class ChainScript(NumpyScript):
    def __init__(self, schedule: Schedule) -> None:
        graph, groups = schedule.graph, list[Any]()
        for is_step, stages in groupby(schedule.stages, lambda x: isinstance(x, Step)):
            run = [*stages]
            groups += run if is_step else [run]
        users = Counter(buffer for group in groups for buffer in _buffers(group))
        private = {x for x, count in users.items() if count == 1}
        private -= {*graph.external, *graph.fed, *graph.outputs}
        tasks = [x if isinstance(x, Step) else _chain(schedule, x, private) for x in groups]
        kernels = (x.kernel if isinstance(x, Step) else None for x in schedule.stages)
        super().__init__(graph, tasks, [x.name if x else NAME for x in kernels])
        self.names.update(empty=np.empty, start_workers=runtime.start_workers)

    def _new(self, shape: tuple[int, ...], dtype: Any, nbytes: int) -> str:
        if nbytes < _WORTH_ALIGNING:
            return f"empty({shape}, {self.name(dtype)})"
        return f"{self.name(partial(_aligned, shape, dtype, nbytes))}()"

    def _whole(self, x: Ref) -> str:
        """A NumPy array that starts at the buffer's first element."""
        if x.buffer not in self.present and x.buffer not in self.given:
            self.assign([x.buffer], self._new(x.layout.shape, x.layout.dtype, x.layout.nbytes))
        return self.operand(x)

    def call(self, index: int, task: Task) -> None:
        if isinstance(self.stages[index], Step):
            return super().call(index, task)
        nbytes, *buffers = task.operands
        arena = self._new((nbytes,), np.dtype(np.uint8), nbytes) if nbytes else "None"
        arguments = ", ".join([arena, *map(self._whole, buffers)])
        self.lines.append(f"while not {self.name(task.run)}({arguments}): start_workers()")
        return None
