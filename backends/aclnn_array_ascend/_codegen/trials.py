"""The first-use check of a generated kernel: a few tiles of samples, against the IR in NumPy."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.dtypes import DType
from aclnn_array.backend.shapes import Shape
from aclnn_array_ascend._codegen.generation import Generated
from aclnn_array_ascend._codegen.reference import Reference, as_word
from aclnn_array_ascend._codegen.tiles import BLOCK, WORD, round_up
from aclnn_array_ascend._codegen.windows import Window
from aclnn_array_ascend._own.trust import Argument, Trial

# Two cores then take three tiles each, which is enough to use a slot twice.
_BLOCKS, _TILES = 2, 6
# The axes that a tile does not span have two points each, up to this many of them.
_OUTER_AXES = 2
# Steps stay multiples of the widest element.
_ELEMENT_BYTES = 16
_SPECIAL_SHARE = 1 / 16


def _shrunk(real: Generated) -> Generated:
    """The same source on sizes of its own, since it serves all: whole tiles, then partial ones."""
    arrangement = real.arrangement
    work, (row, column) = arrangement.work, arrangement.plane
    pitch, depth = arrangement.fullest(real.source.capacity)
    lengths = {column: (_TILES - 1) * pitch + 3}
    if row is not None:
        lengths = {column: (_TILES // 2 - 1) * pitch + 3, row: depth + 1}
    if work.totals:
        lengths[work.kept - 1] = 2 if real.windows[-1].steps[work.kept - 1] else 1
    outer = [axis for axis in range(len(work.sizes)) if axis not in lengths][:_OUTER_AXES]
    sizes = tuple(lengths.get(axis, 1 + (axis in outer)) for axis in range(len(work.sizes)))
    tile = tuple({column: pitch, row: depth}.get(axis, 1) for axis in range(len(sizes)))
    lanes = round_up(pitch * depth, BLOCK)
    tiling = real.tiling._replace(tile=tile, pitch=pitch, depth=depth, lanes=lanes)
    moved = {x.steps: _compact(real, x.steps, sizes) for x in real.windows}
    return real._replace(
        windows=[x._replace(steps=moved[x.steps]) for x in real.windows],
        steps=[moved.get(steps, steps) for steps in real.steps],
        sizes=sizes,
        tiling=tiling,
    )


def _compact(real: Generated, steps: Shape, sizes: Shape) -> Shape:
    """Steps of the same signs that leave small gaps. Those that the source spells out are kept."""
    sharing = [x for group in real.arrangement.stagings for x in group if x.window.steps == steps]
    fixed = {x.axes[0] for x in sharing if x.is_stretch}
    span, new = max(x.window.nbytes for x in sharing), list(steps)
    for axis in sorted(range(len(steps)), key=lambda axis: (axis not in fixed, abs(steps[axis]))):
        if steps[axis] and axis not in fixed:
            new[axis] = round_up(span + 1, _ELEMENT_BYTES) * (1 if steps[axis] > 0 else -1)
        span += abs(new[axis]) * (sizes[axis] - 1)
    return tuple(new)


def _samples(random: np.random.Generator, dtype: DType, count: int, special: bool) -> NDArray[Any]:
    if dtype.kind == "c":
        return _samples(random, dt.real_part(dtype), 2 * count, special)
    if dtype == dt.bool_:
        return random.random(count) < 0.5
    if dt.kind(dtype) == "f":
        limits = dt.float_limits(dtype)
        values = random.uniform(-1, 2.5, count).astype(dtype)
        odd = [
            0.0,
            -0.0,
            1,
            np.inf,
            -np.inf,
            np.nan,
            limits.max,
            3 * limits.smallest_subnormal,
            1e4,
        ]
    else:
        values = random.integers(-40, 100, count).astype(dtype)
        odd = [0, 1, np.iinfo(dtype).min, np.iinfo(dtype).max, np.iinfo(dtype).max // 3]
    chosen = random.random(count) < _SPECIAL_SHARE * special
    values[chosen] = random.choice(np.array(odd, dtype), chosen.sum())
    return values


def _elements(memory: NDArray[Any], first: int, window: Window, sizes: Shape) -> NDArray[Any]:
    """With an axis for each of the kernel's, and then one along the window."""
    shape = tuple(size if step else 1 for size, step in zip(sizes, window.steps, strict=True))
    first += sum(
        -step * (size - 1) for size, step in zip(shape, window.steps, strict=True) if step < 0
    )
    strides = (*window.steps, window.dtype.itemsize)
    return np.ndarray((*shape, window.extent), window.dtype, memory.view(np.uint8), first, strides)


def _arrays(
    real: Generated, trial: Generated, dtypes: Sequence[DType], fill: int | None
) -> list[tuple[NDArray[Any], int]]:
    """For each window, memory and the byte at which it starts there."""
    work, random, arrays = real.arrangement.work, np.random.default_rng(0), []
    totals = {window: node.dtype for node, window in work.loads.items()}
    for window, old in zip(trial.windows, real.windows, strict=True):
        is_scratch = window.slot == len(dtypes)
        dtype = totals.get(old._replace(extent=1), dt.int32) if is_scratch else dtypes[old.slot]
        first = window.start % dtype.itemsize * (not is_scratch)
        reach = sum(abs(step) * (n - 1) for step, n in zip(window.steps, trial.sizes, strict=True))
        count = (first + reach + window.nbytes) // max(dtype.itemsize, WORD * is_scratch) + 1
        # One infinity or NaN would hide all the other terms of a total, or a whole matrix.
        special = not work.totals and window.nbytes <= _ELEMENT_BYTES and any(old.steps)
        values = _samples(random, dtype, count, special)
        if fill is not None:
            values[...] = fill
        arrays.append((as_word(values) if is_scratch else values, first))
    return arrays


def trials_of(real: Generated, dtypes: Sequence[DType]) -> list[Trial]:
    """`dtypes` are those of the slots, apart from the scratch array's."""
    trial, totals = _shrunk(real), real.arrangement.work.totals
    # On random samples, `any` is always true and `all` always false.
    is_logical = any(x.dtype == dt.bool_ for total in totals for x in total.results)
    samples = [_arrays(real, trial, dtypes, fill) for fill in (None, 0, 1)[: 1 + 2 * is_logical]]
    return [each for arrays in samples for each in _trials(real, trial, arrays)]


def _trials(
    real: Generated, trial: Generated, arrays: list[tuple[NDArray[Any], int]]
) -> list[Trial]:
    judge = partial(_judge, real, trial, arrays)
    arguments: list[Argument] = [*arrays, *trial.numbers.values()]
    if real.arrangement.work.guard is None:
        return [Trial(_BLOCKS, arguments, judge)]

    def did_nothing(afterwards: list[NDArray[Any]]) -> str | None:
        pairs = zip(arrays, afterwards[1:], strict=True)
        is_same = all(before.tobytes() == after.tobytes() for (before, _), after in pairs)
        return None if is_same else "it ran although its guard was false"

    return [
        Trial(_BLOCKS, [np.array([True]), *arguments], lambda afterwards: judge(afterwards[1:])),
        Trial(_BLOCKS, [np.array([False]), *arguments], did_nothing),
    ]


def _judge(
    real: Generated,
    trial: Generated,
    arrays: list[tuple[NDArray[Any], int]],
    afterwards: list[NDArray[Any]],
) -> str | None:
    loaded = len(arrays) - trial.stored
    rows = list(zip(arrays, afterwards, trial.windows, strict=True))
    given = [_elements(before, first, window, trial.sizes) for (before, first), _, window in rows]
    results = [
        _elements(after, first, x, trial.sizes).copy() for (_, first), after, x in rows[loaded:]
    ]
    for number, ((before, first), after, window) in enumerate(rows):
        rest = after.copy()
        if number >= loaded:
            _elements(rest, first, window, trial.sizes)[...] = given[number]
        if rest.tobytes() != before.tobytes():
            return "it wrote to elements that are not its results"
    return Reference(real.arrangement, trial, given[:loaded]).objection(results)
