"""The host's half of kernels/screening.cu: one launch before a library call, and one after it."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from aclnn_array import Array
from aclnn_array.backend import Call, Layout, allocate, layout_of
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.dtypes import DType
from aclnn_array.backend.shapes import Shape, broadcast_strides
from aclnn_array_cupy._card import address, card_of
from aclnn_array_cupy._programs import THREADS, WARP, Program, ceil_div, launcher, struct
from aclnn_array_cupy._walk import Indexing, Walk

# Enough warps to fill a card, and few enough flags for each of them to read.
_MOST_PARTS, _SMALLEST_PART = 2048, 256


class Split(NamedTuple):
    """How threads share `items` matrices or vectors of `size` elements."""

    items: int
    size: int
    parts: int
    part_size: int
    team_bits: int

    @classmethod
    def of(cls, items: int, size: int, *, whole: bool = False) -> Split:
        """With `whole`, one team takes all of an item."""
        parts = 1 if whole else min(ceil_div(size, _SMALLEST_PART), ceil_div(_MOST_PARTS, items))
        part_size = ceil_div(size, parts)
        team_bits = (min(part_size, WARP) - 1).bit_length()
        return cls(items, size, ceil_div(size, part_size), part_size, team_bits)

    @property
    def blocks(self) -> int:
        return ceil_div((self.items * self.parts) << self.team_bits, THREADS)


class Screen:
    """Copies an operand for a library to overwrite, and flags the matrices that are not finite.

    The copy may have a wider `dtype`, be broadcast to `batch`, be `transposed`, or keep only the
    `lower` triangles. With `by_rows`, each of its rows is flagged on its own.
    """

    def __init__(
        self,
        call: Call,
        given: Layout,
        *,
        dtype: DType | None = None,
        batch: Shape | None = None,
        transposed: bool = False,
        lower: bool = False,
        by_rows: bool = False,
    ) -> None:
        shape = given.shape if batch is None else (*batch, *given.shape[-2:])
        strides = broadcast_strides(given.shape, given.strides, shape)
        if transposed:
            shape, strides = ((*x[:-2], x[-1], x[-2]) for x in (shape, strides))
        walk, size = Walk.in_order(shape, strides), math.prod(shape[-1 if by_rows else -2 :])
        indexing, dtype = Indexing.of(walk), dtype or given.dtype
        self.split = Split.of(walk.size // size, size)
        self._card = card_of(call)
        self._copy = layout_of(call.device, dtype, shape)
        self._flags = layout_of(call.device, dt.bool_, (self.split.items, self.split.parts))
        self._program = Program.of(
            *("walk", "screening", "finishing"),
            Given=given.dtype,
            Element=dtype,
            Real=dt.real_part(dtype),
            THREADS=THREADS,
            **indexing.macros,
        )
        order = shape[-1] if lower else 0
        self._launch = self.launcher("screen", self.split, indexing.struct(walk), order)

    def launcher(self, entry: str, split: Split, *last: Any) -> Callable[..., None]:
        """A kernel of the same program. It takes arrays, None for a null pointer, and structs."""
        name = f"cuda.{entry}"
        launch = launcher(
            self._card, name, self._program, entry, split.blocks, struct(split), *last
        )
        return lambda *first: launch(*map(_argument, first))

    def __call__(self, x: Array) -> tuple[Array, Array]:
        """The row-major copy, and the flags that the kernels of finishing.cu take."""
        copy, nonfinite = allocate(self._copy), allocate(self._flags)
        self._launch(copy, nonfinite, x)
        return copy, nonfinite


def _argument(x: Any) -> Any:
    return address(x) if type(x) is Array else 0 if x is None else x
