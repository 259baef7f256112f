"""Picks the first route that gives the right answer: a kernel, a composition, or the host."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

from aclnn_array._core import dry_run, hooks
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array
from aclnn_array._core.backend import NOT_APPLICABLE, Composition, Kernel, Plan, Refusal, Trust
from aclnn_array._core.call import Call, answers_alike
from aclnn_array._core.device import Device, PerDevice
from aclnn_array._core.dry_run import Choice
from aclnn_array._core.dtypes import DType
from aclnn_array._core.profiling import KernelRun
from aclnn_array._core.registry import forget_plans, remember
from aclnn_array._core.scalars import with_constants
from aclnn_array._core.tracing import tracers, untraced

# Above this many elements a dry run costs little beside the work, and backing out would cost much.
_MAX_TENTATIVE = 1 << 18

_Question: TypeAlias = Callable[[Call, Any], Refusal | None]


class _Trying(threading.local):
    """The dry runs that this thread is inside, so that a composition cannot recur for ever."""

    def __init__(self) -> None:
        self.keys: set[Any] = set()


class _Outcome(NamedTuple):
    """What the dry run of a composition showed."""

    #: Why a step leaves the device. None if none does.
    stuck: str | None
    launches: tuple[KernelRun, ...]


_trying = _Trying()
_dry_runs: PerDevice[dict[tuple[Any, ...], _Outcome]] = PerDevice(dict)
# For a composition and dtypes: whether every dry run has found it fit to run tentatively.
_reliable: PerDevice[dict[tuple[Any, ...], bool]] = PerDevice(dict)
#: What kernels said when they refused real calls.
refusals: PerDevice[dict[tuple[Any, ...], str]] = PerDevice(dict)


class Shortlist:
    """The routes for calls that differ only in sizes, and what each has said that holds for all.

    No route declares whether sizes matter to it. Its answer is kept only if it gives the same one
    for the call without sizes. A route that reads a size is asked again for every new shape.
    Many families have one call, so nothing is kept from the first.
    """

    __slots__ = ("_answers", "_explains", "_is_first", "_open", "_routes", "kernel")

    def __init__(self, call: Call, *, explains: bool = False) -> None:
        """With `explains` it serves one call, and lists the kernels that this would launch."""
        self._routes = tuple(_candidates(call))
        self._explains = explains
        self._is_first = True
        # By a route's position and the question: the answer, and whether it holds at any size.
        self._answers: dict[tuple[int, _Question], tuple[Refusal | None, bool]] = {}
        # The positions of the routes that have not said, for every size, that they do not apply.
        self._open = tuple(range(len(self._routes)))
        #: The route at every size, once that is known.
        self.kernel: Kernel | None = None

    def choose(self, call: Call, hopeful: bool = False) -> Choice:
        """If `hopeful`, a composition that has served other shapes is taken with no dry run."""
        if self.kernel is not None:
            return Choice(self.kernel, (), "")
        if tracers:
            with untraced():
                choice = self._first_route(call, hopeful)
        else:
            choice = self._first_route(call, hopeful)
        self._is_first = False
        return choice

    def _ask(self, question: _Question, position: int, call: Call) -> tuple[Refusal | None, bool]:
        known = self._answers.get((position, question))
        if known and known[1]:
            return known
        route = self._routes[position]
        answer = question(call, route)
        if known or self._is_first:
            return answer, False
        found = answer, answers_alike(lambda call: question(call, route), call, answer)
        self._answers[position, question] = found
        return found

    def _first_route(self, call: Call, hopeful: bool) -> Choice:
        reasons: list[Refusal] = []
        is_settled = True
        for position in self._open:
            route = self._routes[position]
            objection, any_size = self._ask(_objection, position, call)
            is_settled &= any_size
            if objection is NOT_APPLICABLE and any_size:
                self._open = tuple([other for other in self._open if other != position])
            if objection is None and isinstance(route, Kernel):
                objection, any_size = self._ask(_failed_check, position, call)
                is_settled &= any_size
                if objection is None:
                    runs = (KernelRun(route.name, route.unit(call)),) if self._explains else ()
                    self.kernel = route if is_settled else None
                    return Choice(route, runs, "")
            elif objection is None and isinstance(route, Composition):
                is_settled = False
                if hopeful and _is_reliable(call, route):
                    return Choice(route, (), "", tentative=True)
                objection, launches = _try_composition(call, route, self._explains)
                if objection is None:
                    return Choice(route, launches, _joined(reasons) if self._explains else "")
            reasons.append(objection or NOT_APPLICABLE)
        default = f"{call.device} has no kernel for {call.op.base.name} of {call.dtype}"
        return Choice(None, (), _joined(reasons) or default)


def choose(call: Call) -> Choice:
    """The route for `call`. One with `out` is offered only to kernels that can write there."""
    return Shortlist(call, explains=True).choose(call)


def shortlist_for(call: Call) -> Shortlist:
    """The one that `call` shares with all the calls that differ from it only in sizes."""
    kinds = tuple([x._kind for x in call.operands + call.results])
    out = call.out and call.out._kind
    key = (kinds, call.scalars, call.dtypes, call.params, out, call.in_place)
    shortlist: Shortlist | None = call.op._shortlists.get(key)
    if shortlist is None:
        shortlist = Shortlist(call)
        remember(call.op._shortlists, key, shortlist)
    return shortlist


def _objection(call: Call, route: Kernel | Composition) -> Refusal | None:
    if isinstance(route, Composition) and not route.applies(call):
        return NOT_APPLICABLE
    return route.refuses(call)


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


def _use(call: Call, composition: Composition) -> tuple[Any, ...]:
    return (composition.function, call.op, call.operands[0].dtype, call.dtype)


def _is_reliable(call: Call, composition: Composition) -> bool:
    """Whether it is worth running with no dry run, and can be backed out of."""
    if composition.device_part or call.size > _MAX_TENTATIVE:
        return False
    return _reliable[call.device].get(_use(call, composition), False)


def _try_composition(call: Call, composition: Composition, explains: bool) -> _Outcome:
    """Whether its steps stay on the device, from a dry run."""
    layouts = tuple([(x.dtype, x.shape, x.strides) for x in call.operands])
    key = (composition, call.op, call.dtypes, call.scalars, call.params, layouts)
    if outcome := _dry_runs[call.device].get((*key, explains)):
        return outcome
    if (call.device, key) in _trying.keys:  # It leads back to itself.
        return _Outcome("", ())
    _trying.keys.add((call.device, key))
    try:
        stand_in = call.moved_to(dry_run.stand_in_for(call.device))
        part = composition._replace(function=composition.device_part or composition.function)
        run = bind_composition(stand_in, part)
        operands = dry_run.operands_for(stand_in)
        steps = dry_run.steps_of(lambda: run(*operands), explains=explains)
    finally:
        _trying.keys.discard((call.device, key))
    stuck = next((step.reason for step in steps if step.route is None), None)
    outcome = _Outcome(stuck, tuple([launch for step in steps for launch in step.launches]))
    remember(_dry_runs[call.device], (*key, explains), outcome)
    reliable, use = _reliable[call.device], _use(call, composition)
    # A write cannot be undone, but one that is the last step has not begun if the run backs out.
    is_harmless = not call.op.mutates or (
        call.op.idempotent and all(step.written is not operands[0]._buffer for step in steps[:-1])
    )
    remember(reliable, use, stuck is None and is_harmless and reliable.get(use, True))
    return outcome


def detour_of(call: Call, composition: Composition) -> str | None:
    """Why the host is faster than a composition, or than the one that it casts the operands for."""
    if call.op.elementwise or composition not in (_CAST_FIRST, _IN_FLOAT32):
        return composition.slower_than_host(call)
    stand_in = call.moved_to(dry_run.stand_in_for(call.device))
    run = bind_composition(stand_in, composition)
    steps = dry_run.steps_of(lambda: run(*dry_run.operands_for(stand_in)))
    return next(filter(None, (step.detour for step in steps)), None)


def forget_choices(device: Device) -> None:
    """Route every call afresh. Call it when a route would now answer otherwise than it has."""
    _dry_runs[device].clear()
    _reliable[device].clear()
    forget_plans()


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
