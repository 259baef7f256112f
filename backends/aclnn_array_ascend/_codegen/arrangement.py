"""The copies that a launch needs once its plane is chosen, and all that its source depends on."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property

from aclnn_array.backend.fusion import Node
from aclnn_array.backend.shapes import Shape
from aclnn_array_ascend._codegen.windows import Plane, Staging, Window, gathered
from aclnn_array_ascend._codegen.work import Work


class Arrangement:
    def __init__(self, work: Work, plane: Plane) -> None:
        self.work, self.plane = work, plane
        kept = [axis for axis in plane.axes if axis < work.kept]
        #: Where the lanes lie once a reduction has folded them.
        self.final_plane = plane if kept == plane.axes else Plane(None, kept[0] if kept else None)
        self.term_nodes, self.final_nodes = work.for_terms, work.for_stores
        self.term_loads = self._loads(self.term_nodes, plane)
        self.final_loads = self._loads(self.final_nodes, self.final_plane)
        self.stores = self._staged(work.stores, self.final_plane, is_load=False)

    def _loads(self, nodes: list[Node], plane: Plane) -> dict[Window, tuple[Staging, int]]:
        loads = self.work.loads
        return self._staged([loads[x] for x in nodes if x in loads], plane, is_load=True)

    @staticmethod
    def _staged(
        elements: Iterable[Window], plane: Plane, *, is_load: bool
    ) -> dict[Window, tuple[Staging, int]]:
        found = gathered(elements, plane, gaps=is_load)
        stagings = {
            x: Staging.of(x, plane, is_load=is_load) for x in {x for x, _ in found.values()}
        }
        return {element: (stagings[window], place) for element, (window, place) in found.items()}

    @cached_property
    def stagings(self) -> tuple[list[Staging], ...]:
        """Those that the terms load, those that the rest loads, and those that are stored."""
        groups = self.term_loads, self.final_loads, self.stores
        return tuple(list(dict.fromkeys(x for x, _ in group.values())) for group in groups)

    @cached_property
    def windows(self) -> list[Window]:
        """In the order of the kernel's pointers."""
        return [staging.window for group in self.stagings for staging in group]

    @cached_property
    def positions(self) -> list[Node]:
        nodes = dict.fromkeys([*self.term_nodes, *self.final_nodes])
        return [node for node in nodes if node in self.work.positions]

    @cached_property
    def steps(self) -> list[Shape]:
        """Windows and indices that move alike share these arguments."""
        indices = (self.work.positions[x].steps for x in self.positions)
        return list(dict.fromkeys([*(x.steps for x in self.windows), *indices]))

    def _moves(self, steps: Shape) -> Hashable:
        return self.steps.index(steps), *((step > 0) - (step < 0) for step in steps)

    def _spelt(
        self, nodes: Iterable[Node], numbers: dict[Node, int], loads: dict[Window, Hashable]
    ) -> Iterator[Hashable]:
        for node in nodes:
            numbers.setdefault(node, len(numbers))
            attribute = node.attribute
            if node in self.work.loads:
                attribute = loads[self.work.loads[node]]
            elif node in self.work.positions:
                attribute = self._moves(self.work.positions[node].steps)
            elif node.opcode == "constant":
                attribute = attribute.tobytes()
            yield node.opcode, node.dtype, attribute, *map(numbers.__getitem__, node.operands)
            if block := node.block:
                yield tuple(self._spelt([*block.parameters, *block.nodes], numbers, loads))
                yield tuple(map(numbers.__getitem__, block.results))

    @cached_property
    def signature(self) -> Hashable:
        """Arrangements for which this is equal have the same source. It holds no size."""
        work, numbers = self.work, dict[Node, int]()
        groups = self.term_loads, self.final_loads, self.stores
        early, late, stored = (
            {element: (stagings.index(staging), at) for element, (staging, at) in group.items()}
            for group, stagings in zip(groups, self.stagings, strict=True)
        )
        spelt = [*self._spelt(self.term_nodes, numbers, {**early})]
        for total in work.totals:
            identities = (x.number.tobytes() for x in total.identities)
            spelt.append((total.combine, *identities, *(numbers[x] for x in total.terms)))
            numbers.update((x, len(numbers)) for x in total.results)
        spelt += self._spelt(self.final_nodes, numbers, {**late})
        spelt += ((place, numbers[work.stores[element]]) for element, place in stored.items())
        spelt += (
            (number, x.window.dtype, x.window.extent, self._moves(x.window.steps), *x[1:])
            for number, group in enumerate(self.stagings)
            for x in group
        )
        return len(work.sizes), work.kept, work.guard is None, self.plane, *spelt

    def __hash__(self) -> int:
        return hash(self.signature)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Arrangement) and self.signature == other.signature
