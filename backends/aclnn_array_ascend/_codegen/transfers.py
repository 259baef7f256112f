"""Between global memory and lanes: the copies, and the rearranging of what they move."""

from __future__ import annotations

from collections.abc import Sequence

from aclnn_array_ascend._codegen.emitter import Word
from aclnn_array_ascend._codegen.lanes import Lanes
from aclnn_array_ascend._codegen.narrow import narrowed, widened
from aclnn_array_ascend._codegen.tiles import WORD, Area, Instruction, Pipe, Tile
from aclnn_array_ascend._codegen.windows import MIN_PITCH, Staging


class Transfer:
    """One window's way into or out of the lanes. `number` names its pointer, `steps` its steps."""

    def __init__(self, code: Lanes, staging: Staging, area: Area, number: int, steps: str) -> None:
        self.staging, self._code, self._number, self._steps = staging, code, number, steps
        self._slot = code.reserve(area, staging.width)
        self._is_load = area is Area.LOADED
        self._dtype = staging.window.dtype
        #: The elements of the slot for each lane. They are rearranged as a word each.
        self._scale = staging.width // self._dtype.itemsize
        if not self._is_load:
            code.widest_gather = max(code.widest_gather, self._scale)

    def _is_reversed(self, axis: int) -> bool:
        """Copies only go forwards (K21), so such an axis is fetched from its other end."""
        staging = self.staging
        return self._is_load and not staging.is_in_lanes and staging.window.steps[axis] < 0

    def _line(self, unit: int) -> str:
        """The distance between the lines of its second axis, where the first has this `unit`."""
        is_column = self.staging.axes[0] == self.staging.plane.column
        return f"{unit} * {'pitch' if is_column else 'depth'}"

    def copy(self) -> None:
        staging, window = self.staging, self.staging.window
        start = [f"p{self._number}"]
        for axis in (axis for axis, step in enumerate(window.steps) if step):
            is_from_end = axis in staging.axes and self._is_reversed(axis)
            index = f"(at{axis} + count{axis} - 1)" if is_from_end else f"at{axis}"
            if window.steps[axis] < 0:  # The pointer is to the lowest byte.
                index = f"({index} - size{axis} + 1)"
            start.append(f"{index} * {self._steps}_{axis}")
        levels: list[str] = []
        for axis in staging.axes:
            distance = self._line(staging.unit) if levels else str(staging.unit)
            step = f"{'-' * self._is_reversed(axis)}{self._steps}_{axis}"
            levels.append(f"count{axis}, {step}, {distance}")
        nbytes = str(window.nbytes)
        if staging.is_stretch:
            nbytes, levels = f"(count{staging.axes[0]} - 1) * {staging.unit} + {nbytes}", levels[1:]
        levels += ["1, 0, 0"] * (2 - len(levels))
        text = f"copy<{str(self._is_load).lower()}>({{}}, {' + '.join(start)}, {nbytes}, "
        text += f"{', '.join(levels)});"
        if self._is_load:
            self._code.add(Instruction(text, writes=(self._slot,), pipe=Pipe.LOAD))
        else:
            self._code.add(Instruction(text, reads=(self._slot,), pipe=Pipe.STORE))

    def _offsets(self) -> Tile:
        """Where each lane's first word lies among the loaded ones."""
        code, staging = self._code, self.staging
        unit = staging.unit // self._dtype.itemsize * WORD
        distances = (str(unit), self._line(unit)) if staging.axes else ()
        terms = list(zip(staging.axes, distances, strict=False))
        total: Word = 0
        with code.in_setup():
            for axis, distance in terms:
                if not self._is_reversed(axis):
                    index = code.index_along(staging.plane, axis)
                    total = code.integer("Add", total, code.with_scalar("Mul", index, distance))
        for axis, distance in terms:
            if self._is_reversed(axis):
                back = code.integer("Sub", 0, code.index_along(staging.plane, axis))
                behind = code.integer("Max", code.with_scalar("Add", back, f"count{axis} - 1"), 0)
                total = code.integer("Add", total, code.with_scalar("Mul", behind, distance))
        return code.tile(total)

    def read(self, element: int) -> Tile:
        code, staging = self._code, self.staging
        tile = widened(code, self._slot, self._dtype, self._scale)
        row = staging.plane.row
        # Lanes that repeat earlier ones are copied, which is much faster than gathering them.
        period = None if row is None or row in staging.axes else "pitch"
        period = period if staging.axes else str(MIN_PITCH)
        if not staging.is_in_lanes:
            tile = code.gather(tile, self._offsets(), element * WORD, period or "n")
        elif self._scale == 2:
            tile = code.alternate(tile, element)
        return code.repeated(tile, period) if period else tile

    def _sources(self, count: int) -> Tile:
        """For each word that is stored, where it lies among `count` tiles in a row."""
        code, staging = self._code, self.staging
        unit, table = staging.unit // self._dtype.itemsize, Tile(self._scale * WORD)
        lanes = code.lane_numbers()
        with code.in_setup():
            code.copy(table, 0)  # So that it has its place before the loop's own values do.
        with (
            code.in_setup(),
            code.block(f"for (int32_t i = 0; i < {self._scale}; ++i)", repeats=True),
        ):
            rest: Word = code.with_scalar("Add", lanes, "i * n")
            lane: Word = 0
            distances = (str(unit), self._line(unit)) if staging.axes else ()
            for axis, distance in reversed(list(zip(staging.axes, distances, strict=False))):
                index, rest = code.divided(rest, distance)
                if axis != staging.plane.column:
                    index = code.with_scalar("Mul", index, "pitch")
                lane = code.integer("Add", lane, index)
            tile = code.with_scalar("Mul", code.integer("Min", rest, count - 1), "CAPACITY")
            word = code.integer("Add", tile, code.with_scalar("Min", lane, "n - 1"))
            code.copy(table.shifted(f"i * n * {WORD}"), code.integer("Mul", word, WORD))
        return table

    def write(self, words: Sequence[Word]) -> None:
        """Takes the window's elements in the order of memory."""
        code, wide = self._code, words[0]
        if len(words) > 1 or not self.staging.is_in_lanes:
            row = Tile(len(words) * WORD)
            for index, word in enumerate(words):
                code.place(row.part(index), word)
            key = (self.staging[1:], self._dtype.itemsize, self._scale, len(words))
            table = code.table(key, lambda: self._sources(len(words)))
            wide = code.gather(row, table, 0, f"{self._scale} * n", self._scale)
        code.place(self._slot, narrowed(code, wide, self._dtype, self._scale))
