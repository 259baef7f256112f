"""Shares a kernel's work among threads: how much each takes, and how many share a reduction."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from aclnn_array.backend.fusion import (
    SHORT_AXIS,
    Access,
    Index,
    Kernel,
    Target,
    least_stride,
    reduces_columns,
    unrolled,
)
from aclnn_array_cupy._codegen.packs import packs_of
from aclnn_array_cupy._programs import PACK_BYTES, THREADS, WARP

# A thread takes several points only as far as its instructions and registers allow.
_MAX_COST, _MAX_LOADED_BYTES = 1024, 256
# Rows that a thread takes together, if it then needs at most this share of the loads.
_ROWS, _FEWER_LOADS = 4, 0.76
# Up to this many terms fit the cache, so the order of reading them does not matter.
_CACHED_TERMS = 1 << 16
# A second launch is worth it only for this many parts, with this many iterations for each thread.
_MIN_PARTS, _TURNS_PER_PART = 4, 8


class Tiling(NamedTuple):
    #: A point of its shape, a *tile*, is the work of one thread or of one team of them.
    kernel: Kernel
    #: Its axes, with the one that varies fastest from thread to thread last.
    order: Sequence[int]
    cost: int
    #: The threads of a block that share the loop of a tile. A power of 2.
    lanes: int = 1
    #: If there are several such teams for each tile, a second launch joins their totals.
    parts: int = 1


def lanes_for(tiles: int, turns: int, threads: int) -> int:
    """At least a warp, so that memory is read in order, and more if that fills the card."""
    lanes = min(THREADS, max(WARP, threads // tiles), max(1, turns // 2))
    return 1 << lanes.bit_length() - 1


class _Tiled:
    """A kernel with `factors[name]` places of each variable in a tile."""

    def __init__(self, target: Target, plain: Kernel, **factors: int) -> None:
        self._target, self._plain, self._factors = target, plain, factors
        kept, looped = (
            tuple(factors.get(f"{letter}{axis}", 1) for axis in range(len(shape)))
            for letter, shape in (("i", plain.shape), ("k", plain.reduced))
        )
        self.kernel = unrolled(plain, kept, looped) if factors else plain
        self.cost = sum(map(target.cost_of, self.kernel.nodes))
        self.loads: list[Access] = [node.attribute for node in self.kernel.loads]
        self.tiles = math.prod(self.kernel.shape)

    def times(self, name: str, factor: int) -> _Tiled:
        if factor == 1:
            return self
        return _Tiled(self._target, self._plain, **self._factors, **{name: factor})

    def _itemsize(self, access: Access) -> int:
        return self.kernel.parameters[access.slot].dtype.itemsize

    def _length(self, name: str) -> int:
        return (self.kernel.shape if name[0] == "i" else self.kernel.reduced)[int(name[1:])]

    @property
    def headroom(self) -> int:
        """By what factor a thread's work may grow within the limits on cost and loaded bytes."""
        loaded = sum(map(self._itemsize, self.loads))
        return min(_MAX_COST // max(1, self.cost), _MAX_LOADED_BYTES // max(1, loaded))

    @property
    def terms(self) -> list[Index]:
        return [x.at for x in self.loads if any(name[0] == "k" for name in x.at.variables)]

    def widened(self, name: str) -> _Tiled:
        """With as many places along a variable as fill the widest load."""
        kernel, length, headroom = self.kernel, self._length(name), self.headroom
        moving = [x for x in (*self.loads, *(w.access for w in kernel.writes)) if x.at.step(name)]
        packs = packs_of(kernel, self.loads, gaps=False)
        if not moving or any(pack.nbytes(kernel) == PACK_BYTES for pack in packs):
            return self
        width = PACK_BYTES // max(map(self._itemsize, moving))
        width //= math.gcd(width, int(least_stride((x.at for x in moving), name)))
        while width > 1 and (width > headroom or (length % width and length < 4 * width)):
            width //= 2
        return self.times(name, width)

    def with_rows(self, axes: Sequence[int], threads: int) -> _Tiled:
        """With several places of the last of these axes, if they share loads, as in a stencil."""
        if not axes or self.kernel.shape[axes[-1]] < 4 * _ROWS:
            return self
        if self.tiles < _ROWS * threads or self.headroom < 2:
            return self
        new = self.times(f"i{axes[-1]}", _ROWS)
        before, after = (len(packs_of(x.kernel, x.loads, gaps=True)) for x in (self, new))
        return new if after < _FEWER_LOADS * _ROWS * before and new.headroom else self


def _with_short_axes(tiled: _Tiled) -> _Tiled:
    """A thread takes all of a short axis that lies between the terms, as in `sum(points, 0)`."""
    terms, kernel = tiled.terms, tiled.kernel
    stride = min(least_stride(terms, f"k{axis}") for axis in range(len(kernel.reduced)))
    for axis, length in enumerate(kernel.shape):
        if length <= min(SHORT_AXIS, tiled.headroom) and least_stride(terms, f"i{axis}") < stride:
            tiled = tiled.times(f"i{axis}", length)
    return tiled


def _tiled_loop(tiled: _Tiled, threads: int) -> Tiling:
    tiled = _with_short_axes(tiled)
    terms, shape, reduced = tiled.terms, tiled.kernel.shape, tiled.kernel.reduced
    order = [axis for axis, length in enumerate(shape) if length > 1]
    is_large = tiled.tiles >= WARP and tiled.tiles * math.prod(reduced) > _CACHED_TERMS
    by_columns = is_large and reduces_columns(terms, len(shape), len(reduced))
    if by_columns:
        order.sort(key=lambda axis: -least_stride(terms, f"i{axis}"))
        tiled = tiled.widened(f"i{order[-1]}")
    else:
        tiled = tiled.widened(f"k{len(reduced) - 1}").with_rows(order, threads // THREADS)
    turns = math.prod(tiled.kernel.reduced)
    lanes = 1 if by_columns else lanes_for(tiled.tiles, turns, threads)
    parts = min(threads // (tiled.tiles * lanes), turns // (lanes * _TURNS_PER_PART))
    return Tiling(tiled.kernel, order, tiled.cost, lanes, parts if parts >= _MIN_PARTS else 1)


def tiling_of(target: Target, kernel: Kernel, threads: int) -> Tiling:
    """For a card that this many threads keep busy."""
    tiled, order = _Tiled(target, kernel), range(len(kernel.shape))
    if kernel.reduced:
        return _tiled_loop(tiled, threads)
    if order:
        tiled = tiled.widened(f"i{order[-1]}").with_rows(order[:-1], threads)
    return Tiling(tiled.kernel, order, tiled.cost)
