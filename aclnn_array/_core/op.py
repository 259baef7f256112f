"""An operation: what it means, and the cache that makes calling it cheap."""

from __future__ import annotations

import enum
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._core import planning, tracing
from aclnn_array._core.array import Array, may_overlap, same_view
from aclnn_array._core.backend import Composition, Plan
from aclnn_array._core.call import Call, Signature
from aclnn_array._core.dtypes import DType
from aclnn_array._core.errors import KernelRefusedError
from aclnn_array._core.registry import OPS, remember
from aclnn_array._core.router import Shortlist
from aclnn_array._core.scalar_results import ScalarLayout
from aclnn_array._core.tracing import tracers

_Function = TypeVar("_Function", bound=Callable[..., Any])
#: Either dtypes, or the letters of whole kinds of them: b, i, u, f and c.
DTypeSet: TypeAlias = str | tuple[DType, ...]


def is_among(dtype: DType, dtypes: DTypeSet) -> bool:
    return dt.kind(dtype) in dtypes if isinstance(dtypes, str) else dtype in dtypes


class Kind(enum.Enum):
    """How the elements of an operation's result depend on those of its operands."""

    #: On those at the same place, after broadcasting.
    ELEMENTWISE = enum.auto()
    #: On all those along some axes, as in `sum` and `trace`.
    REDUCTION = enum.auto()
    #: On those before it along an axis, as in `cumulative_sum`.
    SCAN = enum.auto()
    #: It is a copy or a cast of one, from a place that the shapes decide, as in `concat`.
    MOVEMENT = enum.auto()
    #: An array of indices or a mask says where it is read or written, as in `gather`.
    INDEXING = enum.auto()
    #: On its own position, as in `arange`.
    CREATION = enum.auto()
    #: It is a sum of products, as in `matmul` and `convolve`.
    CONTRACTION = enum.auto()
    #: On their order, as in `sort` and `searchsorted`.
    SEARCH = enum.auto()
    #: On a whole matrix, as in `inv` and `svd`.
    FACTORISATION = enum.auto()
    #: On a whole signal, as in `fft`.
    TRANSFORM = enum.auto()


class Cost(enum.IntEnum):
    """The work for each real element, very roughly in additions. It ranks; it does not predict."""

    #: A few instructions: a sum, a product, a comparison or a copy.
    CHEAP = 1
    #: A division or a square root.
    MODERATE = 8
    #: A function of a maths library, such as `sin`, or more than a fixed number of steps.
    EXPENSIVE = 64


class Op:
    """A unit of work that a backend may have a kernel for.

    Call it with its operands, then its parameters, all by position. Parameters are part of a cache
    key, so the public function hands them over hashable and in one normal form.
    """

    def __init__(
        self,
        name: str,
        infer: Callable[..., Signature],
        params: Sequence[str] = (),
        *,
        kind: Kind,
        dtypes: DTypeSet = "biufc",
        cost: Cost = Cost.CHEAP,
        ufunc: np.ufunc | None = None,
        main_operand: int = 0,
        widens: bool = True,
        identity: Any = None,
        mutates: bool = False,
        idempotent: bool = False,
        sized_by_data: bool = False,
        variadic: bool = False,
        shortcut: Callable[[Call], Plan | None] | None = None,
        value_check: Callable[[Call, Plan], Plan] | None = None,
    ) -> None:
        self.name = name
        self._infer = infer
        self.params = tuple(params)
        self.kind = kind
        #: What `Call.dtype` can be. `sin` has "fc", since `infer` turns integers into floats first.
        self.dtypes = dtypes
        self.cost = cost
        #: The NumPy ufunc that gives its values, except where the standard prefers others.
        self.ufunc = ufunc
        #: Scalars stay weak, and an output may be the very view of an operand.
        self.elementwise = kind is Kind.ELEMENTWISE
        #: The operand whose dtype is `Call.dtype`.
        self.main_operand = main_operand
        #: Unless a kernel takes them, 16-bit floats are computed in float32 and rounded once.
        self.widens = widens
        #: What fills the results when an operand is empty. No kernel ever sees an empty array.
        self.identity = identity
        #: Writes to its first operand and returns it. The caller copies operands that overlap it.
        self.mutates = mutates
        #: It mutates, and may be begun and then run again from the start, as a store may.
        self.idempotent = idempotent
        #: The shapes of its results depend on the data.
        self.sized_by_data = sized_by_data
        #: Takes any number of operands. One check of a kernel serves for every number.
        self.variadic = variadic
        #: Gives a plan for a call that its shapes alone answer, which then needs no route.
        self.shortcut = shortcut
        #: Wraps every plan, on every device, for what depends on the value of an operand. The
        #: wrapped plan still takes only operands of the call's layouts.
        self.value_check = value_check
        #: Portable routes, tried after the backend's own.
        self.compositions: tuple[Composition, ...] = ()
        #: Replaces the usual host route.
        self.host_route: Callable[..., Any] | None = None
        #: The operation whose meaning, host route and test cases this one has.
        self.base = self
        #: Turns the base's test operands (NumPy arrays) into ones that this operation accepts.
        self.domain: Callable[..., Sequence[Any]] | None = None
        # A key has each array operand's layout or another operand's type, then the parameters.
        # The operators of `Array` hold the first two dictionaries, so never rebind them.
        self._plans: dict[tuple[Any, ...], Plan] = {}
        self._in_place_plans: dict[tuple[Any, ...], Plan] = {}
        self._out_plans: dict[tuple[Any, ...], Plan] = {}
        # Keyed by the kinds of the layouts: the first call of each family, and its routes.
        self._families: dict[tuple[Any, ...], tuple[Call, Shortlist]] = {}
        self._shortlists: dict[tuple[Any, ...], Shortlist] = {}
        self._trailing = len(self.params)
        OPS[name] = self

    def takes(self, dtype: DType) -> bool:
        """Whether it can work in this dtype."""
        return is_among(dtype, self.dtypes)

    def infer(self, *args: Any) -> Signature:
        """Takes a `Given` for each operand, then the parameters. Raises every user error."""
        signature = self._infer(*args)
        dtype = signature.dtypes[self.main_operand]
        if not self.takes(dtype):
            raise TypeError(f"{self.name} is not defined for {dtype}")
        return signature

    def __call__(self, *args: Any) -> Array:
        """The result. If there are several they come as a tuple, and `results` is typed so."""
        count = len(args) - self._trailing
        if tracers and (tracer := tracing.tracer_for(args)):
            return tracer.call(self, args[:count], args[count:])  # type: ignore[no-any-return]
        # One and two operands are spelt out, since a comprehension would double the cost.
        key: tuple[Any, ...]
        if count == 1:
            x = args[0]
            key = (x._layout if type(x) is Array else type(x),)
        elif count == 2:
            x, y = args[0], args[1]
            key = (
                x._layout if type(x) is Array else type(x),
                y._layout if type(y) is Array else type(y),
            )
        else:
            key = _kinds(args[:count])
        operands = args
        if self._trailing:
            operands = args[:count]
            key += args[count:]
        plan = self._plans.get(key)
        if plan is None:
            plan = planning.plan(self, operands, args[count:])
            # The operators try cached plans first, and `scalar * list` may mean repetition.
            if type(key[0]) is not ScalarLayout or planning.are_ready(self, operands):
                remember(self._plans, key, plan)
        try:
            return plan(*operands)  # type: ignore[no-any-return]
        except KernelRefusedError as refusal:
            planning.withdraw(self, operands, args[count:], None, refusal)
        return self(*args)

    def results(self, *args: Any) -> tuple[Array, ...]:
        """Call an operation that has several results."""
        return self(*args)  # type: ignore[return-value]

    def into(self, out: Array, *args: Any) -> Array:
        """Store the result in `out`, which may overlap the operands in any way."""
        count = len(args) - self._trailing
        params = args[count:]
        operands = args[:count]
        for x in operands:
            if type(x) is Array and x is not out and x._buffer is out._buffer:
                operands = tuple([self._apart(one, out) for one in operands])
                break
        if tracers and (tracer := tracing.tracer_for((out, *operands))):
            tracer.call(self, operands, params, out)
            return out
        first = operands[0]
        in_place = first is out or (type(first) is Array and same_view(first, out))
        key = (*_kinds(operands), *params)
        plans = self._in_place_plans if in_place else self._out_plans
        if not in_place:
            key += (out._layout,)
        plan = plans.get(key)
        if plan is None:
            plan = planning.plan(self, operands, params, out)
            remember(plans, key, plan)
        try:
            plan(*operands, out)
        except KernelRefusedError as refusal:
            planning.withdraw(self, operands, params, out, refusal)
            return self.into(out, *args)
        return out

    def _apart(self, x: Any, out: Array) -> Any:
        # Other operations never get `out` at all: their result is copied there.
        if type(x) is Array and self.elementwise and may_overlap(x, out) and not same_view(x, out):
            return x.__copy__()
        return x

    def composition(
        self,
        applies: Callable[[Call], bool] = lambda call: True,
        *,
        takes_scalars: bool = False,
        rounds_once: bool = False,
    ) -> Callable[[_Function], _Function]:
        """Register the decorated function as a portable route for the calls that it applies to.

        It gets 16-bit floats widened to float32, since rounding each step to 16 bits loses digits.
        With `rounds_once`, which says that at most one step rounds, it gets them as they are.
        """

        def applies_unless_half(call: Call) -> bool:
            return not any(map(dt.is_half, call.dtypes)) and applies(call)

        def register(function: _Function) -> _Function:
            condition = applies_unless_half if self.widens and not rounds_once else applies
            self.compositions += (Composition(function, condition, takes_scalars),)
            return function

        return register

    def restricted(
        self, name: str, domain: Callable[..., Sequence[Any]], dtypes: DTypeSet | None = None
    ) -> Op:
        """This operation for a caller who has already dealt with the values a kernel mishandles.

        It has routes of its own. `domain` replaces those values in the test cases.
        """
        op = Op(
            name,
            self._infer,
            self.params,
            kind=self.kind,
            dtypes=dtypes or self.dtypes,
            cost=self.cost,
            ufunc=self.ufunc,
            main_operand=self.main_operand,
            widens=self.widens,
            identity=self.identity,
            mutates=self.mutates,
            idempotent=self.idempotent,
            sized_by_data=self.sized_by_data,
            variadic=self.variadic,
        )
        op.base, op.domain = self, domain
        return op

    def forget_plans(self) -> None:
        for plans in (self._plans, self._in_place_plans, self._out_plans):
            plans.clear()
        self._families.clear()
        self._shortlists.clear()

    def __repr__(self) -> str:
        return f"Op({self.name!r})"


def _kinds(operands: Sequence[Any]) -> tuple[Any, ...]:
    return tuple([x._layout if type(x) is Array else type(x) for x in operands])
