"""Runs the IR in NumPy, with an element of each array for a lane. It is a reference, and slow."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aclnn_array._fusion.indices import Index
from aclnn_array._fusion.ir import Block, Node, Routine
from aclnn_array._fusion.kernel import Access, Kernel, index_of
from aclnn_array._fusion.semantics import evaluate

Lanes = NDArray[Any]
_Meaning = Callable[..., Lanes]


def _block(
    block: Block, arguments: Sequence[Lanes], values: dict[Node, Lanes], meaning: _Meaning
) -> list[Lanes]:
    values.update(zip(block.parameters, arguments, strict=True))
    execute(block.nodes, values, meaning)
    return [values[x] for x in block.results]


def _several(
    node: Node, operands: list[Lanes], values: dict[Node, Lanes], meaning: _Meaning
) -> list[Lanes]:
    if node.block is None:
        return _block(node.attribute, operands, {}, meaning)
    if node.opcode == "if_any":
        return _block(node.block, (), values, meaning) if operands[0].any() else operands[1:]
    if node.opcode == "loop":
        for turn in range(node.attribute):
            operands = _block(node.block, [np.array(turn, np.int32), *operands], values, meaning)
        return operands
    while operands[0].any():
        operands = _block(node.block, operands, values, meaning)
    return operands


def execute(nodes: Iterable[Node], values: dict[Node, Lanes], meaning: _Meaning = evaluate) -> None:
    """Add the value of each node to `values`. `meaning` gives that of one without a block."""
    for node in nodes:
        if node.opcode != "result":
            operands = [values[x] for x in node.operands]
            if node.results:
                values.update(
                    zip(node.results, _several(node, operands, values, meaning), strict=True)
                )
            else:
                values[node] = meaning(node, *operands)


def interpret(routine: Routine, *arguments: Any) -> list[Lanes]:
    """The routine's results, each of the shape that the arguments broadcast to."""
    pairs = zip(arguments, routine.parameters, strict=True)
    given = [np.asarray(x, parameter.dtype) for x, parameter in pairs]
    shape = np.broadcast_shapes(*(x.shape for x in given))
    with np.errstate(all="ignore"):
        return [np.broadcast_to(x, shape).copy() for x in _block(routine, given, {}, evaluate)]


class _Launch:
    """Every value has the kernel's axes and then the reduced ones, or broadcasts to them."""

    def __init__(self, kernel: Kernel, arguments: Sequence[Any]) -> None:
        self.kernel, self.arguments = kernel, arguments
        self.shape = kernel.shape + kernel.reduced
        names = [f"i{n}" for n in range(len(kernel.shape))]
        names += [f"k{n}" for n in range(len(kernel.reduced))]
        self.variables = dict(zip(names, np.indices(self.shape, sparse=True), strict=True))

    def index(self, index: Index) -> Lanes:
        total = np.array(index.constant)
        for x, factor in index.terms:
            value = self.index(x.dividend) // x.divisor if x.dividend else self.variables[x.text]
            total = total + factor * value
        return total

    def place(self, access: Access, like: Node) -> tuple[Lanes, Lanes]:
        """A parameter's memory in the dtype of a node, and the positions in it."""
        parameter, memory = self.kernel.parameters[access.slot], self.arguments[access.slot]
        first = parameter.low * parameter.dtype.itemsize // like.dtype.itemsize
        return memory.view(like.dtype), self.index(access.at) - first

    def totals(self, node: Node, operands: list[Lanes]) -> list[Lanes]:
        kept, count = self.kernel.shape, len(node.results)
        terms = [np.broadcast_to(x, self.shape).reshape(*kept, -1) for x in operands[count:]]
        totals = operands[:count]
        while length := terms[0].shape[-1]:
            if length % 2:
                totals = _block(
                    node.attribute, [*totals, *(x[..., -1:] for x in terms)], {}, evaluate
                )
            halves = [x[..., start : length - length % 2 : 2] for start in (0, 1) for x in terms]
            terms = _block(node.attribute, halves, {}, evaluate)
        return [x.reshape(kept + (1,) * len(self.kernel.reduced)) for x in totals]

    def compute(self, node: Node, values: dict[Node, Lanes]) -> None:
        if node.opcode == "load":
            memory, positions = self.place(node.attribute, node)
            values[node] = np.asarray(memory.take(positions, mode="clip"))
        elif node.opcode == "scalar":
            slot, word = node.attribute
            number = np.array([self.arguments[slot]], self.kernel.parameters[slot].dtype)
            values[node] = number.view(node.dtype)[word, ...]
        elif (index := index_of(node)) is not None:
            at = self.index(index)
            value = at if node.opcode == "index" else (at >= 0) & (at < node.attribute.end)
            values[node] = np.asarray(value, node.dtype)
        elif node.opcode == "reduce":
            totals = self.totals(node, [values[x] for x in node.operands])
            values.update(zip(node.results, totals, strict=True))
        else:
            execute([node], values)


def interpret_kernel(kernel: Kernel, *arguments: Any) -> None:
    """Run a kernel on a number or a vector, the elements in [low, high), for each parameter."""
    launch, values = _Launch(kernel, arguments), dict[Node, Lanes]()
    with np.errstate(all="ignore"):
        for node in kernel.nodes:
            launch.compute(node, values)
    flags = [(access, value, value) for access, value, _ in kernel.flags]
    for access, value, condition in (*kernel.writes, *flags):
        memory, positions = launch.place(access, value)
        when = True if condition is None else values[condition]
        positions, stored, chosen = np.broadcast_arrays(positions, values[value], when)
        memory[positions[chosen]] = stored[chosen]
