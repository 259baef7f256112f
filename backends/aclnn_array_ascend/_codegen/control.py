"""Emits blocks of the IR: straight-line code, branches, loops and subroutines."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from aclnn_array.backend import fusion
from aclnn_array.backend.fusion import Block, Node, routines_of, walk
from aclnn_array_ascend._codegen.allocation import allocate, remove_dead_code
from aclnn_array_ascend._codegen.emitter import Word
from aclnn_array_ascend._codegen.lanes import Lanes
from aclnn_array_ascend._codegen.selection import selected, word_of
from aclnn_array_ascend._codegen.tiles import WORD, Area, Routine, Tile
from aclnn_array_ascend._codegen.tiling import instructions_for

# Testing for a lane takes about this many instructions, so a shorter branch is always run.
_BRANCH_INSTRUCTIONS = 12
# A longer routine is inlined only where it has one caller, for the instruction cache (K22).
_INLINED_INSTRUCTIONS = 10


def _branches(node: Node) -> bool:
    if node.opcode == "if_any" and node.block:
        return instructions_for(node.block.nodes) > _BRANCH_INSTRUCTIONS
    return node.opcode == "while_any"


class Code(Lanes):
    """`nodes` is all that will be emitted, and `combines` are called twice besides."""

    def __init__(self, nodes: Sequence[Node], combines: Sequence[fusion.Routine]) -> None:
        super().__init__()
        called = routines_of([*nodes, *(x for routine in combines for x in routine.nodes)])
        every = [
            *walk(nodes),
            *(x for routine in {*called, *combines} for x in walk(routine.nodes)),
        ]
        self._calls = Counter(
            [*(x.attribute for x in every if x.opcode == "call"), *combines, *combines]
        )
        if any(map(_branches, every)):
            self.occupied = self.reserve(Area.CONSTANTS, WORD)

    def emit(
        self,
        nodes: Iterable[Node],
        values: dict[Node, Word],
        given: Callable[[Node], Word] | None = None,
    ) -> None:
        """Add each node's word to `values`. `given` has those of loads and indices."""
        for node in nodes:
            if node.opcode == "constant":
                values[node] = word_of(node)
            elif node.results:
                values.update(zip(node.results, self._several(node, values), strict=True))
            elif given and not node.operands:
                values[node] = given(node)
            elif node.opcode != "result":
                values[node] = selected(self, node, values)

    def _inline(self, block: Block, words: Sequence[Word], values: dict[Node, Word]) -> list[Word]:
        values.update(zip(block.parameters, words, strict=True))
        self.emit(block.nodes, values)
        return [values[x] for x in block.results]

    def assign(self, variables: Sequence[Tile], words: Sequence[Word]) -> None:
        """All at once: a word may be another of the variables."""
        pairs = [
            (variable, self.variable(x) if isinstance(x, Tile) and x.root in variables else x)
            for variable, x in zip(variables, words, strict=True)
        ]
        for variable, word in pairs:
            self.copy(variable, word)

    def _several(self, node: Node, values: dict[Node, Word]) -> Sequence[Word]:
        words, block = [values[x] for x in node.operands], node.block
        if block is None:
            return self.invoke(node.attribute, words)
        if node.opcode == "if_any" and not _branches(node):
            return self._inline(block, (), values)
        variables = [*map(self.variable, words[node.opcode == "if_any" :])]
        old: list[Word] = [x.shifted() for x in variables]
        if node.opcode == "if_any":
            with self.block(f"if ({self.any_lane(words[0])})"):
                self.assign(variables, self._inline(block, (), values))
        elif node.opcode == "loop":
            turn = self.new_name("i")
            header = f"for (int32_t {turn} = 0; {turn} < {int(node.attribute)}; ++{turn})"
            with self.block(header, repeats=True):
                self.fill(counter := Tile(), turn)
                self.assign(variables, self._inline(block, [counter, *old], values))
        else:
            with self.block("while (true)", repeats=True):
                self.scalar(f"if (!{self.any_lane(old[0])}) break;")
                self.assign(variables, self._inline(block, old, values))
        return [x.shifted() for x in variables]

    def _subroutine(self, routine: fusion.Routine) -> Routine:
        results = [f"r{number}" for number in range(len(routine.results))]
        operands = [f"a{number}" for number in range(len(routine.parameters))]
        # A routine is named after one of our own Python functions, but this makes sure.
        stem = "".join(x for x in routine.name if x.isascii() and (x.isalpha() or x == "_"))
        made = Routine(self.new_name(f"{stem}_"), results + operands)
        with self.defining(made):
            words = self._inline(routine, [Tile(within=name) for name in operands], {})
            for name, word in zip(results, words, strict=True):
                self.place(Tile(within=name), word)
        remove_dead_code(made.body)
        made.frame = allocate(made.body)
        return made

    def invoke(self, routine: fusion.Routine, words: Sequence[Word]) -> Sequence[Word]:
        if self._calls[routine] == 1 or len(routine.nodes) <= _INLINED_INSTRUCTIONS:
            return self._inline(routine, words, {})
        if routine not in self.routines:
            self.routines[routine] = self._subroutine(routine)
        return self.call(self.routines[routine], len(routine.results), [*map(self.tile, words)])
