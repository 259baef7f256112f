"""C++ statements for a thread's instructions and writes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from aclnn_array_cupy._fusion.body import Access, Instruction, Write, needed_for
from aclnn_array_cupy._fusion.buffers import Parameter, ScalarParameter
from aclnn_array_cupy._fusion.indices import Index
from aclnn_array_cupy._fusion.packs import Pack, packs_of


def name_of(x: Instruction | Index) -> str:
    return f"({x})" if isinstance(x, Index) else f"v{x.number}"


def indented(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def _either(tests: Iterable[str], then: Sequence[str], otherwise: Sequence[str]) -> list[str]:
    test = " && ".join(dict.fromkeys(tests))
    return [f"if ({test}) {{", *indented(then), "} else {", *indented(otherwise), "}"]


class Listing:
    """Wide loads and stores are tried at run time, so one kernel serves arrays at any address."""

    def __init__(self) -> None:
        #: Names go by position, so that kernels of the same form share their source.
        self.parameters: dict[Parameter, str] = {}
        self.written: set[Parameter] = set()
        self.defined: set[Instruction] = set()
        #: The bytes of the widest load.
        self.widest = 0

    def parameter(self, x: Parameter) -> str:
        return self.parameters.setdefault(x, f"p{len(self.parameters)}")

    def _aligned(self, packs: Iterable[Pack]) -> str:
        names = dict.fromkeys(self.parameter(pack.first.pointer) for pack in packs)
        return f"are_aligned({', '.join(names)})"

    def _element(self, access: Access) -> str:
        """A load, clamped to its buffer. An index out of range loads a value that is never used."""
        (pointer, at), index = access, str(access.at)
        if at.low < pointer.low:
            index = f"at_least<Offset>({index}, {pointer.low})"
        if at.high >= pointer.high:
            index = f"at_most<Offset>({index}, {pointer.high - 1})"
        return f"{self.parameter(pointer)}[{index}]"

    def _loads(self, loads: Mapping[Access, Instruction]) -> list[str]:
        """All in a row, so that they are in flight together."""
        packs = packs_of(loads, gaps=True)
        self.widest = max([self.widest, *(pack.nbytes for pack in packs)])
        wide = [pack for pack in packs if pack.width > 1]
        singles = [pack.first for pack in packs if pack.width == 1]
        lines = [
            f"const {loads[x].type} {name_of(loads[x])} = {self._element(x)};" for x in singles
        ]
        if not wide:
            return lines
        tests, fast, slow = [self._aligned(wide)], [], []
        for number, ((pointer, at), width, members) in enumerate(wide):
            tests += [f"{at} >= {pointer.low}"] * (at.low < pointer.low)
            tests += [f"{at} <= {pointer.high - width}"] * (at.high > pointer.high - width)
            fast.append(
                f"const auto w{number} = load<{width}>({self.parameter(pointer)} + ({at}));"
            )
            for place, access in members.items():
                name = name_of(loads[access])
                lines.append(f"{loads[access].type} {name};")
                fast.append(f"{name} = w{number}.at[{place}];")
                slow.append(f"{name} = {self._element(access)};")
        return lines + _either(tests, fast, slow)

    def define(self, results: Iterable[Instruction]) -> list[str]:
        new = [x for x in needed_for(results) if x not in self.defined]
        self.defined.update(new)
        lines = self._loads({x.source: x for x in new if isinstance(x.source, Access)})
        for x in new:
            if isinstance(x.source, ScalarParameter):
                lines.append(f"const {x.type} {name_of(x)} = {self.parameter(x.source)};")
            elif isinstance(x.source, str):
                text = x.source.format(*map(name_of, x.operands))
                lines.append(f"const {x.type} {name_of(x)} = {text};")
        return lines

    def _store(self, access: Access, value: str, condition: Instruction | None) -> str:
        self.written.add(access.pointer)
        test = f"if ({name_of(condition)}) " if condition else ""
        return f"{test}{self.parameter(access.pointer)}[{access.at}] = {value};"

    def store(
        self, writes: Mapping[Access, Write], flag_writes: Sequence[tuple[Access, Instruction]]
    ) -> list[str]:
        wanted = [x for write in writes.values() for x in write if x]
        lines = self.define([*wanted, *(condition for _, condition in flag_writes)])
        for pack in packs_of(writes, gaps=False):
            members = [(x, writes[x]) for _, x in sorted(pack.members.items())]
            singly = [self._store(x, name_of(write.value), write.condition) for x, write in members]
            if pack.width == 1:
                lines += singly
                continue
            tests = [name_of(write.condition) for _, write in members if write.condition]
            values = ", ".join(name_of(write.value) for _, write in members)
            together = f"store({self.parameter(pack.first.pointer)} + ({pack.first.at}), {values});"
            lines += _either([self._aligned([pack]), *tests], [together], singly)
        return lines + [
            self._store(flag, "true", when) for flag, when in dict.fromkeys(flag_writes)
        ]
