"""The source of a generated kernel, and what launches it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from aclnn_array.backend import KernelRefusedError, record
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.fusion import Node, Parameter
from aclnn_array.backend.runtime import profiles
from aclnn_array.backend.shapes import Shape
from aclnn_array_cupy import _programs
from aclnn_array_cupy._card import Card
from aclnn_array_cupy._codegen.formulas import Formulas
from aclnn_array_cupy._codegen.statements import Statements, indented
from aclnn_array_cupy._codegen.tiling import Tiling, lanes_for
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
    #: The position of each among the parameters of the `Kernel`. Scratch memory comes after them.
    slots: tuple[int, ...]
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
            kind, is_array = c_type(x.dtype), not x.by_value
            prefix, suffix = "" if x.is_written else "const ", "* __restrict__" * is_array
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


class Code(NamedTuple):
    """What a `Kernel` becomes: one launch, or two if a reduction is done in parts."""

    kernels: Sequence[Generated]
    #: The bytes for the totals of those parts.
    scratch: int = 0
    #: The threads that share each total.
    sharers: int = 0


def _declarations(letter: str, shape: Shape, order: Sequence[int], tile: str) -> list[str]:
    """C++ that sets the variables from the number of a tile."""
    lines, pitch = list[str](), math.prod(shape)
    for axis in (axis for axis in order if shape[axis] > 1):
        pitch //= shape[axis]
        place = f"{tile} / {pitch}" if pitch > 1 else tile
        wrap = f" % {shape[axis]}" if lines else ""
        lines.append(f"const Offset {letter}{axis} = {place}{wrap};")
    return lines


class _Writer:
    """Writes one launch. Reduction n has the struct `Foldn`, and its totals are in `tn`."""

    def __init__(self, tiling: Tiling, formulas: Formulas) -> None:
        self.tiling, self.kernel = tiling, tiling.kernel
        self.code, self.phases = Statements(self.kernel, formulas), self.kernel.phases()
        self.tiles, self.numbers = math.prod(self.kernel.shape), range(len(self.phases.reductions))

    def variables(self, tile: str) -> list[str]:
        return _declarations("i", self.kernel.shape, self.tiling.order, tile)

    def _fold(self, number: int, node: Node) -> list[str]:
        code, routine, count = self.code, node.attribute, len(node.results)
        for place, parameter in enumerate(routine.parameters):
            code.alias(parameter, f"{'ab'[place // count]}.x{place % count}")
        fields = " ".join(f"{c_type(x.dtype)} x{place};" for place, x in enumerate(node.results))
        combined = [*code.computed(routine.nodes), f"return {self._listed(routine.results)};"]
        return [
            f"struct Fold{number} {{",
            f"  struct Total {{ {fields} }};",
            "  static DEVICE Total combine(Total a, Total b) {",
            *indented(indented(combined)),
            "  }",
            "};",
        ]

    def _listed(self, nodes: Sequence[Node]) -> str:
        return f"{{{', '.join(map(self.code.name, nodes))}}}"

    def terms(self) -> tuple[list[str], list[str], list[str]]:
        """The statements before the loop, those of one iteration, and each reduction's terms."""
        reduced, before = self.kernel.reduced, self.code.define(self.phases.before)
        inside = _declarations("k", reduced, range(len(reduced)), "turn")
        inside += self.code.define(self.phases.inside)
        terms = [self._listed(x.operands[len(x.results) :]) for x in self.phases.reductions]
        return before, inside, terms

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
        code, teams, starts = self.code, self.tiles * parts, []
        for n, node in enumerate(self.phases.reductions):
            identities = node.operands[: len(node.results)]
            starts += [
                *code.define(identities),
                f"Fold{n}::Total t{n} = {self._listed(identities)};",
            ]
            code.defined.add(node)
            for place, result in enumerate(node.results):
                code.alias(result, f"t{n}.x{place}")
        additions = [f"t{n} = Fold{n}::combine(t{n}, {term});" for n, term in enumerate(terms)]
        return [
            "// Spare threads repeat the last team's work, since all must meet in `across_lanes`.",
            f"const Unsigned team = at_most<Unsigned>(thread / {lanes}, {teams - 1});",
            f"const Unsigned lane = thread % {lanes};",
            f"const Unsigned first = team / {self.tiles} * {lanes} + lane;",
            f"[[maybe_unused]] const Unsigned tile = team % {self.tiles};",
            *self.variables("tile"),
            *before,
            *starts,
            f"#pragma unroll {4 if self.tiling.cost <= _LIGHT_COST else 1}",
            f"for (Unsigned turn = first; turn < {turns}; turn += {lanes * parts}) {{",
            *indented([*inside, *additions]),
            "}",
            *(f"t{n} = across_lanes<Fold{n}, {lanes}>(t{n});" for n in self.numbers),
            f"if (lane != 0 || thread / {lanes} >= {teams}) return;",
        ]

    def partial_totals(self, *, written: bool) -> str:
        scratch = len(self.kernel.parameters)
        self.code.written.update([scratch] * written)
        kind = "Totals" if written else "const Totals"
        return f"reinterpret_cast<{kind}*>({self.code.parameter(scratch)})"

    def finish(self, count: int, statements: list[str]) -> Generated:
        """The kernel for `count` threads."""
        kernel, code, reductions = self.kernel, self.code, self.phases.reductions
        threads = THREADS if reductions else _PLAIN_THREADS
        reaches = [count + threads, 2 * math.prod(kernel.reduced)]
        reaches += (index.magnitude + THREADS for index in kernel.indices)
        reaches += (max(-x.low, x.high) for x in kernel.parameters)
        offset, unsigned = ("int", "unsigned") if max(reaches) <= _MAX_INT else ("i64", "u64")
        folds = [line for item in enumerate(reductions) for line in self._fold(*item)]
        if folds:
            fields = " ".join(f"Fold{n}::Total t{n};" for n in self.numbers)
            folds.append(f"struct Totals {{ {fields} }};")
        preamble = [f"using Offset = {offset};", f"using Unsigned = {unsigned};"]
        preamble += (formula.definition(calls) for formula, calls in code.calls.items())
        every = (*kernel.parameters, Parameter(dt.uint8))
        return Generated(
            tuple(
                every[slot]._replace(is_written=slot in code.written) for slot in code.parameters
            ),
            tuple(code.parameters),
            ceil_div(count, threads),
            threads,
            tuple(sorted({formula.row.library for formula in code.calls})),
            preamble + folds,
            ["const Unsigned thread = Unsigned(blockIdx.x) * THREADS + threadIdx.x;", *statements],
            code.widest,
        )


def code_of(tiling: Tiling, formulas: Formulas, resident: int) -> Code:
    first, lanes, parts = _Writer(tiling, formulas), tiling.lanes, tiling.parts
    tiles, names = first.tiles, [f"t{n}" for n in first.numbers]
    if not names:
        start = [f"if (thread >= {tiles}) return;", *first.variables("thread")]
        return Code([first.finish(tiles, start + first.code.stores())])
    lines = first.loop(math.prod(tiling.kernel.reduced), lanes, parts, *first.terms())
    if parts == 1:
        return Code([first.finish(tiles * lanes, lines + first.code.stores())], 0, lanes)
    lines.append(f"{first.partial_totals(written=True)}[team] = {{{', '.join(names)}}};")
    second, joiners = _Writer(tiling, formulas), lanes_for(tiles, parts, resident)
    part = f"const Totals part = {second.partial_totals(written=False)}[turn * {tiles} + tile];"
    joining = second.loop(parts, joiners, 1, [], [part], [f"part.{name}" for name in names])
    kernels = [
        first.finish(tiles * parts * lanes, lines),
        second.finish(tiles * joiners, joining + second.code.stores()),
    ]
    return Code(kernels, tiles * parts * len(names) * LARGEST_TOTAL_BYTES, lanes * parts)


def table_filler(entries: Sequence[Parameter]) -> Generated:
    """A kernel that takes a table, and puts each of its further parameters in a `Slot` of it."""
    fills = [f"fill(reinterpret_cast<Slot*>(p0)[{n}], p{n + 1});" for n in range(len(entries))]
    statements = ["if (threadIdx.x != 0) return;", *fills]
    table = Parameter(dt.uint8, is_written=True)
    return Generated((table, *entries), (), 1, _programs.WARP, (), (), statements)
