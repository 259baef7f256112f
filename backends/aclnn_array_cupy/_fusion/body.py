"""What one thread does, as single numbers. Whatever is asked for twice is computed once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from aclnn_array._core.dtypes import DType
from aclnn_array._core.shapes import Shape
from aclnn_array_cupy._fusion.buffers import Buffers, Number, Pointer
from aclnn_array_cupy._fusion.formulas import Formula
from aclnn_array_cupy._fusion.indices import Index, Point, linear
from aclnn_array_cupy._fusion.sweeps import Limits, Sweep
from aclnn_array_cupy._fusion.values import Value, View
from aclnn_array_cupy._programs import c_type

if TYPE_CHECKING:
    from aclnn_array_cupy._fusion.dataflow import Store


class UnfitError(Exception):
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
    """The loop's result for one fold. `turn` is what a turn of the loop adds to it."""

    fold: str
    turn: Scalar


@dataclass(eq=False, slots=True)
class Scalar:
    number: int
    type: str
    #: C++ with a {} for each operand, or where it comes from.
    source: str | Access | Number | Total
    operands: tuple[Scalar | Index, ...]
    needs_total: bool


class Write(NamedTuple):
    scalar: Scalar
    condition: Scalar | None


def _literal(number: Any) -> str:
    dtype = number.dtype
    if dtype.kind == "c":
        return f"{c_type(dtype)}{{{{{_literal(number.real)}, {_literal(number.imag)}}}}}"
    return f"from_bits<{c_type(dtype)}>({int(number.view(f'u{dtype.itemsize}')):#x}ull)"


class Body:
    """All loads come before all writes, so a load of what was written takes the written number."""

    def __init__(
        self,
        buffers: Buffers,
        stores: Sequence[Store],
        kept: Sweep,
        folded: Sweep | None = None,
        max_weight: float = np.inf,
    ) -> None:
        self.buffers, self.stores, self.kept, self.folded = buffers, stores, kept, folded
        self.weight, self._max_weight = 0, max_weight
        #: The calls of each, but for those that a constant operand may shorten.
        self.formulas: dict[Formula, set[Scalar]] = {}
        self.libraries: set[str] = set()
        self.scalars: dict[Any, Scalar] = {}
        self.elements: dict[tuple[Value, Point], Scalar] = {}
        #: The whole matrix behind the elements of an inverse, for each place in its batch.
        self.inverses: dict[tuple[Value, Point], Scalar] = {}
        self.writes: dict[Access, Write] = {}
        #: What each store writes.
        self.targets: list[set[Access]] = []
        #: Each flag that it may raise, and when it does.
        self.raised: list[tuple[Access, Scalar]] = []
        self._own = {store.source.value for store in stores if not store.step}
        points = list(kept.points())
        for store in stores:
            writes = {}
            for point, limits in points:
                at = point[: len(store.target.shape)]
                scalar = self.convert(self.read(store.source, at), store.target.dtype)
                access, real = self._access(store.target, at), self.within(limits)
                if not store.raises:
                    writes[access] = Write(scalar, real)
                else:
                    scalar = self.compute("bool", "{} && {}", scalar, real) if real else scalar
                    self.raised.append((access, scalar))
            self.writes |= writes
            self.targets.append(set(writes))

    def _scalar(self, kind: str, source: Any, operands: Any = (), weight: int = 1) -> Scalar:
        key = (kind, source, operands)
        if key not in self.scalars:
            late = type(source) is Total or any(
                type(x) is Scalar and x.needs_total for x in operands
            )
            self.scalars[key] = Scalar(len(self.scalars), kind, source, operands, late)
            self.weight += weight
            if self.weight > self._max_weight:
                raise UnfitError
        return self.scalars[key]

    def compute(self, kind: str, text: str, *operands: Scalar | Index, weight: int = 1) -> Scalar:
        return self._scalar(kind, text, operands, weight)

    def literal(self, number: Any) -> Scalar:
        return self.compute(c_type(number.dtype), _literal(number), weight=0)

    def fed(self, buffer: int, dtype: DType) -> Scalar:
        return self._scalar(c_type(dtype), Number(buffer, dtype))

    def convert(self, x: Scalar, dtype: DType) -> Scalar:
        kind = c_type(dtype)
        return x if x.type == kind else self.compute(kind, f"convert<{kind}>({{}})", x, weight=0)

    def apply(
        self, formula: Formula, operands: Sequence[Scalar], weight: int, *, has_constant: bool
    ) -> Scalar:
        self.libraries.add(formula.library)
        text = f"{formula.name}({', '.join(['{}'] * len(operands))})"
        result = self.compute(c_type(formula.result), text, *operands, weight=weight)
        self.formulas.setdefault(formula, set()).update([result] * (not has_constant))
        return result

    def within(self, limits: Limits) -> Scalar | None:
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

    def read(self, view: View, at: Point) -> Scalar:
        value = view.value
        if value.buffer is not None and (value not in self._own or view.dtype != value.dtype):
            access = self._access(view, at)
            written = self.writes.get(access)
            return written.scalar if written else self._scalar(c_type(view.dtype), access)
        key = (value, view.locate(at))
        if key not in self.elements:
            if self._max_weight < np.inf and any(index.is_unwieldy for index in key[1]):
                raise UnfitError
            self.elements[key] = value.element(self, key[1])
        return self.elements[key]

    def combine(self, fold: str, first: Scalar, second: Scalar) -> Scalar:
        return self.compute(first.type, f"{fold}::combine({{}}, {{}})", first, second)

    def total(self, fold: str, shape: Shape, term: Callable[[Point], Scalar]) -> Scalar:
        """A kernel has one loop, which all its totals share."""
        self.folded = self.folded or Sweep.plain("k", shape)
        if self.folded.shape != shape:
            raise UnfitError
        (first, _), *others = self.folded.points()
        turn = term(first)
        for point, limits in others:
            more, real = self.combine(fold, turn, term(point)), self.within(limits)
            turn = self.compute(turn.type, "{} ? {} : {}", real, more, turn) if real else more
        if turn.needs_total:
            raise UnfitError
        return self._scalar(turn.type, Total(fold, turn))

    @property
    def loads(self) -> list[Access]:
        return [x.source for x in self.scalars.values() if type(x.source) is Access]

    @property
    def written(self) -> list[Access]:
        return [*self.writes, *(flag for flag, _ in self.raised)]

    @property
    def indices(self) -> list[Index]:
        used = [x for scalar in self.scalars.values() for x in scalar.operands if type(x) is Index]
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
        flags = {flag.pointer.buffer for flag, _ in self.raised}
        return any(access.pointer.buffer in flags for access in accesses)

    def recomputes_a_stored_value(self) -> bool:
        """Whether it needs elements of its own results that belong to other threads."""
        counts = Counter(value for value, _ in self.elements)
        pairs = zip(self.stores, self.targets, strict=True)
        return any(not s.step and counts[s.source.value] > len(own) for s, own in pairs)

    def is_sound(self) -> bool:
        return not self.recomputes_a_stored_value() and not self.has_race()


def needed_for(results: Iterable[Scalar]) -> list[Scalar]:
    """In an order that computes them. The loop behind a total is left out."""
    found = set(results)
    waiting = list(found)
    while waiting:
        new = {x for x in waiting.pop().operands if type(x) is Scalar} - found
        found |= new
        waiting += new
    return sorted(found, key=lambda scalar: scalar.number)
