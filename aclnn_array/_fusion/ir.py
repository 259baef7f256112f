"""The loop IR: typed instructions in SSA form, each of which acts on all lanes alike.

An opcode is the name of an elementwise `Op`, with that operation's meaning, or one of these:

constant, parameter    `attribute` is the NumPy scalar, or the position among the block's parameters
convert, bitcast       To `dtype`. A float that the integer dtype cannot hold gives any integer.
float_toward_zero      An int32 that is not negative, as a float32 with its first 24 bits
shift_left, shift_right, shift_right_logical
                       By `attribute` bits, above 0 and below the width. The second keeps the sign.
mask, unmask           A bool as an integer of all ones or all zeros, and back
fma, multiply_add      a * b + c: rounded once, and rounded once or twice as suits the target
quick_min, quick_max   Either operand if one is NaN or they are equal
quick_divide, quick_sqrt
                       These may be one place off the correctly rounded result.
div_trunc, div_floor   `div` in its two rounding modes
lookup                 An element of the `Table` in `attribute`. The index must lie inside it.
join, part             A value from the words that it is stored as, and word number `attribute`
call, if_any, loop, while_any
                       These have `results` and no dtype. See the methods of `Builder`.
result                 Result number `attribute` of its operand
load, scalar, index, within, reduce
                       Only at the top level of a kernel. See `kernel.py`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from aclnn_array._core import dtypes as dt
from aclnn_array._core.dtypes import DType

#: A Python number takes the dtype of the nodes beside it.
Operand: TypeAlias = "Node | complex | np.generic"
#: Python that builds instructions: it takes nodes, and gives one or a sequence of them.
Function: TypeAlias = Callable[..., Any]
#: The dtype of an instruction that has `results`.
SEVERAL: DType = np.dtype("V0")


class Emitter(Protocol):
    """What a node needs of its `Builder`."""

    def apply(self, opcode: str, *operands: Operand) -> Node: ...
    def convert(self, x: Node, dtype: DType) -> Node: ...
    def bitcast(self, x: Node, dtype: DType) -> Node: ...
    def shift(self, opcode: str, x: Node, count: int) -> Node: ...
    def parts(self, x: Node, dtype: DType | None = None) -> tuple[Node, ...]: ...


def _binary(opcode: str, for_bools: str = "", *, swapped: bool = False) -> Callable[..., Node]:
    def method(self: Node, other: Operand) -> Node:
        chosen = for_bools if for_bools and self.dtype == dt.bool_ else opcode
        emitter: Emitter = self.builder
        return emitter.apply(chosen, *((other, self) if swapped else (self, other)))

    return method


@dataclass(eq=False, slots=True, repr=False)
class Node:
    """An instruction and its value. `==` builds a comparison, so compare nodes with `is`."""

    #: The `Builder` that made it.
    builder: Any
    opcode: str
    dtype: DType
    operands: tuple[Node, ...] = ()
    attribute: Any = None
    #: The body of `if_any`, `loop` or `while_any`.
    block: Block | None = None
    results: tuple[Node, ...] = ()

    __array_ufunc__ = None
    __hash__ = object.__hash__
    __add__, __radd__ = _binary("add"), _binary("add", swapped=True)
    __sub__, __rsub__ = _binary("subtract"), _binary("subtract", swapped=True)
    __mul__, __rmul__ = _binary("multiply"), _binary("multiply", swapped=True)
    __truediv__, __rtruediv__ = _binary("divide"), _binary("divide", swapped=True)
    __and__ = __rand__ = _binary("bitwise_and", "logical_and")
    __or__ = __ror__ = _binary("bitwise_or", "logical_or")
    __xor__ = __rxor__ = _binary("bitwise_xor", "logical_xor")
    __lt__, __le__ = _binary("less"), _binary("less_equal")
    __gt__, __ge__ = _binary("greater"), _binary("greater_equal")
    __eq__, __ne__ = _binary("equal"), _binary("not_equal")  # type: ignore[assignment]

    @property
    def _emitter(self) -> Emitter:
        return self.builder  # type: ignore[no-any-return]

    @property
    def number(self) -> Any:
        """The NumPy scalar of a constant, and otherwise None."""
        return self.attribute if self.opcode == "constant" else None

    @property
    def parts(self) -> tuple[Node, ...]:
        """The real and imaginary parts, or the words of a split dtype with the lowest first."""
        return self._emitter.parts(self)

    def __neg__(self) -> Node:
        return self._emitter.apply("negative", self)

    def __abs__(self) -> Node:
        return self._emitter.apply("abs", self)

    def __invert__(self) -> Node:
        opcode = "logical_not" if self.dtype == dt.bool_ else "bitwise_invert"
        return self._emitter.apply(opcode, self)

    def __lshift__(self, count: Node | int) -> Node:
        if isinstance(count, Node):
            return self._emitter.apply("bitwise_left_shift", self, count)
        return self._emitter.shift("shift_left", self, count)

    def __rshift__(self, count: Node | int) -> Node:
        if isinstance(count, Node):
            return self._emitter.apply("bitwise_right_shift", self, count)
        return self._emitter.shift("shift_right", self, count)

    def shift_right_logical(self, count: int) -> Node:
        return self._emitter.shift("shift_right_logical", self, count)

    def convert(self, dtype: DType) -> Node:
        return self._emitter.convert(self, dtype)

    def bitcast(self, dtype: DType) -> Node:
        return self._emitter.bitcast(self, dtype)

    def __bool__(self) -> bool:
        raise TypeError("a node has a value in each lane: use `where` or `if_any`, not `if`")

    def __repr__(self) -> str:
        return f"<{self.opcode} {self.dtype}>"


@dataclass(eq=False, frozen=True, slots=True)
class Block:
    """Instructions in order. They may use the nodes of the blocks around them."""

    parameters: tuple[Node, ...]
    nodes: tuple[Node, ...]
    results: tuple[Node, ...]


@dataclass(eq=False, frozen=True, slots=True)
class Routine(Block):
    """A block that uses nothing from outside. Different routines may have the same name."""

    name: str


class Table(NamedTuple):
    """A few constants, in a form that can be a key."""

    dtype: DType
    data: bytes

    @property
    def values(self) -> NDArray[Any]:
        return np.frombuffer(self.data, self.dtype)


def live(nodes: Sequence[Node], roots: Iterable[Node]) -> tuple[Node, ...]:
    """Those of `nodes` that the roots depend on, in order. A live node keeps all its `results`."""
    needed = set(roots)
    for node in reversed(nodes):
        if node in needed:
            needed.update(uses(node) if node.block else node.operands, node.results)
    return tuple([node for node in nodes if node in needed])


def uses(node: Node) -> Iterator[Node]:
    """Its operands, and every node that its block refers to."""
    yield from node.operands
    if node.block:
        yield from node.block.results
        for inner in node.block.nodes:
            yield from uses(inner)


def walk(nodes: Iterable[Node]) -> Iterator[Node]:
    """The nodes and those of their blocks, but not those of the routines that they call."""
    for node in nodes:
        yield node
        if node.block:
            yield from walk(node.block.nodes)


def routines_of(nodes: Iterable[Node]) -> list[Routine]:
    """All that the nodes call or reduce with, each once, and callees before their callers."""
    found: dict[Routine, None] = {}

    def visit(nodes: Iterable[Node]) -> None:
        for node in walk(nodes):
            if type(node.attribute) is Routine and node.attribute not in found:
                visit(node.attribute.nodes)
                found[node.attribute] = None

    visit(nodes)
    return list(found)
