"""The instructions of one thread, in SSA form, with common subexpressions eliminated."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from aclnn_array.backend.dtypes import DType
from aclnn_array.backend.shapes import Shape
from aclnn_array_cupy._fusion.buffers import Buffers, Pointer, ScalarParameter
from aclnn_array_cupy._fusion.formulas import Formula
from aclnn_array_cupy._fusion.index_spaces import IndexSpace, Limits
from aclnn_array_cupy._fusion.indices import Index, Point, linear
from aclnn_array_cupy._fusion.values import Value, View
from aclnn_array_cupy._programs import c_type

if TYPE_CHECKING:
    from aclnn_array_cupy._fusion.dataflow import Store


class CannotFuseError(Exception):
    """These stores cannot be one kernel."""


class Access(NamedTuple):
    pointer: Pointer
    at: Index

    @property
    def span(self) -> tuple[int, int]:
        """The bytes that it reaches over all threads, counted like `Ref.span`."""
        shift, width = self.pointer.shift, self.pointer.dtype.itemsize
        return shift + self.at.low * width, shift + (self.at.high + 1) * width


class Total(NamedTuple):
    """The result of a reduction's loop. `turn` is the term that one iteration contributes."""

    functor: str
    turn: Instruction


@dataclass(eq=False, slots=True)
class Instruction:
    """Defines one C++ variable."""

    number: int
    type: str
    #: C++ with a {} for each operand, a load, a parameter, or the result of the loop.
    source: str | Access | ScalarParameter | Total
    operands: tuple[Instruction | Index, ...]
    #: It can only be computed after the reduction loop.
    needs_total: bool


class Write(NamedTuple):
    value: Instruction
    condition: Instruction | None


def _literal(number: Any) -> str:
    dtype = number.dtype
    if dtype.kind == "c":
        return f"{c_type(dtype)}{{{{{_literal(number.real)}, {_literal(number.imag)}}}}}"
    return f"from_bits<{c_type(dtype)}>({int(number.view(f'u{dtype.itemsize}')):#x}ull)"


class Body:
    """The instructions for some stores. Threads share the `kept` axes, and loop over the `reduced`.

    A kernel does all its loads before its writes, so a written value is forwarded to later loads.
    """

    def __init__(
        self,
        buffers: Buffers,
        stores: Sequence[Store],
        kept: IndexSpace,
        reduced: IndexSpace | None = None,
        max_cost: float = np.inf,
    ) -> None:
        self.buffers, self.stores, self.kept, self.reduced = buffers, stores, kept, reduced
        self.cost, self._max_cost = 0, max_cost
        #: The calls of each formula, except those with a constant operand, which may simplify.
        self.formulas: dict[Formula, set[Instruction]] = {}
        self.libraries: set[str] = set()
        self.instructions: dict[Any, Instruction] = {}
        self.elements: dict[tuple[Value, Point], Instruction] = {}
        #: The whole matrix behind the elements of an inverse, for each place in its batch.
        self.inverses: dict[tuple[Value, Point], Instruction] = {}
        self.writes: dict[Access, Write] = {}
        #: What each store writes.
        self.targets: list[set[Access]] = []
        #: Each flag that the thread may set, with the condition for setting it.
        self.flag_writes: list[tuple[Access, Instruction]] = []
        self._own = {store.source.value for store in stores if not store.step}
        points = list(kept.points())
        for store in stores:
            writes = {}
            for point, limits in points:
                at = point[: len(store.target.shape)]
                value = self.convert(self.read(store.source, at), store.target.dtype)
                access, in_bounds = self._access(store.target, at), self.within(limits)
                if not store.sets_flag:
                    writes[access] = Write(value, in_bounds)
                else:
                    if in_bounds:
                        value = self.compute("bool", "{} && {}", value, in_bounds)
                    self.flag_writes.append((access, value))
            self.writes |= writes
            self.targets.append(set(writes))

    def _emit(self, kind: str, source: Any, operands: Any = (), cost: int = 1) -> Instruction:
        key = (kind, source, operands)
        if key not in self.instructions:
            after_loop = type(source) is Total or any(
                type(x) is Instruction and x.needs_total for x in operands
            )
            self.instructions[key] = Instruction(
                len(self.instructions), kind, source, operands, after_loop
            )
            self.cost += cost
            if self.cost > self._max_cost:
                raise CannotFuseError
        return self.instructions[key]

    def compute(
        self, kind: str, text: str, *operands: Instruction | Index, cost: int = 1
    ) -> Instruction:
        return self._emit(kind, text, operands, cost)

    def literal(self, number: Any) -> Instruction:
        return self.compute(c_type(number.dtype), _literal(number), cost=0)

    def fed(self, buffer: int, dtype: DType) -> Instruction:
        return self._emit(c_type(dtype), ScalarParameter(buffer, dtype))

    def convert(self, x: Instruction, dtype: DType) -> Instruction:
        kind = c_type(dtype)
        return x if x.type == kind else self.compute(kind, f"convert<{kind}>({{}})", x, cost=0)

    def apply(
        self, formula: Formula, operands: Sequence[Instruction], cost: int, *, has_constant: bool
    ) -> Instruction:
        self.libraries.add(formula.row.library)
        text = f"{formula.name}({', '.join(['{}'] * len(operands))})"
        result = self.compute(c_type(formula.result), text, *operands, cost=cost)
        self.formulas.setdefault(formula, set()).update([result] * (not has_constant))
        return result

    def within(self, limits: Limits) -> Instruction | None:
        """Whether all the limits hold. None if they always do."""
        tests = [("{} >= 0", index) for index, _ in limits if index.low < 0]
        tests += [(f"{{}} < {end}", index) for index, end in limits if index.high >= end]
        text = " && ".join(test for test, _ in tests)
        return self.compute("bool", text, *(index for _, index in tests)) if tests else None

    def _access(self, view: View, at: Point) -> Access:
        assert view.value.buffer is not None
        pointer = self.buffers.pointer(view.value.buffer, view.dtype, view.start)
        first = (view.start - pointer.shift) // view.dtype.itemsize
        return Access(pointer, linear(first, at, view.strides))

    def read(self, view: View, at: Point) -> Instruction:
        value = view.value
        if value.buffer is not None and (value not in self._own or view.dtype != value.dtype):
            access = self._access(view, at)
            written = self.writes.get(access)
            return written.value if written else self._emit(c_type(view.dtype), access)
        key = (value, view.locate(at))
        if key not in self.elements:
            if self._max_cost < np.inf and any(index.is_unwieldy for index in key[1]):
                raise CannotFuseError
            self.elements[key] = value.element(self, key[1])
        return self.elements[key]

    def combine(self, functor: str, first: Instruction, second: Instruction) -> Instruction:
        return self.compute(first.type, f"{functor}::combine({{}}, {{}})", first, second)

    def total(
        self, functor: str, shape: Shape, term: Callable[[Point], Instruction]
    ) -> Instruction:
        """A kernel has one loop, which all its totals share."""
        self.reduced = self.reduced or IndexSpace.plain("k", shape)
        if self.reduced.shape != shape:
            raise CannotFuseError
        (first, _), *others = self.reduced.points()
        turn = term(first)
        for point, limits in others:
            more, in_bounds = self.combine(functor, turn, term(point)), self.within(limits)
            turn = (
                self.compute(turn.type, "{} ? {} : {}", in_bounds, more, turn)
                if in_bounds
                else more
            )
        if turn.needs_total:
            raise CannotFuseError
        return self._emit(turn.type, Total(functor, turn))

    @property
    def loads(self) -> list[Access]:
        return [x.source for x in self.instructions.values() if type(x.source) is Access]

    @property
    def written(self) -> list[Access]:
        return [*self.writes, *(flag for flag, _ in self.flag_writes)]

    @property
    def indices(self) -> list[Index]:
        used = [x for y in self.instructions.values() for x in y.operands if type(x) is Index]
        return [*used, *(access.at for access in (*self.loads, *self.writes))]

    def has_race(self) -> bool:
        """Whether a thread might touch what another one writes."""
        accesses = [*self.loads, *self.writes]
        for own in filter(None, self.targets):
            pointer = next(iter(own)).pointer
            lows, highs = zip(*(access.span for access in own), strict=True)
            for access in accesses:
                if access.pointer.buffer == pointer.buffer and access not in own:
                    low, high = access.span
                    # A second pointer to written memory would break the promise of `__restrict__`.
                    if access.pointer != pointer or (low < max(highs) and min(lows) < high):
                        return True
        flags = {flag.pointer.buffer for flag, _ in self.flag_writes}
        return any(access.pointer.buffer in flags for access in accesses)

    def recomputes_a_stored_value(self) -> bool:
        """Whether a thread needs elements of the kernel's results that other threads compute."""
        counts = Counter(value for value, _ in self.elements)
        pairs = zip(self.stores, self.targets, strict=True)
        return any(not s.step and counts[s.source.value] > len(own) for s, own in pairs)

    def is_sound(self) -> bool:
        return not self.recomputes_a_stored_value() and not self.has_race()


def needed_for(results: Iterable[Instruction]) -> list[Instruction]:
    """The results and all that they depend on, in order, but not the loop behind a `Total`."""
    found = set(results)
    waiting = list(found)
    while waiting:
        new = {x for x in waiting.pop().operands if type(x) is Instruction} - found
        found |= new
        waiting += new
    return sorted(found, key=lambda instruction: instruction.number)
