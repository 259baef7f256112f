"""The same kernel over other axes: reordered, merged, split, or with several points in a lane."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, TypeAlias

from aclnn_array._core import dtypes as dt
from aclnn_array._core.dtypes import DType
from aclnn_array._core.shapes import Shape, row_major
from aclnn_array._fusion.builder import Builder
from aclnn_array._fusion.indices import Index, linear, variable
from aclnn_array._fusion.ir import Node, live
from aclnn_array._fusion.kernel import Access, Bound, Kernel, Write

#: What each of a kernel's variables becomes.
Places: TypeAlias = dict[str, Index]


class Reindexer(Builder):
    """Copies instructions, with `places` for the variables of their indices."""

    places: Mapping[str, Index]

    def moved(self, access: Access) -> Access:
        return Access(access.slot, access.at.substituted(self.places))

    def within(self, index: Index, end: int) -> Node:
        if 0 <= index.low <= index.high < end or index.high < 0 or index.low >= end:
            return self.constant(0 <= index.low < end, dt.bool_)
        return super().emit("within", dt.bool_, (), Bound(index, end))

    def emit(
        self, opcode: str, dtype: DType, operands: tuple[Node, ...] = (), attribute: Any = None
    ) -> Node:
        if opcode == "within":
            return self.within(attribute.at.substituted(self.places), attribute.end)
        if opcode == "load":
            attribute = self.moved(attribute)
        elif opcode == "index":
            attribute = attribute.substituted(self.places)
        return super().emit(opcode, dtype, operands, attribute)


def least_stride(indices: Iterable[Index], name: str) -> float:
    """The smallest step other than zero that any index has along this variable."""
    return min((abs(step) for index in indices if (step := index.step(name))), default=math.inf)


def reduces_columns(loads: Sequence[Index], rank: int, reduced_rank: int) -> bool:
    """Whether the terms of neighbouring totals lie closer together than those of one."""
    terms = [index for index in loads if any(name[0] == "k" for name in index.variables)]
    # A matrix counts for more than the vector that it multiplies.
    terms = [index for index in terms if any(name[0] == "i" for name in index.variables)] or terms
    across, along = (
        min((least_stride(terms, f"{letter}{axis}") for axis in range(count)), default=math.inf)
        for letter, count in (("i", rank), ("k", reduced_rank))
    )
    return across < along


def merged_axes(
    letter: str, shape: Shape, guides: Sequence[Index], indices: Sequence[Index]
) -> tuple[Shape, Places]:
    """Axes in the memory order of `guides`, merged wherever all the `indices` run straight on."""
    lengths = {f"{letter}{axis}": n for axis, n in enumerate(shape) if n > 1}
    names = list(lengths)
    if len(names) > 1:
        names.sort(key=lambda name: -least_stride(guides, name))
    runs: list[list[str]] = []
    for name in names:
        steps = ((index.step(runs[-1][-1]), index.step(name)) for index in indices)
        if not runs or any(near is None or far != near * lengths[name] for far, near in steps):
            runs.append([])
        runs[-1].append(name)
    merged = tuple(math.prod(lengths[name] for name in run) for run in runs)
    places = dict.fromkeys(names, Index(0))
    places |= {run[-1]: variable(f"{letter}{n}", merged[n]) for n, run in enumerate(runs)}
    return merged, places


def _split_axis(kernel: Kernel, name: str, inner: int) -> Kernel:
    """With two axes in place of one. `inner` divides its length, and is that of the second."""
    builder, new, shapes, places = Reindexer(), dict[Node, Node](), [], {}
    for letter, shape in (("i", kernel.shape), ("k", kernel.reduced)):
        lengths: list[int] = []
        for axis, length in enumerate(shape):
            own = (length // inner, inner) if f"{letter}{axis}" == name else (length,)
            parts = [variable(f"{letter}{n}", x) for n, x in enumerate(own, len(lengths))]
            places[f"{letter}{axis}"] = linear(0, parts, row_major(own))
            lengths += own
        shapes.append(tuple(lengths))
    builder.places = places
    builder.copy(kernel.nodes, new)
    writes, flags = (
        [Write(builder.moved(x.access), new[x.value]) for x in stores]
        for stores in (kernel.writes, kernel.flags)
    )
    return replace(kernel, shape=shapes[0], reduced=shapes[1]).with_stores(builder, writes, flags)


def split_at_quotients(kernel: Kernel) -> Kernel:
    """A kernel that is not unrolled, with each axis that a reshape has joined taken apart again.

    Its indices then have steady steps in place of those quotients.
    """
    for unknown, _ in (term for index in kernel.indices for term in index.terms):
        if (dividend := unknown.dividend) is None or len(dividend.terms) > 1:
            continue
        ((axis, step),), inner = dividend.terms, unknown.divisor
        outer, rest = divmod(axis.high + 1, inner)
        is_aligned = abs(step) == 1 and dividend.low % inner == 0
        if axis.dividend is None and is_aligned and outer > 1 and not rest:
            return split_at_quotients(_split_axis(kernel, axis.text, inner))
    return kernel


def _tile(
    builder: Reindexer, letter: str, shape: Shape, factors: Shape
) -> Iterator[tuple[Places, Node]]:
    """Each point of a tile, and whether it is in bounds. The first always is."""
    for offsets in product(*map(range, factors)):
        places, inside = {}, builder.constant(True, dt.bool_)
        for axis, (length, factor) in enumerate(zip(shape, factors, strict=True)):
            name = f"{letter}{axis}"
            places[name] = linear(offsets[axis], [variable(name, -(-length // factor))], [factor])
            inside &= builder.within(places[name], length)
        yield places, inside


def unrolled(kernel: Kernel, factors: Shape, reduced_factors: Shape) -> Kernel:
    """The kernel with this many neighbouring points of each axis in a lane, or a loop's turn.

    Axes keep their numbers, and may come to have length 1. Where a factor does not divide a
    length, loads go past the end and stores have conditions.
    """
    builder, writes, flags = Reindexer(), list[Write](), list[Write]()
    reductions = [node for node in kernel.nodes if node.opcode == "reduce"]
    early = live(kernel.nodes, (x for node in reductions for x in node.operands))
    turn = list(_tile(builder, "k", kernel.reduced, reduced_factors))
    for places, inside in _tile(builder, "i", kernel.shape, factors):
        new, operands = dict[Node, Node](), dict[Node, list[Node]]()
        for looped, counts in turn:
            builder.places = places | looped
            builder.copy(early, new)
            for node in reductions:
                given, half = [new[x] for x in node.operands], len(node.results)
                known = operands.setdefault(node, given)
                if known is not given:
                    more = builder.inline(node.attribute, known[half:] + given[half:])
                    pairs = zip(more, known[half:], strict=True)
                    known[half:] = [builder.where(counts, *pair) for pair in pairs]
        for node, known in operands.items():
            totals = builder.several(
                "reduce", [x.dtype for x in node.results], known, node.attribute
            )
            new.update(zip(node.results, totals, strict=True))
        builder.copy((x for x in kernel.nodes if x not in new and x.opcode != "reduce"), new)
        for access, value, condition in kernel.writes:
            when = inside if condition is None else inside & new[condition]
            writes.append(Write(builder.moved(access), new[value], None if when.number else when))
        flags += (Write(access, new[value] & inside) for access, value, _ in kernel.flags)
    shape, reduced = (
        tuple(-(-length // factor) for length, factor in zip(*pair, strict=True))
        for pair in ((kernel.shape, factors), (kernel.reduced, reduced_factors))
    )
    return replace(kernel, shape=shape, reduced=reduced).with_stores(builder, writes, flags)
