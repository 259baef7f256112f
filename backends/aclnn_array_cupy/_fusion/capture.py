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
from typing import Any

from aclnn_array.backend import dtypes as dt
from aclnn_array.backend import record
from aclnn_array.backend.runtime import Work, profiles
from aclnn_array_cupy._card import Card
from aclnn_array_cupy._fusion.buffers import Buffers, Parameter, Pointer, ScalarParameter
from aclnn_array_cupy._fusion.kernels import Generated, table_filler
from aclnn_array_cupy._fusion.script import KernelTask
from aclnn_array_cupy._programs import Program, ceil_div, struct

#: A replay is two launches itself, so it gains nothing on fewer kernels.
MIN_KERNELS = 4
_SLOT_BYTES = 16
# A launch takes 4,096 bytes of parameters.
_MAX_SLOTS = 250
# Temporaries start on a cache line.
_ALIGNMENT = 256


class NotCapturedError(Exception):
    """Says why kernels are launched one by one."""


def _places(
    kernels: Sequence[Generated], private: Collection[int], buffers: Buffers
) -> tuple[dict[int, int], int]:
    """Where each private buffer lies in one block, and its size. Places are used again."""
    last_use = {x.buffer: n for n, kernel in enumerate(kernels) for x in kernel.parameters}
    places: dict[int, int] = {}
    free, end = defaultdict[int, list[int]](list), 0
    for number, kernel in enumerate(kernels):
        own = (x.buffer for x in kernel.parameters if x.buffer in private)
        sizes = {m: ceil_div(buffers.layouts[m].nbytes, _ALIGNMENT) * _ALIGNMENT for m in own}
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
    kernels: Sequence[Generated],
    private: Collection[int],
    buffers: Buffers,
    modules: dict[Program, Any],
) -> KernelTask:
    """One task for all the kernels, on an entered card. Only they use the `private` buffers."""
    places, nbytes = _places(kernels, private, buffers)
    block = buffers.new(dt.uint8, (nbytes,))

    def entry(x: Parameter) -> Parameter:
        if isinstance(x, ScalarParameter):
            return x
        return Pointer(block if x.buffer in places else x.buffer, dt.uint8, 0, 0, 0, False)

    entries = dict.fromkeys(entry(x) for kernel in kernels for x in kernel.parameters)
    if len(entries) > _MAX_SLOTS:
        raise NotCapturedError(f"they take more than {_MAX_SLOTS} arrays and numbers")
    # The filler gets an address as a number.
    given = [
        x if isinstance(x, ScalarParameter) else ScalarParameter(x.buffer, dt.int64)
        for x in entries
    ]
    filler = table_filler(Pointer(-1, dt.uint8, 0, 0, 0, False), given)
    fill = filler.launcher(card, modules, "cuda.graph_arguments")
    functions = [kernel.function(card, modules, indirect=True) for kernel in kernels]
    table = card.reserve(len(entries) * _SLOT_BYTES)
    slots = {x: table.ptr + number * _SLOT_BYTES for number, x in enumerate(entries)}

    def indirect(x: Parameter) -> Any:
        shift = x.shift + places.get(x.buffer, 0) if isinstance(x, Pointer) else 0
        return struct([slots[entry(x)], shift])

    launches = [
        (function, (kernel.blocks,), (kernel.threads,), tuple(map(indirect, kernel.parameters)))
        for function, kernel in zip(functions, kernels, strict=True)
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

    return KernelTask.of(replay, entries, buffers)
