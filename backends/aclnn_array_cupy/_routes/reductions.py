"""Rows for reductions and traces."""

from __future__ import annotations

from typing import Any

from aclnn_array import Array
from aclnn_array.backend import Call, Composition, Kernel, Plan, new_array, ops
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.dtypes import DType
from aclnn_array.backend.movement import copy
from aclnn_array.backend.routes import NOT_APPLICABLE, Op, Refusal, Table, of_kind, reduced_axes
from aclnn_array_cupy._card import address, card_of
from aclnn_array_cupy._programs import OwnKernel
from aclnn_array_cupy._reduction import Axis, Division, Reduction, reducer
from aclnn_array_cupy._routes.elementwise import in_double
from aclnn_array_cupy._through_cupy import Condition, Function, has_narrow


def _axes_of(call: Call) -> list[Axis]:
    return list(map(Axis, call.operands[0].shape, call.operands[0].strides))


class Trace(OwnKernel):
    name = "cuda.trace"

    def bind(self, call: Call) -> Plan:
        card, layout = card_of(call), call.result
        *batch, rows, columns = _axes_of(call)
        diagonal = Axis(min(rows.length, columns.length), rows.stride + columns.stride)
        reduction = Reduction("Sum", call.dtype, layout.dtype, layout.dtype)
        reduce = reducer(
            call.device, self.name, reduction, Division(batch, [diagonal]), splits=False
        )
        return card.entered(lambda x: new_array(reduce(address(x)), layout))


class Reduce(OwnKernel):
    """One pass over the operand, or two for a variance, whose first finds the means."""

    casts = True

    def __init__(self, name: str, functor: str, when: Condition = lambda call: True) -> None:
        self.name = f"cuda.{name}"
        self.functor = functor
        self.when = when

    def refuses(self, call: Call) -> Refusal | None:
        return None if self.when(call) else NOT_APPLICABLE

    def _division(self, call: Call) -> Division:
        axes, chosen = _axes_of(call), reduced_axes(call)
        kept = [axis for i, axis in enumerate(axes) if i not in chosen]
        return Division(kept, [axes[i] for i in chosen])

    def bind(self, call: Call) -> Plan:
        card, layout, work = card_of(call), call.result, self._division(call)
        element, taken = call.operands[0].dtype, call.dtype
        reduction = Reduction(self.functor, element, taken, layout.dtype, float(work.terms))
        if "correction" not in call.op.params:
            reduce = reducer(call.device, self.name, reduction, work)
            return card.entered(lambda x: new_array(reduce(address(x)), layout))
        mean = reducer(
            call.device, self.name, reduction._replace(name="Mean", result=dt.widened(taken)), work
        )
        divisor = work.terms - call.param("correction")
        variance = reducer(call.device, self.name, reduction._replace(divisor=divisor), work)

        def run(x: Array) -> Array:
            centres = mean(address(x))
            return new_array(variance(address(x), centres.ptr), layout)

        return card.entered(run)


def _has_no_axes(call: Call) -> bool:
    return not reduced_axes(call)


def _leaves_to_others(call: Call) -> bool:
    return has_narrow(call) or _has_no_axes(call)


_COPY = Composition(lambda x, *params: copy(x), _has_no_axes)


def _total(op: Op, functor: str) -> list[Kernel | Composition]:
    name = op.name

    def total(cupy: Any, x: Any, axes: Any, keepdims: bool, dtype: DType | None) -> Any:
        return getattr(cupy, name)(x, axis=axes, dtype=dtype, keepdims=keepdims)

    wide = in_double(op)
    return [
        Reduce(name, functor),
        Function(name, total, lambda call: _leaves_to_others(call) or call.dtype == dt.bool_),
        _COPY,
        wide._replace(function=lambda x, axes, keep, dtype: wide.function(x, axes, keep, None)),
    ]


def _by_cupy(name: str, unless: Condition = _leaves_to_others) -> Function:
    def reduce(cupy: Any, x: Any, axes: Any, keepdims: bool) -> Any:
        return getattr(cupy, name)(x, axis=axes, keepdims=keepdims)

    return Function(name, reduce, unless, casts=True)


def _extreme(op: Op, functor: str) -> list[Kernel | Composition]:
    name = op.name
    return [
        Reduce(name, f"First{functor}", of_kind("c")),
        Reduce(name, functor, of_kind("biuf")),
        _by_cupy(name, lambda call: _leaves_to_others(call) or call.dtype.kind == "c"),
        _COPY,
        in_double(op, "f"),
    ]


_is_floating = of_kind("fc")

TABLE: Table = {
    ops.TRACE: [Trace()],
    ops.SUM: _total(ops.SUM, "Sum"),
    ops.PROD: _total(ops.PROD, "Product"),
    ops.MEAN: [Reduce("mean", "Mean", _is_floating)],
    ops.VAR: [Reduce("var", "Variance", _is_floating)],
    ops.STD: [Reduce("std", "Deviation", _is_floating)],
    ops.MAX: _extreme(ops.MAX, "Max"),
    ops.MIN: _extreme(ops.MIN, "Min"),
    ops.MAX_OF_NUMBERS: [Composition(ops.MAX)],
    ops.MIN_OF_NUMBERS: [Composition(ops.MIN)],
    # Of several NaNs, CuPy need not find the first.
    ops.ARGMAX: [Reduce("argmax", "ArgMax")],
    ops.ARGMIN: [Reduce("argmin", "ArgMin")],
    ops.COUNT_NONZERO: [Reduce("count_nonzero", "Count")],
    ops.ALL: [Reduce("all", "All"), _by_cupy("all"), _COPY],
    ops.ANY: [Reduce("any", "Any"), _by_cupy("any"), _COPY],
}
