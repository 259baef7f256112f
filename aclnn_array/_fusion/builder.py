"""Builds the IR from ordinary Python: blocks, routines, and copies of code that is already built.

def softplus(x):
    b = x.builder
    return b.where(x > 20, x, b.apply("log1p", b.apply("exp", x)))

routine = Builder().routine(softplus, [float32])
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any, TypeVar, cast

from aclnn_array._core import dtypes as dt
from aclnn_array._core.dtypes import DType
from aclnn_array._fusion.instructions import Instructions, Nodes
from aclnn_array._fusion.ir import SEVERAL, Block, Function, Node, Routine, live

_Function = TypeVar("_Function", bound=Function)
# A routine, the dtypes that its function gives, and whether that is a single node.
_Traced = tuple[Routine, list[DType], bool]
_MAX_ROUTINES = 2048


def _several(results: Any) -> Nodes:
    return (results,) if isinstance(results, Node) else tuple(results)


class Builder(Instructions):
    """Builds instructions. `has_fma` tells numerical code whether the target has a true `fma`."""

    #: Whether a routine changes when it is built again here.
    _rewrites = False

    def __init__(self, *, has_fma: bool = False) -> None:
        super().__init__()
        self.has_fma = has_fma
        self._routines: dict[Any, _Traced] = {}

    def fresh(self) -> Builder:
        """An empty builder of the same kind, which shares this one's routines."""
        new = Builder(has_fma=self.has_fma)
        new._routines = self._routines
        return new

    def flattened(self, values: Iterable[Node]) -> Nodes:
        """The values as they cross the edge of a block. Lowering passes split ones as words."""
        return tuple(values)

    def _assembled(self, dtypes: Iterable[DType], word: Callable[[DType], Node]) -> Nodes:
        """The opposite of `flattened`. `word` makes each node in turn."""
        return tuple(map(word, dtypes))

    def _parameters(self, dtypes: Iterable[DType]) -> tuple[Nodes, Nodes]:
        """A block's parameters, and the values that they stand for."""
        made: list[Node] = []

        def parameter(dtype: DType) -> Node:
            made.append(Node(self, "parameter", dtype, (), len(made)))
            return made[-1]

        values = self._assembled(dtypes, parameter)
        return tuple(made), values

    def _block(self, body: Function, dtypes: Iterable[DType]) -> Block:
        outside = len(self._known)
        self._open.append([])
        parameters, values = self._parameters(dtypes)
        results = self.flattened(body(*values))
        nodes = self._open.pop()
        # What the block computed is unknown outside it. Constants are at the top level.
        inside = [self._known.popitem() for _ in range(len(self._known) - outside)]
        self._known.update(item for item in inside if item[1].opcode == "constant")
        return Block(parameters, live(nodes, results), results)

    def several(
        self,
        opcode: str,
        dtypes: Sequence[DType],
        operands: Iterable[Node],
        attribute: Any = None,
        block: Block | None = None,
    ) -> Nodes:
        """The results of an instruction that has several."""
        words = self.flattened(operands)
        key = (opcode, words, attribute, block)
        if key not in self._known:
            node = self._known[key] = Node(self, opcode, SEVERAL, words, attribute, block)
            self._open[-1].append(node)
        node, taken = self._known[key], list[Node]()

        def result(dtype: DType) -> Node:
            if len(taken) == len(node.results):
                node.results += (Node(self, "result", dtype, (node,), len(taken)),)
                self._open[-1].append(node.results[-1])
            taken.append(node.results[len(taken)])
            return taken[-1]

        return self._assembled(dtypes, result)

    def if_any(self, condition: Node, rare: Function, *usual: Node) -> Nodes:
        """`rare()` in the lanes where the condition holds, and `usual` in the others.

        The instruction's operands are the condition and `usual`. If no lane needs its block, it
        gives `usual`. A target may also run the block always.
        """
        dtypes = [x.dtype for x in usual]

        def body() -> list[Node]:
            pairs = zip(_several(rare()), usual, strict=True)
            return [self.where(condition, *pair) for pair in pairs]

        if condition.opcode == "constant":
            return tuple(body()) if condition.number else usual
        return self.several("if_any", dtypes, (condition, *usual), None, self._block(body, ()))

    def loop(self, count: int, step: Function, *carried: Node) -> Nodes:
        """`carried = step(i, *carried)` for each int32 `i` below `count`, its `attribute`."""
        dtypes = [x.dtype for x in carried]
        block = self._block(lambda *values: _several(step(*values)), [dt.int32, *dtypes])
        return self.several("loop", dtypes, carried, count, block)

    def while_any(self, condition: Function, step: Function, *carried: Node) -> Nodes:
        """In each lane, `carried = step(*carried)` for as long as `condition(*carried)` holds.

        The instruction's operands, its block's parameters and results, and its own results are
        the condition and then `carried`. The block runs again while any lane's condition holds.
        """

        def body(going: Node, *old: Node) -> list[Node]:
            pairs = zip(_several(step(*old)), old, strict=True)
            new = [self.where(going, *pair) for pair in pairs]
            return [condition(*new), *new]

        first = (condition(*carried), *carried)
        dtypes = [x.dtype for x in first]
        return self.several("while_any", dtypes, first, None, self._block(body, dtypes))[1:]

    def _traced(self, function: Function | Routine, dtypes: Sequence[DType]) -> _Traced:
        if isinstance(function, Routine) and not self._rewrites:
            return function, [x.dtype for x in function.results], False
        key = (function, *dtypes)
        traced = self._routines.get(key)
        if traced is None:
            inner = self.fresh()
            parameters, values = inner._parameters(dtypes)
            given: Any
            if isinstance(function, Routine):
                name, given = function.name, inner.inline(function, values)
            else:
                name, given = getattr(function, "__name__", "routine"), function(*values)
            results = inner.flattened(_several(given))
            routine = Routine(parameters, live(inner.nodes, results), results, name.strip("_<>"))
            traced = routine, [x.dtype for x in _several(given)], type(given) is Node
            if len(self._routines) >= _MAX_ROUTINES:
                self._routines.clear()
            self._routines[key] = traced
        return traced

    def routine(self, function: Function | Routine, dtypes: Sequence[DType]) -> Routine:
        """`function` for arguments of these dtypes. It must use no other nodes."""
        return self._traced(function, dtypes)[0]

    def call(self, function: Function | Routine, *arguments: Node) -> Any:
        """What `function(*arguments)` gives, by a call of the `Routine` in `attribute`."""
        routine, dtypes, is_single = self._traced(function, [x.dtype for x in arguments])
        results = self.several("call", dtypes, arguments, routine)
        return results[0] if is_single else results

    def inline(self, block: Block, arguments: Sequence[Node], outer: Any = None) -> Nodes:
        """Build a block's instructions again here. `outer` maps the nodes around it."""
        new = {} if outer is None else outer
        new.update(zip(block.parameters, arguments, strict=True))
        self.copy(block.nodes, new)
        return tuple(new[x] for x in block.results)

    def copy(self, nodes: Iterable[Node], new: dict[Node, Node]) -> None:
        """Build the nodes again here, and note in `new` what each has become."""
        for node in nodes:
            if node.opcode == "constant":
                new[node] = self.constant(node.number, node.dtype)
            elif node.opcode != "result":
                operands = tuple([new[x] for x in node.operands])
                if node.results:
                    new.update(zip(node.results, self._copied(node, operands, new), strict=True))
                elif node.opcode == "part":
                    new[node] = self.parts(operands[0], node.dtype)[node.attribute]
                else:
                    new[node] = self.emit(node.opcode, node.dtype, operands, node.attribute)

    def _copied(self, node: Node, operands: Nodes, new: dict[Node, Node]) -> Nodes:
        attribute, old, block = node.attribute, node.block, None
        if node.opcode == "call":
            return _several(self.call(attribute, *operands))
        if type(attribute) is Routine:
            attribute = self.routine(attribute, [x.dtype for x in attribute.parameters])
        if old:
            dtypes = [x.dtype for x in old.parameters]
            block = self._block(lambda *values: self.inline(old, values, new), dtypes)
        dtypes = [x.dtype for x in node.results]
        return self.several(node.opcode, dtypes, operands, attribute, block)


def subroutine(function: _Function) -> _Function:
    """Makes calls of a function of nodes into `call` instructions, which share its code."""

    @wraps(function)
    def calling(*arguments: Node) -> Any:
        return arguments[0].builder.call(function, *arguments)

    return cast("_Function", calling)
