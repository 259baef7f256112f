"""C++ statements for a thread's instructions and writes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from aclnn_array.backend.fusion import Access, Bound, Index, Kernel, Node, live
from aclnn_array_cupy._codegen.formulas import Formula, Formulas
from aclnn_array_cupy._codegen.packs import Pack, packs_of
from aclnn_array_cupy._programs import c_type

#: What a thread has beside the formulas. A `part` or a `join` is of a complex number.
PRIMITIVES = frozenset(
    ["load", "scalar", "index", "within", "convert", "bitcast", "part", "join", "fma"]
)


def indented(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def spelt(index: Index) -> str:
    parts = []
    for x, factor in index.terms:
        text = f"Offset(Unsigned({spelt(x.dividend)}) / {x.divisor})" if x.dividend else x.text
        parts.append(text if factor == 1 else f"{factor} * {text}")
    if index.constant or not parts:
        parts.append(str(index.constant))
    return " + ".join(parts).replace("+ -", "- ")


def _literal(number: Any) -> str:
    dtype = number.dtype
    if dtype.kind == "c":
        return f"{c_type(dtype)}{{{_literal(number.real)}, {_literal(number.imag)}}}"
    return f"from_bits<{c_type(dtype)}>({int(number.view(f'u{dtype.itemsize}')):#x}ull)"


def _within(bound: Bound) -> str:
    at, end = bound
    return " && ".join(
        [f"{spelt(at)} >= 0"] * (at.low < 0) + [f"{spelt(at)} < {end}"] * (at.high >= end)
    )


def _either(tests: Iterable[str], then: Sequence[str], otherwise: Sequence[str]) -> list[str]:
    test = " && ".join(dict.fromkeys(tests))
    return [f"if ({test}) {{", *indented(then), "} else {", *indented(otherwise), "}"]


class Statements:
    """Wide loads and stores are tried at run time, so one kernel serves arrays at any address."""

    def __init__(self, kernel: Kernel, formulas: Formulas) -> None:
        self._kernel, self._formulas = kernel, formulas
        #: The name of each slot that is used, and the slots that are written.
        self.parameters: dict[int, str] = {}
        self.written: set[int] = set()
        self.defined: set[Node] = set()
        #: How often each formula is called with no constant operand, which might simplify it.
        self.calls: dict[Formula, int] = {}
        #: The bytes of the widest load.
        self.widest = 0
        self._names: dict[Node, str] = {}

    def name(self, node: Node) -> str:
        return self._names.setdefault(node, f"v{len(self._names)}")

    def alias(self, node: Node, text: str) -> None:
        self._names[node] = text
        self.defined.add(node)

    def parameter(self, slot: int) -> str:
        return self.parameters.setdefault(slot, f"p{len(self.parameters)}")

    def _aligned(self, packs: Iterable[Pack]) -> str:
        names = dict.fromkeys(self.parameter(pack.first.slot) for pack in packs)
        return f"are_aligned({', '.join(names)})"

    def _element(self, access: Access) -> str:
        """A load, clamped to its buffer. An index out of range loads a value that is never used."""
        pointer, at, index = self._kernel.parameters[access.slot], access.at, spelt(access.at)
        if at.low < pointer.low:
            index = f"at_least<Offset>({index}, {pointer.low})"
        if at.high >= pointer.high:
            index = f"at_most<Offset>({index}, {pointer.high - 1})"
        return f"{self.parameter(access.slot)}[{index}]"

    def _loads(self, loads: Mapping[Access, Node]) -> list[str]:
        """All in a row, so that they are in flight together."""
        packs = packs_of(self._kernel, loads, gaps=True)
        self.widest = max([self.widest, *(pack.nbytes(self._kernel) for pack in packs)])
        wide = [pack for pack in packs if pack.width > 1]
        singles = [pack.first for pack in packs if pack.width == 1]
        lines = [f"const {self._declared(loads[x])} = {self._element(x)};" for x in singles]
        if not wide:
            return lines
        tests, fast, slow = [self._aligned(wide)], [], []
        for number, ((slot, at), width, members) in enumerate(wide):
            pointer, index = self._kernel.parameters[slot], spelt(at)
            tests += [f"{index} >= {pointer.low}"] * (at.low < pointer.low)
            tests += [f"{index} <= {pointer.high - width}"] * (at.high > pointer.high - width)
            fast.append(
                f"const auto w{number} = load<{width}>({self.parameter(slot)} + ({index}));"
            )
            for place, access in members.items():
                lines.append(f"{self._declared(loads[access])};")
                fast.append(f"{self.name(loads[access])} = w{number}.at[{place}];")
                slow.append(f"{self.name(loads[access])} = {self._element(access)};")
        return lines + _either(tests, fast, slow)

    def _declared(self, node: Node) -> str:
        return f"{c_type(node.dtype)} {self.name(node)}"

    def _expression(self, node: Node) -> str:
        kind, attribute = c_type(node.dtype), node.attribute
        operands = ", ".join(map(self.name, node.operands))
        match node.opcode:
            case "constant":
                return _literal(attribute)
            case "scalar":
                return self.parameter(attribute.slot)
            case "index":
                return spelt(attribute)
            case "within":
                return _within(attribute)
            case "convert":
                return f"convert<{kind}>({operands})"
            case "bitcast":
                return f"from_bits<{kind}>({operands})"
            case "part":
                return f"{operands}.{'im' if attribute else 're'}"
            case "join":
                return f"{{{operands}}}"
            case "fma":
                return f"fma({operands})"
        formula = self._formulas.of(node)
        assert formula is not None
        varies = all(x.number is None for x in node.operands)
        self.calls[formula] = self.calls.get(formula, 0) + varies
        return f"{formula.name}({operands})"

    def _branch(self, node: Node) -> list[str]:
        """`if_any` and `while_any`. A thread is one lane, so it follows its own condition."""
        block, is_loop = node.block, node.opcode == "while_any"
        assert block is not None
        assert node.opcode != "loop"
        initial = zip(node.results, node.operands[not is_loop :], strict=True)
        lines = [f"{self._declared(x)} = {self.name(first)};" for x, first in initial]
        carried = zip(block.parameters, node.results, strict=False)
        inside = [f"const {self._declared(x)} = {self.name(old)};" for x, old in carried]
        inside += self.computed(block.nodes)
        updates = zip(node.results, block.results, strict=True)
        inside += (f"{self.name(x)} = {self.name(new)};" for x, new in updates)
        keyword, condition = ("while", node.results[0]) if is_loop else ("if", node.operands[0])
        return [*lines, f"{keyword} ({self.name(condition)}) {{", *indented(inside), "}"]

    def computed(self, nodes: Iterable[Node]) -> list[str]:
        """The statements of all but the loads."""
        lines = []
        for node in nodes:
            if node.block:
                lines += self._branch(node)
            elif node.opcode not in ("load", "result"):
                lines.append(f"const {self._declared(node)} = {self._expression(node)};")
        return lines

    def define(self, results: Iterable[Node]) -> list[str]:
        new = live([x for x in self._kernel.nodes if x not in self.defined], results)
        self.defined.update(new)
        return self._loads({x.attribute: x for x in new if x.opcode == "load"}) + self.computed(new)

    def _store(self, access: Access, value: str, condition: Node | None) -> str:
        self.written.add(access.slot)
        test = "" if condition is None else f"if ({self.name(condition)}) "
        return f"{test}{self.parameter(access.slot)}[{spelt(access.at)}] = {value};"

    def stores(self) -> list[str]:
        kernel = self._kernel
        lines, writes = self.define(kernel.results), {x.access: x for x in kernel.writes}
        for pack in packs_of(kernel, writes, gaps=False):
            members = [writes[x] for _, x in sorted(pack.members.items())]
            singly = [self._store(x.access, self.name(x.value), x.condition) for x in members]
            if pack.width == 1:
                lines += singly
                continue
            tests = [self.name(x.condition) for x in members if x.condition is not None]
            values = ", ".join(self.name(x.value) for x in members)
            first = f"{self.parameter(pack.first.slot)} + ({spelt(pack.first.at)})"
            lines += _either(
                [self._aligned([pack]), *tests], [f"store({first}, {values});"], singly
            )
        return lines + [self._store(x.access, "true", x.value) for x in kernel.flags]
