"""Generated launches as steps of a graph, so that they are replayed and captured like any other."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from aclnn_array import Device
from aclnn_array.backend import Call, Layout, Plan, layout_of, ops
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.graphs import Ref, Step
from aclnn_array.backend.shapes import Shape, merge_axes
from aclnn_array_ascend import _facts as facts
from aclnn_array_ascend._codegen.generation import Launches
from aclnn_array_ascend._codegen.trials import trials_of
from aclnn_array_ascend._codegen.windows import Window
from aclnn_array_ascend._kernel import LaneKernel
from aclnn_array_ascend._own import trust
from aclnn_array_ascend._own.runtime import Function, backend_on


class Built(NamedTuple):
    launches: Launches
    functions: Sequence[Function]


def built(device: Device, launches: Launches) -> Built:
    """Compiled, checked and loaded. Otherwise it warns, and raises `KernelRefusedError`."""
    functions = [
        trust.load(device, x.source.entry, x.source.text, partial(trials_of, x, launches.dtypes))
        for x in launches.generated
    ]
    return Built(launches, functions)


class _Launch(LaneKernel):
    """Its plan takes the windows that it loads, and then those that it stores."""

    def __init__(self, function: Function, blocks: int, numbers: Sequence[int], what: str) -> None:
        self.name, self._function, self._what = function.name, function, what
        self._blocks, self._numbers = blocks, numbers

    def unit(self, call: Call) -> str:
        return facts.AI_CORE

    def bind(self, call: Call) -> Plan:
        backend = backend_on(call.device)
        lane, blocks, numbers = self._lane or backend.lane, self._blocks, self._numbers
        label = f"{self._what} ({self.name}){lane.line and f' at {lane.line}'}"
        launch = backend.own.launcher(
            lane, self._function, label, call.dtype.name, call.result.dtype.name
        )
        return lambda *windows: launch(blocks, *windows, *numbers)


def _view(device: Device, window: Window, sizes: Shape, buffer: int, shift: int) -> Ref:
    """The window's elements from the lowest, in the order of memory."""
    size = window.dtype.itemsize
    moving = [(abs(step), length) for step, length in zip(window.steps, sizes, strict=True) if step]
    axes = [*sorted(moving, reverse=True), (size, window.extent)]
    shape, (strides,) = merge_axes(tuple(n for _, n in axes), tuple(s // size for s, _ in axes))
    below = sum(step * (n - 1) for step, n in zip(window.steps, sizes, strict=True) if step < 0)
    return Ref(
        buffer, layout_of(device, window.dtype, shape, strides), shift + window.start + below
    )


def steps_for(
    kernel: Built,
    places: Sequence[tuple[int, int]],
    buffers: list[Layout],
    what: str,
    line: str = "",
) -> list[Step]:
    """`places` has a buffer and a shift in bytes for each of the kernel's slots.

    Any scratch array is added to `buffers`.
    """
    device, launches, steps = buffers[0].device, kernel.launches, []
    if launches.scratch:
        places = [*places, (len(buffers), 0)]
        buffers.append(layout_of(device, dt.int32, (launches.scratch,)))
    for generated, function in zip(launches.generated, kernel.functions, strict=True):
        views = [_view(device, x, generated.sizes, *places[x.slot]) for x in generated.windows]
        read, written = tuple(views[: -generated.stored]), tuple(views[-generated.stored :])
        if (guard := generated.arrangement.work.guard) is not None:
            read = (Ref(places[guard][0], layout_of(device, dt.bool_, ()), places[guard][1]), *read)
        # Only profiles and the replay look at the call: it has `out`, so the step creates nothing.
        ends = (generated.windows[0], generated.windows[-generated.stored])
        given, result = (buffers[places[window.slot][0]] for window in ends)
        operands, scalars = tuple(x.layout for x in read), (False,) * len(read)
        call = Call(ops.POSITIVE, device, operands, scalars, (given.dtype,), (), (result,), result)
        blocks = min(generated.tasks, backend_on(device).own.cores)
        launch = _Launch(function, blocks, tuple(generated.numbers.values()), what)
        steps.append(Step(call, launch, read, written, line))
    return steps
