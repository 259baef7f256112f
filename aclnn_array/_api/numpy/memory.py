"""An array's memory: `x.view`, `x.flat` and `x.item`, and whether two arrays share it."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from aclnn_array._api.array.basic_indexing import as_value
from aclnn_array._api.protocols.on_host import view_in_numpy
from aclnn_array._api.standard.manipulation import tile
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import (
    SCALAR_TYPES,
    Array,
    Operand,
    allocate,
    as_scalar,
    byte_range,
    marked_like,
    may_overlap,
    new_array,
    view_with,
)
from aclnn_array._core.conversion import asnumpy
from aclnn_array._core.device import host_device, opened
from aclnn_array._core.layout import layout_of
from aclnn_array._core.movement import copy, dense
from aclnn_array._core.public import public
from aclnn_array._core.shapes import as_integers, as_shape, row_major
from aclnn_array._core.tracing import interrupt
from aclnn_array._core.transfer import default_float
from aclnn_array._ops.order import as_order
from aclnn_array._ops.views import reshape


def view_as(x: Array, dtype: Any, kind: Any) -> Array:
    # The `ndarray` of our NumPy-like namespaces equals `Array`.
    is_class = isinstance(dtype, type) and (issubclass(dtype, np.ndarray) or dtype in (Array,))
    if is_class and kind is None:
        dtype, kind = None, dtype
    if kind not in (None, np.ndarray, Array) or not dt.can_hold(dtype):
        given = [part for part in (dtype, kind) if part is not None]
        return view_in_numpy(x, *given)  # type: ignore[no-any-return]
    chosen = x.dtype if dtype is None else dt.as_dtype(dtype)
    shape, strides, offset = x.shape, x._layout.strides, x._offset
    old, new = x.itemsize, chosen.itemsize
    if new > old:
        interrupt("whether a wider view is possible depends on where the array starts")
    if old != new:
        problem = f"{x.dtype} of shape {shape} cannot be viewed as {chosen}"
        if not shape or (x.size and shape[-1] > 1 and strides[-1] != 1):
            raise ValueError(f"{problem}: that needs a last axis with no gaps")
        outer = [step if n > 1 else 0 for n, step in zip(shape[:-1], strides, strict=False)]
        if any(count * old % new for count in (shape[-1], offset, *outer)):
            raise ValueError(f"{problem}: each row must start and end at a multiple of {new} bytes")
        shape, offset = (*shape[:-1], shape[-1] * old // new), offset * old // new
        strides = (*(step * old // new for step in outer), 1)
    return marked_like(x, view_with(x, layout_of(x.device, chosen, shape, strides), offset))


def byteswap(x: Array, inplace: bool) -> Array:
    width = dt.real_part(x.dtype).itemsize
    start = dense(x)
    octets = layout_of(x.device, dt.uint8, (x.nbytes // width, width), (width, -1))
    backwards = view_with(start, octets, start._offset * x.itemsize + width - 1)
    swapped = new_array(copy(backwards)._buffer, layout_of(x.device, x.dtype, x.shape))
    if not inplace:
        return marked_like(x, swapped)
    x[...] = swapped
    return x


def item(x: Array, *index: int | tuple[int, ...]) -> Any:
    key = index[0] if len(index) == 1 else index
    element = x[key] if isinstance(key, tuple) else reshape(x, -1)[key]
    if element.size != 1:
        raise ValueError(f"item needs exactly one element, not an array of shape {element.shape}")
    return asnumpy(element).item()


def _comparison(compare: Callable[[Any, Any], Array]) -> Callable[[Flat, Any], Array]:
    def method(self: Flat, other: Any) -> Array:
        return compare(reshape(self._array, -1), other[:] if type(other) is Flat else other)

    return method


class Flat:
    """An array as one row-major vector, whatever its strides."""

    def __init__(self, array: Array) -> None:
        self._array = array
        #: The position of the element that comes next.
        self.index = 0
        self._vector: Array | None = None

    def __len__(self) -> int:
        return self._array.size

    def __iter__(self) -> Iterator[Array]:
        return self

    def __next__(self) -> Array:
        if self.index >= len(self):
            raise StopIteration
        if self._vector is None:
            self._vector = reshape(self._array, -1)
        self.index += 1
        return self._vector[self.index - 1]

    __eq__ = _comparison(operator.eq)  # type: ignore[assignment]
    __ne__ = _comparison(operator.ne)  # type: ignore[assignment]
    __lt__ = _comparison(operator.lt)
    __le__ = _comparison(operator.le)
    __gt__ = _comparison(operator.gt)
    __ge__ = _comparison(operator.ge)

    def __getitem__(self, key: Any) -> Array:
        return as_scalar(reshape(self._array, -1)[key].copy())

    @property
    def base(self) -> Array:
        return self._array

    def copy(self) -> Array:
        return self._array.flatten()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(reshape(self._array, -1), dtype)

    def __setitem__(self, key: Any, values: Any) -> None:
        """As in NumPy, the values repeat as needed, and those left over are unused."""
        vector = reshape(self._array, -1)
        if not isinstance(values, SCALAR_TYPES):
            given = reshape(as_value(vector, values[:] if type(values) is Flat else values), -1)
            if not given.size:
                return
            shape = () if given.size == 1 else vector[key].shape
            if not shape and given.size > 1:
                raise ValueError(f"one element cannot take {given.size} values")
            count = math.prod(shape)
            given = given if given.size >= count else tile(given, -(-count // given.size))
            values = reshape(given[:count], shape)
        vector[key] = values
        if vector._buffer is not self._array._buffer:
            self._array[...] = reshape(vector, self._array.shape)


def _footprints(x1: Operand, x2: Operand) -> list[NDArray[Any]] | None:
    """NumPy arrays that overlap just as the operands do. Those for a card must never be read."""
    if all(type(x) is not Array or x.device is host_device() for x in (x1, x2)):
        return [np.asarray(x1), np.asarray(x2)]
    if type(x1) is not Array or type(x2) is not Array or not may_overlap(x1, x2):
        return None
    end = max(byte_range(x1)[1], byte_range(x2)[1])
    memory = as_strided(np.empty(1, np.uint8), (end,), (1,))
    return [
        as_strided(memory[x._offset * x.itemsize :], (*x.shape, x.itemsize), (*x.strides, 1))
        for x in (x1, x2)
    ]


@public
def may_share_memory(x1: Operand, x2: Operand, /) -> bool:
    """Whether the spans of memory that two arrays reach over overlap."""
    pair = _footprints(x1, x2)
    return pair is not None and np.may_share_memory(pair[0], pair[1])


@public
def shares_memory(x1: Operand, x2: Operand, /) -> bool:
    """Whether two arrays have some byte in common."""
    pair = _footprints(x1, x2)
    return pair is not None and np.shares_memory(pair[0], pair[1])


def over_memory(
    shape: Any, dtype: Any, buffer: Array | None, offset: int, strides: Any, order: Any
) -> Array:
    """`ndarray(...)`: new memory, or that of `buffer`, with an offset and strides in bytes."""
    chosen, lengths = default_float() if dtype is None else dt.as_dtype(dtype), as_shape(shape)
    width, size = chosen.itemsize, math.prod(lengths)
    letter, is_new = as_order(order, "C"), buffer is None
    if buffer is None:
        buffer, offset = allocate(layout_of(opened(None), chosen, (size,))), 0
    elif not buffer._layout.dense:
        raise ValueError("the buffer of an array must be row-major, with no gaps")
    start = buffer._offset * buffer.itemsize + operator.index(offset)
    if strides is not None:
        given = as_integers(strides)
    elif letter == "F":
        given = tuple(step * width for step in row_major(lengths[::-1]))[::-1]
    else:
        given = tuple(step * width for step in row_major(lengths))
    if len(given) != len(lengths) or any(count % width for count in (start, *given)):
        raise ValueError(
            f"shape {lengths} needs an offset and strides in multiples of {width} bytes"
        )
    layout = layout_of(buffer.device, chosen, lengths, tuple(step // width for step in given))
    if (
        size
        and not 0 <= offset + layout.low * width <= offset + layout.high * width <= buffer.nbytes
    ):
        raise ValueError(f"strides {given} and offset {offset} reach beyond {buffer.nbytes} bytes")
    return (
        new_array(buffer._buffer, layout) if is_new else view_with(buffer, layout, start // width)
    )


def require_twin(x: Array, host: Any, what: str) -> None:
    if not isinstance(host, np.ndarray):
        raise TypeError(f"{what} takes a NumPy array, not {type(host).__name__}")
    if host.dtype != x.dtype:
        raise TypeError(f"{what} takes an array of {x.dtype}, not of {host.dtype}")
    if host.shape != x.shape:
        raise ValueError(f"{what} takes an array of shape {x.shape}, not {host.shape}")


def download(x: Array, order: Any, out: NDArray[Any] | None) -> NDArray[Any]:
    """`x.get`."""
    if out is not None:
        require_twin(x, out, "out")
        out[...] = asnumpy(x)
        return out
    if order in ("A", "K"):
        order = "F" if x.T._layout.dense and not x._layout.dense else "C"
    return np.asarray(asnumpy(x), order=order)
