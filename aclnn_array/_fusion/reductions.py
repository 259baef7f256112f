"""What each reduction does: it makes terms of each element, and combines and finishes them."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._core.dtypes import DType
from aclnn_array._core.op import Op
from aclnn_array._fusion.ir import Function, Node
from aclnn_array._ops.extremes import ARGMAX, ARGMIN, MAX, MIN
from aclnn_array._ops.nan_reductions import NANMAX, NANMEAN, NANMIN, NANSUM
from aclnn_array._ops.reductions import ALL, ANY
from aclnn_array._ops.searching import COUNT_NONZERO
from aclnn_array._ops.statistics import MEAN, PROD, STD, SUM, VAR


class Element(NamedTuple):
    """One element of a reduction's operand."""

    x: Node
    #: Gives its place among the terms in row-major order, in an integer that can count them.
    position: Callable[[], Node]
    #: The integer dtype that can count the terms.
    counter: DType
    #: A variance's mean.
    centre: Node | None


class Reduction(NamedTuple):
    #: Takes two sets of totals, one after the other.
    combine: Function
    #: For the dtypes of the terms.
    identities: Callable[..., Sequence[Any]]
    terms: Callable[[Element], Sequence[Node]] = lambda element: [element.x]
    #: Takes the divisor of a mean, and then the totals.
    finish: Callable[..., Node] = lambda divisor, total: total


def add(*totals: Node) -> list[Node]:
    half = len(totals) // 2
    pairs = zip(totals[:half], totals[half:], strict=True)
    return [a | b if a.dtype == dt.bool_ else a + b for a, b in pairs]


def multiply(a: Node, b: Node) -> list[Node]:
    return [a & b if a.dtype == dt.bool_ else a * b]


def _by(opcode: str) -> Function:
    def combine(a: Node, b: Node) -> list[Node]:
        return [a.builder.apply(opcode, a, b)]

    combine.__name__ = opcode
    return combine


def _zeros(*dtypes: DType) -> list[int]:
    return [0] * len(dtypes)


def _loser(dtype: DType, *, largest: bool) -> Any:
    """A number that no element is behind."""
    if dtype.kind in "iu":
        return int(np.iinfo(dtype).min if largest else np.iinfo(dtype).max)
    far = -math.inf if largest else math.inf
    return {"b": not largest, "f": far, "c": complex(far, far)}[dtype.kind]


def _extreme(*, largest: bool) -> Reduction:
    combine = _by("maximum" if largest else "minimum")
    return Reduction(combine, lambda dtype: [_loser(dtype, largest=largest)])


def _position(*, largest: bool) -> Reduction:
    def is_beyond(a: Node, b: Node) -> Node:
        """NaN is beyond every number, and not beyond another NaN."""
        beyond = a > b if largest else a < b
        return (b == b) & ((a != a) | beyond) if a.dtype.kind in "fc" else beyond

    def first_extreme(a: Node, at: Node, b: Node, other: Node) -> list[Node]:
        second = is_beyond(b, a) | ((other < at) & ~is_beyond(a, b))
        return [a.builder.where(second, b, a), a.builder.where(second, other, at)]

    return Reduction(
        first_extreme,
        # It wins only if every element equals it, and the first of those is at 0.
        lambda dtype, counter: [_loser(dtype, largest=largest), 0],
        lambda element: [element.x, element.position()],
        lambda divisor, value, position: position,
    )


def _mean(divisor: Any, total: Node) -> Any:
    """By parts, since a complex division would spread a NaN from one to the other."""
    if total.dtype.kind != "c":
        return total / divisor
    return total.builder.join(total.dtype, *(part / divisor for part in total.parts))


def _squared_gap(element: Element) -> list[Node]:
    gap = element.x - element.centre
    if gap.dtype.kind != "c":
        return [gap * gap]
    real, imag = gap.parts
    return [real * real + imag * imag]


def _number_or_zero(element: Element) -> list[Node]:
    x = element.x
    return [x.builder.where(x == x, x, 0)]


def _root_of_mean(divisor: float, total: Node) -> Any:
    return total.builder.apply("sqrt", total / divisor)


_summed = partial(Reduction, add, _zeros)
_PRODUCT = Reduction(multiply, lambda dtype: [1])
_REDUCTIONS: dict[Op, Reduction] = {
    SUM: _summed(),
    ANY: _summed(),
    PROD: _PRODUCT,
    ALL: _PRODUCT,
    MEAN: _summed(finish=_mean),
    VAR: _summed(_squared_gap, _mean),
    STD: _summed(_squared_gap, _root_of_mean),
    COUNT_NONZERO: _summed(lambda e: [e.x.convert(dt.bool_).convert(e.counter)]),
    MAX: _extreme(largest=True),
    MIN: _extreme(largest=False),
    ARGMAX: _position(largest=True),
    ARGMIN: _position(largest=False),
    NANMAX: Reduction(_by("fmax"), lambda dtype: [math.nan]),
    NANMIN: Reduction(_by("fmin"), lambda dtype: [math.nan]),
    NANSUM: _summed(_number_or_zero),
    NANMEAN: _summed(
        lambda e: [*_number_or_zero(e), (e.x == e.x).convert(e.counter)],
        lambda divisor, total, count: _mean(count.convert(dt.real_part(total.dtype)), total),
    ),
}


def reduction_of(op: Op, dtype: DType) -> Reduction | None:
    if op in (NANMAX, NANMIN) and dt.kind(dtype) != "f":
        return None
    if op in (MAX, MIN) and dtype.kind == "c":
        # Complex NaNs differ from each other, and NumPy gives the first.
        first = _REDUCTIONS[ARGMAX if op is MAX else ARGMIN]
        return first._replace(finish=lambda divisor, value, position: value)
    return _REDUCTIONS.get(op)
