"""Rows for generated kernels: before every operation's stock routes, and for our own operations."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

from aclnn_array import expm1, linalg
from aclnn_array.backend import Call, Kernel, KernelRefusedError, Plan, ops
from aclnn_array.backend.movement import with_constants
from aclnn_array.backend.routes import NOT_APPLICABLE, Kind, Op, Refusal, choose, forget_choices
from aclnn_array.backend.runtime import lazy_module
from aclnn_array_ascend import _facts as facts
from aclnn_array_ascend._kernel import LaneKernel, Objection, backend_of, first_objection
from aclnn_array_ascend._own.runtime import FUSED
from aclnn_array_ascend._routes.limits import Limit, on_samples

if TYPE_CHECKING:
    from aclnn_array.backend import fusion, graphs
    from aclnn_array_ascend._codegen import eager, target
else:
    graphs = lazy_module("aclnn_array.backend.graphs")
    eager = lazy_module("aclnn_array_ascend._codegen.eager")
    target = lazy_module("aclnn_array_ascend._codegen.target")

# Below this, the seconds that a new kernel takes to compile would hardly be won back.
_ELEMENTS = 1 << 15
# `tune` times only repeated calls, but a new shape takes milliseconds to plan. So it is not shown
# small sizes, where that would cost many times the call.
_SIZES = tuple(1 << power for power in range(14, 23, 2))
# Powers that are products, a quotient or a root, as they are in NumPy.
_PLAIN_EXPONENTS = (2, 3, 4, -1, 0.5)
_NEVER_FUSED = (Kind.SCAN, Kind.INDEXING, Kind.SEARCH, Kind.TRANSFORM)


def _limit(name: str, below: str, work: Any) -> Limit:
    return Limit(name, _ELEMENTS, "elements", below, "own kernel", _SIZES, work, own=True)


OFF_THE_AI_CPU = _limit(
    "own kernels for the AI CPU", "AI CPU", on_samples(ops.ADD, "float64", lambda n: [(n,)] * 2)
)
IN_ONE_LAUNCH = _limit(
    "own kernels for compositions", "aclnn", on_samples(expm1, "float32", lambda n: [(n,)])
)
SMALL_MATRICES = _limit(
    "own kernels for small matrices",
    "aclnn",
    on_samples(lambda x: linalg.inv(x, check=False), "float32", lambda n: [(n // 16, 4, 4)]),
)
EAGER_LIMITS = (OFF_THE_AI_CPU, IN_ONE_LAUNCH, SMALL_MATRICES)


class _Stock(Call):
    """A call that `Fused` passes over. The steps of its composition are ordinary calls again."""

    __slots__ = ()


def _kind_of(call: Call) -> tuple[Any, ...]:
    layouts = [(x.dtype, x.shape, x.strides) for x in (*call.operands, call.out) if x is not None]
    return (call.op, call.params, *layouts)


def _limit_for(call: Call) -> Limit | None:
    """None if the stock route is one launch on the AI Core, which ours would not beat."""
    stock = choose(_Stock(*call))
    is_slow = stock.route is None or any(x.unit != facts.AI_CORE for x in stock.launches)
    if not is_slow and len(stock.launches) <= 1:
        return None
    if call.op.kind is Kind.FACTORISATION:
        return SMALL_MATRICES
    return OFF_THE_AI_CPU if is_slow else IN_ONE_LAUNCH


class Fused(Kernel):
    """An eager call as a graph of one step. Its kernel has a first-use check of its own."""

    name = FUSED
    takes_scalars = casts = writes_out = True

    def refuses(self, call: Call) -> Refusal | None:
        if backend_of(call).own.unwanted:  # Before any size, so that one answer serves them all.
            return NOT_APPLICABLE
        lowest = min(limit.of(call.device) for limit in EAGER_LIMITS)
        if call.size <= lowest or type(call) is _Stock:
            return NOT_APPLICABLE
        if _kind_of(call) in backend_of(call).own.declined or not target.fuses(call):
            return NOT_APPLICABLE
        limit = _limit_for(call)
        return None if limit and call.size > limit.of(call.device) else NOT_APPLICABLE

    def unit(self, call: Call) -> str:
        return facts.AI_CORE

    def bind(self, call: Call) -> Plan:
        if call.op is not ops.POW or not call.scalars[1]:
            return self._bound(call, {})
        plans: dict[Any, Plan] = {}

        def power(x: Any, exponent: Any, *out: Any) -> Any:
            plain = exponent if exponent in _PLAIN_EXPONENTS else None
            if plain not in plans:
                plans[plain] = self._bound(call, {} if plain is None else {1: plain})
            return plans[plain](x, exponent, *out)

        return power

    def _bound(self, call: Call, numbers: dict[int, Any]) -> Plan:
        try:
            return with_constants(call, eager.fused_plan(call, numbers))
        except KernelRefusedError:
            backend_of(call).own.declined.add(_kind_of(call))

        def reroute(*arguments: Any) -> Any:
            forget_choices(call.device)
            return graphs.call_eagerly(call, *arguments)

        return reroute


@cache
def rows_for(op: Op) -> tuple[Kernel, ...]:
    return () if op.kind in _NEVER_FUSED else (Fused(),)


class FromIr(LaneKernel):
    """A row for an operation of this backend's own, at any size.

    `build` gives the kernel for a call. Its parameters are the operands and then the results, each
    counted from its first element. `name` is the kernel's name in C. `guard` is the position of a
    0-d boolean operand: if that is false, the kernel does nothing.
    """

    def __init__(
        self,
        name: str,
        build: Callable[[Call], fusion.Kernel],
        *unless: Objection,
        guard: int | None = None,
    ) -> None:
        self.name, self._build, self._unless, self._guard = name, build, unless, guard

    def refuses(self, call: Call) -> Refusal | None:
        return backend_of(call).own.obstacle() or first_objection(self._unless, call)

    def unit(self, call: Call) -> str:
        return facts.AI_CORE

    def _plan(self, call: Call) -> Plan:
        return eager.plan_of(
            self.name, self._build(call), call, self._lane or backend_of(call).lane, self._guard
        )

    def prepare(self, call: Call) -> None:
        self._plan(call)

    def bind(self, call: Call) -> Plan:
        try:
            return self._plan(call)
        except KernelRefusedError as error:
            reason = str(error)

        def refuse(*arguments: Any) -> Any:
            raise KernelRefusedError(reason)

        return refuse
