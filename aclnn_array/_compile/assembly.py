"""Takes a code object apart into instructions, and puts an edited list of them together again."""

from __future__ import annotations

import dis
from collections.abc import Iterator, Sequence
from itertools import accumulate
from types import CodeType
from typing import Any, NamedTuple

_JUMPS = frozenset(dis.hasjrel)
_LONG_FORM, _NO_LOCATION = 14, 15  # Kinds of entry in `co_linetable`.


class Instruction(NamedTuple):
    name: str
    arg: int = 0
    #: The code units that follow it, for the interpreter's inline cache.
    caches: int = 0
    #: What `arg` stands for. For a jump, the index of its target in the original code.
    value: Any = None
    positions: dis.Positions | None = None


def _located(code: CodeType) -> Iterator[tuple[int, int, dis.Instruction]]:
    """Each instruction, with the offsets at which it starts and ends, prefixes and caches too."""
    found = [*dis.get_instructions(code)]
    start = 0
    for one, end in zip(found, [*(x.offset for x in found[1:]), len(code.co_code)], strict=True):
        if one.opname != "EXTENDED_ARG":
            yield start, end, one
            start = end


def _indices(code: CodeType) -> dict[int, int]:
    starts = [*(start for start, _, _ in _located(code)), len(code.co_code)]
    return {start: index for index, start in enumerate(starts)}


def disassemble(code: CodeType) -> list[Instruction]:
    indices = _indices(code)
    return [
        Instruction(
            one.opname,
            one.arg or 0,
            (end - one.offset) // 2 - 1,
            indices[one.argval] if one.opcode in _JUMPS else one.argval,
            one.positions,
        )
        for _, end, one in _located(code)
    ]


def _width(one: Instruction) -> int:
    return (max(one.arg.bit_length(), 1) + 7) // 8 + one.caches


def _six_bits(number: int) -> list[int]:
    """The lowest first."""
    return [number >> shift & 63 for shift in range(0, max(number.bit_length(), 1), 6)]


def _continued(chunks: Sequence[int]) -> list[int]:
    return [*(chunk | 64 for chunk in chunks[:-1]), chunks[-1]]


def _line_table(code: CodeType, instructions: Sequence[Instruction]) -> bytes:
    table, previous = bytearray(), code.co_firstlineno
    for one in instructions:
        line, last, *columns = one.positions or (None, None)
        for left in range(_width(one), 0, -8):
            table.append(
                128 | (_NO_LOCATION if line is None else _LONG_FORM) << 3 | min(left, 8) - 1
            )
            if line is not None:
                step, previous = line - previous, line
                numbers = [abs(step) << 1 | (step < 0), (last or line) - line]
                for number in (*numbers, *(0 if x is None else x + 1 for x in columns)):
                    table.extend(_continued(_six_bits(number)))
    return bytes(table)


def _exception_table(code: CodeType, starts: Sequence[int]) -> bytes:
    table, indices = bytearray(), _indices(code)
    for entry in dis.Bytecode(code).exception_entries:  # type: ignore[attr-defined]
        start, end, target = (starts[indices[x]] for x in (entry.start, entry.end, entry.target))
        numbers = (start, end - start, target, entry.depth << 1 | entry.lasti)
        first, *rest = (x for number in numbers for x in _continued(_six_bits(number)[::-1]))
        table.extend((first | 128, *rest))
    return bytes(table)


def assemble(code: CodeType, groups: Sequence[Sequence[Instruction]], **changes: Any) -> CodeType:
    """`code` with each instruction replaced by its group. A jump goes to the start of a group."""
    instructions = [one for group in groups for one in group]
    firsts = [0, *accumulate(map(len, groups))]
    offsets: list[int] = []
    # A longer jump may need a prefix, which makes other jumps longer in turn.
    while offsets != (offsets := [0, *accumulate(map(_width, instructions))]):
        for at, one in enumerate(instructions):
            if dis.opmap[one.name] in _JUMPS:
                distance = abs(offsets[firsts[one.value]] - offsets[at + 1])
                instructions[at] = one._replace(arg=distance)
    units = bytearray()
    for one in instructions:
        *prefixes, last = one.arg.to_bytes(_width(one) - one.caches)
        units.extend(x for prefix in prefixes for x in (dis.EXTENDED_ARG, prefix))
        units.extend((dis.opmap[one.name], last, *bytes(2 * one.caches)))
    return code.replace(
        co_code=bytes(units),
        co_linetable=_line_table(code, instructions),
        co_exceptiontable=_exception_table(code, [offsets[first] for first in firsts]),
        **changes,
    )
