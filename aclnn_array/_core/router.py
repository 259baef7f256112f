"""Picks the first route that gives the right answer: a kernel, a composition, or the host."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from typing import Any

from aclnn_array._core import dry_run, hooks
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array
from aclnn_array._core.backend import Composition, Kernel, Plan, Refusal, Trust
from aclnn_array._core.call import Call
from aclnn_array._core.device import Device, PerDevice
from aclnn_array._core.dry_run import Choice
from aclnn_array._core.dtypes import DType
from aclnn_array._core.profiling import KernelRun
from aclnn_array._core.registry import remember
from aclnn_array._core.scalars import with_constants
from aclnn_array._core.tracing import untraced

# Up to this rank, whether an elementwise composition stays on the device does not depend on the
# exact shapes.
_PLAIN_RANK = 6


class _Trying(threading.local):
    """The dry runs that this thread is inside, so that a composition cannot recur for ever."""

    def __init__(self) -> None:
        self.keys: set[Any] = set()


_trying = _Trying()
# The steps of each composition, by the kind of call.
_dry_runs: PerDevice[dict[tuple[Any, ...], list[Choice]]] = PerDevice(dict)
#: What kernels said when they refused real calls.
refusals: PerDevice[dict[tuple[Any, ...], str]] = PerDevice(dict)


@untraced()
def choose(call: Call) -> Choice:
    """The route for `call`. One with `out` is offered only to kernels that can write there."""
    reasons: list[Refusal] = []
    for route in _candidates(call):
        if isinstance(route, Kernel):
            objection = route.refuses(call)
            if objection is None:
                objection = _failed_check(call, route)
            if objection is None:
                return Choice(route, (KernelRun(route.name, route.unit(call)),), "")
            reasons.append(objection)
        elif route.applies(call):
            if (objection := route.refuses(call)) is not None:
                reasons.append(objection)
                continue
            steps = _try_composition(call, route)
            if steps is None:
                continue
            stuck = next((step for step in steps if step.route is None), None)
            if stuck is None:
                launches = tuple(launch for step in steps for launch in step.launches)
                return Choice(route, launches, _joined(reasons))
            reasons.append(stuck.reason)
    default = f"{call.device} has no kernel for {call.op.base.name} of {call.dtype}"
    return Choice(None, (), _joined(reasons) or default)


def _joined(refusals: list[Refusal]) -> str:
    """The distinct reasons. An empty one, like `NOT_APPLICABLE`, is left out."""
    reasons = (refusal for refusal in refusals if isinstance(refusal, str))
    parts = (part for reason in reasons for part in reason.split("; ") if part.strip())
    return "; ".join(dict.fromkeys(parts))


def _candidates(call: Call) -> Iterator[Kernel | Composition]:
    needs_cast, whole = call.needs_cast, call.out is None
    for route in call.device._backend._routes_for(call.op):
        if isinstance(route, Kernel):
            if (route.casts or not needs_cast) and (route.writes_out or whole):
                yield route
        elif whole and not needs_cast:
            yield route
    if not whole:
        return
    if needs_cast:
        yield _CAST_FIRST
        return
    yield from call.op.compositions
    if call.op.widens and any(map(dt.is_half, call.dtypes)):
        yield _IN_FLOAT32


def _failed_check(call: Call, kernel: Kernel) -> str | None:
    """Why the first-use checks, or an earlier refusal, bar this kernel. None if they do not."""
    if kernel.trust(call) is Trust.TRUSTED and not refusals[call.device]:
        return None
    return hooks.checks.objection(call, kernel)


def _try_composition(call: Call, composition: Composition) -> list[Choice] | None:
    """The route of each of its steps, from a dry run. None if it would lead back to itself."""
    key = (composition, call.op, call.dtypes, call.scalars, call.params, _layout_class(call))
    tried = _dry_runs[call.device]
    steps: list[Choice] | None = tried.get(key)
    if steps is None and (call.device, key) not in _trying.keys:
        _trying.keys.add((call.device, key))
        try:
            stand_in = call.moved_to(dry_run.stand_in_for(call.device))
            part = composition._replace(function=composition.device_part or composition.function)
            run = bind_composition(stand_in, part)
            steps = dry_run.steps_of(lambda: run(*dry_run.operands_for(stand_in)))
        finally:
            _trying.keys.discard((call.device, key))
        remember(tried, key, steps)
    return steps


def _layout_class(call: Call) -> tuple[Any, ...]:
    """What a composition's steps depend on."""
    return tuple(
        (x.dtype, x.shape, x.strides)
        if x.ndim > _PLAIN_RANK or not call.op.elementwise
        else (x.dtype, x.ndim, x.dense, x.forward, x.size.bit_length())
        for x in call.operands
    )


def forget_choices(device: Device) -> None:
    _dry_runs[device].clear()


def bind_composition(call: Call, composition: Composition) -> Plan:
    function, params = composition.function, call.params
    if function in (_cast_first, _in_float32):
        params = (call,)

    def run(*operands: Any) -> Any:
        return function(*operands, *params)

    return run if composition.takes_scalars else with_constants(call, run)


def _cast(x: Any, dtype: DType) -> Any:
    return hooks.astype(x, dtype) if type(x) is Array and x.dtype != dtype else x


def _cast_first(*args: Any) -> Any:
    *operands, call = args
    return call.op(*map(_cast, operands, call.dtypes), *call.params)


def _in_float32(*args: Any) -> Any:
    *operands, call = args
    wide = call.op(
        *(_cast(x, dt.float32) if dt.is_half(x.dtype) else x for x in operands),
        *(dt.float32 if dt.is_half(param) else param for param in call.params),
    )
    if len(call.results) == 1:
        return _cast(wide, call.result.dtype)
    return tuple(map(_cast, wide, (result.dtype for result in call.results)))


_CAST_FIRST = Composition(_cast_first, takes_scalars=True)
_IN_FLOAT32 = Composition(_in_float32)
