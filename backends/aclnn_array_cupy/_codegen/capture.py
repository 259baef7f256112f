"""Replays a run of generated kernels as a CUDA graph.

CuPy cannot change a graph's parameters, but the addresses of arrays differ from call to call. So
the kernels find their arrays and scalars in a table, which one small launch fills before the graph
runs. Nothing is copied, and a graph keeps no memory but its table.
"""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from aclnn_array.backend import dtypes as dt
from aclnn_array.backend import record
from aclnn_array.backend.fusion import Argument, KernelTask, Parameter, Schedule
from aclnn_array.backend.runtime import Work, profiles
from aclnn_array_cupy._card import Card
from aclnn_array_cupy._codegen.kernels import Generated, table_filler
from aclnn_array_cupy._programs import Program, ceil_div, struct

#: A replay is two launches itself, so it gains nothing on fewer kernels.
MIN_KERNELS = 4
_SLOT_BYTES = 16
# A launch takes 4,096 bytes of parameters.
_MAX_SLOTS = 250
# Temporaries start on a cache line.
_ALIGNMENT = 256


class Bound(NamedTuple):
    kernel: Generated
    arguments: Sequence[Argument]


class NotCapturedError(Exception):
    """Says why kernels are launched one by one."""


def _places(
    schedule: Schedule, kernels: Sequence[Bound], private: Collection[int]
) -> tuple[dict[int, int], int]:
    """Where each private buffer lies in one block, and its size. Places are used again."""
    last_use = {x.buffer: n for n, kernel in enumerate(kernels) for x in kernel.arguments}
    layouts, places = schedule.buffers.layouts, dict[int, int]()
    free, end = defaultdict[int, list[int]](list), 0
    for number, kernel in enumerate(kernels):
        own = (x.buffer for x in kernel.arguments if x.buffer in private)
        sizes = {m: ceil_div(layouts[m].nbytes, _ALIGNMENT) * _ALIGNMENT for m in own}
        for buffer, size in sizes.items():
            if buffer not in places:
                places[buffer] = free[size].pop() if free[size] else end
                end = max(end, places[buffer] + size)
        for buffer, size in sizes.items():
            if last_use[buffer] == number:
                free[size].append(places[buffer])
    return places, end


def _recorded(cuda: Any, launches: Sequence[tuple[Any, ...]]) -> Any:
    # On a stream of its own, a capture meets no other thread's work, and cannot spoil ours.
    try:
        stream = cuda.Stream(non_blocking=True)
        stream.begin_capture()
        try:
            for function, *arguments in launches:
                function(*arguments, 0, stream)
        except BaseException:
            with suppress(cuda.runtime.CUDARuntimeError):
                stream.end_capture()
            raise
        return stream.end_capture()
    except (cuda.runtime.CUDARuntimeError, cuda.driver.CUDADriverError) as error:
        raise NotCapturedError(f"the capture failed: {error}") from None


def captured(
    card: Card,
    schedule: Schedule,
    kernels: Sequence[Bound],
    private: Collection[int],
    modules: dict[Program, Any],
) -> KernelTask:
    """One task for all the kernels, on an entered card. Only they use the `private` buffers."""
    places, nbytes = _places(schedule, kernels, private)
    block = schedule.buffers.new(dt.uint8, (nbytes,))

    def entry(x: Parameter, argument: Argument) -> tuple[Parameter, Argument]:
        whole = Argument(block if argument.buffer in places else argument.buffer)
        return x if x.by_value else Parameter(dt.uint8), whole

    entries = dict.fromkeys(
        x for kernel, arguments in kernels for x in map(entry, kernel.parameters, arguments)
    )
    if len(entries) > _MAX_SLOTS:
        raise NotCapturedError(f"they take more than {_MAX_SLOTS} arrays and numbers")
    # The filler gets an address as a number.
    given = [x if x.by_value else Parameter(dt.int64, by_value=True) for x, _ in entries]
    fill = table_filler(given).launcher(card, modules, "cuda.graph_arguments")
    functions = [kernel.function(card, modules, indirect=True) for kernel, _ in kernels]
    table = card.reserve(len(entries) * _SLOT_BYTES)
    slots = {x: table.ptr + number * _SLOT_BYTES for number, x in enumerate(entries)}

    def indirect(x: Parameter, argument: Argument) -> Any:
        return struct([slots[entry(x, argument)], argument.shift + places.get(argument.buffer, 0)])

    launches = [
        (function, (x.blocks,), (x.threads,), tuple(map(indirect, x.parameters, arguments)))
        for function, (x, arguments) in zip(functions, kernels, strict=True)
    ]
    graph, stream, lock = _recorded(card.cupy.cuda, launches), card.stream, threading.Lock()
    work = [Work("cuda.fused")] * len(kernels)

    # A graph does not keep its kernels' modules loaded.
    def replay(*values: Any, kept: Any = functions) -> None:
        with lock:  # The stream then has no other call's table before this call's graph.
            fill(table.ptr, *values)
            graph.launch(stream)
        card.queued = True
        if profiles:
            record("launches", "cuda.graph", kernels=work)

    return KernelTask.of(schedule, replay, (x for x, _ in entries), (x for _, x in entries))
