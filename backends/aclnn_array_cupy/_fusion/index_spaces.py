"""A shape divided into tiles. A tile is the work of one thread, or of one iteration of a loop."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from itertools import product
from typing import NamedTuple, TypeAlias

from aclnn_array.backend.shapes import Shape
from aclnn_array_cupy._fusion.indices import Index, Point, linear, split, variable
from aclnn_array_cupy._programs import ceil_div

#: Each index must lie in [0, its number).
Limits: TypeAlias = list[tuple[Index, int]]


class Dimension(NamedTuple):
    """Axes merged into one. A tile covers `tile` consecutive places along it."""

    axes: tuple[int, ...]
    length: int
    tile: int = 1

    @property
    def tiles(self) -> int:
        return ceil_div(self.length, self.tile)


class IndexSpace(NamedTuple):
    """The last dimension varies fastest. With the letter i, dimension 2 has the variable `i2`."""

    letter: str
    shape: Shape
    dims: tuple[Dimension, ...]

    @classmethod
    def plain(cls, letter: str, shape: Shape, whole: Collection[int] = ()) -> IndexSpace:
        """A dimension for each axis. A tile is one place long, but covers the `whole` axes."""
        dims = (Dimension((axis,), n, n if axis in whole else 1) for axis, n in enumerate(shape))
        return cls(letter, shape, tuple(dims))

    @property
    def tiles(self) -> int:
        return math.prod(dim.tiles for dim in self.dims)

    def moves(self, index: Index) -> bool:
        """Whether the index differs from tile to tile."""
        return any(name[0] == self.letter for name in index.variables)

    def points(self) -> Iterator[tuple[Point, Limits]]:
        """The points of a tile, each with its bounds checks. The first is always in bounds."""
        for offsets in product(*(range(dim.tile) for dim in self.dims)):
            point, limits = [Index(0)] * len(self.shape), []
            for number, (dim, offset) in enumerate(zip(self.dims, offsets, strict=True)):
                place = linear(offset, [variable(f"{self.letter}{number}", dim.tiles)], [dim.tile])
                limits.append((place, dim.length))
                parts = split(place, tuple(self.shape[axis] for axis in dim.axes))
                for axis, index in zip(dim.axes, parts, strict=True):
                    point[axis] = index
            yield tuple(point), limits

    def declarations(self, tile: str) -> list[str]:
        """C++ that sets the variables from the number of a tile."""
        lines, pitch = list[str](), self.tiles
        for number, dim in enumerate(self.dims):
            pitch //= dim.tiles
            if dim.tiles > 1:
                place = f"{tile} / {pitch}" if pitch > 1 else tile
                wrap = f" % {dim.tiles}" if lines else ""
                lines.append(f"const Offset {self.letter}{number} = {place}{wrap};")
        return lines
