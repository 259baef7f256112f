"""How the points of a shape are shared out, a tile at a time, among threads or turns of a loop."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from itertools import product
from typing import NamedTuple, TypeAlias

from aclnn_array._core.shapes import Shape
from aclnn_array_cupy._fusion.indices import Index, Point, linear, split, variable
from aclnn_array_cupy._programs import ceil_div

#: Each index must lie in [0, its number).
Limits: TypeAlias = list[tuple[Index, int]]


class Run(NamedTuple):
    """Axes that are counted as one, of which a tile has `tile` consecutive places."""

    axes: tuple[int, ...]
    length: int
    tile: int = 1

    @property
    def tiles(self) -> int:
        return ceil_div(self.length, self.tile)


class Sweep(NamedTuple):
    """The fastest run is the last. Run 2 has the variable `i2` if the letter is i."""

    letter: str
    shape: Shape
    runs: tuple[Run, ...]

    @classmethod
    def plain(cls, letter: str, shape: Shape, whole: Collection[int] = ()) -> Sweep:
        """A run for each axis. A tile has one place of each, but all of the `whole` ones."""
        runs = (Run((axis,), n, n if axis in whole else 1) for axis, n in enumerate(shape))
        return cls(letter, shape, tuple(runs))

    @property
    def tiles(self) -> int:
        return math.prod(run.tiles for run in self.runs)

    def moves(self, index: Index) -> bool:
        """Whether the index differs from tile to tile."""
        return any(name[0] == self.letter for name in index.variables)

    def points(self) -> Iterator[tuple[Point, Limits]]:
        """The points of a tile, each with what makes it real. The first always is."""
        for offsets in product(*(range(run.tile) for run in self.runs)):
            point, limits = [Index(0)] * len(self.shape), []
            for number, (run, offset) in enumerate(zip(self.runs, offsets, strict=True)):
                place = linear(offset, [variable(f"{self.letter}{number}", run.tiles)], [run.tile])
                limits.append((place, run.length))
                parts = split(place, tuple(self.shape[axis] for axis in run.axes))
                for axis, index in zip(run.axes, parts, strict=True):
                    point[axis] = index
            yield tuple(point), limits

    def declarations(self, tile: str) -> list[str]:
        """C++ that sets the variables from the number of a tile."""
        lines, pitch = list[str](), self.tiles
        for number, run in enumerate(self.runs):
            pitch //= run.tiles
            if run.tiles > 1:
                place = f"{tile} / {pitch}" if pitch > 1 else tile
                wrap = f" % {run.tiles}" if lines else ""
                lines.append(f"const Offset {self.letter}{number} = {place}{wrap};")
        return lines
