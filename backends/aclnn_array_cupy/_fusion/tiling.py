"""Shares a kernel's work among threads: how much each takes, and how many make one total."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from aclnn_array_cupy._fusion.body import Access, Body
from aclnn_array_cupy._fusion.formulas import SHORT_AXIS
from aclnn_array_cupy._fusion.packs import packs_of
from aclnn_array_cupy._fusion.sweeps import Run, Sweep
from aclnn_array_cupy._programs import PACK_BYTES, THREADS, WARP

# A thread takes several points only as far as its instructions and registers allow.
_MAX_WEIGHT, _MAX_LOADED_BYTES = 1024, 256
# Rows that a thread takes together, if it then needs at most this share of the loads.
_ROWS, _FEWER_LOADS = 4, 0.76
# So few terms are read from the cache, in whatever order.
_CACHED_TERMS = 1 << 16
# A second launch is worth it only for this many parts, with this many turns for each thread.
_MIN_PARTS, _TURNS_PER_PART = 4, 8


class Tiling(NamedTuple):
    body: Body
    #: The threads of a block that share the loop of a tile. A power of 2.
    lanes: int = 1
    #: If there are several such teams for each tile, a second launch joins their totals.
    parts: int = 1


def _nearest(accesses: Iterable[Access], name: str) -> float:
    """The shortest way through memory that a step of this variable takes."""
    return min((abs(step) for x in accesses if (step := x.at.step(name))), default=math.inf)


def _width(accesses: Sequence[Access], name: str, length: int, room: int) -> int:
    """How many places along a variable fill the widest load."""
    moving = [x for x in accesses if x.at.step(name)]
    if not moving:
        return 1
    width = PACK_BYTES // max(x.pointer.dtype.itemsize for x in moving)
    width //= math.gcd(width, int(_nearest(moving, name)))
    while width > 1 and (width > room or (length % width and length < 4 * width)):
        width //= 2
    return width


def _arranged(body: Body, sweep: Sweep, guides: Sequence[Access], room: int) -> Sweep:
    """A plain sweep in the memory order of `guides`, with axes merged and the last one widened."""
    names = [f"{sweep.letter}{axis}" for axis in range(len(sweep.shape))]
    free = [axis for axis, run in enumerate(sweep.runs) if run.tiles > 1]
    free.sort(key=lambda axis: -_nearest(guides, names[axis]))
    runs, indices = [run for run in sweep.runs if run.tiles == 1], body.indices

    def continues(outer: int, inner: int) -> bool:
        steps = ((index.step(names[outer]), index.step(names[inner])) for index in indices)
        return all(near is not None and far == near * sweep.shape[inner] for far, near in steps)

    for position, axis in enumerate(free):
        run = sweep.runs[axis]
        if position and continues(free[position - 1], axis):
            outer = runs.pop()
            run = Run((*outer.axes, axis), outer.length * run.length)
        runs.append(run)
    if free and all(pack.nbytes < PACK_BYTES for pack in packs_of(body.loads, gaps=False)):
        width = _width([*body.loads, *body.writes], names[free[-1]], runs[-1].length, room)
        runs[-1] = runs[-1]._replace(tile=width)
    return sweep._replace(runs=tuple(runs))


def _room(body: Body) -> int:
    """How many times its work a thread could take."""
    loaded = sum(x.pointer.dtype.itemsize for x in body.loads)
    return min(_MAX_WEIGHT // max(1, body.weight), _MAX_LOADED_BYTES // max(1, loaded))


def _rebuilt(body: Body, kept: Sweep, folded: Sweep | None) -> Body:
    if (kept, folded) == (body.kept, body.folded):
        return body
    new = Body(body.buffers, body.stores, kept, folded)
    return new if new.is_sound() else body


def _with_rows(body: Body, number: int, threads: int) -> Body:
    """With several places of this run in a tile, if they share loads, as a stencil's rows do."""
    runs = list(body.kept.runs)
    if len(runs) < -number or runs[number].tile > 1 or runs[number].length < 4 * _ROWS:
        return body
    if body.kept.tiles < _ROWS * threads or _room(body) < 2:
        return body
    runs[number] = runs[number]._replace(tile=_ROWS)
    new = _rebuilt(body, body.kept._replace(runs=tuple(runs)), body.folded)
    before, after = (len(packs_of(x.loads, gaps=True)) for x in (body, new))
    return new if after < _FEWER_LOADS * _ROWS * before and _room(new) else body


def lanes_for(tiles: int, turns: int, threads: int) -> int:
    """At least a warp, so that memory is read in order, and more if that fills the card."""
    lanes = min(THREADS, max(WARP, threads // tiles), max(1, turns // 2))
    return 1 << lanes.bit_length() - 1


def _terms(body: Body) -> list[Access]:
    return [x for x in body.loads if body.folded and body.folded.moves(x.at)]


def _pace(terms: Sequence[Access], sweep: Sweep | None) -> float:
    names = [f"{sweep.letter}{n}" for n in range(len(sweep.runs))] if sweep else []
    return min((_nearest(terms, name) for name in names), default=math.inf)


def folds_columns(body: Body) -> bool:
    """Whether the terms of neighbouring totals lie closer together than those of one."""
    return _pace(_terms(body), body.kept) < _pace(_terms(body), body.folded)


def _with_short_axes(body: Body) -> Body:
    """A thread takes all of a short axis that lies between the terms, as in `sum(points, 0)`."""
    terms = _terms(body)
    pace = _pace(terms, body.folded)
    for axis, run in enumerate(body.kept.runs):
        if run.tile == 1 < run.length <= min(SHORT_AXIS, _room(body)) and (
            _nearest(terms, f"i{axis}") < pace
        ):
            runs = (
                *body.kept.runs[:axis],
                run._replace(tile=run.length),
                *body.kept.runs[axis + 1 :],
            )
            body = _rebuilt(body, body.kept._replace(runs=runs), body.folded)
    return body


def _tiled_loop(body: Body, folded: Sweep, threads: int) -> Tiling:
    body = _with_short_axes(body)
    terms, kept, room = _terms(body), body.kept, _room(body)
    is_large = kept.tiles >= WARP and kept.tiles * folded.tiles > _CACHED_TERMS
    by_columns = is_large and folds_columns(body)
    if by_columns:
        sweeps = _arranged(body, kept, terms, room), _arranged(body, folded, terms, 1)
        body = _rebuilt(body, *sweeps)
    else:
        sweeps = _arranged(body, kept, body.written, 1), _arranged(body, folded, terms, room)
        body = _with_rows(_rebuilt(body, *sweeps), -1, threads // THREADS)
    tiles, turns = body.kept.tiles, (body.folded or folded).tiles
    lanes = 1 if by_columns else lanes_for(tiles, turns, threads)
    parts = min(threads // (tiles * lanes), turns // (lanes * _TURNS_PER_PART))
    return Tiling(body, lanes, parts if parts >= _MIN_PARTS else 1)


def tiled(outline: Body, threads: int) -> Tiling:
    """For a card that this many threads keep busy."""
    if outline.folded:
        return _tiled_loop(outline, outline.folded, threads)
    guides = list(outline.writes) or outline.loads
    body = _rebuilt(outline, _arranged(outline, outline.kept, guides, _room(outline)), None)
    return Tiling(_with_rows(body, -2, threads))
