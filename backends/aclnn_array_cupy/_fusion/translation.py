"""The values that each kind of fused step makes."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from aclnn_array.backend import Call, layout_of, ops
from aclnn_array.backend.graphs import Step
from aclnn_array.backend.routes import Op, reduced_axes
from aclnn_array.backend.shapes import Shape, as_axis, broadcast
from aclnn_array_cupy._fusion.contractions import Inverse, Product, Reduced
from aclnn_array_cupy._fusion.formulas import formula_of, functor_of
from aclnn_array_cupy._fusion.values import (
    AxisSlice,
    Copy,
    Elementwise,
    Iota,
    Rolled,
    SliceUpdate,
    Value,
    View,
)
from aclnn_array_cupy._programs import widened
from aclnn_array_cupy._reduction import Reduction


def _elementwise(call: Call, *operands: View) -> Value:
    formula = formula_of(call)
    assert formula is not None
    return Elementwise(formula, call.dtypes, *(x.broadcast_to(call.result.shape) for x in operands))


def _terms(x: View, axes: Sequence[int], shape: Shape) -> View:
    """`x` with the axes of a result of this shape, and then its own reduced `axes`."""
    kept = (axis for axis, length in enumerate(x.shape) if axis not in axes and length > 1)
    reduced = [axis for axis in axes if x.shape[axis] > 1]
    return x.arranged([*(next(kept) if length > 1 else None for length in shape), *reduced])


def _reduction(call: Call, x: View) -> Value:
    name, shape = functor_of(call), call.result.shape
    assert name is not None
    terms = _terms(x, reduced_axes(call), shape)
    count = math.prod(terms.shape[len(shape) :])
    reduction = Reduction(name, x.dtype, call.dtype, call.result.dtype, float(count))
    if "correction" not in call.op.params:
        return Reduced(shape, reduction, terms)
    means = Reduced(shape, reduction._replace(name="Mean", result=widened(call.dtype)), terms)
    variance = reduction._replace(divisor=count - call.param("correction"))
    return Reduced(shape, variance, terms, means.whole)


def _sum_of_last_axis(call: Call, x: View) -> Value:
    shape, dtype = call.result.shape, call.result.dtype
    return Reduced(shape, Reduction("Sum", x.dtype, dtype, dtype), _terms(x, [len(shape)], shape))


def _trace(call: Call, x: View) -> Value:
    shape, strides = (*x.shape[:-2], min(x.shape[-2:])), (*x.strides[:-2], sum(x.strides[-2:]))
    return _sum_of_last_axis(call, x._replace(shape=shape, strides=strides))


def _vecdot(call: Call, *pair: View) -> Value:
    shape, dtype = broadcast(*(x.shape for x in pair)), widened(call.dtype)
    results = (layout_of(call.device, dtype, shape),)
    products = _elementwise(call._replace(op=ops.MULTIPLY, results=results), *pair)
    reduction = Reduction("Sum", dtype, dtype, call.dtype)
    return Reduced(shape[:-1], reduction, _terms(products.whole, [len(shape) - 1], shape[:-1]))


def _matmul(call: Call, left: View, right: View) -> Value:
    shape, m, n = (*call.result.shape, left.shape[-1]), len(left.shape), len(right.shape)
    if n > 1:
        left = left.arranged([*range(m - 1), None, m - 1])
        right = right.arranged([*range(n - 2), *[None] * (m > 1), n - 1, n - 2])
    return Product(call.dtype, left.broadcast_to(shape), right.broadcast_to(shape))


def _concat(call: Call, *parts: View) -> Value:
    shape = call.result.shape
    axis = as_axis(call.param("axis"), len(shape))
    joined, first = Value(shape, call.result.dtype), 0
    for part in parts:
        slices = [AxisSlice(first * (i == axis), 1, n, i) for i, n in enumerate(part.shape)]
        joined, first = SliceUpdate(joined, slices, part), first + part.shape[axis]
    return joined


def _ramp(call: Call, line: View) -> Value:
    def applied(op: Op, left: Value, position: int) -> Value:
        start = line.start + position * line.strides[0] * line.dtype.itemsize
        number = line._replace(shape=(), strides=(), start=start)
        return _elementwise(call._replace(op=op, dtypes=call.dtypes * 2), left.whole, number)

    return applied(ops.ADD, applied(ops.MULTIPLY, Iota(call.result.shape, call.dtype), 0), 1)


_TRANSLATIONS: dict[Op, Callable[..., Value]] = {
    ops.ASTYPE: lambda call, x: Copy(x.shape, call.result.dtype, x),
    ops.CONCAT: _concat,
    ops.TRACE: _trace,
    ops.MATMUL: _matmul,
    ops.RAMP: _ramp,
    ops.ROLL: lambda call, x: Rolled(x, call.param("shifts")),
    ops.VECDOT: _vecdot,
}


def values_of(step: Step, operands: Sequence[View]) -> list[Value]:
    """A value for each result of a fused step that creates its results."""
    call, op = step.call, step.call.op
    values: list[Value]
    if op is ops.INV:
        values = [Inverse(operands[0], call.dtype, flags=flags) for flags in (False, True)]
    else:
        usual: Callable[..., Value] = _elementwise if op.elementwise else _reduction
        translate = _TRANSLATIONS.get(op, usual)
        values = [translate(call, *operands)]
    unnamed, given = values.copy(), {x.value for x in operands}
    while unnamed:
        value = unnamed.pop()
        value.step = step
        unnamed += (x.value for x in value.reads if x.value not in given)
    return values
