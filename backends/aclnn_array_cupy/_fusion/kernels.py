"""The source of a generated kernel, and what launches it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

from aclnn_array.backend import KernelRefusedError, record
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.runtime import profiles
from aclnn_array_cupy import _programs
from aclnn_array_cupy._card import Card
from aclnn_array_cupy._fusion.body import Access, Body, Instruction, Total, needed_for
from aclnn_array_cupy._fusion.buffers import Parameter, Pointer, ScalarParameter
from aclnn_array_cupy._fusion.index_spaces import IndexSpace
from aclnn_array_cupy._fusion.indices import Index
from aclnn_array_cupy._fusion.listing import Listing, indented, name_of
from aclnn_array_cupy._fusion.tiling import Tiling, lanes_for
from aclnn_array_cupy._programs import MAX_BLOCKS, THREADS, Program, c_type, ceil_div
from aclnn_array_cupy._reduction import LARGEST_TOTAL_BYTES

# Without a loop, smaller blocks fit the registers and fill the card more evenly.
_PLAIN_THREADS = 128
# A loop of at most this cost is unrolled, to keep several iterations' loads in flight.
_LIGHT_COST = 64
_MAX_INT = 2**31 - 1


class Generated(NamedTuple):
    """One launch of generated code."""

    parameters: tuple[Parameter, ...]
    written: frozenset[Parameter]
    blocks: int
    threads: int
    libraries: tuple[str, ...]
    #: What comes before the function, and its statements.
    preamble: Sequence[str]
    statements: Sequence[str]
    #: The bytes of its widest load.
    widest: int = 0

    def program(self, *, indirect: bool = False) -> Program:
        """An `indirect` kernel looks its parameters up in a table."""
        declared, given, found = [], [], []
        for number, x in enumerate(self.parameters):
            kind, is_array = c_type(x.dtype), isinstance(x, Pointer)
            prefix, suffix = "" if x in self.written else "const ", "* __restrict__" * is_array
            declared.append(f"{prefix}{kind}{suffix} p{number}")
            given.append(f"Indirect p{number}" if indirect else declared[-1])
            lookup = f".{'array' if is_array else 'number'}<{kind}>()"
            found.append(f"p{number}{lookup * indirect}")
        lines = [
            *self.preamble,
            f"DEVICE void work({', '.join(declared)}) {{",
            *indented(self.statements),
            "}",
            f'extern "C" __global__ void __launch_bounds__(THREADS) fused({", ".join(given)}) {{',
            f"  work({', '.join(found)});",
            "}\n",
        ]
        program = Program.of("fused", *self.libraries, THREADS=self.threads)
        return program._replace(generated="\n".join(lines))

    def function(self, card: Card, modules: dict[Program, Any], *, indirect: bool = False) -> Any:
        if self.blocks > MAX_BLOCKS:
            raise KernelRefusedError(f"{self.blocks:,} blocks are more than a launch can have")
        return _programs.loaded(card, self.program(indirect=indirect), "fused", modules)

    def launcher(
        self, card: Card, modules: dict[Program, Any], name: str = "cuda.fused"
    ) -> Callable[..., None]:
        """Compiles now. The result takes an address or number for each parameter."""
        function = self.function(card, modules)
        grid, block, stream = (self.blocks,), (self.threads,), card.stream

        def launch(*values: Any) -> None:
            function(grid, block, values, 0, stream)
            card.queued = True
            if profiles:
                record("launches", name)

        return launch


class _Writer:
    """Writes one kernel of a body. Writes to the `unread` buffers are left out."""

    def __init__(self, body: Body, unread: Collection[int]) -> None:
        self.body, self.listing = body, Listing()
        self.writes = {x: w for x, w in body.writes.items() if x.pointer.buffer not in unread}
        results = [x for write in self.writes.values() for x in write if x]
        needed = needed_for([*results, *(condition for _, condition in body.flag_writes)])
        self.totals = {x: x.source for x in needed if isinstance(x.source, Total)}

    def stores(self) -> list[str]:
        return self.listing.store(self.writes, self.body.flag_writes)

    def terms(self, reduced: IndexSpace) -> tuple[list[str], list[str]]:
        """The statements before the loop, and those that make the terms of one iteration."""
        turns, varying = [total.turn for total in self.totals.values()], set[Instruction]()
        needed = needed_for(turns)
        for x in needed:
            indices = [y for y in x.operands if isinstance(y, Index)]
            indices += [x.source.at] if isinstance(x.source, Access) else []
            if any(map(reduced.moves, indices)) or not varying.isdisjoint(x.operands):
                varying.add(x)
        before = self.listing.define(x for x in needed if x not in varying)
        inside = [*reduced.declarations("turn"), *self.listing.define(turns)]
        self.listing.defined -= varying
        return before, inside

    def loop(
        self,
        turns: int,
        lanes: int,
        parts: int,
        before: list[str],
        inside: list[str],
        terms: list[str],
    ) -> list[str]:
        """The reduction loop. A team is the `lanes` threads of a total. Only its first goes on."""
        kept, totals = self.body.kept, [(name_of(x), t.functor) for x, t in self.totals.items()]
        self.listing.defined.update(self.totals)
        teams = kept.tiles * parts
        additions = [
            f"{name} = turn == first ? {term} : {functor}::combine({name}, {term});"
            for (name, functor), term in zip(totals, terms, strict=True)
        ]
        return [
            "// Spare threads repeat the last team's work, since all must meet in `across_lanes`.",
            f"const Unsigned team = at_most<Unsigned>(thread / {lanes}, {teams - 1});",
            f"const Unsigned lane = thread % {lanes};",
            f"const Unsigned first = team / {kept.tiles} * {lanes} + lane;",
            f"[[maybe_unused]] const Unsigned tile = team % {kept.tiles};",
            *kept.declarations("tile"),
            *before,
            *(f"{x.type} {name_of(x)} = {{}};" for x in self.totals),
            f"#pragma unroll {4 if self.body.cost <= _LIGHT_COST else 1}",
            f"for (Unsigned turn = first; turn < {turns}; turn += {lanes * parts}) {{",
            *indented([*inside, *additions]),
            "}",
            *(f"{name} = across_lanes<{functor}, {lanes}>({name});" for name, functor in totals),
            f"if (lane != 0 || thread / {lanes} >= {teams}) return;",
        ]

    def partial_totals(self, scratch: Pointer, *, written: bool) -> str:
        self.listing.written.update([scratch] * written)
        kind = "Totals" if written else "const Totals"
        return f"reinterpret_cast<{kind}*>({self.listing.parameter(scratch)})"

    def finish(self, count: int, statements: list[str]) -> Generated:
        """The kernel for `count` threads."""
        body, listing = self.body, self.listing
        threads = THREADS if self.totals else _PLAIN_THREADS
        reaches = [count + threads, 2 * body.reduced.tiles if body.reduced else 0]
        reaches += (index.magnitude + THREADS for index in body.indices)
        reaches += (max(-x.low, x.high) for x in listing.parameters if isinstance(x, Pointer))
        offset, unsigned = ("int", "unsigned") if max(reaches) <= _MAX_INT else ("i64", "u64")
        preamble = [f"using Offset = {offset};", f"using Unsigned = {unsigned};"]
        preamble += (formula.definition(len(calls)) for formula, calls in body.formulas.items())
        if self.totals:
            fields = " ".join(f"{x.type} {name_of(x)};" for x in self.totals)
            preamble.append(f"struct Totals {{ {fields} }};")
        return Generated(
            tuple(listing.parameters),
            frozenset(listing.written),
            ceil_div(count, threads),
            threads,
            tuple(sorted(body.libraries)),
            preamble,
            ["const Unsigned thread = Unsigned(blockIdx.x) * THREADS + threadIdx.x;", *statements],
            listing.widest,
        )


def kernels_of(tiling: Tiling, unread: Collection[int], resident: int) -> list[Generated]:
    """One, or two if a reduction is done in parts."""
    body, lanes, parts = tiling
    first, tiles = _Writer(body, unread), body.kept.tiles
    if not body.reduced or not first.totals:
        start = [f"if (thread >= {tiles}) return;", *body.kept.declarations("thread")]
        return [first.finish(tiles, start + first.stores())]
    terms = [name_of(total.turn) for total in first.totals.values()]
    lines = first.loop(body.reduced.tiles, lanes, parts, *first.terms(body.reduced), terms)
    if parts == 1:
        return [first.finish(tiles * lanes, lines + first.stores())]
    names = [*map(name_of, first.totals)]
    buffer = body.buffers.new(dt.uint8, (tiles * parts * len(names) * LARGEST_TOTAL_BYTES,))
    scratch = body.buffers.pointer(buffer, dt.uint8)
    lines.append(f"{first.partial_totals(scratch, written=True)}[team] = {{{', '.join(names)}}};")
    second, joiners = _Writer(body, unread), lanes_for(tiles, parts, resident)
    stored = second.partial_totals(scratch, written=False)
    part = f"const Totals part = {stored}[turn * {tiles} + tile];"
    joining = second.loop(parts, joiners, 1, [], [part], [f"part.{name}" for name in names])
    return [
        first.finish(tiles * parts * lanes, lines),
        second.finish(tiles * joiners, joining + second.stores()),
    ]


def table_filler(table: Pointer, entries: Sequence[ScalarParameter]) -> Generated:
    """A kernel that puts each of its further parameters in a `Slot` of the first."""
    fills = [f"fill(reinterpret_cast<Slot*>(p0)[{n}], p{n + 1});" for n in range(len(entries))]
    statements = ["if (threadIdx.x != 0) return;", *fills]
    return Generated((table, *entries), frozenset([table]), 1, _programs.WARP, (), (), statements)
