"""What one launch does: a lowered kernel, with each access as a window of global memory."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from aclnn_array.backend import KernelRefusedError
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.dtypes import DType
from aclnn_array.backend.fusion import Index, Kernel, Node, Routine, uses
from aclnn_array.backend.shapes import Shape, row_major
from aclnn_array_ascend._codegen.tiles import WORD
from aclnn_array_ascend._codegen.windows import Window


class Position(NamedTuple):
    """An integer that is linear in the point."""

    steps: Shape
    start: int


class Total(NamedTuple):
    combine: Routine
    identities: tuple[Node, ...]
    terms: tuple[Node, ...]
    results: tuple[Node, ...]


class Work(NamedTuple):
    """The last kept axis of a reduction counts the *parts* that its terms are shared among."""

    #: The lengths of the kept axes, and then of the reduced ones.
    sizes: Shape
    kept: int
    nodes: tuple[Node, ...]
    #: For the nodes that are loads, and those that are indices.
    loads: Mapping[Node, Window]
    positions: Mapping[Node, Position]
    totals: tuple[Total, ...]
    stores: Mapping[Window, Node]
    #: The slot of a boolean. If it is false, the launch does nothing.
    guard: int | None = None

    def needed_for(self, roots: Iterable[Node]) -> list[Node]:
        """In order, and without the totals or what only they need."""
        totals = {x for total in self.totals for x in total.results}
        needed = set(roots) - totals
        for node in reversed(self.nodes):
            if node in needed:
                needed.update(x for x in uses(node) if x not in totals)
        return [node for node in self.nodes if node in needed]

    @property
    def for_terms(self) -> list[Node]:
        return self.needed_for(x for total in self.totals for x in total.terms)

    @property
    def for_stores(self) -> list[Node]:
        return self.needed_for(self.stores.values())

    def with_parts(self, parts: int) -> Work:
        return self._replace(sizes=(*self.sizes[: self.kept - 1], parts, *self.sizes[self.kept :]))


def work_of(kernel: Kernel) -> Work:
    """Of a lowered kernel. A number that goes by value is loaded, since a capture needs that."""
    totals = []
    for node in (node for node in kernel.nodes if node.opcode == "reduce"):
        count = len(node.results)
        totals += [
            Total(node.attribute, node.operands[:count], node.operands[count:], node.results)
        ]
    kept, parts = len(kernel.shape), (1,) * bool(totals)
    sizes = (*kernel.shape, *parts, *(kernel.reduced if totals else ()))

    def linear(index: Index, unit: int) -> Position:
        strides = kernel.strides(index)
        if None in strides:
            raise KernelRefusedError("an index is not linear")
        steps = [unit * (stride or 0) for stride in strides]
        steps[kept:kept] = [0] * len(parts)
        return Position(tuple(steps[: len(sizes)]), unit * index.constant)

    def window(slot: int, dtype: DType, index: Index) -> Window:
        return Window(slot, dtype, *linear(index, dtype.itemsize))

    loads, positions = {}, {}
    for node in kernel.nodes:
        if node.opcode in ("load", "scalar"):
            slot, at = node.attribute
            loads[node] = window(slot, node.dtype, at if node.opcode == "load" else Index(at))
        elif node.opcode == "index":
            positions[node] = linear(node.attribute, 1)
    stores = {window(x.access.slot, x.value.dtype, x.access.at): x.value for x in kernel.writes}
    return Work(sizes, kept + len(parts), kernel.nodes, loads, positions, tuple(totals), stores)


def _words_of_a_part(work: Work) -> list[Node]:
    return [x for total in work.totals for x in total.results]


def scratch_words(work: Work) -> int:
    """Of the array through which `split` passes the totals of the parts."""
    return len(_words_of_a_part(work)) * math.prod(work.sizes[: work.kept])


def split(work: Work, scratch: int) -> tuple[Work, Work]:
    """A reduction as two launches (K27): the totals of its parts, and all the rest.

    The array of slot `scratch` holds those totals, by part, then word, then point.
    """
    shape, parts = work.sizes[: work.kept - 1], work.sizes[work.kept - 1]
    results, plane = _words_of_a_part(work), WORD * math.prod(shape)
    steps = tuple(WORD * stride for stride in row_major(shape))
    partial_totals, loads, terms = {}, {}, {}
    for number, x in enumerate(results):
        # Whatever its dtype, a lane's word goes through memory as it is.
        along = (*steps, plane * len(results), *(0 for _ in work.sizes[work.kept :]))
        partial_totals[Window(scratch, dt.int32, along, number * plane)] = x
        terms[x] = Node(x.builder, "load", x.dtype)
        loads[terms[x]] = Window(scratch, dt.int32, (*steps, 0, along[len(shape)]), number * plane)

    def kept(steps: Shape) -> Shape:
        return (*steps[: work.kept], 0)

    rest = work.for_stores
    loads |= {x: w._replace(steps=kept(w.steps)) for x, w in work.loads.items() if x in set(rest)}
    joining = Work(
        (*shape, 1, parts),
        work.kept,
        (*terms.values(), *rest),
        loads,
        {x: place._replace(steps=kept(place.steps)) for x, place in work.positions.items()},
        tuple(x._replace(terms=tuple(map(terms.__getitem__, x.results))) for x in work.totals),
        {window._replace(steps=kept(window.steps)): x for window, x in work.stores.items()},
    )
    return work._replace(stores=partial_totals), joining._replace(guard=work.guard)
