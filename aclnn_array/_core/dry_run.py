"""Runs code on arrays that have no data, to learn which routes it would take."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from aclnn_array._core.array import allocate, new_array
from aclnn_array._core.backend import Backend, Bytes, Composition, Kernel
from aclnn_array._core.call import Call
from aclnn_array._core.device import Device, PerDevice, unlisted_device
from aclnn_array._core.profiling import KernelRun


class Choice(NamedTuple):
    """The route that the router picks for a call."""

    #: None is the host.
    route: Kernel | Composition | None
    #: Left empty where the choice is made for a plan.
    launches: tuple[KernelRun, ...]
    #: Why the routes before it were passed over.
    reason: str
    #: It is a composition that has had no dry run for these shapes.
    tentative: bool = False
    #: Why the call goes to the host after all, with the options now in force. Only if it explains.
    detour: str | None = None
    #: In a dry run, the buffer that the step writes to, unless that is new.
    written: Any = None


class _NoMemory(Backend):
    """Keeps nothing, and reads as zeros."""

    def allocate(self, nbytes: int) -> Any:
        return object()

    def upload(self, buffer: Any, start: int, data: Bytes) -> None:
        pass

    def download(self, buffer: Any, start: int, nbytes: int) -> Bytes:
        return np.zeros(nbytes, np.uint8)


class _Runs(threading.local):
    def __init__(self) -> None:
        self.open: list[tuple[list[Choice], bool]] = []


_runs = _Runs()
_stand_ins: PerDevice[list[Device]] = PerDevice(list)


def stand_in_for(device: Device) -> Device:
    """A device whose operations only note the route that they would take on `device`."""
    made = _stand_ins[device]
    if not made:  # If two threads get here, both use the first.
        made.append(unlisted_device(str(device), _NoMemory(), device))
    return made[0]


def operands_for(call: Call) -> list[Any]:
    """Operands without data. Scalars are 3, a value that no operation treats specially."""
    return [
        layout.dtype.type(3) if scalar else new_array(object(), layout, -layout.low)
        for layout, scalar in zip(call.operands, call.scalars, strict=True)
    ]


def steps_of(function: Callable[[], object], *, explains: bool = True) -> list[Choice]:
    """The route of each operation that `function` calls on a stand-in device.

    Without `explains` they come from what plans have learnt, and list no launches.
    """
    steps: list[Choice] = []
    _runs.open.append((steps, explains))
    try:
        function()
    finally:
        _runs.open.pop()
    return steps


def step(call: Call, choose: Callable[[bool], Choice], *args: Any) -> Any:
    """The plan of every operation on a stand-in device."""
    steps, explains = _runs.open[-1]
    if call.out is not None or call.op.mutates:
        target = args[0 if call.out is None else -1]
        steps.append(choose(explains)._replace(written=target._buffer))
        return target
    steps.append(choose(explains))
    results = tuple(map(allocate, call.results))
    return results[0] if len(results) == 1 else results
