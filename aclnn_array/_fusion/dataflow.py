"""Turns a graph's steps into values, and the few actions that have to touch real memory.

Where it can, a write to a temporary is functionalised: it only defines a new value.
"""

from __future__ import annotations

from collections.abc import Container
from typing import Any, NamedTuple

from aclnn_array._compile.graph import Graph, Ref, Step
from aclnn_array._core.shapes import row_major
from aclnn_array._fusion.buffers import Buffers
from aclnn_array._fusion.target import Target
from aclnn_array._fusion.translation import pieces_of, values_of
from aclnn_array._fusion.values import (
    Constant,
    Copy,
    FedScalar,
    Iota,
    SliceUpdate,
    Value,
    View,
    slices_of,
)
from aclnn_array._ops.creation import IOTA
from aclnn_array._ops.joining import CONCAT, ROLL
from aclnn_array._ops.reductions import ANY

# Each element pays for every `SliceUpdate` in a chain.
_MAX_UPDATES = 8


class Store(NamedTuple):
    """Fills a view of a materialised value. Neither view has axes of length 1."""

    time: float
    target: View
    source: View
    #: The user's write. None if it materialises a value.
    step: Step | None = None
    #: The target is one broadcast flag, which is set if any element of the source is true.
    sets_flag: bool = False

    @classmethod
    def materialising(cls, value: Value) -> Store:
        return cls(value.time, value.whole.squeezed(), value.whole.squeezed())


class Unfused(NamedTuple):
    """A step that keeps its own kernel."""

    time: float
    step: Step
    #: Its position in the graph.
    number: int


def _superseded(steps: tuple[Step, ...], unfused: Container[int]) -> set[int]:
    """Dead stores: a later write replaces them, and only fused steps read that view in between."""
    found, coming = set(), dict[int, Any]()
    for number, step in reversed(list(enumerate(steps))):
        reads = list(step.refs)
        if number not in unfused and not step.creates:
            target, reads = step.results[0], reads[step.call.op.mutates : -1]
            if coming.get(target.buffer) == target.key:
                found.add(number)
            coming[target.buffer] = target.key
        for ref in reads:
            if number in unfused or coming.get(ref.buffer) != ref.key:
                coming.pop(ref.buffer, None)
    return found


class Dataflow:
    def __init__(self, target: Target, graph: Graph, unfused: Container[int]) -> None:
        """`unfused` has the positions of the steps that keep their own kernels."""
        self.target, self.buffers = target, Buffers(graph, target.limits.alignment)
        self.actions: list[Store | Unfused] = []
        #: The values that are materialised whatever fusion decides.
        self.pinned: set[Value] = set()
        self._graph = graph
        self._fed = set(graph.fed)
        self._given = {*graph.external, *graph.fed}
        self._current: dict[int, Value] = {}
        self._unwritten: dict[int, Value] = {}
        superseded = _superseded(graph.steps, unfused)
        for number, step in enumerate(graph.steps):
            if number in unfused:
                self._keep_unfused(step, number)
            elif step.creates:
                self._compute(step)
            else:
                self._write(step, number in superseded)
        self.outputs = tuple(self._pin(self._value(buffer)) for buffer in graph.outputs)

    def materialise(self, value: Value, reason: str) -> int:
        """Give a value a buffer, and a store that fills it, unless it has one."""
        if value.buffer is None:
            value.buffer, value.reason = self.buffers.new(value.dtype, value.shape), reason
            if type(value) is not Value:
                self.actions.append(Store.materialising(value))
        return value.buffer

    def _set_flag(self, step: Step, source: View) -> None:
        """`any` of `inv`'s singular flags. Few are true, so lanes set it with no reduction."""
        buffer = self.buffers.new(source.dtype, step.call.result.shape)
        self.buffers.flags.add(buffer)
        flag = self._loaded(step.results[0].buffer, buffer)
        self.pinned.add(flag)
        target = flag.whole.squeezed().broadcast_to(source.shape)
        self.actions.append(Store(flag.time, target, source, step, sets_flag=True))

    def _pin(self, value: Value, reason: str = "") -> int:
        self.pinned.add(value)
        return self.materialise(value, reason)

    def _value(self, buffer: int) -> Value:
        if buffer not in self._current:
            self._loaded(buffer, buffer if buffer in self._given else None)
        return self._current[buffer]

    def _loaded(self, buffer: int, place: int | None) -> Value:
        """From now on, the graph's `buffer` is loaded from `place`. With None it is undefined."""
        layout = self._graph.buffers[buffer]
        value = self._current[buffer] = Value(layout.shape, layout.dtype)
        value.buffer = place
        return value

    def _view(self, ref: Ref) -> View:
        layout, own = ref.layout, self._graph.buffers[ref.buffer]
        if ref.buffer in self._unwritten:
            return self._unwritten[ref.buffer].whole
        value = self._value(ref.buffer)
        if layout.dtype != own.dtype:
            self._pin(value, "it is viewed as another dtype")
        elif ref.buffer in self._fed and not own.ndim:
            value = FedScalar(ref.buffer, own.dtype)
        return View(value, layout.dtype, layout.shape, layout.strides, ref.start)

    def _operands(self, step: Step, first: int = 0) -> list[View]:
        given = list(zip(step.operands, step.call.dtypes, strict=True))[first:]
        return [self._view(x) if type(x) is Ref else Constant(x, t).whole for x, t in given]

    def _compute(self, step: Step) -> None:
        operands, call, limits = self._operands(step), step.call, self.target.limits
        is_flag = call.op is ANY and operands[0].value.is_side_result and call.result.size == 1
        if is_flag and limits.flags:
            self._set_flag(step, operands[0].squeezed())
        elif call.op in (CONCAT, ROLL) and limits.affine:
            self._copy_pieces(step, operands)
        else:
            values = values_of(self.target, step, operands)
            self._current.update(zip((x.buffer for x in step.results), values, strict=True))

    def _copy_pieces(self, step: Step, operands: list[View]) -> None:
        buffer = step.results[0].buffer
        for corner, source in pieces_of(step.call, operands):
            self._store(step, buffer, self._value(buffer).whole.block(corner, source.shape), source)

    def _store(self, step: Step, buffer: int, target: View, source: View) -> None:
        time = self._overwrite(buffer)
        self.actions.append(Store(time, target.squeezed(), source.squeezed(), step))

    def _write(self, step: Step, is_superseded: bool) -> None:
        ref = step.results[0]
        layout, buffer = ref.layout, ref.buffer
        if step.call.op is IOTA:
            iota = Iota((layout.size,), layout.dtype)
            source = iota.whole._replace(shape=layout.shape, strides=row_major(layout.shape))
        elif step.call.out is not None:
            source = values_of(self.target, step, self._operands(step))[0].whole
        else:
            source = self._operands(step, 1)[0].broadcast_to(layout.shape)
        self._unwritten.pop(buffer, None)
        if is_superseded:
            self._unwritten[buffer] = Copy(layout.shape, layout.dtype, source)
            self._unwritten[buffer].step = step
            return
        base = self._value(buffer)
        target = View(base, layout.dtype, layout.shape, layout.strides, ref.start)
        slices = None if buffer in self._given else slices_of(target)
        is_cheap = base.buffer is None and getattr(base, "depth", 0) < _MAX_UPDATES
        may_select = is_cheap and not (
            self.target.limits.affine or self.target.limits.free_launches
        )
        if slices is not None and (may_select or layout.size == base.size):
            self._current[buffer] = SliceUpdate(base, slices, source)
            self._current[buffer].step = step
        else:
            self._store(step, buffer, target, source)

    def _overwrite(self, buffer: int) -> float:
        old = self._value(buffer)
        time = self._loaded(buffer, self._pin(old, "it is written to in place")).time
        old.overwritten = time
        return time

    def _keep_unfused(self, step: Step, number: int) -> None:
        def moved(x: Any) -> Any:
            if type(x) is not Ref:
                return x
            reason = f"{step.call.op.base.name} needs it"
            return x._replace(buffer=self._pin(self._value(x.buffer), reason))

        step_here = step._replace(operands=tuple(map(moved, step.operands)))
        if step.creates:
            time = max(self._loaded(x.buffer, x.buffer).time for x in step.results)
        else:
            step_here = step_here._replace(results=tuple(map(moved, step.results)))
            time = self._overwrite(step.results[0].buffer)
        self.actions.append(Unfused(time, step_here, number))
