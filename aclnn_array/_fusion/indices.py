"""Symbolic index arithmetic, simplified before a kernel is compiled."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple, TypeAlias

from aclnn_array._core.shapes import Shape, row_major

_MAX_TEXT, _MAX_MAGNITUDE = 600, 1 << 48


class Unknown(NamedTuple):
    """A variable of the kernel, or a quotient of variables. It lies in [0, high]."""

    text: str
    high: int
    variables: frozenset[str]
    #: The largest number that is met in computing it.
    magnitude: int
    #: Of a quotient. The dividend is never negative.
    dividend: Index | None = None
    divisor: int = 1


class Index(NamedTuple):
    """A constant plus multiples of unknowns, in one normal form.

    A remainder is written `x - n * (x / n)`, so splitting an index and joining it again cancels.
    """

    constant: int
    terms: tuple[tuple[Unknown, int], ...] = ()

    @property
    def low(self) -> int:
        return self.constant + sum(x.high * factor for x, factor in self.terms if factor < 0)

    @property
    def high(self) -> int:
        return self.constant + sum(x.high * factor for x, factor in self.terms if factor > 0)

    @property
    def magnitude(self) -> int:
        own = abs(self.constant) + sum(x.high * abs(factor) for x, factor in self.terms)
        return max([own, *(x.magnitude for x, _ in self.terms)])

    @property
    def variables(self) -> frozenset[str]:
        return frozenset().union(*(x.variables for x, _ in self.terms))

    @property
    def is_unwieldy(self) -> bool:
        """Reshapes of transposes nest quotients, whose text and bounds grow with each one."""
        text = sum(len(x.text) for x, _ in self.terms)
        return text > _MAX_TEXT or self.magnitude > _MAX_MAGNITUDE

    @property
    def is_affine(self) -> bool:
        return all(x.dividend is None for x, _ in self.terms)

    def substituted(self, places: Mapping[str, Index]) -> Index:
        """With these indices for its variables."""
        parts = (
            places[x.text]
            if x.dividend is None
            else x.dividend.substituted(places).quotient(x.divisor)
            for x, _ in self.terms
        )
        return linear(self.constant, parts, [factor for _, factor in self.terms])

    def step(self, name: str) -> int | None:
        """How far it moves when a variable grows by one. None if that varies."""
        moved = [(x.text, factor) for x, factor in self.terms if name in x.variables]
        return None if any(text != name for text, _ in moved) else sum(f for _, f in moved)

    def plus(self, amount: int) -> Index:
        return Index(self.constant + amount, self.terms)

    def quotient(self, divisor: int) -> Index:
        """Rounded down."""
        whole = tuple((x, q) for x, factor in self.terms if (q := _toward_zero(factor, divisor)))
        rest = linear(0, (self, Index(0, whole)), (1, -divisor))
        base = rest.low // divisor
        if rest.high // divisor == base:
            return Index(base, whole)
        common = math.gcd(divisor, *(factor for _, factor in rest.terms))
        terms = tuple((x, factor // common) for x, factor in rest.terms)
        rest, divisor = Index((rest.constant - base * divisor) // common, terms), divisor // common
        text, high = f"(({rest}) // {divisor})", rest.high // divisor
        unknown = Unknown(text, high, rest.variables, rest.magnitude, rest, divisor)
        return linear(base, (Index(0, whole), Index(0, ((unknown, 1),))), (1, 1))

    def __repr__(self) -> str:
        parts = [x.text if factor == 1 else f"{factor} * {x.text}" for x, factor in self.terms]
        if self.constant or not parts:
            parts.append(str(self.constant))
        return " + ".join(parts).replace("+ -", "- ")


#: An index for each axis.
Point: TypeAlias = tuple[Index, ...]


def _toward_zero(number: int, divisor: int) -> int:
    return number // divisor if number >= 0 else -(-number // divisor)


def variable(name: str, count: int) -> Index:
    """A variable of the kernel that ranges over [0, count)."""
    return Index(0, ((Unknown(name, count - 1, frozenset([name]), count), 1),) * (count > 1))


def linear(constant: int, indices: Iterable[Index], factors: Iterable[int]) -> Index:
    """The constant plus each index times its factor."""
    terms: list[tuple[Unknown, int]] = []
    for (own_constant, own_terms), factor in zip(indices, factors, strict=True):
        if factor:
            constant += factor * own_constant
            terms += own_terms if factor == 1 else [(x, own * factor) for x, own in own_terms]
    if len(terms) > 1:
        terms.sort()
        if len({x.text for x, _ in terms}) < len(terms):
            sums = ((x, sum(f for _, f in same)) for x, same in groupby(terms, itemgetter(0)))
            terms = [term for term in sums if term[1]]
    return Index(constant, tuple(terms))


def split(number: Index, shape: Shape) -> Point:
    """The element of this number in row-major order."""
    point = []
    for pitch in row_major(shape):
        point.append(number.quotient(pitch))
        number = linear(0, (number, point[-1]), (1, -pitch))
    return tuple(point)


@lru_cache(1024)
def _axes_apart(
    shape: Shape, first: int, lengths: Shape, strides: Shape
) -> tuple[list[tuple[int, Shape]], int, Shape]:
    """The start and steps along each leading axis that needs no division, and what they leave."""
    axes = []
    for pitch in row_major(shape):
        whole = tuple(_toward_zero(stride, pitch) for stride in strides)
        rest = tuple(stride - part * pitch for stride, part in zip(strides, whole, strict=True))
        reaches = [stride * (length - 1) for stride, length in zip(rest, lengths, strict=True)]
        base = (first + sum(reach for reach in reaches if reach < 0)) // pitch
        if base != (first + sum(reach for reach in reaches if reach > 0)) // pitch:
            break
        axes.append((base, whole))
        first, strides = first - base * pitch, rest
    return axes, first, strides


def locate(shape: Shape, first: int, lengths: Shape, strides: Shape, at: Point) -> Point:
    """Which element of a row-major array of `shape` a view of it has `at` a point.

    Slices and transposes need no division. A point outside the view gives any point.
    """
    axes, first, strides = _axes_apart(shape, first, lengths, strides)
    point = tuple([linear(base, at, steps) for base, steps in axes])
    rest = shape[len(axes) :]
    return point + split(linear(first, at, strides), rest) if rest else point
