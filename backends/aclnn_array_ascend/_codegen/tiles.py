"""The tile-level form of a kernel: instructions from one piece of the unified buffer to another."""

from __future__ import annotations

import enum
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

#: The bytes of a lane. Wider values are several tiles, and narrower ones are widened.
WORD = 4
#: Every operand starts on a multiple of this many bytes (K20).
BLOCK = 32


class Area(enum.Enum):
    """A part of the unified buffer. Its value is the C++ variable that holds where it starts."""

    CONSTANTS = "constants"
    #: These two have two slots each, so that one is copied while the other is worked on.
    LOADED = "loaded"
    STORED = "stored"
    #: The intermediate values of a kernel or subroutine.
    FRAME = "frame"


class Pipe(enum.Enum):
    """The units that run at the same time (K24), by their names in Ascend C."""

    LOAD = "MTE2"
    VECTOR = "V"
    STORE = "MTE3"
    SCALAR = "S"


@dataclass(eq=False, slots=True)
class Tile:
    """A piece of the buffer. Sizes are in bytes for each lane, since the lanes are counted last."""

    width: int = WORD
    #: An area, a larger tile, or the name of a subroutine's parameter.
    within: Area | Tile | str = Area.FRAME
    offset: int = 0
    #: C++ for a further distance in bytes, which stays inside the larger tile.
    shift: str = ""

    @property
    def root(self) -> Tile:
        return self.within.root if isinstance(self.within, Tile) else self

    @property
    def start(self) -> int:
        return self.offset + (self.within.start if isinstance(self.within, Tile) else 0)

    def part(self, index: int) -> Tile:
        return Tile(WORD, self, index * WORD)

    def shifted(self, distance: str = "") -> Tile:
        return Tile(self.width, self, 0, distance)


class Instruction(NamedTuple):
    #: C++, with a {} for the address of each tile that it writes, and then of each that it reads.
    text: str
    writes: tuple[Tile, ...] = ()
    reads: tuple[Tile, ...] = ()
    pipe: Pipe = Pipe.VECTOR
    #: It may write to the very tile that it reads (K23).
    in_place: bool = False
    #: It only defines what it writes, so it is dropped if nothing reads that.
    pure: bool = False
    #: The subroutine that it calls.
    callee: Routine | None = None

    @property
    def tiles(self) -> tuple[Tile, ...]:
        return self.writes + self.reads


@dataclass(eq=False, slots=True)
class Block:
    """A C++ `if`, `else` or loop."""

    header: str
    repeats: bool = False
    body: list[Node] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Turn:
    """A pipe's turn with the current slot of an area. Its two pipes must take turns strictly."""

    area: Area
    pipe: Pipe
    body: list[Node] = field(default_factory=list)


Node: TypeAlias = Instruction | Block | Turn


@dataclass(eq=False, slots=True)
class Routine:
    """A subroutine. Its results overlap none of its operands."""

    name: str
    #: The addresses of its results, then those of its operands.
    parameters: list[str]
    body: list[Node] = field(default_factory=list)
    #: The width of its own intermediate values, for which each caller finds room.
    frame: int = 0


def scalar_code(text: str) -> Instruction:
    return Instruction(text.replace("{", "{{").replace("}", "}}"), pipe=Pipe.SCALAR)


def instructions_in(nodes: Iterable[Node]) -> Iterator[Instruction]:
    for node in nodes:
        if isinstance(node, Instruction):
            yield node
        else:
            yield from instructions_in(node.body)


def round_up(number: int, unit: int) -> int:
    return number + -number % unit


def ceil_div(number: int, divisor: int) -> int:
    return -(-number // divisor)
