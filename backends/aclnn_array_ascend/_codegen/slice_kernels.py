"""The kernels around a product in int8 slices, in the IR."""

from __future__ import annotations

from collections.abc import Sequence
from operator import add

from aclnn_array.backend import Call, new_array
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.dtypes import DType
from aclnn_array.backend.fusion import (
    Access,
    Builder,
    Index,
    Kernel,
    Node,
    Parameter,
    Write,
    linear,
    variable,
)
from aclnn_array.backend.linalg import LANE_WORK
from aclnn_array.backend.shapes import Shape, broadcast_strides, merge_axes


class _Lanes(Builder):
    """What the arithmetic of slices needs, beside `convert` and `bitcast`."""

    def minimum(self, x: Node, y: Node | int) -> Node:
        return self.apply("quick_min", x, y)

    def maximum(self, x: Node, y: Node | int) -> Node:
        return self.apply("quick_max", x, y)

    def words(self, x: Node) -> Sequence[Node]:
        return x.parts

    def joined(self, low: Node, high: Node) -> Node:
        return self.join(dt.float64, low, high)

    def load(self, dtype: DType, slot: int, at: Index) -> Node:
        return self.emit("load", dtype, (), Access(slot, at))


def _variables(letter: str, shape: Shape) -> list[Index]:
    return [variable(f"{letter}{axis}", length) for axis, length in enumerate(shape)]


def by_lanes(call: Call) -> Kernel:
    work = LANE_WORK[call.op](new_array(None, call.result), *call.params)
    whole = work.outputs[0].shape
    read = [broadcast_strides(x.shape, x.strides, whole) for x in call.operands]
    shape, (*strides, written) = merge_axes(whole, *read, work.outputs[0]._layout.strides)
    lanes, point = _Lanes(), _variables("i", shape)
    values = [
        lanes.load(x.dtype, slot, linear(0, point, steps))
        for slot, (x, steps) in enumerate(zip(call.operands, strides, strict=True))
    ]
    results = zip(work.outputs, work.function(lanes, *values, *work.settings), strict=True)
    writes = [Write(Access(len(values), linear(x._offset, point, written)), y) for x, y in results]
    parameters = tuple(Parameter(x.dtype) for x in (*call.operands, call.result))
    return Kernel(shape, (), parameters, (), ()).with_stores(lanes, writes, ())


def redo(call: Call) -> Kernel:
    """The product as one sum. Its guard is left to the launch."""
    product, _, left, right = call.operands
    (left_step, left_term, row), (right_step, right_term, column) = left.strides, right.strides
    shape, (first, second, written) = merge_axes(
        product.shape, (left_step, row, 0), (right_step, 0, column), product.strides
    )
    reduced = tuple(length for length in left.shape[1:2] if length > 1)
    lanes, point, terms = _Lanes(), _variables("i", shape), _variables("k", reduced)

    def element(slot: int, steps: Shape, term_step: int) -> Node:
        at = linear(0, [*point, *terms], [*steps, *[term_step] * len(terms)])
        return lanes.load(call.dtype, slot, at)

    total = element(2, first, left_term) * element(3, second, right_term)
    if reduced:
        zero, combine = lanes.constant(0, call.dtype), lanes.routine(add, [call.dtype] * 2)
        (total,) = lanes.several("reduce", [call.dtype], [zero, total], combine)
    parameters = tuple(Parameter(x.dtype) for x in call.operands)
    writes = [Write(Access(0, linear(0, point, written)), total)]
    return Kernel(shape, reduced, parameters, (), ()).with_stores(lanes, writes, ())
