"""The standard's set functions. Unique values come in the order of `sort`."""

from __future__ import annotations

from typing import Any, NamedTuple

from aclnn_array._api.arguments import on_one_device, strong_beside
from aclnn_array._api.array.advanced_indexing import scatter
from aclnn_array._api.keywords import with_keywords
from aclnn_array._api.standard.elementwise import equal
from aclnn_array._api.standard.searching import nonzero
from aclnn_array._api.standard.sorting import argsort, sort
from aclnn_array._api.standard.statistics import cumulative_sum
from aclnn_array._api.standard.utility import diff
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import SCALAR_TYPES, Array, Operand, not_scalar
from aclnn_array._core.movement import ASSIGN, as_array, bits, cast, empty_as
from aclnn_array._core.public import public
from aclnn_array._core.tracing import plain
from aclnn_array._ops.comparison import NOT_EQUAL
from aclnn_array._ops.gathering import gather
from aclnn_array._ops.reductions import ANY
from aclnn_array._ops.sets import ISIN
from aclnn_array._ops.views import reshape


@public(module="_pickles")
class UniqueAllResult(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


@public(module="_pickles")
class UniqueCountsResult(NamedTuple):
    values: Array
    counts: Array


@public(module="_pickles")
class UniqueInverseResult(NamedTuple):
    values: Array
    inverse_indices: Array


class _Runs:
    """The runs of equal elements in a sorted vector. Finding how many there are waits."""

    def __init__(self, ordered: Array) -> None:
        self._is_start = empty_as(ordered, dtype=dt.bool_)
        ASSIGN(self._is_start[:1], True)
        NOT_EQUAL.into(self._is_start[1:], ordered[1:], ordered[:-1])
        (self.starts,) = nonzero(self._is_start)
        self.values = gather(ordered, self.starts)

    def lengths(self) -> Array:
        return diff(self.starts, append=self._is_start.size)

    def numbers(self, order: Array) -> Array:
        """The run that each element is in, at the place that it had before sorting."""
        result = empty_as(order)
        scatter(result, cumulative_sum(self._is_start) - 1, order, distinct=True)
        return result


def _runs_and_order(x: Array) -> tuple[_Runs, Array]:
    flat = reshape(x, -1)
    order = argsort(flat)
    return _Runs(gather(flat, order)), order


@public
def unique_values(x: Operand, /) -> Array:
    """The distinct elements, sorted. Each NaN is distinct, and the first zero stands for both."""
    return _Runs(sort(x, None)).values


@public
def unique_counts(x: Operand, /) -> UniqueCountsResult:
    """`unique_values`, and how often each occurs."""
    runs = _Runs(sort(x, None))
    return UniqueCountsResult(runs.values, runs.lengths())


@public
def unique_inverse(x: Operand, /) -> UniqueInverseResult:
    """`unique_values`, and for each element of `x` its index among them."""
    source = as_array(x)
    runs, order = _runs_and_order(source)
    return UniqueInverseResult(runs.values, reshape(runs.numbers(order), source.shape))


@public
def unique_all(x: Operand, /) -> UniqueAllResult:
    """`unique_values`, where each first occurs in the flattened `x`, the inverse and the counts."""
    source = as_array(x)
    runs, order = _runs_and_order(source)
    inverse = reshape(runs.numbers(order), source.shape)
    return UniqueAllResult(runs.values, gather(order, runs.starts), inverse, runs.lengths())


@public
def isin(x1: Operand, x2: Operand, /, *rest: Any, invert: bool = False, **more: Any) -> Array:
    """Whether each element of `x1` equals some element of `x2`; with `invert`, whether none."""
    if rest or more:
        return with_keywords(isin, locals())
    if isinstance(plain(x2), SCALAR_TYPES):
        found = _equals_number(as_array(x1), x2)
    elif isinstance(plain(x1), SCALAR_TYPES):
        found = ANY(_equals_number(as_array(x2), x1), None, False)
    else:
        found = _isin_arrays(*on_one_device("isin", (x1, x2)))
    return not_scalar(~found if invert else found)


def _equals_number(x: Array, number: Operand) -> Array:
    """Unlike `==`, this does not round the number to the dtype of `x`."""
    return equal(x, strong_beside(x, number) if dt.kind(x.dtype) in "fc" else number)


def _isin_arrays(x1: Array, x2: Array) -> Array:
    if {x1.dtype.kind, x2.dtype.kind} != {"i", "u"} or dt.uint64 not in (x1.dtype, x2.dtype):
        return ISIN(x1, x2)
    # These dtypes promote to float64, which rounds. So compare bits: they are equal just when the
    # values are, unless the top bit is set.
    x1, x2 = (bits(x) if x.dtype == dt.uint64 else cast(x, dt.int64) for x in (x1, x2))
    return ISIN(x1, x2) & (x1 >= 0)
