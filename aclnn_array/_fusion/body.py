"""The instructions of one lane for some stores, while their loads still name buffers."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple

from aclnn_array._core import dtypes as dt
from aclnn_array._core.dtypes import DType
from aclnn_array._core.shapes import Shape
from aclnn_array._fusion.buffers import Pointer
from aclnn_array._fusion.builder import Builder
from aclnn_array._fusion.indices import Index, Point, linear, variable
from aclnn_array._fusion.instructions import Nodes
from aclnn_array._fusion.ir import Function, Node, live
from aclnn_array._fusion.kernel import Bound
from aclnn_array._fusion.values import Value, View

if TYPE_CHECKING:
    from aclnn_array._fusion.dataflow import Dataflow, Store

_MAX_INT32 = 2**31 - 1
# Reductions and factorisations have the same routines in every kernel.
_ROUTINES: dict[Any, Any] = {}


class CannotFuseError(Exception):
    """These stores cannot be one kernel. Its argument, if any, is a value to materialise."""


class Place(NamedTuple):
    pointer: Pointer
    at: Index


class _Reach(NamedTuple):
    """The elements that a place is in all lanes: some of those `pitch` apart in [low, high]."""

    place: Place
    pitch: int
    low: int
    high: int

    @classmethod
    def of(cls, place: Place) -> _Reach:
        at = place.at
        return cls(place, math.gcd(*[factor for _, factor in at.terms]), at.low, at.high)

    def may_meet(self, other: _Reach) -> bool:
        if self.place.pointer is not other.place.pointer:
            return True  # Targets are promised that written memory has one pointer.
        pitch = math.gcd(self.pitch, other.pitch)
        is_apart = pitch and (self.low - other.low) % pitch
        return not is_apart and self.low <= other.high and other.low <= self.high


def points(letter: str, shape: Shape, whole: Collection[int]) -> list[Point]:
    """A lane's points: every place along the `whole` axes, and its own along the others."""
    along = (
        [*map(Index, range(length))] if axis in whole else [variable(f"{letter}{axis}", length)]
        for axis, length in enumerate(shape)
    )
    return list(product(*along))


class Body(Builder):
    """Lanes share the axes of `shape` that are not `whole`, and loop over those of `reduced`.

    A lane does all its loads before its writes, so a written value is forwarded to later loads.
    """

    def __init__(
        self,
        flow: Dataflow,
        stores: Sequence[Store],
        shape: Shape,
        whole: Collection[int] = (),
        max_cost: float = math.inf,
    ) -> None:
        super().__init__()
        self._routines = _ROUTINES
        self.flow, self.shape, self.whole = flow, shape, whole
        self.stores: list[Store] = []
        self.reduced: Shape = ()
        self.cost, self._max_cost = 0, max_cost
        self.loads: list[Place] = []
        self.elements: dict[tuple[Value, Point], Node] = {}
        #: All the results of a factorisation, for each place in its batch.
        self.matrices: dict[tuple[Value, Point], Nodes] = {}
        self.writes: dict[Place, Node] = {}
        #: Each flag that the lane may set, with the condition for setting it.
        self.flag_writes: list[tuple[Place, Node]] = []
        self._targets: list[set[Place]] = []
        self._scalars: list[Node] = []
        self._totals: list[Node] = []
        self._divided: list[Value] = []
        #: The stores and loads that are known to have no race among them.
        self._checked = 0, 0
        self._own: set[Value] = set()
        self._points = points("i", shape, whole)
        self._add(stores)

    def _add(self, stores: Sequence[Store]) -> None:
        self.stores += stores
        self._own = self._own | {store.source.value for store in stores if not store.step}
        for store in stores:
            writes, target = {}, store.target
            for at in dict.fromkeys(point[: len(target.shape)] for point in self._points):
                value = self.convert(self.read(store.source, at), target.dtype)
                if store.sets_flag:
                    self.flag_writes.append((self._place(target, at), value))
                else:
                    writes[self._place(target, at)] = value
            self.writes = self.writes | writes
            self._targets.append(set(writes))
        # Most quotients cancel again on the way to a load.
        if self._divided and not all(index.is_affine for index in self.indices):
            raise CannotFuseError(*self._divided)

    def absorb(self, stores: Sequence[Store]) -> bool:
        """Add later stores if the kernel stays sound and within limits, or else do nothing."""
        before = vars(self).copy()
        # These only ever grow at their end. All other state is replaced, not changed.
        lists = self.nodes, self.stores, self.loads, self.flag_writes, self._targets
        dicts = self._known, self.elements, self.matrices
        growing: list[Any] = [*lists, self._scalars, self._totals, self._divided, *dicts]
        lengths = [*map(len, growing)]
        with suppress(CannotFuseError):
            self._add(stores)
            if self.is_sound() and self.fits_parameters():
                self._checked = len(self._targets), len(self.loads)
                return True
        for grown, length in zip(growing, lengths, strict=True):
            drop = grown.popitem if type(grown) is dict else grown.pop
            while len(grown) > length:
                drop()
        vars(self).update(before)
        return False

    def spend(self, cost: int) -> None:
        self.cost += cost
        if self.cost > self._max_cost:
            raise CannotFuseError

    def _added(self, node: Node) -> Node:
        self.spend(self.flow.target.cost_of(node))
        if node.opcode == "load":
            self.loads.append(node.attribute)
        elif node.opcode == "scalar":
            self._scalars.append(node)
        return super()._added(node)

    def index(self, at: Index) -> Node:
        """An index as a value, in int32 if that holds it."""
        dtype = dt.int32 if at.magnitude <= _MAX_INT32 else dt.int64
        return self.emit("index", dtype, (), at) if at.terms else self.constant(at.constant, dtype)

    def within(self, limits: Iterable[tuple[Index, int]]) -> Node:
        """Whether each index lies in [0, its number)."""
        result = self.constant(True, dt.bool_)
        for index, end in limits:
            if index.low < 0 or index.high >= end:
                result &= self.emit("within", dt.bool_, (), Bound(index, end))
        return result

    def _place(self, view: View, at: Point) -> Place:
        assert view.value.buffer is not None
        pointer = self.flow.buffers.pointer(view.value.buffer, view.dtype, view.start)
        first = (view.start - pointer.shift) // view.dtype.itemsize
        return Place(pointer, linear(first, at, view.strides))

    def read(self, view: View, at: Point) -> Node:
        value = view.value
        if value.buffer is not None and (value not in self._own or view.dtype != value.dtype):
            place = self._place(view, at)
            written = self.writes.get(place)
            return self.emit("load", view.dtype, (), place) if written is None else written
        key = (value, view.locate(at))
        if key not in self.elements:
            if not all(index.is_affine for index in key[1]):
                if self._max_cost < math.inf and any(index.is_unwieldy for index in key[1]):
                    raise CannotFuseError
                if self.flow.target.limits.affine:
                    self._divided.append(value)
            self.elements[key] = value.element(self, key[1])
        return self.elements[key]

    def totals(
        self,
        shape: Shape,
        identities: Callable[[list[Node]], Sequence[Node]],
        combine: Function,
        terms_at: Callable[[Point], list[Node]],
    ) -> Nodes:
        """A kernel has one loop, which all its totals share."""
        self.reduced = self.reduced or shape
        if self.reduced != shape:
            raise CannotFuseError
        terms = terms_at(points("k", shape, ())[0])
        if self._totals and not set(self._totals).isdisjoint(live(self.nodes, terms)):
            raise CannotFuseError
        dtypes: list[DType] = [x.dtype for x in terms]
        routine = self.routine(combine, dtypes * 2)
        totals = self.several("reduce", dtypes, (*identities(terms), *terms), routine)
        self._totals += totals
        self.spend(len(totals))
        return totals

    @property
    def lanes(self) -> int:
        return math.prod(n for axis, n in enumerate(self.shape) if axis not in self.whole)

    @property
    def written(self) -> list[Place]:
        return [*self.writes, *(flag for flag, _ in self.flag_writes)]

    @property
    def indices(self) -> list[Index]:
        used = [x.attribute for x in self.nodes if x.opcode == "index"]
        return [*used, *(place.at for place in (*self.loads, *self.writes))]

    def has_race(self) -> bool:
        """Whether a lane might touch what another one writes."""
        places, (stores, loads) = [*self.loads, *self.writes], self._checked
        recent = [*self.loads[loads:], *(x for own in self._targets[stores:] for x in own)]
        for number, own in enumerate(self._targets):
            buffers = {place.pointer.buffer for place in own}
            candidates = recent if number < stores else places
            others = [
                _Reach.of(x) for x in candidates if x.pointer.buffer in buffers and x not in own
            ]
            if others and any(x.may_meet(y) for x in map(_Reach.of, own) for y in others):
                return True
        flags = {flag.pointer.buffer for flag, _ in self.flag_writes}
        return any(place.pointer.buffer in flags for place in places)

    def fits_parameters(self) -> bool:
        pointers = {place.pointer for place in (*self.loads, *self.written)}
        return len(self._scalars) + len(pointers) <= self.flow.target.limits.parameters

    def recomputes_a_stored_value(self) -> bool:
        """Whether a lane needs elements of the kernel's results that other lanes compute."""
        counts = Counter([value for value, _ in self.elements if value in self._own])
        pairs = zip(self.stores, self._targets, strict=True)
        return any(not s.step and counts[s.source.value] > len(own) for s, own in pairs)

    def is_sound(self) -> bool:
        return not self.recomputes_a_stored_value() and not self.has_race()
