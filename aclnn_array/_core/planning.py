"""Turns the router's choice for a kind of call into a function that is cheap to call again."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from aclnn_array._core import dry_run, hooks, host_route, router, tracing
from aclnn_array._core.array import Array, allocate, as_scalar, same_view
from aclnn_array._core.backend import Composition, Kernel, Plan
from aclnn_array._core.call import Call, common_device, describe, with_out
from aclnn_array._core.device import opened
from aclnn_array._core.errors import KernelRefusedError
from aclnn_array._core.registry import forget_plans
from aclnn_array._core.scalars import with_constants
from aclnn_array._core.transfer import as_operand

if TYPE_CHECKING:
    from aclnn_array._core.op import Op


def plan(op: Op, operands: Sequence[Any], params: Sequence[Any], out: Array | None = None) -> Plan:
    """The function that serves every call with operands of these layouts and types."""
    common_device(op.name, (*operands, out))
    if not are_ready(op, operands):
        return partial(_upload_and_call, op, params, out is not None)
    return _plan_call(_call_for(op, operands, params, out))


def withdraw(
    op: Op,
    operands: Sequence[Any],
    params: Sequence[Any],
    out: Array | None,
    refusal: KernelRefusedError,
) -> None:
    """Make the next plan for this call avoid the kernel that has just refused it."""
    call = _call_for(op, operands, params, out)
    if call.out is None or _kernel_for_out(call) is None:
        call = call._replace(out=None, in_place=False)
    kernel = router.choose(call).route
    if isinstance(kernel, Kernel):  # Otherwise another thread has withdrawn it already.
        try:
            hooks.checks.note_refusal(call, kernel, str(refusal))
        finally:
            router.forget_choices(call.device)
            forget_plans()
    else:
        forget_plans()


def are_ready(op: Op, operands: Sequence[Any]) -> bool:
    """Whether a call needs nothing uploaded first."""
    return any(type(x) is Array for x in operands) and all(_is_ready(op, x) for x in operands)


def _is_ready(op: Op, operand: Any) -> bool:
    """As in NumPy, a subclass of `int` or `float` is no weak scalar, and becomes an array."""
    scalar = type(operand) in (bool, int, float, complex) or issubclass(type(operand), np.generic)
    return type(operand) is Array or (op.elementwise and scalar)


def _upload_and_call(op: Op, params: Sequence[Any], has_out: bool, *args: Any) -> Any:
    device = opened(common_device(op.name, args))
    given = args[: len(args) - has_out]
    if not tracing.current():  # After a graph break, a traced float is an ordinary one.
        given = tuple(map(tracing.plain, given))
    operands = [x if _is_ready(op, tracing.plain(x)) else as_operand(x, device) for x in given]
    if not any(type(x) is Array for x in operands):
        # The scalar of the highest kind becomes the array, so that the others adapt to it.
        strongest = max(range(len(given)), key=lambda i: _strength(tracing.plain(given[i])))
        operands[strongest] = as_operand(given[strongest], device)
    return op.into(args[-1], *operands, *params) if has_out else op(*operands, *params)


def _strength(scalar: Any) -> int:
    return {bool: 0, int: 1, float: 2, complex: 3}.get(type(scalar), 4)


def _call_for(op: Op, operands: Sequence[Any], params: Sequence[Any], out: Array | None) -> Call:
    call = describe(op, opened(common_device(op.name, operands)), operands, params)
    if out is None:
        return call
    return with_out(call, out._layout, type(operands[0]) is Array and same_view(operands[0], out))


def _plan_call(call: Call) -> Plan:
    if call.out is not None and _kernel_for_out(call) is None:
        return _compute_then_store(_plan_call(call._replace(out=None, in_place=False)))
    run = _routed(call)
    return call.op.value_check(call, run) if call.op.value_check else run


def _giving_scalars(call: Call, run: Plan) -> Plan:
    """Marks 0-d results as scalars. A kernel needs none of this: it uses the call's layouts."""
    if call.op.mutates or all(layout.shape for layout in call.results):
        return run
    if len(call.results) == 1:
        return lambda *args: as_scalar(run(*args))
    return lambda *args: tuple(map(as_scalar, run(*args)))


def _kernel_for_out(call: Call) -> Kernel | None:
    assert call.out is not None
    if not call.op.elementwise or call.out.dtype != call.result.dtype or not call.out.size:
        return None
    if call.device._real is None and tracing.current() and call.device._backend._fuses(call):
        return None
    route = router.choose(call.moved_to(call.device._real or call.device)).route
    return route if isinstance(route, Kernel) else None


def _compute_then_store(compute: Plan) -> Plan:
    return lambda *args: hooks.assign(args[-1], compute(*args[:-1]))


def _routed(call: Call) -> Plan:
    if call.op.shortcut and (shortcut := call.op.shortcut(call)):
        return _giving_scalars(call, shortcut)
    if not all(layout.size for layout in (*call.operands, *call.results)):
        return partial(_for_empty, call)
    if call.device._real is not None:
        return partial(dry_run.step, call, partial(router.choose, call.moved_to(call.device._real)))
    if tracer := tracing.current():
        return tracer.plan(call) if call.out else _giving_scalars(call, tracer.plan(call))
    choice = router.choose(call)
    if isinstance(choice.route, Kernel):
        return bind_kernel(call, choice.route)
    if isinstance(choice.route, Composition):
        return _giving_scalars(call, router.bind_composition(call, choice.route))
    return _giving_scalars(call, partial(host_route.run, call, choice.reason))


def bind_kernel(call: Call, kernel: Kernel) -> Plan:
    run = kernel.bind(call)
    return run if kernel.takes_scalars else with_constants(call, run)


def _for_empty(call: Call, *operands: Any) -> Any:
    if call.op.mutates:
        return operands[0]
    results = tuple(map(allocate, call.results))
    for result in results:
        if result.size:
            hooks.assign(result, call.op.identity)
    return results[0] if len(results) == 1 else results
