"""Values whose elements each take many elements: reductions, and small products and inverses."""

from __future__ import annotations

import math
from functools import partial
from itertools import product

from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.dtypes import DType, host_scalar
from aclnn_array.backend.shapes import Shape, row_major
from aclnn_array_cupy._fusion.body import Body, Instruction
from aclnn_array_cupy._fusion.indices import Index, Point, linear
from aclnn_array_cupy._fusion.values import Value, View
from aclnn_array_cupy._programs import accumulating, c_type
from aclnn_array_cupy._reduction import Reduction

# A reduction of more terms is a loop, which threads share.
_MAX_UNROLLED_TERMS = 16
_LOOP_COST = 1000


def _points(shape: Shape) -> list[Point]:
    return list(product(*([*map(Index, range(length))] for length in shape)))


class Reduced(Value):
    """`terms` has this value's axes, then the reduced ones. `centres` are a variance's means."""

    def __init__(self, shape: Shape, reduction: Reduction, terms: View, *centres: View) -> None:
        super().__init__(shape, reduction.result, terms, *centres)
        self.reduction, self.reduced = reduction, terms.shape[len(shape) :]
        self.name = f"{reduction.name}<{c_type(reduction.working)}>"
        self.cost = math.prod(self.reduced)
        if self.cost > _MAX_UNROLLED_TERMS:
            self.loop, self.cost = self.reduced, _LOOP_COST

    def _term(self, body: Body, at: Point, within: Point) -> Instruction:
        reduction, (terms, *centres) = self.reduction, self.reads
        x = body.convert(
            body.convert(body.read(terms, at + within), reduction.taken), reduction.working
        )
        if reduction.name in ("Sum", "Mean", "Product", "Max", "Min"):
            return x
        position = (
            linear(0, within, row_major(self.reduced)) if reduction.has_positions else Index(0)
        )
        zero = body.literal(host_scalar(0, reduction.working))
        centre = body.read(centres[0], at) if centres else zero
        text = f"{self.name}::term({{}}, {{}}, {{}})"
        return body.compute(f"{self.name}::Total", text, x, position, centre)

    def element(self, body: Body, at: Point) -> Instruction:
        body.libraries.add("folds")
        if self.loop:
            total = body.total(self.name, self.loop, partial(self._term, body, at))
        else:
            total, *rest = [self._term(body, at, point) for point in _points(self.reduced)]
            for term in rest:
                total = body.combine(self.name, total, term)
        divisor = body.literal(host_scalar(self.reduction.divisor, dt.float64))
        text = f"convert<{c_type(self.dtype)}>({self.name}::finish({{}}, {{}}))"
        return body.compute(c_type(self.dtype), text, total, divisor)


class Product(Value):
    """A matrix product. Both operands have this value's axes, and then the one that is summed."""

    is_matrix = True

    def __init__(self, dtype: DType, left: View, right: View) -> None:
        super().__init__(left.shape[:-1], dtype, left, right)
        self.cost = left.shape[-1]

    def element(self, body: Body, at: Point) -> Instruction:
        working = accumulating(self.dtype)
        total = body.literal(host_scalar(0, working))
        for within in _points((self.cost,)):
            pair = [body.convert(body.read(view, at + within), self.dtype) for view in self.reads]
            pair = [body.convert(x, working) for x in pair]
            total = body.compute(total.type, "multiply_add({}, {}, {})", *pair, total)
        return body.convert(total, self.dtype)


class Inverse(Value):
    """The inverses of matrices, or with `flags` which are singular. A kernel does both at once."""

    is_matrix = True

    def __init__(self, matrices: View, taken: DType, *, flags: bool) -> None:
        shape = matrices.shape[:-2] if flags else matrices.shape
        super().__init__(shape, dt.bool_ if flags else taken, matrices)
        self.taken, self.is_side_result, self.order = taken, flags, matrices.shape[-1]
        self.cost = 3 * self.order

    def _inverted(self, body: Body, batch: Point) -> Instruction:
        (matrices,), order = self.reads, self.order
        given = [body.read(matrices, batch + point) for point in _points((order, order))]
        given = [body.convert(x, self.taken) for x in given]
        body.libraries.add("pivoting")
        kind = f"Inverse<{c_type(self.taken)}, {order}>"
        text = f"inverse_of<{order}>({', '.join(['{}'] * len(given))})"
        return body.compute(kind, text, *given, cost=3 * order**3)

    def element(self, body: Body, at: Point) -> Instruction:
        batch = at[: len(self.reads[0].shape) - 2]
        if (self, batch) not in body.inverses:
            body.inverses[self, batch] = self._inverted(body, batch)
        inverse, place = body.inverses[self, batch], at[-2:]
        if self.is_side_result:
            return body.compute("bool", "{}.singular", inverse)
        is_known = all(not index.terms and 0 <= index.constant < self.order for index in place)
        text = "{}.elements[{}][{}]" if is_known else "{}.at({}, {})"
        return body.compute(c_type(self.taken), text, inverse, *place)
