"""The IR as text. Two kernels or routines with the same listing compute the same."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from aclnn_array._core.dtypes import DType
from aclnn_array._fusion.ir import Node, Routine, Table, routines_of
from aclnn_array._fusion.kernel import Access, Bound, Kernel, Parameter, Scalar


@cache  # NumPy takes microseconds to name a dtype.
def _spelt(dtype: DType) -> str:
    return dtype.name


class _Printer:
    def __init__(self, nodes: Iterable[Node]) -> None:
        self.routines = {x: f"{x.name}.{n}" for n, x in enumerate(routines_of(nodes))}
        self._names: dict[Node, str] = {}

    def names(self, nodes: Iterable[Node]) -> str:
        return ", ".join([self._names[x] for x in nodes])

    def _defined(self, nodes: Iterable[Node]) -> str:
        names = self._names
        return ", ".join(
            f"{names.setdefault(x, f'%{len(names)}')}: {_spelt(x.dtype)}" for x in nodes
        )

    def attribute(self, x: Any) -> str:
        if type(x) is Access:
            return f"p{x.slot}[{x.at}]"
        if type(x) is Scalar:
            return f"p{x.slot}.{x.at}"
        if type(x) is Bound:
            return f"0 <= {x.at} < {x.end}"
        if type(x) is Table:
            return f"[{', '.join(map(_number, x.values))}]"
        return self.routines[x] if type(x) is Routine else str(x)

    def lines(self, nodes: Iterable[Node], indent: str = "  ") -> Iterator[str]:
        for node in nodes:
            if node.opcode == "result":
                continue
            spell = _number if node.opcode == "constant" else self.attribute
            words = [node.opcode, "" if node.attribute is None else spell(node.attribute)]
            text = " ".join(filter(None, [*words, self.names(node.operands)]))
            yield f"{indent}{self._defined(node.results or [node])} = {text}"
            if node.block:
                yield f"{indent}  with ({self._defined(node.block.parameters)})"
                yield from self.lines(node.block.nodes, indent + "  ")
                yield f"{indent}  give {self.names(node.block.results)}"

    def routine(self, routine: Routine, name: str) -> Iterator[str]:
        yield f"routine {name}({self._defined(routine.parameters)})"
        yield from self.lines(routine.nodes)
        yield f"  give {self.names(routine.results)}"


def _number(number: Any) -> str:
    """A NaN has its bits too, since `bitcast` and `copysign` can tell NaNs apart."""
    return repr(number.item()) if number == number else f"nan({number.tobytes().hex()})"


def _parameter(slot: int, x: Parameter) -> str:
    if x.by_value:
        return f"p{slot}: {_spelt(x.dtype)}"
    notes = " written" * x.is_written + " aligned" * x.aligned
    return f"p{slot}: {_spelt(x.dtype)}[{x.low}:{x.high}]{notes}"


def listing(code: Kernel | Routine) -> str:
    """The code as text. A kernel's first line has all its lengths and parameters."""
    printer = _Printer(code.nodes)
    if isinstance(code, Routine):
        lines = [*printer.routine(code, code.name)]
    else:
        parameters = ", ".join(_parameter(*item) for item in enumerate(code.parameters))
        reduced = f" reducing {list(code.reduced)}" if code.reduced else ""
        lines = [f"kernel({parameters}) over {list(code.shape)}{reduced}"]
        lines += printer.lines(code.nodes)
        for verb, writes in (("store", code.writes), ("flag", code.flags)):
            for access, value, condition in writes:
                when = "" if condition is None else f" if {printer.names([condition])}"
                lines.append(f"  {verb} {printer.attribute(access)} {printer.names([value])}{when}")
    for routine, name in printer.routines.items():
        lines += printer.routine(routine, name)
    return "\n".join(lines)
