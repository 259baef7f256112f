"""The first-use check that a graph keeps our own kernels and their arguments (K14)."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from aclnn_array import Device, DeviceError
from aclnn_array.backend import DeviceFaultError
from aclnn_array.backend.checks import Verdict
from aclnn_array.backend.movement import from_host, read
from aclnn_array_ascend._capture.models import Model
from aclnn_array_ascend._launch import Lane
from aclnn_array_ascend._own import probe

if TYPE_CHECKING:
    from aclnn_array_ascend._backend import AscendBackend

_BLOCKS = 2


def _problem(backend: AscendBackend, device: Device) -> str | None:
    """Two launches with different arguments are replayed on two sets of values."""
    stream, function, model = backend.stream, probe.load(device), Model()
    x, y = (from_host(values, device) for values in probe.operands(_BLOCKS, 0))
    first, second = (from_host(probe.blank_results(_BLOCKS), device) for _ in range(2))
    model.blocks += [array._buffer for array in (x, y, first, second)]

    def prepare(recorder: Any) -> Callable[[], None]:
        run = backend.own.launcher(Lane(recorder, backend.pool.take, {}), function, probe.NAME)

        def launch() -> None:
            run(_BLOCKS, x, y, first)
            run(_BLOCKS, y, x, second)

        return launch

    with stream.entered():
        owner, model.busy = backend.models.owner_of(model), True
        backend.models.capture(model, prepare)
        if np.any(read(first)):
            return "work ran while it was captured"
        for seed in (1, 2):
            a, b = probe.operands(_BLOCKS, seed)
            for array, values in ((x, a), (y, b)):
                backend.upload(array._buffer, 0, values.reshape(-1).view(np.uint8))
            stream.queued["the check of graph capture"] = True
            stream.call("aclmdlRIExecuteAsync", owner[0], stream.handle)
            if probe.problem(a, b, read(first)) or probe.problem(b, a, read(second)):
                return "a replay gave wrong values"
    return None


def examine(backend: AscendBackend, device: Device) -> Verdict:
    try:
        return Verdict(_problem(backend, device))
    except DeviceFaultError:
        raise
    except DeviceError as error:
        return Verdict(str(error), lasting=False)
