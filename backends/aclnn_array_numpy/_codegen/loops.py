"""A kernel's source: the loops of one task, with each instruction as far out as it can stand."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container, Sequence
from functools import partial
from typing import Any, TypeAlias

from aclnn_array.backend.fusion import Access, Kernel, Node, index_of, live, uses
from aclnn_array_numpy._codegen.addressing import Memory, Place
from aclnn_array_numpy._codegen.assembly import Function, Integer, Module, Vector, Vectors
from aclnn_array_numpy._codegen.instructions import Lanes
from aclnn_array_numpy._codegen.processor import Processor
from aclnn_array_numpy._codegen.tiling import Tiling
from aclnn_array_numpy._codegen.transfers import first_lanes

ENTRY = "kernel"
#: The variable that numbers the tiles of a split reduction.
PART = "part"
# A sum adds this many terms in turn, then as many of those sums, and so on. So its error grows
# with the logarithm of its length.
_BLOCK = 32
_TOTAL = "total"
_Body: TypeAlias = Callable[[Place, Vectors], Vectors]


def _row(access: Access, node: Node) -> object:
    return access.slot, access.at.terms, node.dtype


def _never_true(kernel: Kernel) -> set[Node]:
    """A reduction's tests of whether a term's position comes before that of a lane's total.

    A lane takes the terms of one axis in order, so its total holds an earlier position.
    """
    found = set()
    for node in kernel.nodes:
        if node.opcode != "reduce" or len(kernel.reduced) > 1:
            continue
        routine, half = node.attribute, len(node.results)
        for n, result in enumerate(routine.results):
            identity, term = node.operands[n::half]
            kept, new = routine.parameters[n::half]
            rises = term.opcode == "index" and (term.attribute.step("k0") or 0) > 0
            is_chosen = result.opcode == "where" and {*result.operands[1:]} == {kept, new}
            if rises and is_chosen and identity.number == 0 <= term.attribute.low:
                tests = (x for x in routine.nodes if x.opcode == "less")
                found |= {x for x in tests if x.operands[0] is new and x.operands[1] is kept}
    return found


class _Task:
    def __init__(self, kernel: Kernel, tiling: Tiling, processor: Processor) -> None:
        self.kernel, self.tiling, self.processor = kernel, tiling, processor
        self.code = Function(Module())
        self.memory = Memory(self.code, kernel, tiling.ahead)
        self.reductions = [node for node in kernel.nodes if node.opcode == "reduce"]
        self.identities, self.terms = (
            [
                x
                for y in self.reductions
                for x in y.operands[half * len(y.results) :][: len(y.results)]
            ]
            for half in (0, 1)
        )
        self.rounds = any(
            x.opcode == "add" and x.dtype.kind == "f"
            for y in self.reductions
            for x in y.attribute.nodes
        )
        self.never_true = _never_true(kernel)
        self.for_terms = live(kernel.nodes, [*self.identities, *self.terms])
        self.for_stores = live([x for x in kernel.nodes if x.opcode != "reduce"], kernel.results)
        #: The variables that each node depends on.
        self.needs: dict[Node, frozenset[str]] = {}
        self.rows: dict[object, list[Node]] = defaultdict(list)
        for node in kernel.nodes:
            index = index_of(node)
            own = frozenset[str]() if index is None else index.variables
            inherited = own.union(*(self.needs.get(x, ()) for x in uses(node)))
            self.needs[node] = frozenset([_TOTAL]) if node.opcode == "reduce" else inherited
            if node.opcode == "load" and self.memory.is_regular(node, tiling.lane):
                self.rows[_row(node.attribute, node)].append(node)
        self.ranges: dict[str, tuple[Integer, Integer]] = {}

    def _locate(self) -> dict[str, Integer]:
        """Finds the task's range of each variable, and gives its part of a split reduction."""
        code, tiling, argument = self.code, self.tiling, self.memory.argument
        rest: Integer = "%task"
        part: dict[str, Integer] = {}
        # Tasks that follow each other are neighbours in memory.
        for name in sorted(tiling.lengths, key=lambda name: name != tiling.split)[::-1]:
            length = argument(("length", name), tiling.lengths[name])
            self.ranges[name] = 0, length
            if tiling.count(name) > 1:
                count = argument(("count", name), tiling.count(name))
                tile = argument(("tile", name), tiling.tiles[name])
                number, rest = code.integer("urem", rest, count), code.integer("udiv", rest, count)
                start = code.integer("mul", number, tile)
                self.ranges[name] = (
                    start,
                    code.integer("smin", code.integer("add", start, tile), length),
                )
                part |= {PART: number} if name == tiling.split else {}
        return part

    def _advance(self, lanes: Lanes, nodes: Sequence[Node], place: Place) -> Lanes:
        """A child of `lanes` with those of the nodes that can be computed at this place."""
        lanes, memory, known = lanes.child(), self.memory, place.variables.keys()
        for node in nodes:
            is_done = (node.results[0] if node.results else node) in lanes.values
            if is_done or not self.needs[node] <= known:
                continue
            if node.opcode == "scalar":
                lanes.values[node] = memory.scalar(node, place.width)
            elif node.opcode in ("index", "within"):
                lanes.values[node] = memory.index(node, place)
            elif node.opcode != "load":
                lanes.compute(node)
            elif memory.is_regular(node, self.tiling.lane):
                lanes.values.update(memory.load_row(self.rows[_row(node.attribute, node)], place))
            else:
                lanes.values[node] = memory.load_irregular(node, place)
        return lanes

    def _store(self, lanes: Lanes, place: Place) -> None:
        rows: dict[Any, dict[Access, Vector]] = defaultdict(dict)
        for access, value, _ in self.kernel.writes:
            rows[_row(access, value)][access] = lanes.values[value]
        for (*_, dtype), values in rows.items():
            self.memory.store_row(values, dtype, place)

    def _combined(
        self, lanes: Lanes, first: Vectors, second: Vectors, false: Container[Node] = ()
    ) -> Vectors:
        totals: list[Vector] = []
        for node in self.reductions:
            own = slice(len(totals), len(totals) + len(node.results))
            totals += lanes.inline(node.attribute, [*first[own], *second[own]], false)
        return totals

    def _blocked(
        self,
        lanes: Lanes,
        span: Sequence[Integer],
        step: int,
        steps: int,
        body: Any,
        totals: Vectors,
    ) -> Vectors:
        """A loop of up to `steps` turns, as a nest of short ones if it adds floats."""
        code, (start, end) = self.code, span
        if not (totals and self.rounds and steps > 2 * _BLOCK):
            return code.loop(start, end, step, body, totals)
        inner = _BLOCK
        while inner * 2 * _BLOCK < steps:
            inner *= _BLOCK

        def block(first: str, totals: Vectors) -> Vectors:
            last = code.integer("smin", code.integer("add", first, inner * step), end)
            own = self._blocked(lanes, (first, last), step, inner, body, lanes.of(self.identities))
            return self._combined(lanes, totals, own)

        return code.loop(start, end, inner * step, block, totals)

    def _along(
        self, name: str, lanes: Lanes, place: Place, body: _Body, totals: Vectors
    ) -> Vectors:
        """Runs `body` over the task's range of a variable."""
        code, tiling, (start, end) = self.code, self.tiling, self.ranges[name]
        length, step = tiling.lengths[name], tiling.width if name == tiling.lane else 1
        if name == tiling.lane:
            place = place._replace(lane=name)

        def whole(i: Integer, totals: Vectors) -> Vectors:
            return body(place.at(name, i), totals)

        def loop(end: Integer, turn: Any = whole) -> Vectors:
            return self._blocked(
                lanes, (start, end), step, tiling.tiles[name] // step, turn, totals
            )

        def partial_vector(i: Integer, totals: Vectors) -> Vectors:
            count = code.integer("sub", end, i)
            results = body(place.at(name, i)._replace(active=count), totals)
            exists = first_lanes(code, count, step)
            return [code.select(exists, *pair) for pair in zip(results, totals, strict=True)]

        if length % step == 0:
            return loop(end)
        if length < step:
            return partial_vector(start, totals)
        parameters = self.kernel.parameters
        if not totals and not any(
            parameters[x.attribute.slot].is_written for x in self.kernel.loads
        ):
            # Computing an element twice does no harm, so the last vector overlaps the one before.
            last = code.integer("sub", end, step)
            return loop(end, lambda i, totals: whole(code.integer("smin", i, last), totals))
        edge = code.integer("and", end, -step)
        most = code.choose(
            code.scalar(f"icmp slt i64 {start}, {edge}"), partial(loop, edge), lambda: totals
        )
        is_ragged = code.scalar(f"icmp slt i64 {edge}, {end}")
        return code.choose(is_ragged, partial(partial_vector, edge, most), lambda: most)

    def _reduce(self, names: Sequence[str], lanes: Lanes, place: Place, totals: Vectors) -> Vectors:
        lanes = self._advance(lanes, self.for_terms, place)
        if not names:
            return self._combined(lanes, totals, lanes.of(self.terms), self.never_true)
        body = partial(self._reduce, names[1:], lanes)
        if totals and not self.rounds:
            return self._along(names[0], lanes, place, body, totals)
        own = self._along(names[0], lanes, place, body, lanes.of(self.identities))
        return self._combined(lanes, totals, own) if totals else own

    def _across_lanes(self, lanes: Lanes, totals: Vectors) -> Vectors:
        while half := totals[0].width // 2:
            low, high = (
                [self.code.shuffle(x, None, range(start, start + half)) for x in totals]
                for start in (0, half)
            )
            totals = self._combined(lanes, low, high)
        return totals

    def _keep(self, names: Sequence[str], lanes: Lanes, place: Place, nothing: Vectors) -> Vectors:
        lanes = self._advance(lanes, self.for_terms or self.for_stores, place)
        if names:
            return self._along(names[0], lanes, place, partial(self._keep, names[1:], lanes), ())
        if self.reductions:
            reduced = [name for name in self.tiling.lengths if name[0] == "k"]
            totals = self._reduce(reduced, lanes, place, ())
            if self.tiling.lane in reduced:
                totals, place = self._across_lanes(lanes, totals), place._replace(width=1)
                lanes = Lanes(self.code, self.processor, 1, inlines=lanes.inlines)
            results = [x for node in self.reductions for x in node.results]
            lanes.values.update(zip(results, totals, strict=True))
            lanes = self._advance(lanes, self.for_stores, place.at(_TOTAL, 0))
        self._store(lanes, place)
        return nothing

    def source(self) -> str:
        code, tiling = self.code, self.tiling
        lanes = Lanes(code, self.processor, tiling.width, inlines=tiling.inlines)
        kept = [name for name in tiling.lengths if name[0] == "i"]
        self._keep(kept, lanes, Place(self._locate(), None, tiling.width), ())
        code.lines.append("ret void")
        text = code.text(f"define void @{ENTRY}(ptr %arguments, i64 %task)")
        return "\n".join([*code.module.parts, text])


def source_of(
    kernel: Kernel, tiling: Tiling, processor: Processor
) -> tuple[str, list[tuple[int, int]]]:
    """The source of a lowered kernel, and the `Memory.arguments` that it takes."""
    task = _Task(kernel, tiling, processor)
    return task.source(), task.memory.arguments
