"""Injected defects. Each kind applies to any operator, through its plan."""

import copy
import os
import resource
import signal
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from aclnn_array_sim._config import Config
from aclnn_array_sim._descriptors import Scalar, Tensor
from aclnn_array_sim._dtypes import (
    COMPLEX,
    FLOATING,
    HALVES,
    ITEMSIZE,
    Values,
    category,
    convert,
    drop_low_bits,
    float_limits,
    name_of,
    numpy_dtype,
    replace_specials,
)
from aclnn_array_sim._facts import Kernel, Signature
from aclnn_array_sim._operators.plan import OperatorPlan, kernel_fault
from aclnn_array_sim._status import NO_KERNEL, Failure, Refusal

# Arguments that choose a behaviour and leave the output's shape alone.
_MODES = frozenset(
    {"mode", "descending", "right", "upper", "transpose", "unitriangular"}
    | {"diagonal", "accumulate", "correction"}
)
_NARROWER = {
    "float64": "float32",
    "float32": "float16",
    "int64": "float32",
    "uint64": "float32",
    "int32": "float32",
    "uint32": "float32",
    "int16": "float16",
    "uint16": "float16",
}


def kinds_for(config: Config, operator: str, dtype: str) -> frozenset[str]:
    """The defects of this kernel. Those of phase 1 strike here."""
    kinds = frozenset(
        fault.kind
        for fault in config.faults
        if fault.operator == operator and fault.dtype in (None, dtype)
    )
    if "refuse" in kinds:
        raise Refusal(f"{dtype} is not supported")
    if "no_kernel" in kinds:
        raise Failure(NO_KERNEL, f"no {dtype} kernel was found")
    return kinds


def without_modes(signature: Signature, arguments: list[Any]) -> list[Any]:
    return [0 if n in _MODES else a for n, a in zip(signature.names, arguments, strict=True)]


def hang() -> None:
    while True:
        time.sleep(60)


def segfault() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.raise_signal(signal.SIGSEGV)


def interrupt_kernel(kinds: frozenset[str], kernel: Kernel) -> None:
    if "crash" in kinds:
        os.kill(os.getpid(), signal.SIGKILL)  # the one fatal signal that never leaves a core file
    if "hang" in kinds:
        hang()
    if "kernel_fault" in kinds:
        raise kernel_fault(kernel, "injected kernel fault")


def _narrow(values: Values) -> Values:
    name = name_of(values.dtype)
    if name in HALVES:
        return drop_low_bits(values, 5)
    return convert(convert(values, _NARROWER.get(name, name)), name)


def _lose_sign(values: Values) -> Values:
    return np.asarray(np.abs(values))


def _is_normal(values: Values) -> Values:
    magnitude = np.abs(convert(values, "float64"))
    smallest, largest = float_limits(name_of(values.dtype))
    return np.asarray((magnitude > smallest) & (magnitude <= largest))


def _off_by_an_ulp(values: Values) -> Values:
    if category(values) != FLOATING:
        return values
    bits = values.view(f"i{values.itemsize}")
    return np.asarray(bits - _is_normal(values)).view(values.dtype)


def _flush(values: Values) -> Values:
    if category(values) != FLOATING:
        return values
    tiny = np.abs(convert(values, "float64")) < float_limits(name_of(values.dtype))[0]
    return np.where(tiny, np.zeros_like(values), values)


_Spoiler = Callable[[Values], Values]
_SPOIL_INPUTS: dict[str, _Spoiler] = {
    "narrow": _narrow,
    "lose_sign": _lose_sign,
    "mishandle_nan": lambda values: replace_specials(values, nan=True, inf=False),
    "mishandle_inf": lambda values: replace_specials(values, nan=False, inf=True),
}
_SPOIL_OUTPUTS = {**_SPOIL_INPUTS, "ulp": _off_by_an_ulp, "flush": _flush}


def _spoil(kinds: frozenset[str], spoilers: dict[str, _Spoiler], values: Values) -> Values:
    if category(values) == COMPLEX:
        spoiled = values.copy()
        spoiled.real = _spoil(kinds, spoilers, values.real)
        spoiled.imag = _spoil(kinds, spoilers, values.imag)
        return spoiled
    for kind, spoiler in spoilers.items():
        if kind in kinds:
            values = spoiler(values)
    return values


def _misplaced_view(kinds: frozenset[str], tensor: Tensor) -> Values:
    """The tensor as a kernel that misreads descriptors sees it, never beyond its storage."""
    if "ignore_offset" in kinds:
        tensor = copy.copy(tensor)
        tensor.low = tensor.buffer.low
        tensor.high -= tensor.offset * ITEMSIZE[tensor.dtype]
    if "ignore_strides" not in kinds or tensor.layout.dense:
        return tensor.view()
    elements = tensor.access(writes=False).bytes().view(numpy_dtype(tensor.dtype))
    if len(elements) < tensor.size:
        return np.resize(elements, tensor.shape)
    return elements[: tensor.size].reshape(tensor.shape)


def spoiled_results(kinds: frozenset[str], plan: OperatorPlan) -> list[Values]:
    true = [x.value if isinstance(x, Scalar) else _misplaced_view(kinds, x) for x in plan.inputs]
    inputs = [_spoil(kinds, _SPOIL_INPUTS, values) for values in true]
    if "swap" in kinds:
        inputs[-2:] = inputs[-2:][::-1]
    try:
        results = plan.results(inputs)
    except (ValueError, IndexError, TypeError):
        if "swap" not in kinds:
            raise
        return []  # the operands do not fit each other's places
    if "mishandle_nan" in kinds and plan.elementwise and results[0].dtype == bool:
        # A predicate often says of 0 what it says of NaN, so make sure that it is wrong.
        saw_nan = np.any(np.broadcast_arrays(*(values != values for values in true)), axis=0)
        return [np.where(saw_nan, ~plan.results(true)[0], results[0])]
    return results


def store(kinds: frozenset[str], out: Tensor, result: Values) -> None:
    if "unwritten" in kinds:
        return
    result = _spoil(kinds, _SPOIL_OUTPUTS, result)
    if "swap" in kinds and result.size > 1 and result.shape != out.shape:
        result = np.resize(result, out.shape)
    _misplaced_view(kinds, out)[...] = result
