"""Chooses the axes and the size of a kernel's tiles, and how cores share a reduction.

The costs are rough cycles, from the rates that the vendor lists. None is measured.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import permutations
from typing import NamedTuple

from aclnn_array.backend.fusion import Node, Routine, walk
from aclnn_array.backend.shapes import Shape
from aclnn_array_ascend._codegen.arrangement import Arrangement
from aclnn_array_ascend._codegen.tiles import BLOCK, ceil_div, round_up
from aclnn_array_ascend._codegen.windows import MIN_PITCH, Plane, Staging
from aclnn_array_ascend._codegen.work import Work

#: A tile of words is then 16 KiB, from which copies have their full speed (K22).
MAX_LANES = 4096
#: `GatherMask`, which folds a reduction, reads this many words at a time.
FOLDED_LANES = 64
_LANES_A_CYCLE, _GATHERED_A_CYCLE = 64, 5
_TILE_CYCLES, _INSTRUCTION_CYCLES, _LINE_CYCLES, _LAUNCH_CYCLES = 300, 16, 8, 60_000
# A lane adds its terms in sequence, so that rounding errors grow with this number.
_MAX_TURNS = 256
_PLANES_TRIED = 2


def instructions_for(nodes: Iterable[Node]) -> int:
    """Roughly how many run for each tile."""
    return sum(_length(x.attribute) if type(x.attribute) is Routine else 1 for x in walk(nodes))


@lru_cache(256)
def _length(routine: Routine) -> int:
    return instructions_for(routine.nodes)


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


class Tiler(Arrangement):
    """Finds the tiles for an arrangement."""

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


def _ranked(
    work: Work, planes: Iterable[Plane], cores: int, may_split: bool
) -> list[tuple[Tiler, bool]]:
    found: list[tuple[float, Tiler, bool]] = []
    for tiler in (Tiler(work, plane) for plane in planes):
        # The source is not written yet, so this guesses the room that its values leave.
        widths = sum(x.width for group in tiler.stagings for x in group)
        capacity = max(4 * FOLDED_LANES, min(MAX_LANES, round_up((1 << 15) // widths, BLOCK)))
        for splits in (False, True)[: 1 + (may_split and bool(work.totals))]:
            if tiling := tiler.tiling(capacity, cores, splits=splits):
                found.append((tiling.cycles, tiler, splits))
    return [(tiler, splits) for _, tiler, splits in sorted(found, key=lambda x: x[0])]


def candidates(work: Work, cores: int, *, may_split: bool) -> Iterator[tuple[Tiler, bool]]:
    """Best first, each with whether to split a reduction. Tiles of one row need the least room."""
    axes = [axis for axis in range(len(work.sizes)) if not work.totals or axis != work.kept - 1]
    planes = [Plane(*pair) for pair in permutations(axes, 2)]
    yield from _ranked(work, planes, cores, may_split)[:_PLANES_TRIED]
    rows = [Plane(None, axis) for axis in axes] or [Plane(None, None)]
    yield from _ranked(work, rows, cores, may_split)[:_PLANES_TRIED]
