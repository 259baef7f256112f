"""Shares a kernel's work among threads: how much each takes, and how many share a reduction."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from aclnn_array_cupy._fusion.body import Access, Body
from aclnn_array_cupy._fusion.formulas import SHORT_AXIS
from aclnn_array_cupy._fusion.index_spaces import Dimension, IndexSpace
from aclnn_array_cupy._fusion.packs import packs_of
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
    body: Body
    #: The threads of a block that share the loop of a tile. A power of 2.
    lanes: int = 1
    #: If there are several such teams for each tile, a second launch joins their totals.
    parts: int = 1


def _least_stride(accesses: Iterable[Access], name: str) -> float:
    """The smallest non-zero stride that any access has along this variable."""
    return min((abs(step) for x in accesses if (step := x.at.step(name))), default=math.inf)


def _width(accesses: Sequence[Access], name: str, length: int, headroom: int) -> int:
    """How many places along a variable fill the widest load."""
    moving = [x for x in accesses if x.at.step(name)]
    if not moving:
        return 1
    width = PACK_BYTES // max(x.pointer.dtype.itemsize for x in moving)
    width //= math.gcd(width, int(_least_stride(moving, name)))
    while width > 1 and (width > headroom or (length % width and length < 4 * width)):
        width //= 2
    return width


def _arranged(body: Body, space: IndexSpace, guides: Sequence[Access], headroom: int) -> IndexSpace:
    """A plain space in the memory order of `guides`, with axes merged and the last one widened."""
    names = [f"{space.letter}{axis}" for axis in range(len(space.shape))]
    free = [axis for axis, dim in enumerate(space.dims) if dim.tiles > 1]
    free.sort(key=lambda axis: -_least_stride(guides, names[axis]))
    dims, indices = [dim for dim in space.dims if dim.tiles == 1], body.indices

    def continues(outer: int, inner: int) -> bool:
        steps = ((index.step(names[outer]), index.step(names[inner])) for index in indices)
        return all(near is not None and far == near * space.shape[inner] for far, near in steps)

    for position, axis in enumerate(free):
        dim = space.dims[axis]
        if position and continues(free[position - 1], axis):
            outer = dims.pop()
            dim = Dimension((*outer.axes, axis), outer.length * dim.length)
        dims.append(dim)
    if free and all(pack.nbytes < PACK_BYTES for pack in packs_of(body.loads, gaps=False)):
        width = _width([*body.loads, *body.writes], names[free[-1]], dims[-1].length, headroom)
        dims[-1] = dims[-1]._replace(tile=width)
    return space._replace(dims=tuple(dims))


def _headroom(body: Body) -> int:
    """By what factor a thread's work may grow within the limits on cost and loaded bytes."""
    loaded = sum(x.pointer.dtype.itemsize for x in body.loads)
    return min(_MAX_COST // max(1, body.cost), _MAX_LOADED_BYTES // max(1, loaded))


def _rebuilt(body: Body, kept: IndexSpace, reduced: IndexSpace | None) -> Body:
    if (kept, reduced) == (body.kept, body.reduced):
        return body
    new = Body(body.buffers, body.stores, kept, reduced)
    return new if new.is_sound() else body


def _with_rows(body: Body, number: int, threads: int) -> Body:
    """With several places of this dimension in a tile, if they share loads, as in a stencil."""
    dims = list(body.kept.dims)
    if len(dims) < -number or dims[number].tile > 1 or dims[number].length < 4 * _ROWS:
        return body
    if body.kept.tiles < _ROWS * threads or _headroom(body) < 2:
        return body
    dims[number] = dims[number]._replace(tile=_ROWS)
    new = _rebuilt(body, body.kept._replace(dims=tuple(dims)), body.reduced)
    before, after = (len(packs_of(x.loads, gaps=True)) for x in (body, new))
    return new if after < _FEWER_LOADS * _ROWS * before and _headroom(new) else body


def lanes_for(tiles: int, turns: int, threads: int) -> int:
    """At least a warp, so that memory is read in order, and more if that fills the card."""
    lanes = min(THREADS, max(WARP, threads // tiles), max(1, turns // 2))
    return 1 << lanes.bit_length() - 1


def _terms(body: Body) -> list[Access]:
    return [x for x in body.loads if body.reduced and body.reduced.moves(x.at)]


def _least_stride_in(terms: Sequence[Access], space: IndexSpace | None) -> float:
    names = [f"{space.letter}{n}" for n in range(len(space.dims))] if space else []
    return min((_least_stride(terms, name) for name in names), default=math.inf)


def reduces_columns(body: Body) -> bool:
    """Whether the terms of neighbouring totals lie closer together than those of one."""
    return _least_stride_in(_terms(body), body.kept) < _least_stride_in(_terms(body), body.reduced)


def _with_short_axes(body: Body) -> Body:
    """A thread takes all of a short axis that lies between the terms, as in `sum(points, 0)`."""
    terms = _terms(body)
    stride = _least_stride_in(terms, body.reduced)
    for axis, dim in enumerate(body.kept.dims):
        if dim.tile == 1 < dim.length <= min(SHORT_AXIS, _headroom(body)) and (
            _least_stride(terms, f"i{axis}") < stride
        ):
            dims = [*body.kept.dims]
            dims[axis] = dim._replace(tile=dim.length)
            body = _rebuilt(body, body.kept._replace(dims=tuple(dims)), body.reduced)
    return body


def _tiled_loop(body: Body, reduced: IndexSpace, threads: int) -> Tiling:
    body = _with_short_axes(body)
    terms, kept, headroom = _terms(body), body.kept, _headroom(body)
    is_large = kept.tiles >= WARP and kept.tiles * reduced.tiles > _CACHED_TERMS
    by_columns = is_large and reduces_columns(body)
    if by_columns:
        spaces = _arranged(body, kept, terms, headroom), _arranged(body, reduced, terms, 1)
        body = _rebuilt(body, *spaces)
    else:
        spaces = _arranged(body, kept, body.written, 1), _arranged(body, reduced, terms, headroom)
        body = _with_rows(_rebuilt(body, *spaces), -1, threads // THREADS)
    tiles, turns = body.kept.tiles, (body.reduced or reduced).tiles
    lanes = 1 if by_columns else lanes_for(tiles, turns, threads)
    parts = min(threads // (tiles * lanes), turns // (lanes * _TURNS_PER_PART))
    return Tiling(body, lanes, parts if parts >= _MIN_PARTS else 1)


def tiled(minimal_body: Body, threads: int) -> Tiling:
    """For a card that this many threads keep busy."""
    if minimal_body.reduced:
        return _tiled_loop(minimal_body, minimal_body.reduced, threads)
    guides = list(minimal_body.writes) or minimal_body.loads
    body = _rebuilt(
        minimal_body,
        _arranged(minimal_body, minimal_body.kept, guides, _headroom(minimal_body)),
        None,
    )
    return Tiling(_with_rows(body, -2, threads))
