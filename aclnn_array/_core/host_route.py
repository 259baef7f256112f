"""The route that always exists: copy out, compute with NumPy, copy back."""

from __future__ import annotations

from typing import Any

import numpy as np

from aclnn_array._core.array import Array
from aclnn_array._core.backend import Plan
from aclnn_array._core.call import Call
from aclnn_array._core.callers import warn
from aclnn_array._core.deferred import defers
from aclnn_array._core.device import Device, PerDevice, host_device
from aclnn_array._core.dtypes import DType
from aclnn_array._core.errors import HostFallbackWarning, UnsupportedError
from aclnn_array._core.options import option
from aclnn_array._core.profiling import record, unrecorded
from aclnn_array._core.tracing import interrupt
from aclnn_array._core.transfer import from_host, read, write

_warned: PerDevice[set[tuple[str, DType]]] = PerDevice(set)


def note_fallback(name: str, dtype: DType, device: Device, reason: str) -> None:
    """Count that an operation leaves its device, and warn or refuse as the options say."""
    interrupt(f"{name} of {dtype} runs on the host: {reason}")
    policy = option("fallback")
    if policy == "error":
        raise UnsupportedError(
            f"{name} of {dtype} cannot stay on {device}: {reason}. Use another dtype, or let it "
            "run on the host with options(fallback='allow')"
        )
    record("host fallbacks", name, dtype=dtype.name, reason=reason)
    warned = _warned[device]
    if policy == "warn" and (name, dtype) not in warned:
        warn(f"{name} of {dtype} runs on the host, not on {device}: {reason}", HostFallbackWarning)
        warned.add((name, dtype))  # Afterwards, so that a filter of "error" raises every time.


def run(call: Call, reason: str, *operands: Any) -> Any:
    op, device = call.op.base, call.device
    if device is host_device():
        raise UnsupportedError(f"{op.name} of {call.dtype} has no route: {reason}")
    note_fallback(op.name, call.dtype, device, reason)
    if op.host_route is not None:
        return op.host_route(*operands, *call.params)
    if not op.mutates:
        results = on_host(call, [read(x) if type(x) is Array else x for x in operands])
        arrays = tuple(from_host(result, device) for result in results)
        return arrays[0] if len(arrays) == 1 else arrays
    with device._backend.lock:
        write(operands[0], on_host(call, [read(x) if type(x) is Array else x for x in operands])[0])
    return operands[0]


def is_optional() -> bool:
    """Whether a call that could stay on its device may go to the host for speed."""
    return not defers() and option("fallback") != "error"


def run_if_optional(call: Call, reason: str, on_device: Plan, *operands: Any) -> Any:
    return run(call, reason, *operands) if is_optional() else on_device(*operands)


def on_host(call: Call, operands: list[Any]) -> list[np.ndarray[Any, Any]]:
    """The results of `call` for NumPy operands, which it may write to."""
    host = host_device()
    with unrecorded(), np.errstate(all="ignore"):
        arrays = [from_host(x, host, share=True) if type(x) is np.ndarray else x for x in operands]
        results: Any = call.op.base(*arrays, *call.params)
        return [read(x, share=True) for x in (results if type(results) is tuple else (results,))]
