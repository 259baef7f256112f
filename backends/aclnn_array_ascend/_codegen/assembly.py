"""The loop of a kernel. Each step loads one tile while it works on the one before.

A core takes a run of *tasks*. A task is a tile of the kept axes, and takes one step, or in a
reduction a step for each *turn*: a tile of the reduced axes.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from functools import partial

from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.fusion import Node
from aclnn_array.backend.shapes import Shape
from aclnn_array_ascend._codegen.arrangement import Arrangement
from aclnn_array_ascend._codegen.control import Code
from aclnn_array_ascend._codegen.emitter import Word
from aclnn_array_ascend._codegen.selection import in_range, word_of
from aclnn_array_ascend._codegen.tiles import WORD, Area, Pipe, Tile
from aclnn_array_ascend._codegen.tiling import FOLDED_LANES
from aclnn_array_ascend._codegen.transfers import Transfer
from aclnn_array_ascend._codegen.windows import Plane, Staging, Window


class Assembly:
    def __init__(self, arrangement: Arrangement) -> None:
        self._arrangement, work = arrangement, arrangement.work
        self._work = work
        nodes = [*arrangement.term_nodes, *arrangement.final_nodes]
        self.code = Code(nodes, [total.combine for total in work.totals])
        self._pointers = itertools.count()
        areas = Area.LOADED, Area.LOADED, Area.STORED
        self._early, self._late, self._stored = map(self._transfers, arrangement.stagings, areas)
        self._declare()
        self._loop()

    def _name_of(self, steps: Shape) -> str:
        return f"step{self._arrangement.steps.index(steps)}"

    def _transfers(self, stagings: list[Staging], area: Area) -> dict[Staging, Transfer]:
        return {
            x: Transfer(self.code, x, area, next(self._pointers), self._name_of(x.window.steps))
            for x in stagings
        }

    def _declare(self) -> None:
        work, scalar = self._work, self.code.scalar
        axes, shared = range(len(work.sizes)), work.kept - bool(work.totals)
        counts = [f"tiles{axis}" for axis in axes]
        scalar(*(f"const int64_t tiles{a} = (size{a} + tile{a} - 1) / tile{a};" for a in axes))
        scalar(f"const int64_t tasks = {' * '.join(counts[: work.kept]) or 1};")
        ends = [f"tasks * {block} / GetBlockNum()" for block in ("block", "(block + 1)")]
        if work.totals:
            turns = " * ".join(counts[work.kept :]) or 1
            scalar(f"const int64_t turns = {turns}, parts = size{shared};")
            ends = [f"{task} * turns / parts" for task in ends]
        scalar("const int64_t block = GetBlockIdx();", f"const int64_t begin = {ends[0]};")
        scalar(f"const int64_t end = {ends[1]};", "int32_t stored_slot = 0;")

    def _locate(self, step: str) -> None:
        """Declare where the tile of a step starts, how long it is, and its slot."""
        work, scalar = self._work, self.code.scalar
        scalar(f"const int32_t loaded_slot = ({step}) % 2;", f"int64_t rest = {step};")
        scalar("const uint32_t loaded = LOADED + loaded_slot * LOADED_BYTES;")
        if work.totals:
            part = f"at{work.kept - 1}"
            scalar(
                f"const int64_t turn = rest % turns, {part} = ((turn + 1) * parts - 1) / turns;",
                f"const bool is_first = turn == {part} * turns / parts;",
                f"const bool is_last = turn + 1 == ({part} + 1) * turns / parts;",
            )
        for axis in reversed(range(len(work.sizes))):
            if not work.totals or axis != work.kept - 1:
                scalar(f"const int64_t at{axis} = rest % tiles{axis} * tile{axis};")
                scalar(f"rest /= tiles{axis};")
        for axis in self._arrangement.plane.axes:
            scalar(f"const int64_t count{axis} = least(tile{axis}, size{axis} - at{axis});")

    def _loop(self) -> None:
        code, reduces = self.code, bool(self._work.totals)
        loads = bool(self._early or self._late)
        with code.in_setup():
            totals = [[code.variable(0) for _ in total.results] for total in self._work.totals]
        with code.block("for (int64_t step = begin; step <= end; ++step)", repeats=True):
            if loads:
                with code.block("if (step < end)"):
                    self._locate("step")
                    self._load(reduces)
            with code.block("if (step > begin)"):
                self._locate("step - 1")
                with code.turn(Area.LOADED, Pipe.VECTOR) if loads else nullcontext():
                    if reduces:
                        self._accumulate(totals)
                    with code.block("if (is_last)") if reduces else nullcontext():
                        self._finish(self._folded(totals))

    def _load(self, reduces: bool) -> None:
        with self.code.turn(Area.LOADED, Pipe.LOAD):
            for transfer in self._early.values():
                transfer.copy()
            with self.code.block("if (is_last)") if reduces else nullcontext():
                for transfer in self._late.values():
                    transfer.copy()

    def _position(self, node: Node, plane: Plane) -> Word:
        code, steps = self.code, self._work.positions[node].steps
        name = self._name_of(steps)
        word: Word = 0
        moving = [axis for axis, step in enumerate(steps) if step]
        for axis in (axis for axis in plane.axes if axis in moving):
            along = code.with_scalar("Mul", code.index_along(plane, axis), f"{name}_{axis}")
            word = code.integer("Add", word, along)
        # Not `index`, since `==` of two nodes is an instruction.
        number = next(n for n, x in enumerate(self._arrangement.positions) if x is node)
        start = [f"start{number}", *(f"at{a} * {name}_{a}" for a in moving)]
        return code.with_scalar("Add", word, " + ".join(start))

    def _given(
        self,
        places: Mapping[Window, tuple[Staging, int]],
        transfers: Mapping[Staging, Transfer],
        plane: Plane,
        node: Node,
    ) -> Word:
        if node in self._work.positions:
            return self._position(node, plane)
        staging, element = places[self._work.loads[node]]
        word, dtype = transfers[staging].read(element), staging.window.dtype
        if dtype == dt.bool_:
            return self.code.is_negative(self.code.integer("Sub", 0, word))
        return in_range(self.code, word, dtype) if dtype == dt.uint16 else word

    def _occupy(self, plane: Plane | None) -> None:
        if self.code.occupied:
            self.code.copy(self.code.occupied, -1 if plane is None else self.code.within(plane))

    def _accumulate(self, totals: list[list[Tile]]) -> None:
        code, arrangement, values = self.code, self._arrangement, dict[Node, Word]()
        pairs = list(zip(self._work.totals, totals, strict=True))
        with code.block("if (is_first)"):
            for total, variables in pairs:
                code.assign(variables, [*map(word_of, total.identities)])
        self._occupy(arrangement.plane)
        given = partial(self._given, arrangement.term_loads, self._early, arrangement.plane)
        code.emit(arrangement.term_nodes, values, given)
        within = code.within(arrangement.plane)
        for total, variables in pairs:
            old = [x.shifted() for x in variables]
            new = code.invoke(total.combine, [*old, *(values[x] for x in total.terms)])
            code.assign(variables, [*map(partial(code.select, within), new, old)])

    def _folded(self, totals: list[list[Tile]]) -> dict[Node, Word]:
        """Combine the lanes along the reduced axes. The totals are left in the first lanes."""
        code, work = self.code, self._work
        row, column = (axis is not None and axis >= work.kept for axis in self._arrangement.plane)
        pairs = list(zip(work.totals, totals, strict=True))
        if row or column:
            self._occupy(None)
            length = " * ".join(["depth"] * row + ["pitch"] * column)
            header = (
                f"for (int32_t left = {length}, m = depth * pitch; left > 1; left /= 2, m /= 2)"
            )
            with code.block(header, repeats=True):
                half = FOLDED_LANES // 2
                rounded = f"(m + {FOLDED_LANES - 1}) / {FOLDED_LANES} * {half}"
                code.scalar(f"const int32_t n = {rounded if column else 'm / 2'};")
                for total, variables in pairs:
                    halves = [self._half(x, side, column) for side in (0, 1) for x in variables]
                    code.assign(variables, code.invoke(total.combine, halves))
        return {
            node: tile.shifted()
            for total, variables in pairs
            for node, tile in zip(total.results, variables, strict=True)
        }

    def _half(self, total: Tile, side: int, by_turns: bool) -> Tile:
        if by_turns:
            return self.code.alternate(total.shifted(), side)
        return total.shifted(f"n * {WORD}" * side)

    def _to_store(self, window: Window, values: dict[Node, Word]) -> Word:
        node, dtype = self._work.stores[window], window.dtype
        if dt.is_half(dtype) and node.opcode == "convert" and node.operands[0].dtype == dt.float32:
            return values[node.operands[0]]  # Storing rounds it.
        if dtype == dt.bool_:
            return self.code.integer("Sub", 0, values[node])
        return in_range(self.code, values[node], dt.int16) if dtype == dt.uint16 else values[node]

    def _windows_in(self, staging: Staging) -> Iterable[Window]:
        return (x for x, (whole, _) in self._arrangement.stores.items() if whole == staging)

    def _finish(self, values: dict[Node, Word]) -> None:
        code, arrangement = self.code, self._arrangement
        code.scalar("const uint32_t stored = STORED + stored_slot * STORED_BYTES;")
        self._occupy(arrangement.final_plane)
        with code.turn(Area.STORED, Pipe.VECTOR):
            given = partial(
                self._given, arrangement.final_loads, self._late, arrangement.final_plane
            )
            code.emit(arrangement.final_nodes, values, given)
            for staging, transfer in self._stored.items():
                transfer.write([self._to_store(x, values) for x in self._windows_in(staging)])
        with code.turn(Area.STORED, Pipe.STORE):
            for transfer in self._stored.values():
                transfer.copy()
        code.scalar("stored_slot = 1 - stored_slot;")
