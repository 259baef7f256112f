"""The host's half of kernels/walk.cu: how a kernel finds the elements of strided arrays."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from aclnn_array.backend import Layout
from aclnn_array.backend.shapes import Shape, broadcast_strides, merge_axes

_USUAL_AXES = 4
# It leaves room for a thread to count a few grids past the end.
_LARGEST_INT_OFFSET = 2**31 - 2**24


class Walk(NamedTuple):
    """A shape, and a row of strides for each array. The fastest axis is the last."""

    shape: Shape
    strides: Sequence[Shape]

    @classmethod
    def in_order(cls, shape: Shape, *strides: Sequence[int]) -> Walk:
        """The fewest axes, at least one, that visit `shape` in row-major order."""
        lengths, steps = merge_axes(shape, *strides)
        return cls(lengths, steps) if lengths else cls((1,), [(0,)] * len(strides))

    @classmethod
    def by_memory(cls, shape: Shape, *strides: Sequence[int]) -> Walk:
        """The same, in the order of the first array's memory."""
        order = sorted(range(len(shape)), key=lambda axis: -(abs(strides[0][axis]) or math.inf))
        return cls.in_order(*(tuple(row[axis] for axis in order) for row in (shape, *strides)))

    @classmethod
    def over(cls, shape: Shape, layouts: Sequence[Layout]) -> Walk:
        """`by_memory`, for arrays that broadcast to `shape`."""
        return cls.by_memory(
            shape, *(broadcast_strides(x.shape, x.strides, shape) for x in layouts)
        )

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_one_run(self) -> bool:
        """Whether it takes every array straight through its memory."""
        return self.shape == (1,) or all(row == (1,) for row in self.strides)

    @property
    def reach(self) -> int:
        """No element's number or offset is larger."""
        spans = (
            sum((length - 1) * abs(step) for length, step in zip(self.shape, row, strict=True))
            for row in self.strides
        )
        return max(self.size, *spans)

    def has_whole_packs(self, array: int, width: int) -> bool:
        """Whether an array that starts on a pack of `width` elements has rows of such packs."""
        *outer, inner = self.strides[array]
        return inner == 1 and not any(n % width for n in (self.shape[-1], *outer))

    def in_packs(self, width: int, count: int | None = None) -> Walk:
        """With steps of `width` elements along the last axis: by default, as many as fit."""
        shape = (*self.shape[:-1], self.shape[-1] // width if count is None else count)
        return Walk(shape, [(*row[:-1], row[-1] * width) for row in self.strides])


class Indexing(NamedTuple):
    """What a program is compiled with to take some walks. Most calls share one."""

    axes: int
    is_wide: bool

    @classmethod
    def of(cls, *walks: Walk) -> Indexing:
        axes = max(_USUAL_AXES, *(len(walk.shape) for walk in walks))
        return cls(axes, sum(walk.reach for walk in walks) > _LARGEST_INT_OFFSET)

    @property
    def macros(self) -> dict[str, object]:
        return {"AXES": self.axes, "Offset": "i64" if self.is_wide else "int"}

    def divisor(self, value: int) -> list[int]:
        """The fields of a `Divisor`, by Granlund and Montgomery's method."""
        shift = (value - 1).bit_length()
        return [value, 0 if self.is_wide else ((2**shift - value) << 32) // value + 1, shift]

    def struct(self, *members: int | Sequence[int] | Walk) -> Any:
        """One kernel parameter, a struct of `Offset`s."""
        fields: list[int] = []
        for member in members:
            if isinstance(member, Walk):
                padding = [0] * (self.axes - len(member.shape))
                fields.append(len(member.shape))
                fields += (n for length in member.shape[::-1] for n in self.divisor(length))
                fields += padding * 3
                slowest, *others = zip(*member.strides, strict=True)
                fields += (n for steps in others[::-1] for n in steps)
                fields += [*padding * len(slowest), *slowest]
            else:
                fields += [member] if isinstance(member, int) else member
        # A multiplier is unsigned, and wraps.
        values = np.array(fields, np.int64).astype(np.int64 if self.is_wide else np.int32)
        return values.view(f"V{values.nbytes}")
