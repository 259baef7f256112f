"""The array object. Its methods only hand over to the namespace's functions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from numbers import Number
from sys import getrefcount
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, final

import numpy as np
from numpy.typing import NDArray

import aclnn_array as xp
from aclnn_array._core.dtypes import DType
from aclnn_array._core.errors import KernelRefusedError
from aclnn_array._core.layout import MAX_RANK, Layout, layout_of
from aclnn_array._core.methods import NumpyMethods
from aclnn_array._core.registry import IN_PLACE_PLANS, OPS, PLANS
from aclnn_array._core.scalar_results import (
    CHANGED_IN_PLACE,
    MULTIPLIES_SEQUENCE,
    TEMPORARY_REFERENCES,
    WRITES_TO_COPY,
    ScalarLayout,
    acts_as_numpy,
    copies_for_views,
    is_immutable,
    scalar_layout,
)
from aclnn_array._core.shapes import Shape
from aclnn_array._core.tracing import current, tracers

if TYPE_CHECKING:
    from aclnn_array._core.device import Device, DeviceLike

Scalar: TypeAlias = bool | int | float | complex | np.generic
Operand: TypeAlias = "Array | Scalar | NDArray[Any]"
SCALAR_TYPES = (int, float, complex, np.generic)
HOST_TYPES = (*SCALAR_TYPES, np.ndarray, list, tuple)
_SEQUENCES = (list, tuple)
_PYTHON_NUMBERS = frozenset((bool, int, float, complex))
API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Operator: TypeAlias = Callable[["Array", Operand], "Array"]


def _named(operator: _Function, name: str) -> _Function:
    # Profiles and tracebacks read the code object's name.
    operator.__code__ = operator.__code__.replace(co_name=name)
    return operator


def _operand(other: Any, *, in_place: bool = False) -> Any:
    """Another library's object as an operand, or NotImplemented to leave the operator to it."""
    kind = type(other)
    if hasattr(other, "__cuda_array_interface__"):
        return xp.asarray(other)
    if getattr(kind, "__array_ufunc__", True) is None or isinstance(other, str | bytes):
        return NotImplemented
    is_array = hasattr(kind, "__array__") or hasattr(other, "__array_interface__")
    # A Series or a Dask array makes the result, as with NumPy. But only we can write to our array.
    takes_over = hasattr(kind, "__array_ufunc__") or getattr(kind, "__array_priority__", 0) > 0
    if is_array and (in_place or not takes_over):
        return np.asarray(other)
    return other if isinstance(other, Sequence) and not takes_over else NotImplemented


def _may_repeat(name: str, x: Array, other: Any) -> bool:
    """Whether NumPy's scalar in the place of `x` would repeat `other`."""
    return (
        type(x._layout) is ScalarLayout
        and name == "multiply"
        and isinstance(other, Sequence)
        and x.dtype.kind in "iu"
    )


def _compared_with_stranger(name: str, x: Array, other: Any) -> Any:
    """Python would answer `==` with one bool, which as a mask selects all or nothing."""
    if name not in ("equal", "not_equal"):
        return NotImplemented
    if other is None or isinstance(other, str | bytes):
        return as_scalar(xp.full_like(x, name == "not_equal", dtype=bool))
    if isinstance(other, Number):
        raise TypeError(f"an array cannot be compared with a {type(other).__name__}: use float()")
    return NotImplemented


def _forward(name: str) -> _Operator:
    plans = PLANS[name]

    def operator(self: Array, other: Any) -> Any:
        plan = plans.get((self._layout, other._layout if type(other) is Array else type(other)))
        if plan is not None and not tracers:
            try:
                return plan(self, other)
            except KernelRefusedError:
                pass  # The full path below finds the next route.
        operand = other if isinstance(other, _OPERAND_TYPES) else _operand(other)
        if operand is NotImplemented:
            return _compared_with_stranger(name, self, other)
        if _may_repeat(name, self, other) and acts_as_numpy(MULTIPLIES_SEQUENCE):
            return NotImplemented
        return OPS[name](self, operand)

    return _named(operator, name)


def _unary(name: str) -> Callable[[Array], Array]:
    plans = PLANS[name]

    def operator(self: Array) -> Any:
        plan = plans.get((self._layout,))
        if plan is not None and not tracers:
            try:
                return plan(self)
            except KernelRefusedError:
                pass  # The full path below finds the next route.
        return OPS[name](self)

    return _named(operator, name)


def _reflected(name: str) -> _Operator:
    def operator(self: Array, other: Any) -> Any:
        if type(other) not in _PYTHON_NUMBERS:
            if _may_repeat(name, self, other) and acts_as_numpy(MULTIPLIES_SEQUENCE):
                return NotImplemented
            if not isinstance(other, _OPERAND_TYPES):
                other = _operand(other)
            if other is NotImplemented:
                return NotImplemented
        return OPS[name](other, self)

    return _named(operator, name)


def _in_place(name: str) -> _Operator:
    plans = IN_PLACE_PLANS[name]

    def operator(self: Array, other: Any) -> Any:
        if type(self._layout) is ScalarLayout:
            # In `x[i] += 1` nothing else holds the element, so there is nothing to warn of.
            danger = CHANGED_IN_PLACE if getrefcount(self) > TEMPORARY_REFERENCES else None
            if acts_as_numpy(danger):
                return NotImplemented  # Python goes on to `self = self + other`.
        elif copies_for_views and id(self._buffer) in copies_for_views:
            # `matrix[s] += 1` goes on to store the copy.
            acts_as_numpy(WRITES_TO_COPY if getrefcount(self) > TEMPORARY_REFERENCES else None)
        if type(other) is not Array:
            plan = plans.get((self._layout, type(other)))
        elif other._buffer is not self._buffer:
            plan = plans.get((self._layout, other._layout))
        else:
            plan = None
        if plan is not None and not tracers:
            try:
                return plan(self, other, self)
            except KernelRefusedError:
                pass  # The full path below finds the next route.
        if not isinstance(other, _OPERAND_TYPES):
            other = _operand(other, in_place=True)
            if other is NotImplemented:
                return NotImplemented
        return OPS[name].into(self, self, other)

    return _named(operator, name)


def _operators(name: str) -> tuple[_Operator, _Operator, _Operator]:
    return _forward(name), _reflected(name), _in_place(name)


@final
class Array(NumpyMethods):
    """An n-dimensional array on one device. Make one with `asarray` or a creation function."""

    __slots__ = ("__weakref__", "_buffer", "_layout", "_native", "_offset")

    #: The backend's memory, which views share. None if the array was made empty.
    _buffer: Any
    _layout: Layout
    #: Elements from the start of the buffer to the first element.
    _offset: int
    #: The backend's to use, for its library's own view of this array. None at first.
    _native: Any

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

    @property
    def ndim(self) -> int:
        return self._layout.ndim

    @property
    def size(self) -> int:
        return self._layout.size

    @property
    def T(self) -> Array:
        """A view with the axes reversed."""
        layout = self._layout
        return view(self, layout.shape[::-1], layout.strides[::-1]) if layout.ndim else self

    @property
    def mT(self) -> Array:
        """A view with the last two axes swapped."""
        return xp.matrix_transpose(self)

    def to_device(self, device: DeviceLike, /, *, stream: Any = None) -> Array:
        """This array on `device`: itself if it is there already, else a copy."""
        if stream is not None:
            raise ValueError("to_device takes no stream: each device has its own")
        return xp.asarray(self, device=xp.Device(device))

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version is not None and api_version not in API_VERSIONS:
            raise ValueError(f"api_version must be one of {API_VERSIONS}, not {api_version!r}")
        return xp

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return xp._core.conversion.to_numpy(self, dtype, copy)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return self.device._backend._cuda_array_interface(self)

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[Any, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """A DLPack capsule. On every device, `dl_device=(1, 0)` gives one on the host."""
        return xp._api.protocols.dlpack.to_capsule(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self, /) -> tuple[int, int]:
        """DLPack's device type and number."""
        return self.device._backend.dlpack_device

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(
                f"the truth of an array of shape {self.shape} is ambiguous: use any() or all()"
            )
        return bool(xp.asnumpy(self))

    def __int__(self) -> int:
        return int(xp._core.conversion.item(self, "int"))

    def __float__(self) -> float:
        return float(xp._core.conversion.item(self, "float"))

    def __complex__(self) -> complex:
        return complex(xp._core.conversion.item(self, "complex"))

    def __index__(self) -> int:
        if self.dtype.kind not in "iu":
            raise TypeError(f"only an integer array can serve as an integer, not {self.dtype}")
        return int(self)

    def __hash__(self) -> int:
        # A 0-d array stands for NumPy's scalar, which programs keep in sets and dictionaries.
        if self.ndim:
            raise TypeError(f"unhashable type: only a 0-d array has a hash, not shape {self.shape}")
        value = self.item()
        return hash(value) if value == value else id(self)

    def __bytes__(self) -> bytes:
        is_count = not self.ndim and self.dtype.kind in "iu"  # As in `bytes(3)`.
        return bytes(int(self)) if is_count else self.tobytes()

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("a 0-d array has no length and cannot be iterated over")
        return self.shape[0]

    def __iter__(self) -> Iterator[Array]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        from aclnn_array._core.printing import represent

        return represent(self)

    def __str__(self) -> str:
        from aclnn_array._core.printing import stringify

        return stringify(self)

    def __format__(self, spec: str) -> str:
        return (
            format(xp._core.conversion.item(self, "formatted number"), spec) if spec else str(self)
        )

    def __copy__(self) -> Array:
        return marked_like(self, xp.asarray(self, copy=True))

    def __deepcopy__(self, memo: Any) -> Array:
        return marked_like(self, xp.asarray(self, copy=True))

    def __reduce__(self) -> tuple[Any, ...]:
        from aclnn_array._api.io.pickling import reduce

        return reduce(self)

    def __getitem__(self, key: Any, /) -> Array:
        return xp._api.array.subscripts.get_item(self, key, True)

    def __setitem__(self, key: Any, value: Any, /) -> None:
        if copies_for_views and id(self._buffer) in copies_for_views:
            acts_as_numpy(WRITES_TO_COPY)
        xp._api.array.subscripts.set_item(self, key, value)

    __neg__ = _unary("negative")
    __pos__ = _unary("positive")
    __abs__ = _unary("abs")
    __invert__ = _unary("bitwise_invert")
    __add__, __radd__, __iadd__ = _operators("add")
    __sub__, __rsub__, __isub__ = _operators("subtract")
    __mul__, __rmul__, __imul__ = _operators("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _operators("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("floor_divide")
    __mod__, __rmod__, __imod__ = _operators("remainder")
    __pow__, __rpow__, __ipow__ = _operators("pow")
    __matmul__, __rmatmul__, __imatmul__ = _operators("matmul")
    __and__, __rand__, __iand__ = _operators("bitwise_and")
    __or__, __ror__, __ior__ = _operators("bitwise_or")
    __xor__, __rxor__, __ixor__ = _operators("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _operators("bitwise_left_shift")
    __rshift__, __rrshift__, __irshift__ = _operators("bitwise_right_shift")
    __eq__ = _forward("equal")  # type: ignore[assignment]
    __ne__ = _forward("not_equal")  # type: ignore[assignment]
    __lt__ = _forward("less")
    __le__ = _forward("less_equal")
    __gt__ = _forward("greater")
    __ge__ = _forward("greater_equal")


_OPERAND_TYPES = (Array, *HOST_TYPES)
_blank = object.__new__


def new_array(buffer: Any, layout: Layout, offset: int = 0, native: Any = None) -> Array:
    """An array over memory that exists."""
    x = _blank(Array)
    x._buffer = buffer
    x._layout = layout
    x._offset = offset
    x._native = native
    if tracers and (tracer := current()):
        tracer.note_array(x)
    return x


def allocate(layout: Layout) -> Array:
    """An uninitialised array of a row-major layout."""
    if tracers and layout.size and layout.device._real is None and (tracer := current()):
        return tracer.allocate(layout)
    return new_array(
        layout.device._backend.allocate(layout.nbytes) if layout.size else None, layout
    )


def view(x: Array, shape: Shape, strides: Shape, shift: int = 0) -> Array:
    """Other elements of the memory of `x`, starting `shift` elements after its first."""
    layout = x._layout
    return new_array(
        x._buffer, layout_of(layout.device, layout.dtype, shape, strides), x._offset + shift
    )


def as_scalar(x: Array) -> Array:
    """`x`, marked as a result that NumPy gives as a scalar if it is 0-d."""
    layout = x._layout
    if layout.shape or type(layout) is ScalarLayout:
        return x
    return new_array(x._buffer, scalar_layout(layout.device, layout.dtype), x._offset)


def not_scalar(x: Array) -> Array:
    """`x`, without the mark of a scalar."""
    return view(x, (), ()) if type(x._layout) is ScalarLayout else x


def marked_like(source: Array, result: Array) -> Array:
    """`result`, which is a scalar only if `source` is one."""
    return as_scalar(result) if type(source._layout) is ScalarLayout else not_scalar(result)


def viewable(x: Array) -> Array:
    """What to take a writable view of: `x`, or a copy if it is a scalar that must never change."""
    if not is_immutable(x._layout):
        return x
    return OPS["assign"](allocate(layout_of(x.device, x.dtype, ())), x)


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
    level: Iterable[Any] = obj if isinstance(obj, _SEQUENCES) else ()
    for _ in range(MAX_RANK):
        types = set(map(type, level))
        if Array in types:
            found += [item for item in level if type(item) is Array]
        nested = [issubclass(kind, _SEQUENCES) for kind in types]
        if not any(nested):
            return found
        if not all(nested):
            level = [item for item in level if isinstance(item, _SEQUENCES)]
        level = list(chain.from_iterable(level))
    raise ValueError(f"an array has at most {MAX_RANK} axes, and this sequence is nested deeper")
