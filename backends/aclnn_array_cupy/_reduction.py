"""Our reduction kernel: how the work is shared among threads, and its one or two launches."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from aclnn_array import Device
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend import layout_of, new_array
from aclnn_array.backend.dtypes import DType
from aclnn_array.backend.movement import from_host, read
from aclnn_array.backend.shapes import row_major
from aclnn_array_cupy._card import Card, address, card_on
from aclnn_array_cupy._programs import (
    LARGE,
    PACK_BYTES,
    THREADS,
    WARP,
    Program,
    accumulating,
    ceil_div,
    launcher,
    passes_check,
    power_of_two_within,
    resident_threads,
)
from aclnn_array_cupy._walk import Indexing, Walk

# The fewest loads for each thread that pay for starting it, and for a second launch.
_LOADS_PER_THREAD, _LOADS_PER_PART = 4, 16
LARGEST_TOTAL_BYTES = 32
# Each output of a pack costs a thread a total in its registers.
_MAX_OUTPUTS_PER_LOAD = 4
# A row that may start anywhere needs this many packs to pay for reading its edges apart.
_PACKS_PER_RAGGED_ROW = 32


class Axis(NamedTuple):
    length: int
    stride: int


class Division(NamedTuple):
    """The `reduced` axes of an array give one result for each index of the `kept` ones."""

    kept: Sequence[Axis]
    reduced: Sequence[Axis]

    @property
    def terms(self) -> int:
        return math.prod(axis.length for axis in self.reduced)


class Reduction(NamedTuple):
    """What a reduction computes, and in which dtypes."""

    #: The C++ functor of kernels/folds.cu.
    name: str
    #: The operand's dtype in memory, and the one that the call casts it to.
    element: DType
    taken: DType
    result: DType
    divisor: float = 1.0

    @property
    def working(self) -> DType:
        is_total = self.name in ("Sum", "Subtotal", "Product")
        return accumulating(self.taken) if is_total else dt.widened(self.taken)

    @property
    def has_positions(self) -> bool:
        return self.name.startswith(("Arg", "First"))


def _walk(axes: Sequence[Axis], *, numbered: bool) -> Walk:
    """Through memory. If `numbered`, its second row counts the elements in row-major order."""
    shape = tuple(axis.length for axis in axes)
    numbers = row_major(shape) if numbered else [0] * len(shape)
    return Walk.by_memory(shape, [axis.stride for axis in axes], numbers)


class _Stage(NamedTuple):
    """One launch. The walks go by loads, each of `terms` terms of `outputs` outputs."""

    kept: Walk
    reduced: Walk
    terms: int = 1
    outputs: int = 1
    #: The terms of a row that are outside its packs.
    edge: int = 0

    @classmethod
    def of(cls, work: Division, *, has_positions: bool = False) -> _Stage:
        return cls(_walk(work.kept, numbered=True), _walk(work.reduced, numbered=has_positions))

    @property
    def is_across(self) -> bool:
        """Whether neighbours in memory belong to different outputs."""
        if self.terms > 1 or self.outputs > 1:
            return self.outputs > 1
        kept, reduced = (abs(walk.strides[0][-1]) or math.inf for walk in (self.kept, self.reduced))
        return kept < reduced

    def in_packs(self, start: int, itemsize: int) -> _Stage:
        """With the widest loads that an array at the address `start` allows."""
        kept, reduced, width = self.kept, self.reduced, PACK_BYTES // itemsize

        def is_aligned(inner: Walk, outer: Walk) -> bool:
            is_even = not any(stride % width for stride in outer.strides[0])
            return is_even and inner.has_whole_packs(0, width) and not start % (width * itemsize)

        if self.is_across:
            width = min(width, _MAX_OUTPUTS_PER_LOAD)
            while width > 1 and not is_aligned(kept, reduced):
                width //= 2
            return self._replace(kept=kept.in_packs(width), outputs=width)
        if is_aligned(reduced, kept):
            return self._replace(reduced=reduced.in_packs(width), terms=width)
        length = reduced.shape[-1]
        packs = (length - width + 1) // width
        if reduced.strides[0][-1] != 1 or packs < _PACKS_PER_RAGGED_ROW:
            return self
        return _Stage(kept, reduced.in_packs(width, packs), width, edge=length - packs * width)

    def block(self, card: Card) -> tuple[int, int]:
        """The columns and lanes of a block: as many lanes as fill the card, and have work."""
        wanted = resident_threads(card) // self.kept.size
        most = max(1, self.reduced.size // _LOADS_PER_THREAD)
        if not self.is_across:
            lanes = power_of_two_within(min(THREADS, most, max(WARP, wanted)))
            return THREADS // lanes, lanes
        row = self.kept.shape[-1]
        if 2 * row <= THREADS and most >= THREADS // row:  # Whole rows, so with no gaps.
            return row, THREADS // row
        lanes = power_of_two_within(min(THREADS // WARP, most, wanted))
        return THREADS // lanes, lanes

    def parts(self, card: Card) -> int:
        """Into how many blocks' work each output must be split to fill the card."""
        columns, lanes = self.block(card)
        room = resident_threads(card) // THREADS // ceil_div(self.kept.size, columns)
        return max(1, min(room, self.reduced.size // (lanes * _LOADS_PER_PART)))

    def launch_shape(self, card: Card, indexing: Indexing, parts: int) -> tuple[int, Any]:
        """The blocks, and a `Division` of kernels/reduce.cu."""
        kept, reduced, across = self.kept, self.reduced, self.is_across
        columns, lanes = self.block(card)
        blocks = ceil_div(kept.size, columns)
        step = (
            kept.strides[1][-1] // self.outputs if across else reduced.strides[1][-1] // self.terms
        )
        divisors = (self.edge or 1, columns if across else lanes, blocks)
        return blocks * parts, indexing.struct(
            (kept.size, reduced.size, parts, columns, lanes, across, step),
            self.edge * reduced.size // reduced.shape[-1],
            *map(indexing.divisor, divisors),
            *(kept, reduced),
        )


def _launcher(
    card: Card, name: str, reduction: Reduction, first: _Stage, indexing: Indexing, splits: bool
) -> Callable[..., Any]:
    program = Program.of(
        *("walk", "folds", "reduce"),
        FOLD=reduction.name,
        Element=reduction.element,
        Taken=reduction.taken,
        Working=reduction.working,
        Result=reduction.result,
        THREADS=THREADS,
        TERMS=first.terms,
        OUTPUTS=first.outputs,
        **indexing.macros,
    )

    def stage(entry: str, own: _Stage, parts: int) -> Callable[..., None]:
        blocks, division = own.launch_shape(card, indexing, parts)
        return launcher(card, name, program, entry, blocks, float(reduction.divisor), division)

    outputs, parts = first.kept.size * first.outputs, first.parts(card) if splits else 1
    reduce, reserve = stage("reduce", first, parts), card.reserve
    nbytes, no_centres = outputs * reduction.result.itemsize, card.constant(0)

    def whole(start: int, centres: Any = no_centres) -> Any:
        results = reserve(nbytes)
        reduce(results.ptr, start, centres)
        return results

    if parts == 1:
        return whole
    join = stage("reduce_parts", _Stage.of(Division([Axis(outputs, parts)], [Axis(parts, 1)])), 1)

    def in_parts(start: int, centres: Any = no_centres) -> Any:
        results, totals = reserve(nbytes), reserve(parts * outputs * LARGEST_TOTAL_BYTES)
        reduce(totals.ptr, start, centres)
        join(results.ptr, totals.ptr)
        return results

    return in_parts


def reducer(
    device: Device, name: str, reduction: Reduction, work: Division, *, splits: bool = True
) -> Callable[..., Any]:
    """A function from the address of an array, and of its means for a variance, to a new buffer."""
    stage = _Stage.of(work, has_positions=reduction.has_positions)
    indexing = Indexing.of(stage.kept, stage.reduced)

    def launcher_for(own: _Stage) -> Callable[..., Any]:
        return _launcher(card_on(device), name, reduction, own, indexing, splits)

    if stage.kept.size * stage.reduced.size < LARGE or not passes_check(
        device, "reduction by packs", partial(_packs_are_right, device)
    ):
        return launcher_for(stage)
    for_alignment = cache(
        lambda rest: launcher_for(stage.in_packs(rest, reduction.element.itemsize))
    )
    return lambda start, *centres: for_alignment(start % PACK_BYTES)(start, *centres)


def _packs_are_right(device: Device) -> bool:
    values = np.arange(300 * 140, dtype=np.float32).reshape(300, 140) % 97
    x, reduction = from_host(values, device), Reduction("Sum", dt.float32, dt.float32, dt.float32)
    rows, columns = Axis(300, 140), Axis(140, 1)
    for shift, work, expected in [
        (0, Division([columns], [rows]), values.sum(0)),
        (1, Division([], [rows, Axis(137, 1)]), values[:, 1:138].sum()),
    ]:
        start = address(x) + shift * x.itemsize
        stage = _Stage.of(work).in_packs(start, x.itemsize)
        indexing, card = Indexing.of(stage.kept, stage.reduced), card_on(device)
        totals = card.entered(_launcher(card, "cuda.sum", reduction, stage, indexing, True))(start)
        layout = layout_of(device, dt.float32, expected.shape)
        if not np.array_equal(read(new_array(totals, layout)), expected):
            return False
    return True
