"""The array object, and views of its memory. `_api/array/` adds the methods that compute."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from aclnn_array._core import hooks
from aclnn_array._core.dtypes import DType
from aclnn_array._core.layout import MAX_RANK, Layout, known_layout, layout_of
from aclnn_array._core.scalar_results import (
    ScalarLayout,
    is_immutable,
    scalar_layout,
)
from aclnn_array._core.shapes import Shape
from aclnn_array._core.tracing import current, interrupt, tracers

if TYPE_CHECKING:
    from aclnn_array._core.device import Device
    from aclnn_array._core.interface import ArrayInterface
else:
    ArrayInterface = object

Scalar: TypeAlias = bool | int | float | complex | np.generic
Operand: TypeAlias = "Array | Scalar | NDArray[Any]"
SCALAR_TYPES = (int, float, complex, np.generic)
HOST_TYPES = (*SCALAR_TYPES, np.ndarray, list, tuple)
_SEQUENCES = (list, tuple)


@final
class Array(ArrayInterface):
    """An n-dimensional array on one device. Make one with `asarray` or a creation function.

    It has the standard's members, and NumPy's operators, indexing and methods. `to_device` moves
    it, and `get` and `set` copy to and from NumPy, as in CuPy.

    >>> x = xp.arange(6, device="sim:a2").reshape(2, 3)
    >>> x[:, 1:].sum(axis=0).to_device("cpu")
    Array([5, 7], dtype=int64, device='cpu')
    """

    __slots__ = ("__weakref__", "_base", "_buffer", "_layout", "_native", "_offset")

    #: The backend's memory, which views share. None if the array was made empty.
    _buffer: Any
    _layout: Layout
    #: Elements from the start of the buffer to the first element.
    _offset: int
    #: The backend's to use, for its library's own view of this array. None at first.
    _native: Any
    #: For a view, the array that the memory was made for. Else None, or unset, which is quicker.
    _base: Array | None

    # Makes `masked_or_sparse + x` use our reflected operators instead of copying x to the host.
    __array_priority__ = 100.0

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise TypeError("make an array with asarray or a creation function such as zeros")

    @property
    def dtype(self) -> DType:
        return self._layout.dtype

    @property
    def device(self) -> Device:
        return self._layout.device

    @property
    def shape(self) -> Shape:
        return self._layout.shape

    @shape.setter
    def shape(self, shape: Any) -> None:
        if type(self._layout) is ScalarLayout:
            raise AttributeError("the shape of a scalar result cannot be set: use reshape")
        interrupt("an array's shape is assigned to")
        reshaped = self.reshape(shape)
        if reshaped._buffer is not self._buffer:
            raise AttributeError(
                f"incompatible shape {shape}: this view cannot take it without a copy"
            )
        self._layout, self._native = reshaped._layout, None

    @property
    def base(self) -> Array | None:
        """The array whose memory this is a view of. None if it has its own."""
        return getattr(self, "_base", None)

    @property
    def ndim(self) -> int:
        return self._layout.ndim

    @property
    def size(self) -> int:
        return self._layout.size

    @property
    def itemsize(self) -> int:
        return self._layout.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self._layout.nbytes

    @property
    def T(self) -> Array:
        """A view with the axes reversed."""
        layout = self._layout
        return view(self, layout.shape[::-1], layout.strides[::-1]) if layout.ndim else self

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return self.device._backend._cuda_array_interface(self)

    def __dlpack_device__(self, /) -> tuple[int, int]:
        """DLPack's device type and number."""
        return self.device._backend.dlpack_device

    def __hash__(self) -> int:
        # A 0-d array stands for NumPy's scalar, which programs keep in sets and dictionaries.
        if self._layout.ndim:
            raise TypeError(f"unhashable type: only a 0-d array has a hash, not shape {self.shape}")
        value = self.item()
        return hash(value) if value == value else id(self)

    def __bytes__(self) -> bytes:
        is_count = not self.ndim and self.dtype.kind in "iu"  # As in `bytes(3)`.
        return bytes(int(self)) if is_count else self.tobytes()

    def __len__(self) -> int:
        shape = self._layout.shape
        if not shape:
            raise TypeError("a 0-d array has no length and cannot be iterated over")
        return shape[0]

    def __iter__(self) -> Iterator[Array]:
        return map(self.__getitem__, range(len(self)))

    def __divmod__(self, other: Operand) -> tuple[Array, Array]:
        return self // other, self % other

    def __rdivmod__(self: Any, other: Operand) -> tuple[Array, Array]:
        return other // self, other % self

    def __trunc__(self) -> int:
        return int(self)


_blank = object.__new__
_FLAT = frozenset((Array, bool, int, float, complex))


def new_array(buffer: Any, layout: Layout, offset: int = 0, native: Any = None) -> Array:
    """An array over memory that exists.

    >>> x = xp.arange(6, device="sim:a2")
    >>> print(backend.new_array(x._buffer, backend.layout_of(x.device, x.dtype, (2,)), offset=4))
    [4 5]
    """
    x = _blank(Array)
    x._buffer = buffer
    x._layout = layout
    x._offset = offset
    x._native = native
    x._base = None
    if tracers and (tracer := current()):
        tracer.note_array(x)
    return x


def view_with(x: Array, layout: Layout, offset: int) -> Array:
    """A view of the memory of `x`. It is `new_array` again, since views are made very often."""
    result = _blank(Array)
    result._buffer = x._buffer
    result._layout = layout
    result._offset = offset
    result._native = None
    try:
        base = x._base
    except AttributeError:
        base = x._base = None
    result._base = x if base is None else base
    if tracers and (tracer := current()):
        tracer.note_array(result)
    return result


def allocate(layout: Layout) -> Array:
    """An uninitialised array of a row-major layout.

    >>> backend.allocate(backend.layout_of(xp.Device("cpu"), xp.float32, (2, 3))).shape
    (2, 3)
    """
    if tracers and layout.size and layout.device._real is None and (tracer := current()):
        return tracer.allocate(layout)
    if not layout.size:
        return new_array(None, layout)
    backend = layout.device._opened or layout.device._backend
    if backend._allocate_native:
        native = backend._allocate_native(layout)
        return new_array(native, layout, 0, native)
    return new_array(backend.allocate(layout.nbytes), layout)


def view(x: Array, shape: Shape, strides: Shape, shift: int = 0) -> Array:
    """Other elements of the memory of `x`, starting `shift` elements after its first.

    >>> print(backend.view(xp.arange(6), shape=(3,), strides=(2,), shift=1))
    [1 3 5]
    """
    layout = x._layout
    fields = (layout.device, layout.dtype, shape, strides)
    return view_with(x, known_layout(fields) or layout_of(*fields), x._offset + shift)


def permuted(x: Array, order: Sequence[int]) -> Array:
    """`permute_dims`, for an order that is known to be valid."""
    shape, strides = x.shape, x._layout.strides
    return view(x, tuple([shape[i] for i in order]), tuple([strides[i] for i in order]))


def as_scalar(x: Array) -> Array:
    """`x`, marked as a result that NumPy gives as a scalar if it is 0-d."""
    layout = x._layout
    if layout.shape or type(layout) is ScalarLayout:
        return x
    return new_array(x._buffer, scalar_layout(layout.device, layout.dtype), x._offset)


def not_scalar(x: Array) -> Array:
    """`x`, without the mark of a scalar."""
    if type(x._layout) is not ScalarLayout:
        return x
    return new_array(x._buffer, layout_of(x.device, x.dtype, ()), x._offset)


def marked_like(source: Array, result: Array) -> Array:
    """`result`, which is a scalar only if `source` is one."""
    if result._layout.ndim:
        return result
    return as_scalar(result) if type(source._layout) is ScalarLayout else not_scalar(result)


def viewable(x: Array) -> Array:
    """What to take a writable view of: `x`, or a copy if it is a scalar that must never change."""
    if not is_immutable(x._layout):
        return x
    return hooks.assign(allocate(layout_of(x.device, x.dtype, ())), x)


def same_view(a: Array, b: Array) -> bool:
    """Whether two arrays are the same elements of the same memory, in the same order."""
    first, second = a._layout, b._layout
    return (
        a._buffer is b._buffer
        and a._offset == b._offset
        and first.device is second.device
        and first.dtype == second.dtype
        and first.shape == second.shape
        and first.strides == second.strides
    )


def byte_range(x: Array) -> tuple[int, int]:
    """Where in its buffer an array's lowest element starts and its highest ends."""
    layout = x._layout
    width = layout.dtype.itemsize
    return (x._offset + layout.low) * width, (x._offset + layout.high) * width


def may_overlap(a: Array, b: Array) -> bool:
    if a._buffer is not b._buffer:
        return False
    (a_start, a_end), (b_start, b_end) = byte_range(a), byte_range(b)
    return a_start < b_end and b_start < a_end


def arrays_within(obj: Any) -> list[Array]:
    """Our arrays in nested lists and tuples. Each level is scanned without a Python loop."""
    found: list[Array] = []
    if not isinstance(obj, _SEQUENCES) or not obj:
        return found
    level: Iterable[Any] = obj
    for _ in range(MAX_RANK):
        types = set(map(type, level))
        if Array in types:
            found += [item for item in level if type(item) is Array]
        if types <= _FLAT:
            return found
        nested = [issubclass(kind, _SEQUENCES) for kind in types]
        if not any(nested):
            return found
        if not all(nested):
            level = [item for item in level if isinstance(item, _SEQUENCES)]
        level = list(chain.from_iterable(level))
    raise ValueError(f"an array has at most {MAX_RANK} axes, and this sequence is nested deeper")
