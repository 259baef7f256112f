"""Reductions over sliding windows, which aclnn would first copy out in full (R41)."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import aclnn_array as xp
from aclnn_array import Array
from aclnn_array.backend import Call, Composition, Layout, ops, view
from aclnn_array.backend.movement import copy
from aclnn_array.backend.routes import Op, reduced_axes, windows_at_once
from aclnn_array.backend.shapes import along, as_axes, reduced, resized


def _kept_axis(x: Layout, axes: tuple[int, ...]) -> int | None:
    """The longest axis that is not reduced."""
    kept = (axis for axis in range(x.ndim) if axis not in axes)
    return max(kept, key=x.shape.__getitem__, default=None)


def _stretch(x: Layout, axis: int) -> int:
    return windows_at_once(x.shape[axis], x.size // x.shape[axis], x.high - x.low)


def _has_large_windows(call: Call) -> bool:
    (x,) = call.operands
    if not x.overlaps or x.repeats:
        return False
    axis = _kept_axis(x, reduced_axes(call))
    return axis is not None and _stretch(x, axis) < x.shape[axis]


def _in_stretches(op: Op) -> Composition:
    def function(x: Array, axes: Any, keepdims: bool, *params: Any) -> Array:
        counted = as_axes(axes, x.ndim)
        axis = _kept_axis(x._layout, counted)
        assert axis is not None
        step = _stretch(x._layout, axis)
        parts = [
            op(copy(x[along(axis, slice(start, start + step))]), axes, True, *params)
            for start in range(0, x.shape[axis], step)
        ]
        return xp.reshape(xp.concat(parts, axis), reduced(x.shape, counted, keepdims))

    return Composition(function, _has_large_windows)


def _slides(x: Layout, axes: tuple[int, ...]) -> dict[int, int]:
    """For each reduced axis that is a window, the kept axis that moves it by one element."""
    long = [axis for axis in range(x.ndim) if x.shape[axis] > 1]
    kept = {x.strides[axis]: axis for axis in long if axis not in axes}
    return {
        axis: kept[x.strides[axis]] for axis in long if axis in axes and x.strides[axis] in kept
    }


def _by_doubling(op: Op, pair: Callable[[Array, Array], Array]) -> Composition:
    """The extreme of a window is that of two shorter ones that cover it: log2(width) passes."""

    def function(x: Array, axes: Any, keepdims: bool) -> Array:
        slides, shape = _slides(x._layout, as_axes(axes, x.ndim)), x.shape
        for window, axis in slides.items():
            shape = resized(resized(shape, axis, shape[axis] + shape[window] - 1), window, 1)
        found = view(x, shape, x._layout.strides)
        for window, axis in slides.items():
            covered = 1
            while step := min(covered, x.shape[window] - covered):
                found = pair(
                    found[along(axis, slice(-step))], found[along(axis, slice(step, None))]
                )
                covered += step
        return op(found, axes, keepdims)

    def applies(call: Call) -> bool:
        sliding = _has_large_windows(call) and _slides(call.operands[0], reduced_axes(call))
        return bool(sliding) and call.dtype.kind != "c"

    return Composition(function, applies)


_REDUCTIONS = (
    *(ops.SUM, ops.PROD, ops.MEAN, ops.VAR, ops.STD),
    *(ops.MAX, ops.MIN, ops.ARGMAX, ops.ARGMIN, ops.ALL, ops.ANY),
    *(ops.NANSUM, ops.NANMEAN, ops.NANMAX, ops.NANMIN),
)

#: By operation, the routes that come before all its others.
OVER_WINDOWS = {op: [_in_stretches(op)] for op in _REDUCTIONS}
OVER_WINDOWS[ops.MAX].insert(0, _by_doubling(ops.MAX, xp.maximum))
OVER_WINDOWS[ops.MIN].insert(0, _by_doubling(ops.MIN, xp.minimum))
