"""Rewrites whatever a target does not take, recursively, in terms of what it does take."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from aclnn_array._core import dtypes as dt
from aclnn_array._core.dtypes import DType
from aclnn_array._core.errors import KernelRefusedError
from aclnn_array._fusion.builder import Builder
from aclnn_array._fusion.instructions import Nodes
from aclnn_array._fusion.ir import Function, Node, Routine

#: For an opcode, a function that takes the operands and gives the value, or None to leave it to
#: the next table. It gets one more argument for the opcodes in `_BY_DTYPE` and `_BY_ATTRIBUTE`.
Expansions: TypeAlias = Mapping[str, Function]
_BY_DTYPE = frozenset(["convert", "bitcast", "mask"])
_BY_ATTRIBUTE = frozenset(["shift_left", "shift_right", "shift_right_logical", "lookup"])
COMPLEX_AS_PAIRS = {dt.complex64: dt.float32, dt.complex128: dt.float64}


@dataclass(frozen=True, eq=False)
class Rules:
    """The instructions that a target has, and how to build the others."""

    #: Asked of each instruction that computes or accesses memory, unless a dtype of it is split.
    takes: Callable[[Node], bool]
    #: Tried in order.
    expansions: Sequence[Expansions] = ()
    #: Dtypes that are held as the words that they are stored as, and the dtype of those words.
    splits: Mapping[DType, DType] = field(default_factory=dict)
    has_fma: bool = False
    #: Whether to replace a call by the instructions of its routine, which is already lowered.
    inlines: Callable[[Routine], bool] = lambda routine: False
    routines: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)


class Lowering(Builder):
    """A builder whose instructions are all the target's. Raises `KernelRefusedError` otherwise.

    A value of a split dtype is a `join` or a constant, which no instruction that is kept uses.
    """

    _rewrites = True

    def __init__(self, rules: Rules) -> None:
        super().__init__(has_fma=rules.has_fma)
        self.rules, self._routines = rules, rules.routines
        self._expanding: set[Any] = set()

    def fresh(self) -> Builder:
        return Lowering(self.rules)

    def word_of(self, dtype: DType) -> DType:
        splits = self.rules.splits
        return splits[dtype] if dtype in splits else super().word_of(dtype)

    def flattened(self, values: Iterable[Node]) -> Nodes:
        splits = self.rules.splits
        words = (self.flattened(x.parts) if x.dtype in splits else (x,) for x in values)
        return tuple([word for some in words for word in some])

    def _assembled(self, dtypes: Iterable[DType], word: Callable[[DType], Node]) -> Nodes:
        def value(dtype: DType) -> Node:
            if dtype not in self.rules.splits:
                return word(dtype)
            part = self.rules.splits[dtype]
            return self.join(dtype, *[value(part) for _ in range(dtype.itemsize // part.itemsize)])

        return tuple(map(value, dtypes))

    def call(self, function: Function | Routine, *arguments: Node) -> Any:
        routine, dtypes, is_single = self._traced(function, [x.dtype for x in arguments])
        if not self.rules.inlines(routine):
            return super().call(function, *arguments)
        words = iter(self.inline(routine, self.flattened(arguments)))
        results = self._assembled(dtypes, lambda dtype: next(words))
        return results[0] if is_single else results

    def _added(self, node: Node) -> Node:
        splits = self.rules.splits
        if node.dtype in splits or any(x.dtype in splits for x in node.operands):
            if node.opcode == "join":
                return node
            by_words = self._by_words(node)
            return self._expanded(node) if by_words is None else by_words
        return super()._added(node) if self.rules.takes(node) else self._expanded(node)

    def _by_words(self, node: Node) -> Node | None:
        """What only moves the words of a split value."""
        opcode, dtype, operands = node.opcode, node.dtype, node.operands
        if opcode == "bitcast":
            words = self.flattened(operands)
            taken = iter(words)
            leaf = dtype
            while leaf in self.rules.splits:
                leaf = self.rules.splits[leaf]
            if leaf.itemsize != words[0].dtype.itemsize:
                return None
            return self._assembled([dtype], lambda word: next(taken).bitcast(word))[0]
        if dtype not in self.rules.splits:
            return None
        word = self.rules.splits[dtype]
        places = range(dtype.itemsize // word.itemsize)
        if opcode == "where":
            pairs = zip(operands[1].parts, operands[2].parts, strict=True)
            parts = [self.where(operands[0], *pair) for pair in pairs]
        elif opcode == "lookup":
            table = node.attribute.values.view(word)
            parts = [self.lookup(table[n :: len(places)], operands[0]) for n in places]
        elif opcode in ("load", "scalar"):
            parts = [
                self.emit(opcode, word, (), node.attribute.word(n, len(places))) for n in places
            ]
        else:
            return None
        return self.join(dtype, *parts)

    def _expanded(self, node: Node) -> Node:
        opcode, operands = node.opcode, node.operands
        more = [node.dtype] * (opcode in _BY_DTYPE) + [node.attribute] * (opcode in _BY_ATTRIBUTE)
        dtypes = [x.dtype for x in operands]
        for number, table in enumerate(self.rules.expansions):
            # An expansion may use its own operation, which then goes to the later tables.
            key = (number, opcode, node.dtype, *dtypes, *(x.opcode == "constant" for x in operands))
            if opcode in table and key not in self._expanding:
                self._expanding.add(key)
                try:
                    value: Node | None = table[opcode](*operands, *more)
                finally:
                    self._expanding.remove(key)
                if value is not None:
                    if value.dtype != node.dtype:
                        raise TypeError(f"{opcode} expands to {value.dtype}, not {node.dtype}")
                    return value
        given = " and ".join(dict.fromkeys(map(str, dtypes or [node.dtype])))
        result = f" to {node.dtype}" if opcode in _BY_DTYPE else ""
        raise KernelRefusedError(f"there is no code for {opcode} of {given}{result}")
