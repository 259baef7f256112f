"""What a launch should give: its IR in NumPy, with a reduction's terms in the kernel's own order.

Nearly every instruction has one right answer. Where the chip has a choice, the IR is run again with
other choices, and a result may be as far off as those make it.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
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
# With several rough steps, those runs do not try every combination.
_SPREADS, _EPSILONS, _OUTLIERS = 8, 16, 0.02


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
        self._is_rough = False

    def _evaluate(self, node: Node, *operands: Values) -> Values:
        if self._leaning is None:
            return evaluate(node, *operands)
        result = evaluate(node, *(operands[::-1] if node.opcode in _EITHER else operands))
        if (
            node.opcode == "convert"
            and dt.kind(operands[0].dtype) == "f"
            and node.dtype.kind in "iu"
        ):
            fits = abs(operands[0].astype(np.float32)) < 2.0**31
            return np.where(fits, result, self._random.integers(-99, 99, result.shape)).astype(
                node.dtype
            )
        if node.dtype != dt.float32 or node.opcode in ("constant", "bitcast", "where"):
            return result
        sign = self._leaning or self._random.choice([-1, 1], result.shape)
        if node.opcode in _ROUGH:
            self._is_rough = True
            moved = np.nextafter(result, np.float32(np.inf) * np.float32(sign))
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

    def _results(self, leaning: int | None) -> list[Values]:
        """For each element that is stored."""
        self._leaning, work, arrangement = leaning, self._work, self._arrangement
        terms = self._run(arrangement.term_nodes, arrangement.term_loads, self._early, {})
        totals = {
            node: value
            for total in work.totals
            for node, value in zip(total.results, self._total(total, terms), strict=True)
        }
        values = self._run(arrangement.final_nodes, arrangement.final_loads, self._late, totals)
        return [values[work.stores[window]] for window in arrangement.stores]

    def objection(self, stored: Sequence[Values]) -> str | None:
        """Takes the elements of each stored window."""
        arrangement = self._arrangement
        memory = dict(zip(arrangement.stagings[-1], stored, strict=True))
        with np.errstate(all="ignore"):
            expected, others = self._results(None), list[list[Values]]()
            for number, (staging, element) in enumerate(arrangement.stores.values()):
                right = expected[number]
                got = _from_word(memory[staging][..., element], right.dtype)
                wrong = ~((got == right) | ((got != got) & (right != right)))
                if wrong.any():
                    others = others or [*map(self._results, _LEANINGS)]
                    wrong &= ~self._is_excused(got, right, [x[number] for x in others])
                if wrong.mean() > _OUTLIERS * self._is_rough:
                    pair = got[wrong][0], np.broadcast_to(right, got.shape)[wrong][0]
                    return "it gave {} where the host gives {}".format(*pair)
        return None

    def _is_excused(self, got: Values, right: Values, others: list[Values]) -> Any:
        if dt.kind(right.dtype) != "f":
            return np.logical_or.reduce([np.broadcast_to(x != right, got.shape) for x in others])
        slack = _EPSILONS * self._is_rough * float(dt.float_limits(right.dtype).eps)
        got, right, *others = (
            x.astype(np.float64) for x in np.broadcast_arrays(got, right, *others)
        )
        differs = [(x != right) & ~(np.isnan(x) & np.isnan(right)) for x in others]
        spread = np.where(differs, np.nan_to_num(abs(np.array(others) - right), nan=np.inf), 0).max(
            0
        )
        return (spread > 1e300) | (abs(got - right) <= _SPREADS * spread + slack * abs(right))
