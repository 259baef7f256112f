"""Builds tile instructions, with common subexpressions shared."""

from __future__ import annotations

import itertools
from collections import ChainMap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

from aclnn_array_ascend._codegen.tiles import (
    WORD,
    Area,
    Block,
    Instruction,
    Node,
    Pipe,
    Routine,
    Tile,
    Turn,
    scalar_code,
)

#: 32 bits in each lane: a tile, or a signed number that is the same in all.
Word: TypeAlias = Tile | int

# Further constants are filled in wherever they are needed.
_MAX_CONSTANTS = 24


def wrapped(number: int) -> int:
    return (number + 2**31) % 2**32 - 2**31


def int_literal(number: int) -> str:
    return "(-2147483647 - 1)" if number == -(2**31) else str(number)


def _filling(target: Tile, number: str, count: str = "n") -> Instruction:
    return Instruction(f"Duplicate(i32({{}}), int32_t({number}), {count});", (target,))


class Emitter:
    """One kernel's code. Instructions work on `n` lanes, which is a C++ variable."""

    def __init__(self) -> None:
        #: What runs once, before the first tile.
        self.setup: list[Node] = []
        self.work: list[Node] = []
        self.routines: dict[Any, Routine] = {}
        self.widths = {Area.CONSTANTS: 0, Area.LOADED: 0, Area.STORED: 0}
        self._numbers = itertools.count()
        self._constants: dict[int, Tile] = {}
        self._known_in_setup: ChainMap[Any, Tile] = ChainMap()
        self._body, self._known = self.work, ChainMap[Any, Tile]()
        #: The tiles that the current block has defined, and that have no place yet.
        self._movable: set[Tile] = set()

    def reserve(self, area: Area, width: int) -> Tile:
        self.widths[area] += width
        return Tile(width, area, self.widths[area] - width)

    @contextmanager
    def _inside(self, body: list[Node], known: ChainMap[Any, Tile]) -> Iterator[None]:
        outside = self._body, self._known, self._movable
        self._body, self._known, self._movable = body, known, set()
        try:
            yield
        finally:
            self._body, self._known, self._movable = outside

    @contextmanager
    def block(self, header: str, *, repeats: bool = False) -> Iterator[None]:
        self._body.append(block := Block(header, repeats))
        with self._inside(block.body, self._known.new_child()):
            yield

    @contextmanager
    def turn(self, area: Area, pipe: Pipe) -> Iterator[None]:
        self._body.append(turn := Turn(area, pipe))
        with self._inside(turn.body, self._known):
            yield

    @contextmanager
    def in_setup(self) -> Iterator[None]:
        with self._inside(self.setup, self._known_in_setup):
            yield

    @contextmanager
    def defining(self, routine: Routine) -> Iterator[None]:
        with self._inside(routine.body, ChainMap()):
            yield

    def add(self, instruction: Instruction) -> None:
        self._body.append(instruction)

    def scalar(self, *statements: str) -> None:
        self._body += map(scalar_code, statements)

    def new_name(self, stem: str) -> str:
        return f"{stem}{next(self._numbers)}"

    def define(
        self,
        text: str,
        *reads: Tile,
        width: int = WORD,
        in_place: bool = True,
        callee: Routine | None = None,
    ) -> Tile:
        """The result of an instruction. Nothing may change it afterwards."""
        key = (text, reads)
        if (tile := self._known.get(key)) is None:
            tile = self._known[key] = Tile(width)
            self._movable.add(tile)
            self.add(Instruction(text, (tile,), reads, Pipe.VECTOR, in_place, True, callee))
        return tile

    def fill(self, target: Tile, number: str, count: str = "n") -> None:
        self.add(_filling(target, number, count))

    def tile(self, word: Word) -> Tile:
        if isinstance(word, Tile):
            return word
        if word not in self._constants:
            if len(self._constants) == _MAX_CONSTANTS:
                tile = Tile()
                self.fill(tile, int_literal(word))
                return tile
            self._constants[word] = self.reserve(Area.CONSTANTS, WORD)
            self.setup.insert(0, _filling(self._constants[word], int_literal(word)))
        return self._constants[word]

    def copy(self, target: Tile, word: Word, count: str = "n") -> None:
        if isinstance(word, int):
            self.fill(target, int_literal(word), count)
        else:
            text = f"Adds(i32({{}}), i32({{}}), 0, {count});"
            self.add(Instruction(text, (target,), (word,), in_place=True))

    def place(self, target: Tile, word: Word) -> None:
        """As `copy`, for a target that is written once. The value is made there if it can be."""
        if isinstance(word, Tile) and word in self._movable:
            self._movable.remove(word)
            word.within = target
        elif isinstance(word, Tile):
            # Bit by bit, since a word of narrow elements may be only partly defined.
            text = f"Or(u16({{}}), u16({{}}), u16({{}}), {target.width} * n / 2);"
            self.add(Instruction(text, (target,), (word, word), in_place=True))
        else:
            self.copy(target, word)

    def variable(self, word: Word) -> Tile:
        """A tile that `copy` may change. Read it through `Tile.shifted`, which is never shared."""
        self.copy(tile := Tile(), word)
        return tile

    def call(self, routine: Routine, count: int, operands: Sequence[Tile]) -> list[Tile]:
        """Its `count` results."""
        results = [Tile() for _ in range(count)]
        writes = (Tile(max(routine.frame, WORD)), *results)
        addresses = ", ".join(["{}"] * (len(writes) + len(operands)))
        text = f"{routine.name}(n, {addresses});"
        self.add(Instruction(text, writes, tuple(operands), callee=routine))
        self._movable.update(results)
        return results
