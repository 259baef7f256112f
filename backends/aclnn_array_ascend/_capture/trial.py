"""The first-use check of capture: a small graph, replayed on changing inputs, for one wait."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from aclnn_array import Device, DeviceError
from aclnn_array.backend import (
    DeviceFaultError,
    Kernel,
    layout_of,
    new_array,
    ops,
)
from aclnn_array.backend.checks import Verdict
from aclnn_array.backend.dtypes import DType
from aclnn_array.backend.graphs import Graph, Ref, Step
from aclnn_array.backend.movement import from_host, read
from aclnn_array.backend.routes import choose, describe, with_out
from aclnn_array_ascend._capture.models import NotCapturedError
from aclnn_array_ascend._capture.replayer import Replayer
from aclnn_array_ascend._capture.slots import Slots

if TYPE_CHECKING:
    from aclnn_array_ascend._backend import AscendBackend

_SIDE = 6
_FACTORS = (2, -3, 5)


def _product(x: Ref, y: Any, result: Ref) -> Step:
    operands = [new_array(None, z.layout) if type(z) is Ref else z for z in (x, y)]
    call = describe(ops.MULTIPLY, x.layout.device, operands, ())
    if result is x:
        call = with_out(call, x.layout, in_place=True)
    kernel = choose(call).route
    if not isinstance(kernel, Kernel):
        raise NotCapturedError(f"its check needs a kernel that multiplies {call.dtype}")
    return Step(call, kernel, (x, y), (result,), "the check of graph capture")


def _graph(device: Device, dtype: DType) -> Graph:
    """`x * x.T * factor`, which needs a workspace, while a held array doubles for each run."""
    matrix, number = (layout_of(device, dtype, shape) for shape in ((_SIDE, _SIDE), ()))
    buffers = (matrix, number, number, matrix, matrix)
    x, factor, runs, square, result = (Ref(*pair) for pair in enumerate(buffers))
    transposed = Ref(x.buffer, layout_of(device, dtype, matrix.shape, (1, _SIDE)))
    steps = (
        _product(x, transposed, square),
        _product(runs, 2, runs),
        _product(square, factor, result),
    )
    held = {runs.buffer: from_host(np.ones((), dtype), device)}
    return Graph(device, buffers, (x.buffer,), (factor.buffer,), held, steps, (result.buffer,))


def examine(backend: AscendBackend, device: Device, dtype: DType) -> Verdict:
    graph = _graph(device, dtype)
    replayer = Replayer(backend, graph, Slots(graph))
    inputs = [np.arange(_SIDE**2, dtype=dtype).reshape(_SIDE, _SIDE) + n for n in _FACTORS]
    try:
        replayer.capture()
        outputs = [
            replayer.run(from_host(x, device), np.array(factor, dtype))[0]
            for x, factor in zip(inputs, _FACTORS, strict=True)
        ]
    except DeviceFaultError:
        raise
    except DeviceError as error:
        return Verdict(str(error), lasting=False)  # It may be the driver's doing, or a busy card's.
    if replayer.objection:
        return Verdict(replayer.objection, lasting=False)
    del replayer  # So that the wait destroys its graph.
    (runs,) = map(read, graph.held.values())
    if runs > 2 ** len(_FACTORS):
        return Verdict("work ran while it was captured, or twice in a replay")
    expected = [x * x.T * factor for x, factor in zip(inputs, _FACTORS, strict=True)]
    right = runs == 2 ** len(_FACTORS) and np.array_equal([*map(read, outputs)], expected)
    return Verdict(None if right else "a replay gave wrong values")
