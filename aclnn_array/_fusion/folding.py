"""Constant folding, and the identities that hold for every value."""

from __future__ import annotations

from typing import Any

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._fusion.ir import Node
from aclnn_array._fusion.semantics import EXACT, evaluate

# For integers and booleans: the operand that changes nothing, and the one that decides alone.
_UNITS: dict[str, tuple[int, int | None]] = {
    "add": (0, None),
    "multiply": (1, 0),
    "bitwise_and": (-1, 0),
    "bitwise_or": (0, -1),
    "bitwise_xor": (0, None),
    "logical_and": (1, 0),
    "logical_or": (0, 1),
    "logical_xor": (0, None),
}
_UNDONE_BY = {
    "logical_not": "logical_not",
    "bitwise_invert": "bitwise_invert",
    "bitcast": "bitcast",
    "mask": "unmask",
    "unmask": "mask",
}


def folded(node: Node) -> Any:
    """The NumPy scalar that a node of constants gives on every target, or None."""
    if node.opcode not in EXACT or any(x.opcode != "constant" for x in node.operands):
        return None
    first = node.operands[0]
    if node.opcode == "convert":
        if node.dtype.kind in "iu" and first.dtype.kind not in "biu":
            limits = np.iinfo(node.dtype)
            if not limits.min <= float(first.number.real) <= limits.max:
                return None
    elif first.dtype.kind == "c":
        return None
    with np.errstate(all="ignore"):
        return evaluate(node, *(np.asarray(x.number) for x in node.operands))[()]


def _is(x: Node, number: int | None) -> bool:
    if number is None or x.opcode != "constant":
        return False
    return bool(~x.number == 0 if number == -1 else x.number == number)


def simplified(node: Node) -> Node | None:
    """An earlier node that has the same value."""
    opcode, operands = node.opcode, node.operands
    if opcode == "where":
        condition, first, second = operands
        if condition.opcode == "constant":
            return first if condition.number else second
        return first if first is second else None
    if opcode in _UNDONE_BY and operands[0].opcode == _UNDONE_BY[opcode]:
        original = operands[0].operands[0]
        return original if original.dtype == node.dtype else None
    if opcode in _UNITS and dt.kind(node.dtype) in "biu":
        unit, decisive = _UNITS[opcode]
        for x, other in (operands, operands[::-1]):
            if _is(x, unit):
                return other
            if _is(x, decisive):
                return x
    if opcode == "subtract" and node.dtype.kind in "iu" and _is(operands[1], 0):
        return operands[0]
    return None
