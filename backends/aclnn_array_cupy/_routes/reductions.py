"""Rows for sums, traces and tests of truth."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from aclnn_array import Array
from aclnn_array._core import dtypes as dt
from aclnn_array._core.dtypes import DType
from aclnn_array._core.movement import copy
from aclnn_array._core.shapes import merge_axes
from aclnn_array._standard.reductions import accumulator, reduced_axes
from aclnn_array.backend import Call, Composition, Plan, new_array
from aclnn_array_cupy._card import Card, Routes, address, card_of
from aclnn_array_cupy._programs import (
    THREADS,
    OwnKernel,
    Program,
    axes_for,
    ceil_div,
    launcher,
    struct,
    walk,
    widened,
)
from aclnn_array_cupy._routes.elementwise import in_double
from aclnn_array_cupy._through_cupy import Function, has_narrow, is_narrow

_THREADS_PER_MULTIPROCESSOR = 2048
# A thread is not worth starting for fewer terms than the first, nor a second launch the second.
_TERMS_PER_THREAD, _TERMS_PER_PART = 4, 32


class _Axis(NamedTuple):
    length: int
    stride: int


class _Sum(NamedTuple):
    """Adds up the `summed` axes of an array, for each index of the `kept` ones."""

    kept: Sequence[_Axis]
    summed: Sequence[_Axis]
    element: DType
    taken: DType

    @property
    def outputs(self) -> int:
        return math.prod(axis.length for axis in self.kept)

    @property
    def terms(self) -> int:
        return math.prod(axis.length for axis in self.summed)

    @property
    def total(self) -> DType:
        """What accumulates. Unsigned integers wrap by definition, and the cast at the end too."""
        return dt.uint64 if self.taken.kind in "biu" else widened(self.taken)

    def lanes(self, card: Card) -> int:
        """The threads of one sum: several if that reads memory in order, or fills the card."""

        def nearest(axes: Sequence[_Axis]) -> float:
            return min((abs(a.stride) for a in axes if a.length > 1), default=math.inf)

        if nearest(self.kept) < nearest(self.summed) and self.outputs >= THREADS:
            wanted = 1
        else:
            wanted = max(32, _capacity(card) // self.outputs)
        return 1 << max(1, min(THREADS, wanted, self.terms // _TERMS_PER_THREAD)).bit_length() - 1

    def launcher(
        self, card: Card, name: str, result: DType, lanes: int, parts: int = 1
    ) -> Callable[..., None]:
        in_memory_order = sorted(self.summed, key=lambda axis: -abs(axis.stride))
        walks = [
            merge_axes(tuple(a.length for a in axes), [a.stride for a in axes])
            for axes in (self.kept, in_memory_order)
        ]
        axes = axes_for(*(shape for shape, _ in walks))
        fields = [self.outputs, self.terms, parts, lanes]
        fields += [field for shape, strides in walks for field in walk(axes, shape, *strides)]
        types = {"Element": self.element, "Taken": self.taken, "Total": self.total}
        program = Program.of("sum", **types, Result=result, THREADS=THREADS, AXES=axes)
        blocks = ceil_div(self.outputs * parts, THREADS // lanes)
        return launcher(card, name, program, "sum", blocks, struct(fields))


def _capacity(card: Card) -> int:
    return card.multiprocessors * _THREADS_PER_MULTIPROCESSOR


def _in_one_launch(call: Call, name: str, work: _Sum, lanes: int) -> Plan:
    card, layout = card_of(call), call.result
    launch = work.launcher(card, name, layout.dtype, lanes)

    def run(x: Array) -> Array:
        buffer = card.reserve(layout.nbytes)
        launch(buffer.ptr, address(x))
        return new_array(buffer, layout)

    return card.entered(run)


def _axes_of(call: Call) -> list[_Axis]:
    return list(map(_Axis, call.operands[0].shape, call.operands[0].strides))


class Trace(OwnKernel):
    name = "cuda.trace"

    def bind(self, call: Call) -> Plan:
        *batch, rows, columns = _axes_of(call)
        diagonal = _Axis(min(rows.length, columns.length), rows.stride + columns.stride)
        work = _Sum(batch, [diagonal], call.dtype, call.result.dtype)
        return _in_one_launch(call, self.name, work, work.lanes(card_of(call)))


class Sum(OwnKernel):
    """For the narrow floats, whose subnormals CuPy would flush."""

    name = "cuda.sum"

    def refuses(self, call: Call) -> str | None:
        return None if is_narrow(call.dtype) else ""

    def bind(self, call: Call) -> Plan:
        card, layout, axes, summed = card_of(call), call.result, _axes_of(call), reduced_axes(call)
        kept = [axis for i, axis in enumerate(axes) if i not in summed]
        work = _Sum(kept, [axes[i] for i in summed], call.dtype, call.dtype)
        outputs, total, lanes = work.outputs, work.total, work.lanes(card)
        parts = min(_capacity(card) // (outputs * lanes), work.terms // (lanes * _TERMS_PER_PART))
        if parts < 2:
            return _in_one_launch(call, self.name, work, lanes)
        rest = _Sum([_Axis(outputs, 1)], [_Axis(parts, outputs)], total, total)
        first = work.launcher(card, self.name, total, lanes, parts)
        second = rest.launcher(card, self.name, layout.dtype, rest.lanes(card))

        def run(x: Array) -> Array:
            partial_sums = card.reserve(parts * outputs * total.itemsize)
            buffer = card.reserve(layout.nbytes)
            first(partial_sums.ptr, address(x))
            second(buffer.ptr, partial_sums.ptr)
            return new_array(buffer, layout)

        return card.entered(run)


def _has_no_axes(call: Call) -> bool:
    return not reduced_axes(call)


def _leaves_to_others(call: Call) -> bool:
    return has_narrow(call) or _has_no_axes(call)


def _is_no_plain_sum(call: Call) -> bool:
    """CuPy is left only the casts that it makes unasked: narrow integers add up in 64 bits."""
    odd_cast = call.needs_cast and call.dtype != accumulator(call.operands[0].dtype)
    return _leaves_to_others(call) or odd_cast or call.dtype == dt.bool_


def _sum(cupy: Any, x: Any, axes: Any, keepdims: bool, dtype: DType | None) -> Any:
    # CuPy has its fast reductions only for a sum that names no dtype.
    plain = dtype is None or dtype == accumulator(x.dtype)
    return x.sum(axis=axes, dtype=None if plain else dtype)


def _sum_in_double(x: Array, axes: Any, keepdims: bool, dtype: DType | None) -> Any:
    return _SUM_IN_DOUBLE.function(x, axes, keepdims, None)


_SUM_IN_DOUBLE = in_double("sum")
_COPY = Composition(lambda x, *params: copy(x), _has_no_axes)


def _truth(name: str) -> Routes:
    def reduce(cupy: Any, x: Any, axes: Any, keepdims: bool) -> Any:
        return getattr(x, name)(axis=axes)

    return [Function(name, reduce, _leaves_to_others, casts=True), _COPY]


TABLE: dict[str, Routes] = {
    "linalg.trace": [Trace()],
    "sum": [
        Sum(),
        Function("sum", _sum, _is_no_plain_sum, casts=True),
        _COPY,
        _SUM_IN_DOUBLE._replace(function=_sum_in_double),
    ],
    "all": _truth("all"),
    "any": _truth("any"),
}
