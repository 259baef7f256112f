"""Builds single instructions, with common subexpressions eliminated and constants folded."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._core.dtypes import DType
from aclnn_array._core.scalars import host_scalar
from aclnn_array._fusion.folding import folded, simplified
from aclnn_array._fusion.ir import Node, Operand, Table
from aclnn_array._fusion.semantics import COMPARISONS, result_dtype

Nodes = tuple[Node, ...]


class Instructions:
    """The part of a `Builder` that needs no blocks."""

    def __init__(self) -> None:
        #: The instructions of each open block, outermost first.
        self._open: list[list[Node]] = [[]]
        self._known: dict[Any, Node] = {}

    @property
    def nodes(self) -> list[Node]:
        """The top-level instructions so far, dead ones included."""
        return self._open[0]

    def emit(self, opcode: str, dtype: DType, operands: Nodes = (), attribute: Any = None) -> Node:
        """Any instruction without a block, a target's own included. Nothing is checked."""
        key = (opcode, dtype, operands, attribute)
        known = self._known.get(key)
        if known is None:
            node = Node(self, opcode, dtype, operands, attribute)
            if operands and (number := folded(node)) is not None:
                return self.constant(number, dtype)
            known = simplified(node)
            known = self._known[key] = self._added(node) if known is None else known
        return known

    def _added(self, node: Node) -> Node:
        self._open[-1].append(node)
        return node

    def constant(self, number: Any, dtype: DType) -> Node:
        """An integer wraps, so that a bit pattern can be written with or without a sign."""
        if type(number) is int and dtype.kind in "iu":
            number = np.array(number % (1 << 8 * dtype.itemsize), f"u{dtype.itemsize}").view(dtype)
        elif type(number) is float and dtype.kind in "biu":
            raise TypeError(f"{number} is not of {dtype}")
        scalar = host_scalar(number, dtype)
        key = (dtype, scalar.tobytes())
        if key not in self._known:
            node = self._known[key] = Node(self, "constant", dtype, (), scalar[()])
            self._open[0].append(node)
        return self._known[key]

    def _alike(self, operands: Sequence[Operand], dtype: DType | None = None) -> Nodes:
        if dtype is None:
            dtype = next(x.dtype for x in operands if isinstance(x, Node | np.generic))
        return tuple([x if type(x) is Node else self.constant(x, dtype) for x in operands])

    def apply(self, opcode: str, *operands: Operand) -> Node:
        """An elementwise operation or a primitive, on operands of one dtype."""
        if opcode == "where":
            return self.where(*cast("Any", operands))
        nodes = self._alike(operands)
        dtype = nodes[0].dtype
        for x in nodes[1:]:
            # As in NumPy, int64 and uint64 can be compared.
            if x.dtype != dtype and not (
                opcode in COMPARISONS and {x.dtype, dtype} == {dt.int64, dt.uint64}
            ):
                raise TypeError(f"{opcode} of {dtype} and {x.dtype}")
        return self.emit(opcode, result_dtype(opcode, dtype), nodes)

    def where(self, condition: Node, first: Operand, second: Operand) -> Node:
        """One of the two must be a node or a NumPy scalar, to give the dtype."""
        x, y = self._alike((first, second))
        if condition.dtype != dt.bool_ or x.dtype != y.dtype:
            raise TypeError(f"where of {condition.dtype}, {x.dtype} and {y.dtype}")
        return self.emit("where", x.dtype, (condition, x, y))

    def convert(self, x: Node, dtype: DType) -> Node:
        return x if x.dtype == dtype else self.emit("convert", dtype, (x,))

    def bitcast(self, x: Node, dtype: DType) -> Node:
        if x.dtype.itemsize != dtype.itemsize:
            raise TypeError(f"bitcast of {x.dtype} to {dtype}")
        return x if x.dtype == dtype else self.emit("bitcast", dtype, (x,))

    def shift(self, opcode: str, x: Node, count: int) -> Node:
        if x.dtype.kind not in "iu" or not 0 <= count < 8 * x.dtype.itemsize:
            raise TypeError(f"{opcode} of {x.dtype} by {count}")
        if opcode == "shift_right" and x.dtype.kind == "u":
            opcode = "shift_right_logical"
        return self.emit(opcode, x.dtype, (x,), int(count)) if count else x

    def mask(self, condition: Node, dtype: DType = dt.int32) -> Node:
        return self.emit("mask", dtype, (condition,))

    def lookup(self, values: Any, index: Node) -> Node:
        """`values[index]`, for a small NumPy array."""
        return self.emit("lookup", values.dtype, (index,), Table(values.dtype, values.tobytes()))

    def join(self, dtype: DType, *parts: Node) -> Node:
        if sum(x.dtype.itemsize for x in parts) != dtype.itemsize:
            raise TypeError(f"{dtype} from {[x.dtype for x in parts]}")
        return self.emit("join", dtype, parts)

    def word_of(self, dtype: DType) -> DType:
        """The dtype of the `parts` of a value."""
        return dt.real_part(dtype) if dtype.kind == "c" else dt.int32

    def parts(self, x: Node, dtype: DType | None = None) -> Nodes:
        word = self.word_of(x.dtype) if dtype is None else dtype
        if x.opcode == "join" and x.operands[0].dtype == word:
            return x.operands
        if x.opcode == "constant":
            return tuple(self.constant(n, word) for n in np.array([x.number]).view(word))
        count = x.dtype.itemsize // word.itemsize
        return tuple(self.emit("part", word, (x,), n) for n in range(count))
