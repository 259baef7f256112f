"""Fixed-point numbers in limbs of 14 bits, so short that seven products fit in a signed word."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce
from operator import add, or_
from typing import TypeAlias

from aclnn_array._core import dtypes as dt
from aclnn_array._fusion.ir import Node
from aclnn_array._fusion.maths.constants import FIXED_POINT
from aclnn_array._fusion.softfloat.significands import fitted, packed
from aclnn_array._fusion.softfloat.words import as_float, least, ones, power_of_two, truncated

WIDTH = 14
#: The limbs of a number that is rounded to a float64. The first may have a single bit.
LIMBS = 5
# What each step of a polynomial may add to its error, but for a small factor.
_STEP_BITS = 60

#: For each place p, the count of units of 2^(-14 p). Once carried, only the first has a sign.
Fixed: TypeAlias = dict[int, Node]
#: A mask, and the coefficients for the lanes where it is set.
Other: TypeAlias = tuple[Node, Sequence[int]]


def choose(mask: Node, first: Node, second: Node) -> Node:
    """`first` where the mask is all ones."""
    return second + ((first - second) & mask)


def constant(like: Node, units: int, first: int, last: int) -> Fixed:
    """A number in units of 2^-FIXED_POINT, rounded to these places."""
    dropped = FIXED_POINT - WIDTH * last
    units = (2 * units >> dropped) + 1 >> 1
    limbs = {p: units >> WIDTH * (last - p) for p in range(first, last + 1)}
    return {
        p: like.builder.constant(limb if p == first else limb & ones(WIDTH), dt.int32)
        for p, limb in limbs.items()
    }


def total(*numbers: Fixed) -> Fixed:
    """Not yet carried."""
    places = sorted({p for x in numbers for p in x})
    return {p: reduce(add, (x[p] for x in numbers if p in x)) for p in places}


def product(a: Fixed, b: Fixed, last: int) -> Fixed:
    """Not yet carried, and short of a few units of place `last`."""
    return total(*({p + q: x * y for q, y in b.items() if p + q <= last + 1} for p, x in a.items()))


def times(x: Fixed, factor: Node) -> Fixed:
    """Not yet carried."""
    return {p: limb * factor for p, limb in x.items()}


def carried(x: Fixed, first: int, last: int) -> Fixed:
    """Rounded down to these places. The first takes all that carries into it."""
    limbs: Fixed = {}
    carry: list[Node] = []
    for p in range(max(x), first - 1, -1):
        column = reduce(add, [*carry, x[p]] if p in x else carry)
        if p <= last:
            limbs[p] = column if p == first else column & ones(WIDTH)
        carry = [column >> WIDTH]
    return limbs


def polynomial(x: Fixed, reach: float, terms: Sequence[int], other: Other | None = None) -> Fixed:
    """For an x within `reach` of zero. Each step has only the limbs that the result needs."""
    mask, others = other or (x[1], terms)
    result: Fixed = {}
    bound = 0.0
    for power, (term, instead) in reversed(list(enumerate(zip(terms, others, strict=True)))):
        bound = bound * reach + max(abs(term), abs(instead)) / 2**FIXED_POINT
        first = math.floor(1 - math.log2(bound) / WIDTH)
        last = math.ceil((_STEP_BITS + power * math.log2(reach)) / WIDTH)
        usual, special = (constant(mask, units, first, last) for units in (term, instead))
        coefficient = {p: choose(mask, special[p], usual[p]) for p in usual}
        result = carried(total(coefficient, product(result, x, last)), first, last)
    return result


def slid(limbs: list[Node], count: Node, steps: int) -> list[Node]:
    """The limbs from number `count` on, for the last `steps` bits of the count.

    No instruction indexes by lane, so each bit in turn picks between two shorter lists.
    """
    for bit in reversed(range(steps)):
        mask = (count << 31 - bit) >> 31
        pairs = zip(limbs, limbs[1 << bit :], strict=False)
        limbs = [choose(mask, far, near) for near, far in pairs]
    return limbs


def normalised(x: Fixed) -> tuple[Fixed, Node]:
    """m in [1/2, 1) and e, for a carried m * 2^e whose first bit is within seven limbs."""
    limbs = [x[p] for p in sorted(x)]
    zero = limbs[0].builder.constant(0, dt.int32)
    limbs += [zero] * (LIMBS + 7 - len(limbs))
    exponent = zero + WIDTH * (1 - min(x))
    for step in (4, 2, 1):
        is_empty = (reduce(or_, limbs[:step]) - 1) >> 31
        pairs = zip(limbs, limbs[step : LIMBS + 2 * step - 1], strict=False)
        limbs = [choose(is_empty, far, near) for near, far in pairs]
        exponent += is_empty * (WIDTH * step)
    spare = least(WIDTH + 126 - (as_float(limbs[0]).bitcast(dt.int32) >> 23), WIDTH)
    shifted = times(dict(enumerate(limbs, 1)), truncated(power_of_two(spare)))
    return carried(shifted, 1, LIMBS), exponent - spare


def to_float64(x: Fixed, exponent: Node, sign: Node, finite: Node, number: Node) -> Node:
    """The float64 nearest to x * 2^exponent, for x in [1/2, 2). The rest are as in `packed`."""
    top = (x[0] << 30) + (x[1] << 16) + (x[2] << 2) + (x[3] >> 12)
    low = ((x[3] & ones(12)) << 18) + (x[4] << 4) + (x[5] >> 10)
    nothing = top.builder.constant(0, dt.int32)
    result = fitted(top, (top << 15) + (low >> 15), low, nothing, -1021 - exponent)
    return packed(*result, sign, finite, number)
