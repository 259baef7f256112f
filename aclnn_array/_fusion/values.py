"""A function's arrays as immutable values, each of which can emit the code for one element."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from aclnn_array._compile.graph import Step
from aclnn_array._core import dtypes as dt
from aclnn_array._core.call import Call
from aclnn_array._core.dtypes import DType
from aclnn_array._core.scalars import host_scalar
from aclnn_array._core.shapes import Shape, broadcast_strides, row_major
from aclnn_array._fusion.indices import Index, Point, linear, locate, variable
from aclnn_array._fusion.ir import Node
from aclnn_array._ops.division import DIV

if TYPE_CHECKING:
    from aclnn_array._fusion.body import Body

#: One lane may take the whole of an axis up to this length.
SHORT_AXIS = 8
_serials = itertools.count()


class View(NamedTuple):
    """Elements of a value, as a `Ref` is of a buffer."""

    value: Value
    dtype: DType
    shape: Shape
    strides: Shape
    #: In bytes.
    start: int = 0

    def broadcast_to(self, shape: Shape) -> View:
        return self._replace(
            shape=shape, strides=broadcast_strides(self.shape, self.strides, shape)
        )

    def arranged(self, axes: Sequence[int | None]) -> View:
        """With these of its axes, and a new one for each None."""
        shape = tuple(1 if axis is None else self.shape[axis] for axis in axes)
        strides = tuple(0 if axis is None else self.strides[axis] for axis in axes)
        return self._replace(shape=shape, strides=strides)

    def block(self, corner: Shape, shape: Shape) -> View:
        offset = sum(place * stride for place, stride in zip(corner, self.strides, strict=True))
        return self._replace(shape=shape, start=self.start + offset * self.dtype.itemsize)

    def squeezed(self) -> View:
        return self.arranged([axis for axis, length in enumerate(self.shape) if length > 1])

    def locate(self, at: Point) -> Point:
        first = self.start // self.dtype.itemsize
        return locate(self.value.shape, first, self.shape, self.strides, at)


class Value:
    """A row-major array. A plain `Value` is loaded from its buffer, or undefined without one."""

    #: Roughly the instructions for one element, beside those of its operands.
    cost = 0
    #: The shape that a loop of the kernel has to run over.
    loop: Shape | None = None
    #: A lane should take whole matrices.
    is_matrix = False
    #: Computed as a side result of another value, such as `inv`'s singular flag.
    is_side_result = False

    def __init__(self, shape: Shape, dtype: DType, *reads: View) -> None:
        self.shape, self.dtype, self.reads = shape, dtype, reads
        self.size = math.prod(shape)
        #: Orders values and writes as the function did.
        self.time: float = next(_serials)
        self.step: Step | None = None
        #: Where it is materialised, and why. Without a buffer it is computed wherever it is read.
        self.buffer: int | None = None
        self.reason = ""
        #: The time of the write that changes that buffer.
        self.overwritten = math.inf

    @property
    def whole(self) -> View:
        return View(self, self.dtype, self.shape, row_major(self.shape))

    def element(self, body: Body, at: Point) -> Node:
        return body.constant(0, self.dtype)


class Constant(Value):
    def __init__(self, number: Any, dtype: DType) -> None:
        super().__init__((), dtype)
        self.number = host_scalar(number, dtype)

    def element(self, body: Body, at: Point) -> Node:
        return body.constant(self.number, self.dtype)


class FedScalar(Value):
    """A number that each call passes by value."""

    def __init__(self, source: int, dtype: DType) -> None:
        super().__init__((), dtype)
        self.source = source

    def element(self, body: Body, at: Point) -> Node:
        return body.emit("scalar", self.dtype, (), self.source)


class Iota(Value):
    """0, 1, 2 and so on."""

    cost = 1

    def element(self, body: Body, at: Point) -> Node:
        return body.index(*at).convert(self.dtype)


class Copy(Value):
    """Its operand, cast to its own dtype."""

    def element(self, body: Body, at: Point) -> Node:
        return body.convert(body.read(self.reads[0], at), self.dtype)


class Rolled(Value):
    cost = 1

    def __init__(self, x: View, shifts: Sequence[int]) -> None:
        super().__init__(x.shape, x.dtype, x)
        self.shifts = shifts

    def element(self, body: Body, at: Point) -> Node:
        point = []
        for index, shift, length in zip(at, self.shifts, self.shape, strict=True):
            moved = index.plus(-shift)
            point.append(
                linear(0, (moved, moved.quotient(length)), (1, -length)) if shift else index
            )
        return body.read(self.reads[0], tuple(point))


class Triangle(Value):
    """The elements on diagonal `k` and to one side of it, among zeros."""

    cost = 1

    def __init__(self, x: View, k: int, *, lower: bool) -> None:
        super().__init__(x.shape, x.dtype, x)
        self.k, self.sign = min(max(k, -x.shape[-2]), x.shape[-1]), 1 if lower else -1

    def element(self, body: Body, at: Point) -> Node:
        depth = body.index(linear(self.sign * self.k, at[-2:], (self.sign, -self.sign)))
        return body.where(depth >= 0, body.read(self.reads[0], at), 0)


class Elementwise(Value):
    def __init__(self, call: Call, *reads: View) -> None:
        super().__init__(reads[0].shape, call.result.dtype, *reads)
        self.op, self.taken = call.op.base, call.dtypes
        self.opcode = self.op.name
        if self.op is DIV:
            self.opcode = f"div_{mode}" if (mode := call.param("mode")) else "divide"
        last = reads[-1].value
        self.last_number = last.number[()] if type(last) is Constant else None

    def element(self, body: Body, at: Point) -> Node:
        operands = [
            body.read(view, at)
            .convert(taken)
            .convert(dt.widened(taken) if self.op.widens else taken)
            for view, taken in zip(self.reads, self.taken, strict=True)
        ]
        return body.apply(self.opcode, *operands).convert(self.dtype)


class AxisSlice(NamedTuple):
    """What a slice takes of one axis of an array, and which of the slice's own axes that is."""

    first: int
    step: int
    length: int
    axis: int | None


def slices_of(target: View) -> list[AxisSlice] | None:
    """None unless the view is a slice of its value, with the axes in any order."""
    if target.dtype != target.value.dtype:
        return None
    names = [str(axis) for axis in range(len(target.shape))]
    slices = []
    for index in target.locate(tuple(map(variable, names, target.shape))):
        if not index.terms:
            slices.append(AxisSlice(index.constant, 1, 1, None))
            continue
        (unknown, step), *more = index.terms
        if more or unknown.text not in names:
            return None
        slices.append(AxisSlice(index.constant, step, unknown.high + 1, int(unknown.text)))
    is_slice = math.prod(part.length for part in slices) == math.prod(target.shape)
    return slices if is_slice else None


class SliceUpdate(Value):
    """An array after a write to a slice of it: each element is chosen from `source` or `base`."""

    def __init__(self, base: Value, slices: Sequence[AxisSlice], source: View) -> None:
        is_undefined = type(base) is Value and base.buffer is None
        is_hidden = is_undefined or math.prod(source.shape) == base.size
        super().__init__(base.shape, base.dtype, source, *[base.whole] * (not is_hidden))
        self.slices = slices
        self.cost = int(not is_hidden)
        self.depth: int = 0 if is_hidden else 1 + getattr(base, "depth", 0)

    def element(self, body: Body, at: Point) -> Node:
        source, *base = self.reads
        inner, limits = [Index(0)] * len(source.shape), []
        for index, (first, step, length, axis) in zip(at, self.slices, strict=True):
            along = linear(-first if step > 0 else first, [index], [1 if step > 0 else -1])
            count = along.quotient(abs(step))
            limits += [(count, length), (linear(0, (along, count), (1, -abs(step))), 1)]
            if axis is not None:
                inner[axis] = count
        if base and any(index.high < 0 or index.low >= end for index, end in limits):
            return body.read(base[0], at)
        # Outside the slice this gives junk, which is harmless: loads stay inside their buffer.
        new = body.convert(body.read(source, tuple(inner)), self.dtype)
        if not base or (inside := body.within(limits)).number:
            return new
        return body.where(inside, new, body.read(base[0], at))
