"""Everything about an array but its data. Layouts are shared, so they are cheap cache keys."""

from __future__ import annotations

import math
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Any, ClassVar, final

from aclnn_array._core.dtypes import DType
from aclnn_array._core.shapes import Shape, row_major

if TYPE_CHECKING:
    from aclnn_array._core.device import Device

MAX_RANK = 64
_MAX_REMEMBERED = 8192
_layouts: dict[tuple[Any, ...], Layout] = {}
#: Takes the four arguments of `layout_of` as a tuple, and gives None where that has work to do.
known_layout = _layouts.get
_kinds: dict[tuple[Any, ...], Layout] = {}
# A layout stands here once for each entry of its `_cuts`, which bounds those too.
_cut_from: list[Layout] = []

_KIND_FIELDS = ("device", "dtype", "ndim", "dense", "forward", "repeats", "overlaps")
_SIZE_FIELDS = ("shape", "strides", "size", "nbytes", "low", "high")


class Layout:
    """A device, dtype, shape and strides (in elements).

    Equal layouts are usually, but not always, one object: compare fields, never identity.
    """

    __slots__ = (*_KIND_FIELDS, *_SIZE_FIELDS, "_kind", "_element", "_cuts")

    def __init__(self, device: Device, dtype: DType, shape: Shape, strides: Shape) -> None:
        ndim = axis = len(shape)
        if ndim > MAX_RANK:
            raise ValueError(f"an array has at most {MAX_RANK} axes, not {ndim}")
        size, low, high = 1, 0, 1
        dense, repeats = True, False
        while axis:
            axis -= 1
            length = shape[axis]
            if length != 1:
                step = strides[axis]
                if step != size:
                    dense = False
                if step > 0:
                    high += (length - 1) * step
                elif step:
                    low += (length - 1) * step
                else:
                    repeats = True
                size *= length
        if (size or math.prod(filter(None, shape))) * dtype.itemsize > sys.maxsize:
            raise ValueError(f"an array of shape {shape} and dtype {dtype} is too big to address")
        if not size:
            dense, repeats, low, high = True, False, 0, 0
        overlaps = repeats or size > high - low
        if not dense and ndim > 1 and not overlaps:
            moves = [abs(step) for length, step in zip(shape, strides, strict=True) if length > 1]
            overlaps = len(set(moves)) < len(moves)
        self.device = device
        self.dtype = dtype
        self.shape = shape
        self.strides = strides
        self.ndim = ndim
        self.size = size
        self.nbytes = size * dtype.itemsize
        # Row-major with no gaps.
        self.dense = dense
        # No axis runs backwards through memory.
        self.forward = forward = not low
        # Some element appears more than once, as in a broadcast.
        self.repeats = repeats
        # The elements lie in [low, high), counted from the first one.
        self.low = low
        self.high = high
        # Elements share memory, as in a broadcast or in sliding windows.
        self.overlaps = overlaps
        # What it shares with layouts that differ only in sizes. A 0-d layout has none to differ in.
        fields = (device, dtype, ndim, dense, forward, repeats, overlaps)
        self._kind: Layout = (_kinds.get(fields) or _new_kind(fields)) if ndim else self
        # That of one element as a scalar result, once indexing has needed it.
        self._element: Layout | None = None
        # What `cut` has made of it.
        self._cuts: dict[Any, Layout] = {}

    def __repr__(self) -> str:
        return f"Layout({self.device}, {self.dtype}, shape={self.shape}, strides={self.strides})"


class SizeWasRead(BaseException):
    """An answer depends on sizes. As no `Exception`, it passes a kernel's own handlers."""


@final
class LayoutKind(Layout):
    """A layout without its sizes. Whatever is decided from it holds at every size."""

    __slots__ = ()
    #: How often a size was asked for, in case the exception is swallowed.
    reads: ClassVar[int] = 0

    def __init__(self, *fields: Any) -> None:
        for name, value in zip(_KIND_FIELDS, fields, strict=True):
            setattr(self, name, value)
        self._kind = self

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name not in _SIZE_FIELDS:
                raise AttributeError(name)
            LayoutKind.reads += 1
            raise SizeWasRead(name)


def _new_kind(fields: tuple[Any, ...]) -> Layout:
    kind = _kinds[fields] = LayoutKind(*fields)
    return kind


def without_sizes(layout: Layout) -> Layout:
    """A new object, so that two layouts of one kind are not taken for one layout."""
    return LayoutKind(*(getattr(layout, name) for name in _KIND_FIELDS)) if layout.ndim else layout


def forget_layouts() -> None:
    _layouts.clear()
    with suppress(IndexError):  # Another thread may be emptying it too.
        while _cut_from:
            _cut_from.pop()._cuts.clear()
    if len(_kinds) >= _MAX_REMEMBERED // 8:
        _kinds.clear()


def layout_of(device: Device, dtype: DType, shape: Shape, strides: Shape | None = None) -> Layout:
    """The shared layout with these fields; row-major unless strides are given.

    >>> backend.layout_of(xp.Device("cpu"), xp.float32, (2, 3)).strides
    (3, 1)
    """
    key = (device, dtype, shape, strides)
    layout = _layouts.get(key)
    if layout is None:
        if len(_layouts) >= _MAX_REMEMBERED:
            forget_layouts()
        if strides is None:
            fields = (device, dtype, shape, (1,) if len(shape) == 1 else row_major(shape))
            layout = _layouts.get(fields) or layout_of(*fields)
        else:
            layout = Layout(device, dtype, shape, strides)
        _layouts[key] = layout
    return layout


def cut(old: Layout, key: Any, axis: int, length: int | None, stride: int | None = None) -> Layout:
    """What one part of a subscript makes of `old`, to be found again as `old._cuts[key]`.

    The axis gets this length and stride. With no length it goes, and with no stride it is added.
    """
    shape, strides = [*old.shape], [*old.strides]
    if length is None:
        del shape[axis], strides[axis]
    elif stride is None:
        shape.insert(axis, length)
        strides.insert(axis, 0)
    else:
        shape[axis], strides[axis] = length, stride
    if len(_cut_from) >= _MAX_REMEMBERED:
        forget_layouts()
    new = old._cuts[key] = layout_of(old.device, old.dtype, tuple(shape), tuple(strides))
    _cut_from.append(old)
    return new
