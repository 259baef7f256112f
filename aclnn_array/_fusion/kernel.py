"""A kernel: the instructions of one lane, and the index space that the lanes cover.

There is a lane for each point of `Kernel.shape`, whose axes are the variables i0, i1 and so on.
No lane touches what another one writes, so a target may take them in any order and any number at
once. A lane does all its loads before its stores. These instructions join those of `ir.py`:

load     The element at the `Access` in `attribute`
scalar   The number that the launch passes by value, as the `Scalar` in `attribute` says
index    The `Index` in `attribute`, as an integer
within   Whether the index of the `Bound` in `attribute` lies in [0, end)
reduce   Its operands are n identities and then n terms, which depend on the variables k0, k1 and
         so on of `Kernel.reduced`. The `Routine` in `attribute` combines two sets of n values into
         one, in any order and grouping. The `results` are the n totals. No term needs a total.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from aclnn_array._core.dtypes import DType
from aclnn_array._core.shapes import Shape
from aclnn_array._fusion.builder import Builder
from aclnn_array._fusion.indices import Index, linear
from aclnn_array._fusion.ir import Node, live, uses
from aclnn_array._fusion.lowering import Lowering, Rules


class Parameter(NamedTuple):
    """An address that a launch passes, or with `by_value` a number.

    The memory that a kernel writes through one parameter, it reaches through no other.
    """

    dtype: DType
    by_value: bool = False
    is_written: bool = False
    #: The elements in [low, high) exist. A load that may fall outside them must be clamped to
    #: them, or left out: its value is then not used.
    low: int = 0
    high: int = 0
    #: Whether the address is likely to be a multiple of `Limits.alignment`. It is no promise.
    aligned: bool = False


class Access(NamedTuple):
    """An element of `Kernel.parameters[slot]`, counted in the dtype that is loaded or stored."""

    slot: int
    at: Index

    def word(self, number: int, count: int) -> Access:
        return Access(self.slot, linear(number, [self.at], [count]))


class Scalar(NamedTuple):
    """`Kernel.parameters[slot]`, or if lowering has split it, its word number `at`."""

    slot: int
    at: int = 0

    def word(self, number: int, count: int) -> Scalar:
        return Scalar(self.slot, self.at * count + number)


class Bound(NamedTuple):
    """The test of a `within` instruction: 0 <= at < end."""

    at: Index
    end: int


class Write(NamedTuple):
    """A store. Only unrolling gives it a condition."""

    access: Access
    value: Node
    condition: Node | None = None


class Phases(NamedTuple):
    """A kernel's instructions around its reduction loop. The `reduce` nodes are in none of them."""

    before: list[Node]
    inside: list[Node]
    reductions: list[Node]
    after: list[Node]


def index_of(node: Node) -> Index | None:
    """The index that a `load`, `index` or `within` instruction has."""
    if node.opcode in ("load", "within"):
        return node.attribute.at  # type: ignore[no-any-return]
    return node.attribute if node.opcode == "index" else None


@dataclass(frozen=True, eq=False)
class Kernel:
    """The code of one lane, and the axes that the lanes cover.

    No axis has length 1. Axes are merged where they can be, and the last varies fastest.
    """

    shape: Shape
    reduced: Shape
    parameters: tuple[Parameter, ...]
    nodes: tuple[Node, ...]
    writes: tuple[Write, ...]
    #: Booleans that start as false. Each lane whose value is true sets the one at the access.
    flags: tuple[Write, ...] = ()

    @property
    def loads(self) -> list[Node]:
        return [node for node in self.nodes if node.opcode == "load"]

    @property
    def indices(self) -> list[Index]:
        used = [index for index in map(index_of, self.nodes) if index is not None]
        return used + [write.access.at for write in self.writes]

    @property
    def results(self) -> Iterator[Node]:
        """The nodes that its stores use."""
        for _, value, condition in (*self.writes, *self.flags):
            yield from (value,) if condition is None else (value, condition)

    def strides(self, index: Index) -> tuple[int | None, ...]:
        """The step along each axis of `shape` and then of `reduced`. None where it varies."""
        names = [f"i{axis}" for axis in range(len(self.shape))]
        return tuple(map(index.step, names + [f"k{axis}" for axis in range(len(self.reduced))]))

    def phases(self) -> Phases:
        """Without a reduction, every instruction is in `after`."""
        reductions = [node for node in self.nodes if node.opcode == "reduce"]
        phases = Phases([], [], reductions, [])
        early = set(live(self.nodes, (x for node in reductions for x in node.operands)))
        varying: set[Node] = set()
        for node in self.nodes:
            index = index_of(node)
            if node not in early:
                phases.after.extend([node] * (node.opcode != "reduce"))
            elif not varying.isdisjoint(uses(node)) or (
                index is not None and any(name[0] == "k" for name in index.variables)
            ):
                varying.add(node)
                phases.inside.append(node)
            else:
                phases.before.append(node)
        return phases

    def with_stores(
        self, builder: Builder, writes: Sequence[Write], flags: Sequence[Write]
    ) -> Kernel:
        """A kernel like this one, of what `builder` has built."""
        kernel = replace(self, writes=tuple(writes), flags=tuple(flags))
        return replace(kernel, nodes=live(builder.nodes, kernel.results))

    def lowered(self, rules: Rules) -> Kernel:
        """In a target's own instructions. A split value is loaded and stored word by word."""
        builder, new = Lowering(rules), dict[Node, Node]()
        builder.copy(self.nodes, new)

        def by_words(writes: Sequence[Write]) -> Iterator[Write]:
            for access, value, condition in writes:
                words = builder.flattened([new[value]])
                when = None if condition is None else new[condition]
                for number, word in enumerate(words):
                    yield Write(access.word(number, len(words)), word, when)

        return self.with_stores(builder, [*by_words(self.writes)], [*by_words(self.flags)])
