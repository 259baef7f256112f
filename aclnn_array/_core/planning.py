"""Turns the router's choice for a call into a *plan*: a function that is cheap to call again.

Calls that differ only in sizes are a *family*. They share their dtypes and their shortlist of
routes, so a new shape costs its shape arithmetic, the questions that read sizes, and a bind.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from aclnn_array._core import dry_run, hooks, host_route, router, tracing
from aclnn_array._core.array import Array, allocate, as_scalar, same_view
from aclnn_array._core.backend import Composition, Kernel, Plan
from aclnn_array._core.call import Call, common_device, describe, resized, with_out
from aclnn_array._core.device import opened
from aclnn_array._core.errors import KernelRefusedError
from aclnn_array._core.profiling import profiles
from aclnn_array._core.registry import forget_plans, remember
from aclnn_array._core.scalars import with_constants
from aclnn_array._core.tentative import back_out, tentatively
from aclnn_array._core.transfer import as_operand

if TYPE_CHECKING:
    from aclnn_array._core.op import Op

_shape_of = attrgetter("shape")


def plan(op: Op, operands: Sequence[Any], params: Sequence[Any], out: Array | None = None) -> Plan:
    """The function that serves every call with operands of these layouts and types."""
    key = (*[x._layout._kind if type(x) is Array else type(x) for x in operands], *params)
    family = op._families.get(key)
    if out is not None and (family is None or family[0].device is not out._layout.device):
        common_device(op.name, (*operands, out))
    if family is not None and (call := resized(family[0], operands)) is not None:
        shortlist = family[1]
    elif are_ready(op, operands):
        call = _call_for(op, operands, params, None)
        shortlist = _shortlist(call)
        remember(op._families, key, (call, shortlist))
    else:
        common_device(op.name, operands)
        return partial(_upload_and_call, op, params, out is not None)
    if out is None:
        return _plan_call(call, shortlist) if op.value_check else _routed(call, shortlist)
    writing = with_out(call, out._layout, _is_first(out, operands))
    if _may_write_out(writing):
        writers = _shortlist(writing)
        # Only kernels are offered `out`.
        if writers.kernel is not None or writers.choose(_real(writing)).route is not None:
            return _plan_call(writing, writers)
    return _compute_then_store(_plan_call(call, shortlist))


def withdraw(
    op: Op,
    operands: Sequence[Any],
    params: Sequence[Any],
    out: Array | None,
    refusal: KernelRefusedError,
) -> None:
    """Make the next plan for this call avoid the kernel that has just refused it."""
    call = _call_for(op, operands, params, out)
    if not (_may_write_out(call) and isinstance(router.choose(call).route, Kernel)):
        call = call._replace(out=None, in_place=False)
    kernel = router.choose(call).route
    if isinstance(kernel, Kernel):  # Otherwise another thread has withdrawn it already.
        try:
            hooks.checks.note_refusal(call, kernel, str(refusal))
        finally:
            router.forget_choices(call.device)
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
    return call if out is None else with_out(call, out._layout, _is_first(out, operands))


def _is_first(out: Array, operands: Sequence[Any]) -> bool:
    first = operands[0]
    return first is out or (type(first) is Array and same_view(first, out))


def _real(call: Call) -> Call:
    """`call` on the device that a stand-in stands for."""
    real = call.device._real
    return call if real is None else call.moved_to(real)


def _shortlist(call: Call) -> router.Shortlist:
    return router.shortlist_for(_real(call))


def _plan_call(call: Call, shortlist: router.Shortlist) -> Plan:
    run, check = _routed(call, shortlist), call.op.value_check
    return check(call, run) if check else run


def _giving_scalars(call: Call, run: Plan) -> Plan:
    """Marks 0-d results as scalars. A kernel needs none of this: it uses the call's layouts."""
    if call.op.mutates or all(map(_shape_of, call.results)):
        return run
    if len(call.results) == 1:
        return lambda *args: as_scalar(run(*args))
    return lambda *args: tuple(map(as_scalar, run(*args)))


def _may_write_out(call: Call) -> bool:
    """Whether kernels are offered `call` with its `out`."""
    out, device = call.out, call.device
    if out is None or not call.op.elementwise or out.dtype != call.result.dtype or not out.size:
        return False
    tracer = tracing.current() if tracing.tracers and device._real is None else None
    return not (tracer and tracer.fuses(call))


def _compute_then_store(compute: Plan) -> Plan:
    return lambda *args: hooks.assign(args[-1], compute(*args[:-1]))


def _routed(call: Call, shortlist: router.Shortlist) -> Plan:
    if call.op.shortcut and (shortcut := call.op.shortcut(call)):
        return _giving_scalars(call, shortcut)
    for layout in call.operands + call.results:
        if not layout.size:
            return partial(_for_empty, call)
    if call.device._real is not None:
        return partial(dry_run.step, call, partial(_choose_in_dry_run, _real(call), shortlist))
    if tracing.tracers and (tracer := tracing.current()):
        return tracer.plan(call) if call.out else _giving_scalars(call, tracer.plan(call))
    if shortlist.kernel is not None:
        return bind_kernel(call, shortlist.kernel)
    # A profile would count the launches of a run that backs out.
    return _bound(call, shortlist, not profiles)


def _bound(call: Call, shortlist: router.Shortlist, hopeful: bool) -> Plan:
    choice = shortlist.choose(call, hopeful)
    if choice.route is None:
        return _giving_scalars(call, partial(_on_host, call, choice.reason))
    if not isinstance(choice.route, Composition):
        return bind_kernel(call, choice.route)
    reason = choice.route.slower_than_host(call)
    if reason and choice.tentative:
        return _bound(call, shortlist, False)
    run = router.bind_composition(call, choice.route)
    if reason:
        run = partial(host_route.run_if_optional, call, reason, run)
    run = _giving_scalars(call, run)
    return tentatively(run, partial(_bound, call, shortlist, False)) if choice.tentative else run


def _on_host(call: Call, reason: str, *operands: Any) -> Any:
    back_out()
    return host_route.run(call, reason, *operands)


def _choose_in_dry_run(call: Call, shortlist: router.Shortlist, explains: bool) -> dry_run.Choice:
    if not explains:
        return shortlist.choose(call)
    choice = router.choose(call)
    if isinstance(choice.route, Composition) and host_route.is_optional():
        return choice._replace(detour=router.detour_of(call, choice.route))
    return choice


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
