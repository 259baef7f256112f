"""Our reduction kernel: how the work is shared among threads, and its one or two launches."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from aclnn_array._core import dtypes as dt
from aclnn_array._core.dtypes import DType
from aclnn_array._core.shapes import merge_axes
from aclnn_array_cupy._card import Card
from aclnn_array_cupy._programs import (
    THREADS,
    WARP,
    Program,
    axes_for,
    ceil_div,
    launcher,
    resident_threads,
    struct,
    walk,
    widened,
)

# A thread is not worth starting for fewer terms than the first, nor a second launch the second.
_TERMS_PER_THREAD, _TERMS_PER_PART = 4, 32
LARGEST_TOTAL_BYTES = 32


class Axis(NamedTuple):
    length: int
    stride: int


class Division(NamedTuple):
    """The `folded` axes of an array give one result for each index of the `kept` ones."""

    kept: Sequence[Axis]
    folded: Sequence[Axis]

    @property
    def outputs(self) -> int:
        return math.prod(axis.length for axis in self.kept)

    @property
    def terms(self) -> int:
        return math.prod(axis.length for axis in self.folded)

    def lanes(self, card: Card) -> int:
        """The threads of one result: several if that reads memory in order, or fills the card."""

        def nearest(axes: Sequence[Axis]) -> float:
            return min((abs(a.stride) for a in axes if a.length > 1), default=math.inf)

        if nearest(self.kept) < nearest(self.folded) and self.outputs >= THREADS:
            wanted = 1
        else:
            wanted = max(WARP, resident_threads(card) // self.outputs)
        return 1 << max(1, min(THREADS, wanted, self.terms // _TERMS_PER_THREAD)).bit_length() - 1

    def walks(self) -> list[Any]:
        return [
            merge_axes(tuple(a.length for a in axes), [a.stride for a in axes]) for axes in self
        ]


class Fold(NamedTuple):
    """A fold of kernels/folds.cu, and the dtypes that it reads, takes them in, and gives."""

    name: str
    element: DType
    taken: DType
    result: DType
    divisor: float = 1.0

    @property
    def working(self) -> DType:
        # Unsigned integers wrap by definition, and so does the cast at the end.
        wraps = self.name in ("Sum", "Product") and self.taken.kind in "biu"
        return dt.uint64 if wraps else widened(self.taken)

    @property
    def has_positions(self) -> bool:
        return self.name.startswith(("Arg", "First"))

    def program(self, axes: int) -> Program:
        return Program.of(
            *("folds", "reduce"),
            FOLD=self.name,
            Element=self.element,
            Taken=self.taken,
            Working=self.working,
            Result=self.result,
            THREADS=THREADS,
            AXES=axes,
        )


def reducer(
    card: Card, name: str, fold: Fold, work: Division, *, splits: bool = True
) -> Callable[..., Any]:
    """Takes the address of an array, and of its centres if any, to a buffer of the results."""
    axes = axes_for(*(shape for shape, _ in work.walks()))
    program, outputs, nbytes = fold.program(axes), work.outputs, work.outputs * fold.result.itemsize

    def stage(entry: str, division: Division, parts: int) -> Callable[..., None]:
        lanes = division.lanes(card)
        fields = [outputs, division.terms, parts, lanes]
        fields += [n for shape, strides in division.walks() for n in walk(axes, shape, *strides)]
        blocks = ceil_div(outputs * parts, THREADS // lanes)
        return launcher(card, name, program, entry, blocks, fold.divisor, struct(fields))

    lanes = work.lanes(card)
    room = resident_threads(card) // (outputs * lanes) if splits else 1
    parts = max(1, min(room, work.terms // (lanes * _TERMS_PER_PART)))
    first = stage("reduce", work, parts)
    second = stage("reduce_parts", Division([Axis(outputs, 1)], [Axis(parts, outputs)]), 1)

    def run(start: int, centres: int = 0) -> Any:
        results = card.reserve(nbytes)
        if parts == 1:
            first(results.ptr, start, centres)
        else:
            totals = card.reserve(parts * outputs * LARGEST_TOTAL_BYTES)
            first(totals.ptr, start, centres)
            second(results.ptr, totals.ptr)
        return results

    return run
