"""What a launch should give: its IR in NumPy, with a reduction's terms in the kernel's own order.

Nearly every instruction has one right answer. Where the chip has a choice, the IR is run again with
other choices, and a result may be as far off as those make it.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.dtypes import DType
from aclnn_array.backend.fusion import Node, evaluate, execute
from aclnn_array_ascend._codegen.arrangement import Arrangement
from aclnn_array_ascend._codegen.generation import Generated
from aclnn_array_ascend._codegen.windows import Staging, Window
from aclnn_array_ascend._codegen.work import Total

Values: TypeAlias = NDArray[Any]
_ROUGH = ("quick_divide", "quick_sqrt")
_EITHER = ("quick_min", "quick_max", "minimum", "maximum")
# The directions in which rough results are moved by one place. 0 picks one for each lane.
_LEANINGS = (1, -1, 0, 0)
# Up to this many rough steps, every combination of their errors is tried.
_FEW_STEPS = 3
# With more, the runs only estimate how far a result can move, and may miss a rounding that flips.
_SPREADS, _EPSILONS = 8, 16
# A later cancellation magnifies such a flip. This share of the results may show one, if it is no
# more than this part of a typical result.
_OUTLIERS, _OUTLIER_ERROR = 0.02, 2.0**-10
# An integer, such as a word of a float64, has no such allowance, and may change only for a rare
# set of choices. So up to this many more sets are drawn before a kernel fails.
_FURTHER_RUNS = 200
# That is not worth its time if the first runs leave nearly all of many lanes unexplained.
_FEW_LANES, _NEARLY_ALL = 8, 0.9


def as_word(values: Values) -> Values:
    """As a lane holds them."""
    if dt.kind(values.dtype) == "f":
        return values.astype(np.float32).view(np.int32)
    return values.astype(np.int32) * np.int32(-1 if values.dtype == bool else 1)


def _from_word(words: Values, dtype: DType) -> Values:
    if words.dtype == dtype:
        return words
    return (words.view(np.float32) if dt.kind(dtype) == "f" else words).astype(dtype)


class Reference:
    def __init__(
        self, arrangement: Arrangement, trial: Generated, loaded: Sequence[Values]
    ) -> None:
        self._arrangement, self._work, self._trial = arrangement, arrangement.work, trial
        early, late, _ = arrangement.stagings
        self._early = dict(zip(early, loaded, strict=False))
        self._late = dict(zip(late, loaded[len(early) :], strict=True))
        self._random = np.random.default_rng(0)
        self._leaning: int | None = None
        self._moves: Iterator[int] = iter(())
        self._rough_steps = 0

    def _whole_numbers(self, floats: Values) -> Values:
        """As the chip casts them (K28). NumPy's answer out of range depends on the host."""
        wide = floats.astype(np.float64)
        whole = np.clip(np.nan_to_num(wide), -(2**31), 2**31 - 1).astype(np.int32)
        if self._leaning is None:
            return np.asarray(whole)
        return np.where(abs(wide) < 2.0**31, whole, self._random.integers(-99, 99, whole.shape))

    def _evaluate(self, node: Node, *operands: Values) -> Values:
        is_cast = node.opcode == "convert" and node.dtype.kind in "iu"
        if is_cast and dt.kind(operands[0].dtype) == "f":
            return self._whole_numbers(operands[0]).astype(node.dtype)
        if self._leaning is None:
            self._rough_steps += node.opcode in _ROUGH
            return evaluate(node, *operands)
        result = evaluate(node, *(operands[::-1] if node.opcode in _EITHER else operands))
        if node.dtype != dt.float32 or node.opcode in ("constant", "bitcast", "where"):
            return result
        sign = self._leaning or self._random.choice([-1, 1], result.shape)
        if node.opcode in _ROUGH and np.any(move := next(self._moves, sign)):
            moved = np.nextafter(result, np.float32(np.inf) * np.float32(move))
            result = np.where(np.isfinite(result) & (result != 0), moved, result)
        return np.where(np.isnan(result), np.copysign(np.float32(np.nan), np.float32(sign)), result)

    def _run(
        self,
        nodes: Sequence[Node],
        places: Mapping[Window, tuple[Staging, int]],
        loaded: Mapping[Staging, Values],
        values: dict[Node, Values],
    ) -> dict[Node, Values]:
        work, grid = self._work, np.indices(self._trial.sizes, sparse=True)
        for node in nodes:
            if node in work.loads:
                staging, element = places[work.loads[node]]
                values[node] = _from_word(loaded[staging][..., element], node.dtype)
            elif node in work.positions:
                real, start = work.positions[node]
                steps = self._trial.steps[self._arrangement.steps.index(real)]
                moves = (step * along for step, along in zip(steps, grid, strict=True) if step)
                values[node] = np.asarray(sum(moves, start)).astype(node.dtype)
        execute([x for x in nodes if x not in values], values, self._evaluate)
        return values

    def _combine(self, total: Total, first: list[Values], second: list[Values]) -> list[Values]:
        routine = total.combine
        values = dict(zip(routine.parameters, [*first, *second], strict=True))
        execute(routine.nodes, values, self._evaluate)
        return [np.broadcast_to(values[x], first[0].shape) for x in routine.results]

    def _total(self, total: Total, values: dict[Node, Values]) -> list[Values]:
        kept, sizes, tile = self._work.kept, self._trial.sizes, self._trial.tiling.tile
        terms = [
            np.broadcast_to(values[x], (*sizes[: kept - 1], 1, *sizes[kept:])) for x in total.terms
        ]
        turns = [
            *product(
                *(range(0, n, step) for n, step in zip(sizes[kept:], tile[kept:], strict=True))
            )
        ]
        lanes = [np.full((*sizes[:kept], *tile[kept:]), x.number) for x in total.identities]
        for number, starts in enumerate(turns):
            part = ((number + 1) * sizes[kept - 1] - 1) // len(turns)
            spans: Any = (..., *map(slice, starts, np.add(starts, tile[kept:])))
            some = [x[spans] for x in terms]
            used: Any = (..., slice(part, part + 1), *map(slice, some[0].shape[kept:]))
            for x, new in zip(
                lanes, self._combine(total, [x[used] for x in lanes], some), strict=True
            ):
                x[used] = new
        plane = self._arrangement.plane
        by_turns = plane.column is not None and plane.column >= kept
        for axis in (axis for axis in plane.axes if axis >= kept):
            while (length := lanes[0].shape[axis]) > 1:
                order = np.arange(length)
                halves = order.reshape(-1, 2).T if by_turns else order.reshape(2, -1)
                lanes = self._combine(total, *([x.take(h, axis) for x in lanes] for h in halves))
        return lanes

    def _results(self, leaning: int | None, moves: Sequence[int] = ()) -> list[Values]:
        """For each element that is stored. `moves` has the error of each rough step, in places."""
        self._leaning, self._moves = leaning, iter(moves)
        work, arrangement = self._work, self._arrangement
        terms = self._run(arrangement.term_nodes, arrangement.term_loads, self._early, {})
        if leaning is None and work.totals:  # Each term has rough steps of its own.
            self._rough_steps *= math.prod(self._trial.sizes[work.kept :])
        totals = {
            node: value
            for total in work.totals
            for node, value in zip(total.results, self._total(total, terms), strict=True)
        }
        values = self._run(arrangement.final_nodes, arrangement.final_loads, self._late, totals)
        return [values[work.stores[window]] for window in arrangement.stores]

    def _other_results(self, outputs: Sequence[_Output]) -> Iterator[list[Values]]:
        yield from map(self._results, _LEANINGS)
        if 1 < self._rough_steps <= _FEW_STEPS:
            for moves in product((1, -1, 0), repeat=self._rough_steps):
                yield self._results(0, moves)
        if self._rough_steps > _FEW_STEPS and any(x.may_need_rare_choices for x in outputs):
            yield from map(self._results, [0] * _FURTHER_RUNS)

    def objection(self, stored: Sequence[Values]) -> str | None:
        """Takes the elements of each stored window."""
        arrangement = self._arrangement
        memory = dict(zip(arrangement.stagings[-1], stored, strict=True))
        with np.errstate(all="ignore"):
            expected = self._results(None)
            is_estimate = self._rough_steps > _FEW_STEPS
            outputs = [
                _Output(_from_word(memory[staging][..., element], right.dtype), right, is_estimate)
                for (staging, element), right in zip(
                    arrangement.stores.values(), expected, strict=True
                )
            ]
            others = self._other_results(outputs)
            while any(x.objection() for x in outputs) and (other := next(others, None)):
                for output, values in zip(outputs, other, strict=True):
                    output.excuse(values)
            return next(filter(None, (x.objection() for x in outputs)), None)


def _differ(a: Values, b: Values) -> Values:
    return np.asarray((a != b) & ((a == a) | (b == b)))


class _Output:
    """The lanes of one result, and which of them no choice of the chip's has explained yet."""

    def __init__(self, got: Values, right: Values, is_estimate: bool) -> None:
        self._got, self._right = np.broadcast_arrays(got, right)
        self._is_float = dt.kind(right.dtype) == "f"
        self._is_estimate = is_estimate and self._is_float
        self.wrong = _differ(self._got, self._right)

    @property
    def may_need_rare_choices(self) -> bool:
        most = _FEW_LANES + _NEARLY_ALL * _differ(self._got, self._right).sum()
        return not self._is_float and bool(0 < self.wrong.sum() <= most)

    def _distance(self, values: Values) -> Values:
        gap = abs(values.astype(np.float64) - self._right.astype(np.float64))
        return np.where(_differ(values, self._right), np.where(np.isnan(gap), np.inf, gap), 0)

    def excuse(self, other: Values) -> None:
        """Allow what is no further off than the result of another choice."""
        allowed = self._distance(other)
        if not self._is_float:
            allowed = _SPREADS * allowed
        elif self._is_estimate:
            eps = float(dt.float_limits(self._right.dtype).eps)
            size = np.nan_to_num(abs(self._right.astype(np.float64)), posinf=0)
            allowed = _SPREADS * allowed + _EPSILONS * eps * size
        self.wrong = self.wrong & (self._distance(self._got) > allowed)

    def objection(self) -> str | None:
        wrong = self.wrong
        if self._is_estimate and wrong.any() and wrong.mean() <= _OUTLIERS:
            sizes = abs(self._right[np.isfinite(self._right)].astype(np.float64))
            typical = np.median(sizes) if sizes.size else 0
            wrong = wrong & (self._distance(self._got) > _OUTLIER_ERROR * typical)
        if not wrong.any():
            return None
        return f"it gave {self._got[wrong][0]} where the host gives {self._right[wrong][0]}"
