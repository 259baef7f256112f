"""How many slices a product needs, from one pass over each operand.

An element's *depth* is how many bits it lies under the roof of its line. With `s` slices, a term
of a sum is wrong by at most `(s + 2) / 256**s` times the two roofs, and not at all if it is zero.
The mean size of the other terms is at least their geometric mean, which is the two roofs less the
mean depths. So the mean depths bound the error of each element against `abs(A) @ abs(B)`.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from aclnn_array._core.array import Array
from aclnn_array._core.device import host_device
from aclnn_array._core.movement import dense
from aclnn_array._core.profiling import unrecorded
from aclnn_array._core.transfer import from_host, read
from aclnn_array._ops.clipping import MAXIMUM, MINIMUM
from aclnn_array._ops.extremes import MAX_OF_NUMBERS
from aclnn_array._ops.joining import CONCAT, along, stack_arrays
from aclnn_array._ops.logic import WHERE
from aclnn_array._ops.rounding import FLOOR
from aclnn_array._ops.slice_lanes import LOWEST_ROOF_KEY, NOT_FINITE_KEY, ROOF_MARGIN, ZERO_KEY
from aclnn_array._ops.slices import SLICE_KEYS
from aclnn_array._ops.statistics import SUM

# With the half epsilon of the last rounding, that makes two.
_ERROR = 1.5 * 2.0**-52
_BEYOND_ANY_DEPTH = 10_000
_ELEMENTS_AT_ONCE = 1 << 24
# Beyond this, float32 miscounts the zeros of a line, and may miss its few other elements.
_MOST_COUNTED = 1 << 24


class Survey(NamedTuple):
    #: The operand, as (matrix, term, line). A small one has been made dense.
    values: Array
    #: For each line: its largest key, and its smallest but for zeros (negated). If the survey is
    #: thorough, then also the sum of the keys but for zeros, and the number of zeros.
    lines: Array

    @property
    def top_keys(self) -> Array:
        return self.lines[0]


def _lines(x: Array, thorough: bool) -> Array:
    if x.size > _ELEMENTS_AT_ONCE and (len(x) > 1 or x.shape[2] > 1):
        axis = 0 if len(x) > 1 else 2
        middle = x.shape[axis] // 2
        halves = (x[along(axis, half)] for half in (slice(middle), slice(middle, None)))
        return CONCAT(*(_lines(half, thorough) for half in halves), axis + 1)
    keys = SLICE_KEYS(dense(x))
    extremes = MAX_OF_NUMBERS(keys[:2], (2,), True)
    return CONCAT(extremes, SUM(keys[2:], (2,), True, None), 0) if thorough else extremes


def survey(x: Array, *, thorough: bool) -> Survey:
    x = dense(x) if x.size <= _ELEMENTS_AT_ONCE else x
    return Survey(x, _lines(x, thorough))


def allowed_depth(slices: int) -> float:
    return math.log2(_ERROR * 256.0**slices / (slices + 2))


def _worst(left: Survey, right: Survey) -> Array:
    """Over each operand's lines: the largest key, number of zeros, depth, and sum of depths."""
    top, lowest, total, zeros = CONCAT(left.lines, right.lines, 3)
    roof = MAXIMUM(FLOOR(top + (1 + ROOF_MARGIN)), LOWEST_ROOF_KEY)
    depths = roof * (left.values.shape[1] - zeros) - total
    # A line of zeros has no error at all.
    measures = stack_arrays([top, WHERE(top > ZERO_KEY, zeros, 0), roof + lowest, depths], 0)
    rows = left.lines.shape[3]
    both = (measures[..., :rows], measures[..., rows:])
    return stack_arrays([MAX_OF_NUMBERS(x, (1, 2, 3), False) for x in both], 1)


def depth_of(left: Survey, right: Survey) -> Array:
    """At least the mean depth of the non-zero terms of any sum. Huge if a value is not finite."""
    top, zeros, deepest, depths = _worst(left, right)
    length = left.values.shape[1]
    fewest_terms = MAXIMUM(length - SUM(zeros, None, False, None), 1)
    means = MINIMUM(deepest, depths / fewest_terms) if length <= _MOST_COUNTED else deepest
    return SUM(WHERE(top < NOT_FINITE_KEY, means, _BEYOND_ANY_DEPTH), None, False, None)


def depth_on_host(left: Survey, right: Survey) -> float:
    """One wait. The surveys are small, so reading them is cheaper than twenty launches."""
    if left.values.device._real is not None:  # A dry run has no values, and counts the usual case.
        return 0
    lines = [read(x.lines) for x in (left, right)]
    with unrecorded():
        moved = (from_host(x, host_device(), share=True) for x in lines)
        return float(read(depth_of(*map(Survey, (left.values, right.values), moved))))
