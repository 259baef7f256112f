"""Copying, casting and reinterpreting: the operations that all compositions rest on."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from aclnn_array._core import dry_run, hooks
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, allocate, may_overlap, new_array, same_view, view_with
from aclnn_array._core.call import Given, Signature, require_writable
from aclnn_array._core.device import opened
from aclnn_array._core.dtypes import DType
from aclnn_array._core.layout import known_layout, layout_of
from aclnn_array._core.op import Kind, Op
from aclnn_array._core.scalars import host_scalar
from aclnn_array._core.shapes import broadcast_strides
from aclnn_array._core.transfer import as_operand, read, write


def _infer_assign(target: Given, source: Given) -> Signature:
    broadcast_strides(source.shape, source.shape, target.shape)
    return Signature((target.dtype, target.dtype), ((target.shape, target.dtype),))


ASSIGN = Op(
    "assign", _infer_assign, kind=Kind.ELEMENTWISE, widens=False, mutates=True, idempotent=True
)
ASTYPE = Op(
    "astype",
    lambda x, dtype: Signature((x.dtype,), ((x.shape, dtype),)),
    ["dtype"],
    kind=Kind.MOVEMENT,
    widens=False,
)


def _assign_through_host(target: Array, source: Any) -> Array:
    if type(source) is Array:
        with np.errstate(all="ignore"):
            write(target, read(source).astype(target.dtype, copy=False))
    else:
        write(target, host_scalar(source, target.dtype))
    return target


ASSIGN.host_route = _assign_through_host
hooks.assign, hooks.astype = ASSIGN, ASTYPE


def as_array(x: Any) -> Array:
    """An argument that should be an array: host data goes to the default device."""
    return x if type(x) is Array else as_operand(x, opened(None))


def assign(target: Array, source: Any) -> None:
    """`target[...] = source`, for an array of any overlap or a scalar."""
    require_writable(target._layout)
    if type(source) is Array and may_overlap(source, target):
        if same_view(source, target):
            return
        source = copy(source)
    ASSIGN(target, source)


def empty_as(x: Array, shape: tuple[int, ...] | None = None, dtype: DType | None = None) -> Array:
    """An uninitialised row-major array on the device of `x`, by default of its shape and dtype."""
    like = x._layout
    shape = like.shape if shape is None else shape
    fields = (like.device, like.dtype if dtype is None else dtype, shape, None)
    return allocate(known_layout(fields) or layout_of(*fields))


def copy(x: Array) -> Array:
    """A row-major copy."""
    return ASSIGN(empty_as(x), x)


def dense(x: Array) -> Array:
    """`x` if it is row-major, else such a copy."""
    return x if x._layout.dense else copy(x)


def cast(x: Array, dtype: DType) -> Array:
    """`x` if it has this dtype, else a converted copy. Complex to real is not for here."""
    return x if x._layout.dtype == dtype else ASTYPE(x, dtype)


def reinterpret(x: Array, dtype: DType) -> Array:
    """The same memory as another dtype. A narrower one adds a last axis, low part first."""
    layout = x._layout
    shape, strides, parts = layout.shape, layout.strides, layout.dtype.itemsize // dtype.itemsize
    if parts > 1:
        shape, strides = (*shape, parts), (*(stride * parts for stride in strides), 1)
    return view_with(x, layout_of(layout.device, dtype, shape, strides), x._offset * parts)


def bits(x: Array) -> Array:
    """The same memory as signed integers of the same width. Not for complex128."""
    return reinterpret(x, dt.signed(x.dtype))


def part(x: Array, dtype: DType, index: int) -> Array:
    """A view of one `dtype`-sized piece of each element, counted from the low end."""
    layout = x._layout
    parts = layout.dtype.itemsize // dtype.itemsize
    strides = tuple(stride * parts for stride in layout.strides)
    pieces = layout_of(layout.device, dtype, layout.shape, strides)
    return view_with(x, pieces, x._offset * parts + index)


def complex_parts(x: Array) -> tuple[Array, Array]:
    """Views of the real and imaginary parts of a complex array."""
    return part(x, dt.real_part(x.dtype), 0), part(x, dt.real_part(x.dtype), 1)


def from_parts(real: Array, imag: Array) -> Array:
    """A complex array from two float32 or float64 arrays of one shape."""
    result = empty_as(real, dtype=dt.promote(real.dtype, complex))
    for target, source in zip(complex_parts(result), (real, imag), strict=True):
        ASSIGN(target, source)
    return result


def stays_on_device(function: Callable[..., object], *arrays: Array) -> bool:
    """Whether `function(*arrays)` would need no host fallback."""
    stand_in = dry_run.stand_in_for(arrays[0].device._real or arrays[0].device)
    blanks = [
        new_array(object(), layout_of(stand_in, x.dtype, x.shape, x._layout.strides), x._offset)
        for x in arrays
    ]
    return all(step.route is not None for step in dry_run.steps_of(lambda: function(*blanks)))
