"""Chooses the axes and the size of a kernel's tiles, and how cores share a reduction.

The costs are rough cycles, from the rates that the vendor lists. None is measured.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import permutations
from typing import NamedTuple

from aclnn_array.backend import KernelRefusedError
from aclnn_array.backend.fusion import Node, Routine, walk
from aclnn_array.backend.shapes import Shape
from aclnn_array_ascend._codegen.tiles import BLOCK, ceil_div, round_up
from aclnn_array_ascend._codegen.windows import MIN_PITCH, Plane, Staging, Window, gathered
from aclnn_array_ascend._codegen.work import Work

#: A tile of words is then 16 KiB, from which copies have their full speed (K22).
MAX_LANES = 4096
#: `GatherMask`, which folds a reduction, reads this many words at a time.
FOLDED_LANES = 64
_LANES_A_CYCLE, _GATHERED_A_CYCLE = 64, 5
_TILE_CYCLES, _INSTRUCTION_CYCLES, _LINE_CYCLES, _LAUNCH_CYCLES = 300, 16, 8, 60_000
# A lane adds its terms in sequence, so that rounding errors grow with this number.
_MAX_TURNS = 256


def instructions_for(nodes: Iterable[Node]) -> int:
    """Roughly how many run for each tile."""
    return sum(
        instructions_for(x.attribute.nodes) if type(x.attribute) is Routine else 1
        for x in walk(nodes)
    )


class Tiling(NamedTuple):
    #: A whole tile's length along each axis.
    tile: Shape
    #: The lanes from one row to the next, and the rows that there is room for.
    pitch: int
    depth: int
    lanes: int
    #: Of a reduction that is split. Otherwise 1.
    parts: int
    cycles: float


class Arrangement:
    """The copies that a launch needs, if its tiles lie in `plane`."""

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

    def _alignment(self, axis: int | None) -> int:
        every = (x for group in self.stagings for x in group)
        return max([1, *(x.alignment for x in every if x.axes[:1] == (axis,))])

    def fullest(self, capacity: int) -> tuple[int, int]:
        """A pitch and a depth, both powers of two, that fill as much of a tile as they can."""
        (row, column), lanes = self.plane, 1 << capacity.bit_length() - 1
        if row is None:
            return lanes, 1
        most = lanes // max(MIN_PITCH, self._alignment(column))
        depth = max(self._alignment(row), min(4, most))
        return lanes // depth, depth

    def _shapes(self, capacity: int) -> Iterator[tuple[int, int]]:
        """Pitches and depths. A reduced axis is folded in halves, so it needs a power of two."""
        (row, column), work = self.plane, self.work

        def lengths(axis: int | None, unit: int) -> list[int]:
            size = 1 if axis is None else work.sizes[axis]
            powers = [unit << shift for shift in range(ceil_div(size, unit).bit_length() + 1)]
            powers = [n for n in powers if n < 2 * size or n == unit]
            if axis is not None and axis >= work.kept:
                return powers
            return [n for n in {*powers, capacity} if n < size] + [round_up(size, unit)]

        depths = lengths(row, self._alignment(row))
        for pitch in lengths(column, max(MIN_PITCH, self._alignment(column))):
            fitting = sorted(depth for depth in depths if depth * pitch <= capacity)
            yield from ((pitch, depth) for depth in fitting[-3:])

    @cached_property
    def _instructions(self) -> tuple[int, int, int]:
        combining = sum(instructions_for(total.combine.nodes) + 3 for total in self.work.totals)
        return instructions_for(self.term_nodes), combining, instructions_for(self.final_nodes)

    def _cycles(self, stagings: list[Staging], count: int, tile: Shape, lanes: int) -> float:
        cycles = count * (_INSTRUCTION_CYCLES + lanes / _LANES_A_CYCLE)
        for staging in stagings:
            lines = math.prod(tile[axis] for axis in staging.axes[staging.is_stretch :])
            cycles += _LINE_CYCLES * lines + lanes * staging.width / _LANES_A_CYCLE
            if staging.axes and not staging.is_in_lanes:
                cycles += staging.window.extent * lanes / _GATHERED_A_CYCLE
        return cycles

    def _tiling(self, pitch: int, depth: int, cores: int, splits: bool) -> Tiling:
        work, (row, column) = self.work, self.plane
        room = {row: depth, column: pitch}
        tile = tuple(min(size, room.get(axis, 1)) for axis, size in enumerate(work.sizes))
        lanes = round_up(pitch * depth, FOLDED_LANES if work.totals else BLOCK)
        counts = [*map(ceil_div, work.sizes, tile)]
        if work.totals:
            counts[work.kept - 1] = 1
        tasks, turns = math.prod(counts[: work.kept]), math.prod(counts[work.kept :])
        (terms, combining, rest), (early, late, stored) = self._instructions, self.stagings
        turn = _TILE_CYCLES + self._cycles(early, terms + combining, tile, lanes)
        end = self._cycles(late + stored, rest + combining * lanes.bit_length(), tile, lanes)
        parts = min(turns, max(cores // tasks, ceil_div(turns, _MAX_TURNS))) if splits else 1
        cycles = ceil_div(tasks * parts, cores) * (ceil_div(turns, parts) * turn + end)
        if not splits and turns > _MAX_TURNS:
            cycles *= turns
        return Tiling(tile, pitch, depth, lanes, parts, cycles + splits * _LAUNCH_CYCLES)

    def tiling(self, capacity: int, cores: int, *, splits: bool) -> Tiling | None:
        """The best for tiles of at most `capacity` lanes. None if none fits."""
        tilings = (self._tiling(*shape, cores, splits) for shape in self._shapes(capacity))
        return min(tilings, key=lambda x: (x.cycles, -x.lanes), default=None)


def ranked(work: Work, cores: int, *, may_split: bool) -> list[tuple[Plane, bool]]:
    """The planes, best first, each with whether a reduction had better be split."""
    axes = [axis for axis in range(len(work.sizes)) if not work.totals or axis != work.kept - 1]
    planes = [Plane(*pair) for pair in permutations(axes, 2)] or [Plane(None, (*axes, None)[0])]
    found: list[tuple[float, int, Plane, bool]] = []
    for plane in planes:
        arrangement = Arrangement(work, plane)
        widths = sum(x.width for group in arrangement.stagings for x in group)
        capacity = max(4 * FOLDED_LANES, min(MAX_LANES, round_up((1 << 15) // widths, BLOCK)))
        for splits in (False, True)[: 1 + (may_split and bool(work.totals))]:
            if tiling := arrangement.tiling(capacity, cores, splits=splits):
                found.append((tiling.cycles, len(found), plane, splits))
    if not found:
        raise KernelRefusedError("its arrays do not fit one tile")
    return [(plane, splits) for _, _, plane, splits in sorted(found)]
