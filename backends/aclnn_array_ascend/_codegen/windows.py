"""What a kernel touches in global memory, and how a tile of that lies in the buffer (K21)."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

from aclnn_array.backend.dtypes import DType
from aclnn_array.backend.shapes import Shape
from aclnn_array_ascend._codegen.tiles import BLOCK, WORD, ceil_div, round_up

#: The largest matrix that a lane takes whole.
MATRIX_BYTES = 512
#: A tile's rows are at least this many lanes apart.
MIN_PITCH = BLOCK // WORD


class Window(NamedTuple):
    """For each point of a kernel, `extent` neighbouring elements, of at most a word each."""

    #: Which of the kernel's arrays it lies in.
    slot: int
    dtype: DType
    #: The bytes that it moves along each axis.
    steps: Shape
    #: Bytes from the array's address to the elements of the first point.
    start: int
    extent: int = 1

    @property
    def nbytes(self) -> int:
        return self.extent * self.dtype.itemsize


class Plane(NamedTuple):
    """The axes along which a tile's lanes run: lane `r * pitch + c` is row r and column c."""

    row: int | None
    column: int | None

    @property
    def axes(self) -> list[int]:
        return [axis for axis in (self.column, self.row) if axis is not None]


def gathered(
    elements: Iterable[Window], plane: Plane, *, gaps: bool
) -> dict[Window, tuple[Window, int]]:
    """For each window of one element, a wider one that holds it, and where.

    The elements of a small matrix then come in one copy. Only a load may take `gaps` along.
    """
    runs: list[list[Window]] = []
    for element in sorted(set(elements), key=lambda x: (x.slot, x.dtype.name, x.steps, x.start)):
        size = element.dtype.itemsize
        reach = min([MATRIX_BYTES, *(abs(element.steps[a]) or math.inf for a in plane.axes)])
        if runs and runs[-1][0][:3] == element[:3]:
            distance = element.start - runs[-1][0].start
            adjoins = element.start - runs[-1][-1].start == size
            if distance + size <= reach and (adjoins or (gaps and distance % size == 0)):
                runs[-1].append(element)
                continue
        runs.append([element])
    found: dict[Window, tuple[Window, int]] = {}
    for run in runs:
        places = [(x.start - run[0].start) // x.dtype.itemsize for x in run]
        whole = run[0]._replace(extent=places[-1] + 1)
        found |= {x: (whole, place) for x, place in zip(run, places, strict=True)}
    return found


class Staging(NamedTuple):
    """One tile of a window, as the copy leaves it in the buffer or takes it from there."""

    window: Window
    plane: Plane
    #: The axes of the plane along which it moves, the one with the shorter step first.
    axes: tuple[int, ...]
    #: Whether the first of them is copied as one stretch. If not, each point starts a block.
    is_stretch: bool
    #: The bytes of the buffer for each step along that axis.
    unit: int

    @classmethod
    def of(cls, window: Window, plane: Plane, *, is_load: bool) -> Staging:
        steps, apart = window.steps, round_up(window.nbytes, BLOCK)
        axes = sorted((axis for axis in plane.axes if steps[axis]), key=lambda a: abs(steps[a]))
        step = steps[axes[0]] if axes else 0
        is_stretch = 0 < abs(step) <= apart if is_load else step == window.nbytes
        return cls(window, plane, tuple(axes), is_stretch, abs(step) if is_stretch else apart)

    @property
    def is_in_lanes(self) -> bool:
        """Whether the points lie as their lanes do, with one element or two words each."""
        size = self.window.dtype.itemsize
        is_along = self.is_stretch and self.axes[0] == self.plane.column
        step = self.window.steps[self.axes[0]] if is_along else 0
        return step == size or step == 2 * size == 2 * WORD

    @property
    def width(self) -> int:
        """The bytes that it needs for each lane of the tile."""
        if self.plane.column in self.axes:
            return round_up(self.unit, self.window.dtype.itemsize)
        sharing = MIN_PITCH if self.axes else BLOCK
        return round_up(ceil_div(self.unit, sharing), self.window.dtype.itemsize)

    @property
    def alignment(self) -> int:
        """What the room along its first axis is a multiple of, so that lines start on blocks."""
        return BLOCK // math.gcd(BLOCK, self.unit) if len(self.axes) == 2 else 1
