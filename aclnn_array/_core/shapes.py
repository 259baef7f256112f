"""Arithmetic on shapes, axes and strides. Strides count elements."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, TypeAlias

from numpy.exceptions import AxisError

Shape: TypeAlias = tuple[int, ...]
Axes: TypeAlias = int | Sequence[int] | None
_SEQUENCES = (tuple, list, range)


def as_integers(values: Any) -> tuple[int, ...]:
    """One integer, or a sequence of them, as a tuple."""
    if type(values) is int:
        return (values,)
    if type(values) is tuple:
        for value in values:
            if type(value) is not int:
                break
        else:
            return values
    if isinstance(values, _SEQUENCES) or getattr(values, "ndim", 0) > 0:
        return tuple(map(operator.index, values))
    return (operator.index(values),)


def as_shape(shape: Any) -> Shape:
    result = as_integers(shape)
    for length in result:
        if length < 0:
            raise ValueError(f"negative dimensions are not allowed, got shape {result}")
    return result


def as_axis(axis: int, ndim: int, name: str | None = None) -> int:
    """An axis counted from the front. One out of range is an AxisError, led by any `name`."""
    axis = operator.index(axis)
    if not -ndim <= axis < ndim:
        raise AxisError(axis, ndim, name)
    return axis % ndim


def axis_of_0d(axis: Any) -> Any:
    """Some of NumPy's functions take axis 0 or -1 of a 0-d array, and mean None."""
    return None if type(axis) is int and axis in (0, -1) else axis


def as_axes(axes: Axes, ndim: int) -> tuple[int, ...]:
    """Distinct non-negative axes in the order given; all of them for None."""
    if axes is None:
        return tuple(range(ndim))
    result = _from_front(as_integers(axes), ndim)
    if result is None:
        raise ValueError(f"an axis is repeated in {axes}")
    return result


@lru_cache(maxsize=1024)
def _from_front(axes: tuple[int, ...], ndim: int) -> tuple[int, ...] | None:
    result = tuple([as_axis(axis, ndim) for axis in axes])
    return result if len(set(result)) == len(result) else None


def broadcast(*shapes: Shape) -> Shape:
    """The shape that these broadcast to, or a ValueError."""
    if shapes and shapes.count(shapes[0]) == len(shapes):
        return tuple(shapes[0])
    result = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis, length in enumerate(shape, len(result) - len(shape)):
            if result[axis] == 1:
                result[axis] = length
            elif length not in (1, result[axis]):
                listed = " and ".join(map(str, shapes))
                raise ValueError(f"shapes {listed} cannot be broadcast together")
    return tuple(result)


def row_major(shape: Shape) -> tuple[int, ...]:
    """The strides of a row-major array of this shape."""
    strides: Shape = (1,) if shape else ()
    for length in shape[:0:-1]:
        strides = (strides[0] * (length or 1), *strides)
    return strides


def broadcast_strides(shape: Shape, strides: Sequence[int], target: Shape) -> tuple[int, ...]:
    """The strides that show an array of `shape` as one of `target`."""
    if shape == target and 1 not in shape:
        return tuple(strides)
    if not shape:
        return (0,) * len(target)
    extra = len(target) - len(shape)
    if extra < 0 or any(n not in (1, m) for n, m in zip(shape, target[extra:], strict=True)):
        raise ValueError(f"shape {shape} cannot be broadcast to {target}")
    return (0,) * extra + tuple(0 if n == 1 else s for n, s in zip(shape, strides, strict=True))


def merge_axes(shape: Shape, *strides: Sequence[int]) -> tuple[Shape, list[tuple[int, ...]]]:
    """The fewest axes that walk several arrays of one shape in the same order as before."""
    if len(shape) == 1 and shape[0] != 1:
        return shape, [*map(tuple, strides)]
    lengths: list[int] = []
    steps: list[list[int]] = []
    for length, *step in zip(shape, *strides, strict=True):
        if length == 1:
            continue
        if steps and steps[-1] == [inner * length for inner in step]:
            lengths[-1] *= length
            steps[-1] = step
        else:
            lengths.append(length)
            steps.append(step)
    return tuple(lengths), [*zip(*steps, strict=True)] or [()] * len(strides)


def reshaped_strides(shape: Shape, strides: Sequence[int], target: Shape) -> Shape | None:
    """The strides that show a non-empty array as `target`, or None if that needs a copy."""
    lengths, (steps,) = merge_axes(shape, strides)
    runs = list(zip(lengths, steps, strict=True))
    result, left, step = [], 1, 1
    for length in reversed(target):
        if left == 1 and length != 1:
            left, step = runs.pop()
        if left % length:
            return None
        result.append(step)
        left //= length
        step *= length
    return tuple(reversed(result))


def reduced(shape: Shape, axes: Sequence[int], keepdims: bool) -> Shape:
    """The shape of a reduction over `axes`."""
    if keepdims:
        return tuple([1 if axis in axes else length for axis, length in enumerate(shape)])
    return tuple([length for axis, length in enumerate(shape) if axis not in axes])
