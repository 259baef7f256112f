"""Runs routines in NumPy, with an element of each array for a lane. It is a reference, and slow."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aclnn_array._fusion.ir import Block, Node, Routine
from aclnn_array._fusion.semantics import evaluate

Lanes = NDArray[Any]


def _block(block: Block, arguments: Sequence[Lanes], values: dict[Node, Lanes]) -> list[Lanes]:
    values.update(zip(block.parameters, arguments, strict=True))
    execute(block.nodes, values)
    return [values[x] for x in block.results]


def _several(node: Node, operands: list[Lanes], values: dict[Node, Lanes]) -> list[Lanes]:
    if node.block is None:
        return _block(node.attribute, operands, {})
    if node.opcode == "if_any":
        return _block(node.block, (), values) if operands[0].any() else operands[1:]
    if node.opcode == "loop":
        for turn in range(node.attribute):
            operands = _block(node.block, [np.array(turn, np.int32), *operands], values)
        return operands
    while operands[0].any():
        operands = _block(node.block, operands, values)
    return operands


def execute(nodes: Iterable[Node], values: dict[Node, Lanes]) -> None:
    """Add the value of each node to `values`."""
    for node in nodes:
        if node.opcode != "result":
            operands = [values[x] for x in node.operands]
            if node.results:
                values.update(zip(node.results, _several(node, operands, values), strict=True))
            else:
                values[node] = evaluate(node, *operands)


def interpret(routine: Routine, *arguments: Any) -> list[Lanes]:
    """The routine's results, each of the shape that the arguments broadcast to."""
    pairs = zip(arguments, routine.parameters, strict=True)
    given = [np.asarray(x, parameter.dtype) for x, parameter in pairs]
    shape = np.broadcast_shapes(*(x.shape for x in given))
    with np.errstate(all="ignore"):
        return [np.broadcast_to(x, shape).copy() for x in _block(routine, given, {})]
