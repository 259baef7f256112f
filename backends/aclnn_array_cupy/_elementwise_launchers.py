"""Which elementwise kernel suits a walk, and how its work is shared among threads."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from aclnn_array_cupy._card import Card
from aclnn_array_cupy._programs import (
    PACK_BYTES,
    THREADS,
    Program,
    ceil_div,
    launcher,
    resident_threads,
)
from aclnn_array_cupy._walk import Indexing, Walk

Launcher: TypeAlias = Callable[..., None]

# Loads that a thread has in flight for each operand.
_DEPTH = 4
# The `Load`s of kernels/expression.cu.
_ONE_ELEMENT, _ONE_PACK, _EACH_ELEMENT = range(3)
_TILE_BITS, _SQUARE_BITS = 10, 5
# Two tiles of the widest dtype fill a block's shared memory.
_MAX_TRANSPOSED = 2


class Launchers(NamedTuple):
    """The ways to launch one expression over a walk, whose first array is the output."""

    card: Card
    name: str
    library: str
    macros: Mapping[str, object]
    walk: Walk
    itemsizes: Sequence[int]

    @property
    def width(self) -> int:
        return PACK_BYTES // max(self.itemsizes)

    @property
    def indexing(self) -> Indexing:
        return Indexing.of(self.walk)

    def _launcher(self, file: str, entry: str, blocks: int, work: object, **more: int) -> Launcher:
        program = Program.of(
            *(self.library, "walk", "expression", file),
            **self.macros,
            **self.indexing.macros,
            THREADS=THREADS,
            ARRAYS=len(self.itemsizes),
            DEPTH=_DEPTH,
            **more,
        )
        return launcher(self.card, self.name, program, entry, blocks, work)

    def _share(self, items: int) -> tuple[int, tuple[int, int]]:
        """The blocks, and a `Share`. Little work is spread thin, so that it ends sooner."""
        depth = max(1, min(_DEPTH, _DEPTH * items // resident_threads(self.card)))
        return ceil_div(items, THREADS * depth), (items, depth)

    def packed(self) -> Launcher:
        packs, tail = divmod(self.walk.size, self.width)
        blocks, share = self._share(packs)
        work = self.indexing.struct(share, tail)
        return self._launcher("elementwise", "packed", blocks + bool(tail), work, WIDTH=self.width)

    def strided(self) -> Launcher:
        blocks, share = self._share(self.walk.size)
        work = self.indexing.struct(share, self.walk)
        return self._launcher("elementwise", "strided", blocks, work, WIDTH=self.width)

    def rows(self, addresses: Sequence[int]) -> Launcher | None:
        """For arrays at these addresses, if the output's rows are whole packs of some width."""
        walk, width = self.walk, self.width

        def is_packed(array: int) -> bool:
            is_aligned = addresses[array] % (width * self.itemsizes[array]) == 0
            return is_aligned and walk.has_whole_packs(array, width)

        while width > 1 and not is_packed(0):
            width //= 2
        if width == 1 or any(row[-1] not in (0, 1) for row in walk.strides):
            return None
        loads = sum(
            (_ONE_PACK if is_packed(array) else _EACH_ELEMENT if row[-1] else _ONE_ELEMENT)
            << 2 * array
            for array, row in enumerate(walk.strides)
        )
        blocks, share = self._share(walk.size // width)
        work = self.indexing.struct(share, walk.in_packs(width))
        return self._launcher("rows", "rows", blocks, work, WIDTH=width, ROW_LOADS=loads)

    def tiles(self) -> Launcher | None:
        """If an operand runs through memory along another axis than the output."""
        shape, strides = self.walk
        last = len(shape) - 1
        fastest = [
            min(range(last + 1), key=lambda axis: (not row[axis], abs(row[axis])))
            if row[-1]
            else last
            for row in strides
        ]
        down = next((axis for axis in fastest if axis != last), None)
        if down is None or 2 * shape[down] * shape[last] < 1 << _TILE_BITS:
            return None
        transposed = [array for array, axis in enumerate(fastest) if axis == down]
        row_bits = min(_SQUARE_BITS, (shape[down] - 1).bit_length())
        column_bits = min(_TILE_BITS - row_bits, (shape[last] - 1).bit_length())
        sides = {last: 1 << column_bits, down: 1 << _TILE_BITS - column_bits}
        scales = [sides.get(axis, 1) for axis in range(last + 1)]
        coordinates = ([axis == own for axis in range(last + 1)] for own in (last, down))
        corners = Walk.in_order(
            tuple(map(ceil_div, shape, scales)),
            *(
                [step * scale for step, scale in zip(row, scales, strict=True)]
                for row in (*strides, *coordinates)
            ),
        )
        steps = ([row[axis] for row in strides] for axis in (last, down))
        work = self.indexing.struct(shape[last], shape[down], column_bits, *steps, corners)
        mask = sum(1 << array for array in transposed[:_MAX_TRANSPOSED])
        return self._launcher("tiles", "tiles", corners.size, work, TRANSPOSED=mask)
