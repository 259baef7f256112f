"""Gives each intermediate value a place in its frame, which it keeps only while it is live."""

from __future__ import annotations

import bisect
from collections import defaultdict

from aclnn_array_ascend._codegen.tiles import WORD, Area, Block, Instruction, Node, Tile, round_up


def remove_dead_code(nodes: list[Node], needed: set[Tile] | None = None) -> None:
    needed = set() if needed is None else needed
    kept: list[Node] = []
    for node in reversed(nodes):
        if not isinstance(node, Instruction):
            remove_dead_code(node.body, needed)
        elif node.pure and all(x.within is Area.FRAME and x not in needed for x in node.writes):
            continue
        else:
            needed.update(x.root for x in node.reads)
        kept.append(node)
    nodes[:] = reversed(kept)


class _Lifetimes:
    """The first and last moment of each tile. An instruction reads at 2i and writes at 2i + 1."""

    def __init__(self, nodes: list[Node]) -> None:
        self.first: dict[Tile, int] = {}
        self.last: dict[Tile, int] = {}
        self._now = 0
        self._walk(nodes)

    def _touch(self, tiles: tuple[Tile, ...], moment: int) -> None:
        for root in (x.root for x in tiles):
            if root.within is Area.FRAME:
                self.first.setdefault(root, moment)
                self.last[root] = max(moment, self.last.get(root, 0))

    def _walk(self, nodes: list[Node]) -> None:
        for node in nodes:
            start = self._now
            if isinstance(node, Instruction):
                self._touch(node.writes, start + 1)
                for tile in node.reads:
                    # Only a whole tile can be taken over: a part might be overlapped partly.
                    self._touch((tile,), start + (not node.in_place or tile.root is not tile))
                self._now += 2
                continue
            self._walk(node.body)
            if isinstance(node, Block) and node.repeats:
                for tile, first in self.first.items():
                    if first < start <= self.last[tile]:
                        self.last[tile] = self._now


def allocate(nodes: list[Node]) -> int:
    """Place the tiles of one frame by first fit, and give the frame's width.

    Places are whole words, so a result that takes over an operand's covers it exactly (K23).
    """
    lifetimes = _Lifetimes(nodes)
    ending: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
    taken: list[tuple[int, int]] = []
    width = moment = 0
    for tile, first in sorted(lifetimes.first.items(), key=lambda pair: pair[1]):
        for past in range(moment, first):
            for place in ending.pop(past, ()):
                taken.remove(place)
        moment, tile.offset, size = first, 0, round_up(tile.width, WORD)
        for start, end in taken:
            if start >= tile.offset + size:
                break
            tile.offset = end
        place = tile.offset, tile.offset + size
        bisect.insort(taken, place)
        ending[lifetimes.last[tile]].append(place)
        width = max(width, place[1])
    return width
