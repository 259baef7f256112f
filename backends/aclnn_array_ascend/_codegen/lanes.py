"""Work across the lanes of a tile: numbering, rearranging and testing them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from aclnn_array_ascend._codegen.emitter import Word
from aclnn_array_ascend._codegen.tiles import WORD, Instruction, Pipe, Routine, Tile
from aclnn_array_ascend._codegen.windows import MIN_PITCH, Plane
from aclnn_array_ascend._codegen.words import Words, bits_of


class Lanes(Words):
    def __init__(self) -> None:
        super().__init__()
        #: The most words for each lane that one `Gather` writes.
        self.widest_gather = 1
        #: Which lanes hold a point of the kernel, if the kernel has a branch that must know.
        self.occupied: Tile | None = None
        self._tables: dict[Any, Tile] = {}

    def table(self, key: Any, make: Callable[[], Tile]) -> Tile:
        if key not in self._tables:
            self._tables[key] = make()
        return self._tables[key]

    def _double_up(self, tile: Tile, period: str, increment: str) -> None:
        with self.block(f"for (int32_t m = {period}; m < n; m *= 2)", repeats=True):
            text = f"Adds(i32({{}}), i32({{}}), {increment}, least(m, n - m));"
            self.add(Instruction(text, (tile.shifted(f"m * {WORD}"),), (tile,)))

    def lane_numbers(self) -> Tile:
        def make() -> Tile:
            with self.in_setup():
                tile = self.variable(0)
                # Only a block's start can be addressed, so its lanes are filled from the last.
                with self.block(f"for (int32_t m = {MIN_PITCH}; m > 0; --m)", repeats=True):
                    self.fill(tile, "m - 1", "m")
                self._double_up(tile, str(MIN_PITCH), "m")
            return tile

        return self.table("lanes", make)

    def divided(self, x: Word, divisor: str) -> tuple[Word, Word]:
        """Quotient and remainder of small numbers. The half keeps them clear of any rounding."""
        if divisor == "1":
            return x, 0
        self.fill(by := Tile(), divisor)
        above = self.real("Add", self.cast("f32", "i32", "RINT", x), bits_of(0.5))
        ratio = self.real("Div", above, self.cast("f32", "i32", "RINT", by))
        quotient = self.cast("i32", "f32", "FLOOR", ratio)
        return quotient, self.integer("Sub", x, self.integer("Mul", quotient, by))

    def _coordinate(self, plane: Plane, axis: int) -> Word:
        lanes = self.lane_numbers()
        if plane.row is None:
            return lanes

        def make() -> Tile:
            with self.in_setup():
                return self.tile(self.divided(lanes, "pitch")[axis == plane.column])

        return self.table((plane, axis), make)

    def index_along(self, plane: Plane, axis: int) -> Tile:
        """Each lane's row or column. Spare lanes get the last one of a whole tile."""
        coordinate = self._coordinate(plane, axis)
        with self.in_setup():
            return self.with_scalar("Min", coordinate, f"tile{axis} - 1")

    def within(self, plane: Plane) -> Word:
        """Which lanes hold a point of the current tile."""
        if not plane.axes:
            return self.is_negative(self.integer("Sub", self.lane_numbers(), 1))
        inside: Word = -1
        for axis in plane.axes:
            beyond = self.with_scalar("Add", self._coordinate(plane, axis), f"-count{axis}")
            inside = self.integer("And", inside, beyond)
        return self.is_negative(inside)

    def gather(self, source: Tile, offsets: Tile, first: int, count: str, scale: int = 1) -> Tile:
        size = f"{source.width // WORD} * CAPACITY"
        text = f"Gather(i32({{}}), i32({{}}, {size}), u32({{}}), {first}u, {count});"
        return self.define(text, source, offsets, width=scale * WORD, in_place=False)

    def alternate(self, source: Tile, parity: int) -> Tile:
        """The even or the odd words among the first 2 * n, which is a multiple of 64."""
        return self.define(f"alternate({{}}, {{}}, {parity + 1}, 2 * n);", source, in_place=False)

    def repeated(self, tile: Tile, period: str) -> Tile:
        """A tile whose first `period` lanes are those of `tile`, and then repeat."""
        if "repeat" not in self.routines:
            routine = self.routines["repeat"] = Routine("repeat", ["to", "from", "period"])
            with self.defining(routine):
                self.copy(Tile(within="to"), Tile(within="from"), "period")
                self._double_up(Tile(within="to"), "int32_t(period)", "0")
        text = f"repeat(n, 0, {{}}, {{}}, {period});"
        return self.define(text, tile, in_place=False, callee=self.routines["repeat"])

    def any_lane(self, mask: Word) -> str:
        """C++ for whether the mask is set in any lane that holds a point."""
        if isinstance(mask, int):
            return "true" if mask else "false"
        assert self.occupied is not None
        left = Tile()
        text = "And(u16({}), u16({}), u16({}), 2 * n);"
        self.add(Instruction(text, (left,), (mask, self.occupied), in_place=True))
        with self.block(f"for (int32_t m = n; m > {MIN_PITCH}; m -= m / 16 * 8)", repeats=True):
            upper = left.shifted(f"(m - m / 16 * 8) * {WORD}")
            self.add(
                Instruction("Or(u16({}), u16({}), u16({}), m / 16 * 16);", (left,), (left, upper))
            )
        name = self.new_name("any")
        self.add(
            Instruction(f"const bool {name} = any_set({{}});", reads=(left,), pipe=Pipe.SCALAR)
        )
        return name
