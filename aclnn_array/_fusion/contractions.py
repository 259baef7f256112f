"""Values whose elements each take many elements: reductions, and work on small matrices."""

from __future__ import annotations

import math
from functools import partial

from aclnn_array._core import dtypes as dt
from aclnn_array._core.dtypes import DType
from aclnn_array._core.shapes import Shape, row_major
from aclnn_array._fusion.body import Body, points
from aclnn_array._fusion.indices import Point, linear
from aclnn_array._fusion.ir import Function, Node
from aclnn_array._fusion.reductions import Element, Reduction, add
from aclnn_array._fusion.values import Value, View

# A reduction of more terms is a loop, which lanes may share.
_MAX_UNROLLED_TERMS = 16
_LOOP_COST = 1000


def _all_points(shape: Shape) -> list[Point]:
    return points("", shape, range(len(shape)))


class Reduced(Value):
    """`terms` has this value's axes, then the reduced ones. `centres` are a variance's means."""

    def __init__(
        self,
        shape: Shape,
        dtypes: tuple[DType, DType],
        reduction: Reduction,
        terms: View,
        *centres: View,
        correction: float = 0,
    ) -> None:
        """`dtypes` are the one that the terms are taken in, and the result's."""
        super().__init__(shape, dtypes[1], terms, *centres)
        self.taken, self.reduction, self.reduced = dtypes[0], reduction, terms.shape[len(shape) :]
        self.cost = count = math.prod(self.reduced)
        self.divisor = float(count - correction)
        self.counter = dt.int32 if count < 2**31 else dt.int64
        if count > _MAX_UNROLLED_TERMS:
            self.loop, self.cost = self.reduced, _LOOP_COST

    def _terms(self, body: Body, at: Point, within: Point) -> list[Node]:
        terms, *centres = self.reads

        def position() -> Node:
            return body.index(linear(0, within, row_major(self.reduced))).convert(self.counter)

        x = body.read(terms, at + within).convert(self.taken).convert(dt.widened(self.taken))
        centre = body.read(centres[0], at) if centres else None
        return [*self.reduction.terms(Element(x, position, self.counter, centre))]

    def _identities(self, body: Body, terms: list[Node]) -> list[Node]:
        dtypes = [x.dtype for x in terms]
        return [*map(body.constant, self.reduction.identities(*dtypes), dtypes)]

    def element(self, body: Body, at: Point) -> Node:
        combine = self.reduction.combine
        if self.loop:
            identities = partial(self._identities, body)
            totals = body.totals(self.loop, identities, combine, partial(self._terms, body, at))
        else:
            first, *rest = [self._terms(body, at, point) for point in _all_points(self.reduced)]
            # A sum starts from its identity, and so is never -0.0.
            totals = tuple(first)
            for terms in rest + [self._identities(body, first)] * (combine is add):
                totals = tuple(combine(*totals, *terms))
        return self.reduction.finish(self.divisor, *totals).convert(self.dtype)


class Product(Value):
    """A matrix product. Both operands have this value's axes, and then the one that is summed."""

    is_matrix = True

    def __init__(self, dtype: DType, left: View, right: View) -> None:
        super().__init__(left.shape[:-1], dtype, left, right)
        self.cost = left.shape[-1]

    def element(self, body: Body, at: Point) -> Node:
        working = dt.widened(self.dtype)
        total = body.constant(0, working)
        for within in _all_points((self.cost,)):
            pair = (body.read(view, at + within).convert(self.dtype) for view in self.reads)
            total = body.apply("multiply_add", *(x.convert(working) for x in pair), total)
        return total.convert(self.dtype)


class Factorised(Value):
    """What a routine of `elimination` gives for stacks of matrices: a number or a matrix for each.

    With `flags` it is the routine's last result, which a kernel computes along with the others.
    """

    is_matrix = True

    def __init__(
        self, function: Function, shape: Shape, taken: DType, *stacks: View, flags: bool = False
    ) -> None:
        super().__init__(shape, dt.bool_ if flags else taken, *stacks)
        self.function, self.taken, self.is_side_result = function, taken, flags
        self.cost = 3 * stacks[0].shape[-1]

    def _results(self, body: Body, batch: Point) -> tuple[Node, ...]:
        given = [
            body.read(stack, batch + point).convert(self.taken)
            for stack in self.reads
            for point in _all_points(stack.shape[-2:])
        ]
        known = len(body.nodes)
        results: tuple[Node, ...] = body.call(self.function, *given)
        if len(body.nodes) > known:
            body.spend(body.flow.target.cost_of(results[0].operands[0]))
        return results

    def element(self, body: Body, at: Point) -> Node:
        rank = len(self.reads[0].shape) - 2
        batch, inner = at[:rank], self.shape[rank:]
        if (self, batch) not in body.matrices:
            body.matrices[self, batch] = self._results(body, batch)
        results = body.matrices[self, batch]
        if self.is_side_result:
            return results[-1]
        place, found = body.index(linear(0, at[rank:], row_major(inner))), results[0]
        if place.number is not None:
            return results[int(place.number) % math.prod(inner)]
        for number in range(1, math.prod(inner)):
            found = body.where(place == number, results[number], found)
        return found
