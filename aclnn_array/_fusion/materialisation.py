"""Decides which values are materialised. Every other is recomputed by each kernel that reads it."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from aclnn_array._core.shapes import Shape
from aclnn_array._fusion.dataflow import Dataflow, Store
from aclnn_array._fusion.values import SHORT_AXIS, Rolled, SliceUpdate, Value, View

# The highest `Value.cost` that one kernel may pay several times for the same element.
_CHEAP = 6
# The same limit for a value of one element, and for recomputing a value in further kernels.
_AFFORDABLE = 24
_LOAD_COST = 2
#: An element counts as recomputed if it is computed more often than this on average.
MAX_REPEATS = 1.5
# A value this many times larger than its inputs is cheaper to recompute than to store and load.
_EXPANSION = 8
_MAX_VALUES = 100
#: The most points of short axes that one lane takes, unless they are a matrix.
PLAIN_POINTS = 16
TOO_LARGE = "one kernel would be too large"
REPEATED = "each element is used several times"


def is_computed(value: Value) -> bool:
    return value.buffer is None and bool(value.reads)


def computed_for(roots: Iterable[Value], *, through_buffers: bool = False) -> list[Value]:
    """The roots and the values that are computed on the way to them, in the function's order."""
    found = set(roots)
    waiting = list(found)
    while waiting:
        for value in (view.value for view in waiting.pop().reads):
            if value not in found and (through_buffers or is_computed(value)):
                found.add(value)
                waiting.append(value)
    return sorted(found, key=lambda value: value.time)


class _Work(NamedTuple):
    """The values that are computed, and those that are loaded, to compute a value."""

    computed: frozenset[Value]
    loaded: frozenset[Value]

    @property
    def cost(self) -> int:
        return sum(value.cost for value in self.computed) + _LOAD_COST * len(self.loaded)

    @property
    def loop(self) -> Shape | None:
        return next((value.loop for value in self.computed if value.loop), None)


def _repeats(values: Sequence[Value], writes: Sequence[Store]) -> dict[Value, float]:
    """How often each value's elements are computed. One lane's reuse on short axes is free."""
    demands: defaultdict[Value, dict[Any, float]] = defaultdict(dict)

    def note(view: View, scale: float = 1, shifts: Sequence[int] = ()) -> None:
        axes = list(zip(view.shape, view.strides, strict=True))
        long = sorted(axis for axis in axes if axis[0] > SHORT_AXIS)
        shared = math.prod(n for n, stride in axes if not stride and n <= SHORT_AXIS)
        count = scale * math.prod(view.shape) / min(shared, PLAIN_POINTS)
        nearest = min((abs(stride) for _, stride in long if stride), default=view.value.size)
        order = tuple(axis for axis in axes if axis in long)
        turns = [(axis, n) for axis, n in enumerate(shifts) if n and axes[axis] in long]
        key = (order, view.start // (nearest * view.dtype.itemsize), *turns)
        known = demands[view.value]
        known[key] = max(count, known.get(key, 0))

    for value in values:
        for view in value.reads:
            if (
                type(value) is SliceUpdate and view is value.reads[0]
            ):  # Computed outside the slice too.
                pairs = zip(value.shape, value.slices, strict=True)
                note(view, math.prod(n / part.length for n, part in pairs if n > SHORT_AXIS))
            else:
                note(view, shifts=value.shifts if type(value) is Rolled else ())
    for write in writes:
        note(write.source)
    return {value: sum(counts.values()) / value.size for value, counts in demands.items()}


class _Materialiser:
    def __init__(self, flow: Dataflow) -> None:
        self.flow = flow
        stores = [action for action in flow.actions if type(action) is Store]
        self.writes = [store for store in stores if store.step]
        self.values = computed_for((store.source.value for store in stores), through_buffers=True)
        self.work: dict[Value, _Work] = {}

    def work_for(self, views: Iterable[View]) -> _Work:
        computed, loaded = set[Value](), set[Value]()
        for value in (view.value for view in views):
            if is_computed(value):
                computed |= self.work[value].computed
                loaded |= self.work[value].loaded
            elif value.buffer is not None:
                loaded.add(value)
        return _Work(frozenset(computed), frozenset(loaded))

    def materialise_if_stale(self, value: Value, time: float) -> None:
        """If its inputs are overwritten before `time`, when it would be computed."""
        if is_computed(value) and any(x.overwritten < time for x in self.work[value].loaded):
            self.flow.materialise(value, "what it is made from is overwritten before it is used")

    def materialise_operands(self, value: Value) -> None:
        operands, loop = [view.value for view in value.reads], value.loop
        for operand in operands:
            self.materialise_if_stale(operand, value.time)
            if is_computed(operand) and (own := self.work[operand].loop):
                if value.loop or loop not in (None, own):
                    self.flow.materialise(operand, "it needs a reduction of its own")
                loop = loop or own
        while len(self.work_for(value.reads).computed) >= _MAX_VALUES:
            largest = max(filter(is_computed, operands), key=lambda x: len(self.work[x].computed))
            self.flow.materialise(largest, TOO_LARGE)

    def forwards(self) -> None:
        """Materialise what one kernel cannot compute, or would compute too often."""
        repeats = _repeats(self.values, self.writes)
        for value in (value for value in self.values if value.reads):
            self.materialise_operands(value)
            computed, loaded = self.work_for(value.reads)
            self.work[value] = work = _Work(computed | {value}, loaded)
            limit = _CHEAP if value.size > 1 else _AFFORDABLE
            if repeats.get(value, 0) > MAX_REPEATS and work.cost > limit:
                self.flow.materialise(value, REPEATED)
        for write in self.writes:
            self.materialise_if_stale(write.source.value, write.time)

    def backwards(self) -> None:
        """Materialise the costly values that several kernels would each compute."""
        users: defaultdict[Value, set[float]] = defaultdict(set)
        for write in self.writes:
            users[write.source.value].add(write.time)
        for value in (value for value in reversed(self.values) if value.reads):
            work, kernels = self.work[value], users.pop(value, set())
            expands = value.size > _EXPANSION * max((x.size for x in work.loaded), default=0)
            if work.cost * (len(kernels) - 1) > _AFFORDABLE and (work.loop or not expands):
                self.flow.materialise(value, "several kernels use it")
            for view in () if value.is_side_result else value.reads:
                users[view.value] |= kernels if is_computed(value) else {value.time}


def choose_materialised(flow: Dataflow) -> None:
    materialiser = _Materialiser(flow)
    materialiser.forwards()
    materialiser.backwards()
