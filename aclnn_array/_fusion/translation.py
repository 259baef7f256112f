"""The values that each kind of fused step makes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import product
from typing import TypeAlias

from aclnn_array._compile.graph import Step
from aclnn_array._core import dtypes as dt
from aclnn_array._core.call import Call
from aclnn_array._core.dtypes import DType, bool_, kind
from aclnn_array._core.layout import layout_of
from aclnn_array._core.movement import ASTYPE
from aclnn_array._core.op import Op
from aclnn_array._core.shapes import Shape, as_axis, broadcast
from aclnn_array._fusion import elimination
from aclnn_array._fusion.contractions import Factorised, Product, Reduced
from aclnn_array._fusion.reductions import reduction_of
from aclnn_array._fusion.target import Target
from aclnn_array._fusion.values import (
    SHORT_AXIS,
    AxisSlice,
    Copy,
    Elementwise,
    Iota,
    Rolled,
    SliceUpdate,
    Triangle,
    Value,
    View,
)
from aclnn_array._ops.arithmetic import ADD, MULTIPLY
from aclnn_array._ops.classification import ISNAN
from aclnn_array._ops.comparison import ARRAY_EQUAL, EQUAL
from aclnn_array._ops.creation import RAMP, TRIL, TRIU
from aclnn_array._ops.inverse import INV
from aclnn_array._ops.joining import CONCAT, ROLL
from aclnn_array._ops.linear_systems import DET, SOLVE
from aclnn_array._ops.logic import LOGICAL_AND, LOGICAL_OR
from aclnn_array._ops.products import MATMUL, VECDOT
from aclnn_array._ops.reductions import ALL, reduced_axes
from aclnn_array._ops.screened import SCREENED_DET
from aclnn_array._ops.statistics import MEAN, SUM
from aclnn_array._ops.trace import TRACE

#: Where a block of a result starts, and what it is a copy of.
Piece: TypeAlias = tuple[Shape, View]


def _elementwise(call: Call, *operands: View) -> Value:
    return Elementwise(call, *(x.broadcast_to(call.result.shape) for x in operands))


def _reduced(
    op: Op,
    x: View,
    axes: Sequence[int],
    shape: Shape,
    *dtypes: DType,
    correction: float | None = None,
) -> Value:
    """`dtypes` are the one that `x` is taken in, and the result's."""
    kept = (axis for axis, length in enumerate(x.shape) if axis not in axes and length > 1)
    reduced = [axis for axis in axes if x.shape[axis] > 1]
    terms = x.arranged([*(next(kept) if length > 1 else None for length in shape), *reduced])
    taken, result = dtypes
    reduction = reduction_of(op, taken)
    assert reduction is not None
    if correction is None:
        return Reduced(shape, (taken, result), reduction, terms)
    means = _reduced(MEAN, x, axes, shape, taken, dt.widened(taken))
    return Reduced(shape, (taken, result), reduction, terms, means.whole, correction=correction)


def _reduction(call: Call, x: View) -> Value:
    correction = call.param("correction") if "correction" in call.op.params else None
    shape, dtypes = call.result.shape, (call.dtype, call.result.dtype)
    return _reduced(call.op.base, x, reduced_axes(call), shape, *dtypes, correction=correction)


def _trace(call: Call, x: View) -> Value:
    shape, strides = (*x.shape[:-2], min(x.shape[-2:])), (*x.strides[:-2], sum(x.strides[-2:]))
    diagonal, dtype = x._replace(shape=shape, strides=strides), call.result.dtype
    return _reduced(SUM, diagonal, [len(shape) - 1], shape[:-1], dtype, dtype)


def _dot(call: Call, *pair: View) -> Value:
    shape, dtype = broadcast(*(x.shape for x in pair)), dt.widened(call.dtype)
    results = (layout_of(call.device, dtype, shape),)
    products = _elementwise(call._replace(op=MULTIPLY, results=results), *pair)
    return _reduced(SUM, products.whole, [len(shape) - 1], shape[:-1], dtype, call.dtype)


def _array_equal(call: Call, x: View, y: View) -> Value:
    results = (layout_of(call.device, bool_, x.shape),)

    def test(op: Op, dtypes: Sequence[DType], *operands: View) -> View:
        each = call._replace(op=op, dtypes=tuple(dtypes), params=(), results=results)
        return _elementwise(each, *operands).whole

    same = test(EQUAL, call.dtypes, x, y)
    if call.param("equal_nan") and kind(call.dtype) in "fc":
        nans = [test(ISNAN, [call.dtype], operand) for operand in (x, y)]
        same = test(LOGICAL_OR, [bool_] * 2, same, test(LOGICAL_AND, [bool_] * 2, *nans))
    return _reduced(ALL, same, range(len(x.shape)), (), bool_, bool_)


def _matmul(call: Call, left: View, right: View) -> Value:
    shape, m, n = (*call.result.shape, left.shape[-1]), len(left.shape), len(right.shape)
    if n > 1:
        left = left.arranged([*range(m - 1), None, m - 1])
        right = right.arranged([*range(n - 2), *[None] * (m > 1), n - 1, n - 2])
    pair = left.broadcast_to(shape), right.broadcast_to(shape)
    return _dot(call, *pair) if shape[-1] > SHORT_AXIS else Product(call.dtype, *pair)


def _inverse(call: Call, x: View) -> list[Value]:
    flags = Factorised(elimination.inverse, x.shape[:-2], call.dtype, x, flags=True)
    return [Factorised(elimination.inverse, x.shape, call.dtype, x), flags]


def _solve(call: Call, a: View, b: View) -> list[Value]:
    shape, solve = call.result.shape, elimination.solver(a.shape[-1])
    stacks = a.broadcast_to(shape[:-2] + a.shape[-2:]), b.broadcast_to(shape)
    flags = Factorised(solve, a.shape[:-2], call.dtype, a, flags=True)
    return [Factorised(solve, shape, call.dtype, *stacks), flags]


def _determinant(call: Call, x: View) -> Value:
    return Factorised(elimination.determinant, x.shape[:-2], call.dtype, x)


def pieces_of(call: Call, operands: Sequence[View]) -> list[Piece]:
    """The result of `concat` or `roll`."""
    shape, pieces = call.result.shape, list[Piece]()
    if call.op is CONCAT:
        axis, first = as_axis(call.param("axis"), len(shape)), 0
        for part in operands:
            pieces.append((tuple(first * (i == axis) for i in range(len(shape))), part))
            first += part.shape[axis]
        return pieces
    # Along each axis: where a stretch goes, where it comes from, and its length.
    moves = zip(shape, call.param("shifts"), strict=True)
    stretches = ([(s % n, 0, n - s % n), (0, n - s % n, s % n)] for n, s in moves)
    for block in product(*stretches):
        corner, origin, lengths = (tuple(stretch[i] for stretch in block) for i in range(3))
        pieces += [(corner, operands[0].block(origin, lengths))] * all(lengths)
    return pieces


def _concat(call: Call, *parts: View) -> Value:
    joined = Value(call.result.shape, call.result.dtype)
    for corner, part in pieces_of(call, parts):
        slices = [AxisSlice(corner[i], 1, n, i) for i, n in enumerate(part.shape)]
        joined = SliceUpdate(joined, slices, part)
    return joined


def _ramp(call: Call, line: View) -> Value:
    def applied(op: Op, left: Value, position: int) -> Value:
        start = line.start + position * line.strides[0] * line.dtype.itemsize
        number = line._replace(shape=(), strides=(), start=start)
        return _elementwise(call._replace(op=op, dtypes=call.dtypes * 2), left.whole, number)

    return applied(ADD, applied(MULTIPLY, Iota(call.result.shape, call.dtype), 0), 1)


#: Beside elementwise operations and reductions.
TRANSLATIONS: dict[Op, Callable[..., Value | list[Value]]] = {
    ARRAY_EQUAL: _array_equal,
    ASTYPE: lambda call, x: Copy(x.shape, call.result.dtype, x),
    CONCAT: _concat,
    DET: _determinant,
    INV: _inverse,
    MATMUL: _matmul,
    RAMP: _ramp,
    ROLL: lambda call, x: Rolled(x, call.param("shifts")),
    SCREENED_DET: _determinant,
    SOLVE: _solve,
    TRACE: _trace,
    TRIL: lambda call, x: Triangle(x, call.param("k"), lower=True),
    TRIU: lambda call, x: Triangle(x, call.param("k"), lower=False),
    VECDOT: _dot,
}


def values_of(target: Target, step: Step, operands: Sequence[View]) -> list[Value]:
    """A value for each result of a fused step."""
    call = step.call
    usual: Callable[..., Value] = _elementwise if call.op.elementwise else _reduction
    made = TRANSLATIONS.get(call.op, usual)(call, *operands)
    values = made if isinstance(made, list) else [made]
    unnamed, given = values.copy(), {x.value for x in operands}
    while unnamed:
        value = unnamed.pop()
        value.step = step
        if isinstance(value, Elementwise):
            value.cost = target.cost_with(value.op, value.taken[-1], value.last_number)
        unnamed += (x.value for x in value.reads if x.value not in given)
    return values
