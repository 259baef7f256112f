"""Moves a graph off its arguments, whose addresses change, and onto *slots*, which stay put.

A slot mirrors a stretch of an argument's memory. Where that stretch would be mostly gaps, as for a
column of a large matrix, each view gets a row-major slot of its own.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from aclnn_array.backend import Layout, layout_of, ops
from aclnn_array.backend.dtypes import DType
from aclnn_array.backend.graphs import Graph, Ref, Step
from aclnn_array.backend.routes import choose
from aclnn_array_ascend._abi import COPY_ALIGNMENT
from aclnn_array_ascend._capture.models import NotCapturedError
from aclnn_array_ascend._kernel import Aclnn

# Copying this much costs about as little as any copy does.
_SMALL_BYTES = 64 << 10
# A larger stretch is mirrored only if at least one part in this many is used.
_SPARSEST = 4


class Transfer(NamedTuple):
    """The same elements in an argument and in a slot."""

    outside: Ref
    inside: Ref


def _core(layout: Layout) -> tuple[int, ...]:
    """The shape without what broadcasting adds."""
    return tuple(n if step else 1 for n, step in zip(layout.shape, layout.strides, strict=True))


def _stretches(refs: Iterable[Ref], gap: int) -> Iterator[tuple[int, int, list[Ref]]]:
    """Groups of views that are at most `gap` bytes apart, each after its start and end."""
    low, high, group = 0, 0, list[Ref]()
    for ref in sorted(refs, key=lambda ref: ref.span):
        start, end = ref.span
        if group and start > high + gap:
            yield low, high, group
            group = []
        low, high = (low, max(high, end)) if group else (start, end)
        group.append(ref)
    if group:
        yield low, high, group


class Slots:
    def __init__(self, graph: Graph) -> None:
        #: What is copied in before each replay, and what is copied back after it.
        self.loads: list[Transfer] = []
        self.stores: list[Transfer] = []
        self._device = graph.device
        self._buffers = list(graph.buffers)
        self._moved: dict[Any, Ref] = {}
        self._read, self._written = set(), set()
        views: defaultdict[int, dict[Any, Ref]] = defaultdict(dict)
        for step in graph.steps:
            sources = step.operands[1:] if step.call.op is ops.ASSIGN else step.operands
            self._read |= {x.key for x in sources if type(x) is Ref}
            self._written |= {x.key for x in step.results}
            for ref in step.refs:
                views[ref.buffer][ref.key] = ref
        for buffer in graph.arguments:
            for low, high, refs in _stretches(views[buffer].values(), _SMALL_BYTES // _SPARSEST):
                used = sum(math.prod(_core(x.layout)) * x.layout.dtype.itemsize for x in refs)
                if high - low <= max(_SMALL_BYTES, _SPARSEST * used):
                    self._mirror(buffer, low, high, refs)
                else:
                    self._pack(refs)
        #: Its arguments are the slots.
        self.graph = graph._replace(
            buffers=tuple(self._buffers),
            arguments=tuple(range(len(graph.buffers), len(self._buffers))),
            steps=tuple(map(self._moved_step, graph.steps)),
        )

    def _new_slot(self, layout: Layout) -> Ref:
        self._buffers.append(layout)
        return Ref(len(self._buffers) - 1, layout)

    def _flat(self, dtype: DType, nbytes: int) -> Layout:
        return layout_of(self._device, dtype, (-(-nbytes // dtype.itemsize),))

    def _mirror(self, buffer: int, low: int, high: int, refs: list[Ref]) -> None:
        dtype = self._buffers[buffer].dtype
        # An argument is usually aligned, and then so is this. Nothing is known to lie before it.
        low -= low % (COPY_ALIGNMENT if low > 0 else dtype.itemsize)
        slot = self._new_slot(self._flat(dtype, high - low))

        def transfer(ref: Ref) -> Transfer:
            if (ref.start - low) % ref.layout.dtype.itemsize:
                raise NotCapturedError("it views an argument as a wider dtype")
            return Transfer(ref, Ref(slot.buffer, ref.layout, ref.start - low))

        self._moved |= {ref.key: transfer(ref).inside for ref in refs}
        if any(ref.key in self._read for ref in refs):
            self.loads.append(Transfer(Ref(buffer, slot.layout, low), slot))
        self.stores += map(transfer, self._joined([x for x in refs if x.key in self._written]))

    def _joined(self, written: list[Ref]) -> list[Ref]:
        """Fewer views that together cover exactly the same bytes."""
        solid, joined = [x for x in written if x.layout.dense], []
        for low, high, refs in _stretches(solid, 0):
            narrowest = min((x.layout.dtype for x in refs), key=lambda dtype: dtype.itemsize)
            joined.append(Ref(refs[0].buffer, self._flat(narrowest, high - low), low))
        spans = [x.span for x in joined]
        return joined + [
            x
            for x in written
            if not any(low <= x.span[0] and x.span[1] <= high for low, high in spans)
        ]

    def _pack(self, refs: list[Ref]) -> None:
        if len(refs) > 1 and any(ref.key in self._written for ref in refs):
            raise NotCapturedError("it writes to one of several sparse views of a large argument")
        for ref in refs:
            dtype, shape, strides = ref.layout.dtype, ref.layout.shape, ref.layout.strides
            slot = self._new_slot(layout_of(self._device, dtype, _core(ref.layout)))
            core = ref._replace(layout=layout_of(self._device, dtype, slot.layout.shape, strides))
            steps = tuple(
                new * bool(old) for new, old in zip(slot.layout.strides, strides, strict=True)
            )
            self._moved[ref.key] = Ref(slot.buffer, layout_of(self._device, dtype, shape, steps))
            if ref.key in self._read:
                self.loads.append(Transfer(core, slot))
            if ref.key in self._written:
                self.stores.append(Transfer(core, slot))

    def _moved_step(self, step: Step) -> Step:
        operands, results = (
            tuple(self._moved.get(x.key, x) if type(x) is Ref else x for x in group)
            for group in (step.operands, step.results)
        )
        moved = step._replace(operands=operands, results=results)
        if all(old.layout is new.layout for old, new in zip(step.refs, moved.refs, strict=True)):
            return moved
        if not isinstance(step.kernel, Aclnn):
            raise NotCapturedError("a generated kernel takes a sparse view of a large argument")
        layouts = zip(operands, step.call.operands, strict=True)
        call = step.call._replace(
            operands=tuple(x.layout if type(x) is Ref else old for x, old in layouts),
            out=step.call.out and results[0].layout,
        )
        kernel = choose(call).route
        if not isinstance(kernel, Aclnn):
            raise NotCapturedError(f"no kernel runs {call.op.base.name} on a copy of its operand")
        return moved._replace(call=call, kernel=kernel)
