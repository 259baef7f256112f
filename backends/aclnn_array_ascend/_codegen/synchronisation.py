"""The one pass that places every flag and barrier (K24 to K26). It runs after allocation."""

from __future__ import annotations

from typing import TypeAlias

from aclnn_array_ascend._codegen.tiles import (
    Area,
    Block,
    Instruction,
    Node,
    Pipe,
    Tile,
    Turn,
    scalar_code,
)

# The pipe that fills each double-buffered area, and the one that empties it.
_PIPES = {Area.LOADED: (Pipe.LOAD, Pipe.VECTOR), Area.STORED: (Pipe.VECTOR, Pipe.STORE)}
_EVENTS = ("EVENT_ID0", "EVENT_ID1")
_VECTOR_BARRIER = scalar_code("PipeBarrier<PIPE_V>();")

_Stretch: TypeAlias = tuple[object, int, int]


def _flag(verb: str, source: Pipe, target: Pipe, event: str) -> Instruction:
    return scalar_code(f"{verb}Flag<HardEvent::{source.value}_{target.value}>({event});")


def _handover(source: Pipe, target: Pipe) -> list[Node]:
    return [_flag(verb, source, target, _EVENTS[0]) for verb in ("Set", "Wait")]


def _stretch(tile: Tile) -> _Stretch:
    return tile.root.within, tile.start, tile.start + tile.width


def _meet(some: list[_Stretch], others: list[_Stretch]) -> bool:
    return any(
        a == b and low < end and start < high for a, low, high in some for b, start, end in others
    )


class _Sequence:
    """Straight-line code, which starts and ends with no vector instruction in flight."""

    def __init__(self, nodes: list[Node], used: set[Area]) -> None:
        self.nodes: list[Node] = []
        self._used = used
        self._read: list[_Stretch] = []
        self._written: list[_Stretch] = []
        self._add(nodes)
        self._drain()

    def _drain(self) -> None:
        if self._written:
            self.nodes.append(_VECTOR_BARRIER)
        self._read, self._written = [], []

    def _add(self, nodes: list[Node]) -> None:
        for node in nodes:
            if isinstance(node, Turn):
                self._take_turn(node)
            elif isinstance(node, Block):
                self._drain()
                body = _Sequence(node.body, self._used).nodes
                self.nodes.append(Block(node.header, node.repeats, body))
            elif node.callee:
                self._drain()
                self.nodes.append(node)
            elif node.pipe is Pipe.VECTOR:
                self._compute(node)
            elif node.pipe is Pipe.SCALAR and node.reads:
                self.nodes += [*_handover(Pipe.VECTOR, Pipe.SCALAR), node]
                self.nodes += _handover(Pipe.SCALAR, Pipe.VECTOR)
            else:
                self.nodes.append(node)

    def _compute(self, node: Instruction) -> None:
        read, written = [*map(_stretch, node.reads)], [*map(_stretch, node.writes)]
        if _meet(read + written, self._written) or _meet(written, self._read):
            self._drain()
        self._read += read
        self._written += written
        self.nodes.append(node)

    def _take_turn(self, turn: Turn) -> None:
        (other,) = set(_PIPES[turn.area]) - {turn.pipe}
        event = f"{turn.area.value}_slot ? {_EVENTS[1]} : {_EVENTS[0]}"
        self._used.add(turn.area)
        self.nodes.append(_flag("Wait", other, turn.pipe, event))
        self._add(turn.body)
        self.nodes.append(_flag("Set", turn.pipe, other, event))


def guard_code() -> list[Node]:
    """Returns from a kernel unless the byte at `guard` is set. It leaves no flag set."""
    return [
        scalar_code("copy<true>(0, guard, 1, 1, 0, 0, 1, 0, 0);"),
        *_handover(Pipe.LOAD, Pipe.VECTOR),
        *_handover(Pipe.VECTOR, Pipe.SCALAR),
        scalar_code("const bool is_needed = u8(0).GetValue(0);"),
        *_handover(Pipe.SCALAR, Pipe.VECTOR),
        scalar_code("PipeBarrier<PIPE_ALL>();"),
        scalar_code("if (!is_needed) return;"),
    ]


def synchronised_routine(body: list[Node]) -> list[Node]:
    return _Sequence(body, set()).nodes


def synchronised_kernel(setup: list[Node], work: list[Node]) -> list[Node]:
    """Every slot starts as if it had just been emptied, and those flags are taken back last."""
    used: set[Area] = set()
    middle = _Sequence(work, used).nodes

    def emptied(verb: str) -> list[Node]:
        pairs = (pipes for area, pipes in _PIPES.items() if area in used)
        return [_flag(verb, last, first, event) for first, last in pairs for event in _EVENTS]

    end = scalar_code("PipeBarrier<PIPE_ALL>();")
    return [*_Sequence(setup, used).nodes, *emptied("Set"), *middle, *emptied("Wait"), end]
