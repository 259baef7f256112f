"""The methods and attributes that arrays share with NumPy's. Each hands over to a function."""

from __future__ import annotations

import operator
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal

import aclnn_array as xp

if TYPE_CHECKING:
    import numpy as np

    from aclnn_array._api.numpy.memory import Flat
    from aclnn_array._api.standard.sorting import Kind
    from aclnn_array._api.ufuncs import Out
    from aclnn_array._core.array import Array, Operand
    from aclnn_array._core.dtypes import DTypeLike
    from aclnn_array._core.shapes import Axes

_WEAK_BOUNDS = frozenset((int, float, type(None)))


@cache
def _extension(name: str) -> Any:
    """Loaded on first use, to keep the import of the namespace quick."""
    return import_module(f"aclnn_array._api.{name}")


def _namespace(differs: object) -> Any:
    """The standard has no methods, so where it differs from NumPy they mean what NumPy's do."""
    return _extension("protocols.numpy_semantics") if differs else xp


def _unpacked(values: tuple[Any, ...]) -> Any:
    """NumPy's methods take a shape or axes as one sequence, or as several integers."""
    return values[0] if len(values) == 1 else values


class NumpyMethods:
    """A base of `Array` alone, which is what `self` always is."""

    __slots__ = ()

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        return _extension("protocols.numpy_dispatch").call_ufunc(ufunc, method, inputs, keywords)

    def __array_function__(
        self,
        function: Callable[..., Any],
        types: Collection[type],
        args: Sequence[Any],
        keywords: Mapping[str, Any],
    ) -> Any:
        return _extension("protocols.numpy_dispatch").call_function(
            self, function, types, args, keywords
        )

    def __dask_tokenize__(self) -> str:
        return str(_extension("pickling").token())

    def __sizeof__(self) -> int:
        return int(_extension("pickling").size_of(self))

    def __divmod__(self: Any, other: Operand) -> tuple[Array, Array]:
        return self // other, self % other

    def __rdivmod__(self: Any, other: Operand) -> tuple[Array, Array]:
        return other // self, other % self

    def __round__(self: Any, decimals: int | None = None) -> Any:
        return (
            round(xp._core.conversion.item(self, "int"))
            if decimals is None
            else self.round(decimals)
        )

    def __trunc__(self: Any) -> int:
        return int(self)

    def __contains__(self: Any, value: Operand) -> bool:
        return bool(xp.any(self == value))

    @property
    def itemsize(self: Any) -> int:
        return int(self.dtype.itemsize)

    @property
    def nbytes(self: Any) -> int:
        return int(self._layout.nbytes)

    @property
    def strides(self: Any) -> tuple[int, ...]:
        """The bytes from one element to the next along each axis."""
        xp._core.conversion.keep_strides(self)
        return tuple(stride * self.itemsize for stride in self._layout.strides)

    @property
    def real(self: Any) -> Array:
        return xp.real(self)

    @real.setter
    def real(self: Any, values: Operand) -> None:
        xp.real(self)[...] = values

    @property
    def imag(self: Any) -> Array:
        return xp.imag(self)

    @imag.setter
    def imag(self: Any, values: Operand) -> None:
        if self.dtype.kind != "c":
            raise TypeError(f"an array of {self.dtype} has no imaginary parts to set")
        xp.imag(self)[...] = values

    @property
    def flat(self: Any) -> Flat:
        """The elements in row-major order, to index, assign to or iterate over."""
        flat: Flat = _extension("numpy.memory").Flat(self)
        return flat

    def item(self: Any, *index: int | tuple[int, ...]) -> Any:
        """One element as a Python number, by default the only one. It waits."""
        return _extension("numpy.memory").item(self, *index)

    def tolist(self) -> Any:
        """Nested lists of Python numbers. It waits."""
        return xp.asnumpy(self).tolist()

    def tobytes(self) -> bytes:
        """The elements' bytes in row-major order. It waits."""
        return xp.asnumpy(self).tobytes()

    def view(self: Any, dtype: DTypeLike | None = None) -> Array:
        """The same memory, read as `dtype`. Another width changes the length of the last axis."""
        result: Array = _extension("numpy.memory").view_as(self, dtype)
        return result

    def fill(self: Any, value: Operand) -> None:
        self[...] = xp.reshape(value, ()) if getattr(value, "ndim", 0) else value

    def astype(self: Any, dtype: DTypeLike, *, copy: bool = True) -> Array:
        return xp.astype(self, dtype, copy=copy)

    def copy(self: Any, order: Literal["C", "K"] = "C") -> Array:
        return xp._core.array.marked_like(self, xp.copy(self, order))

    def reshape(
        self: Any,
        *shape: int | Sequence[int],
        order: Literal["C", "F"] = "C",
        copy: bool | None = None,
    ) -> Array:
        return xp.reshape(self, _unpacked(shape), order, copy=copy)

    def ravel(self: Any, order: Literal["C", "F"] = "C") -> Array:
        in_order = order == "C" and self._layout.dense
        return xp.reshape(self, -1) if in_order else xp.ravel(self, order)

    def flatten(self: Any, order: Literal["C", "F"] = "C") -> Array:
        return xp.reshape(self, -1, order, copy=True)

    def squeeze(self: Any, axis: Axes = None) -> Array:
        return xp.squeeze(self, axis)

    def transpose(self: Any, *axes: int | Sequence[int] | None) -> Array:
        return xp.transpose(self, _unpacked(axes) if axes else None)

    def swapaxes(self: Any, axis1: int, axis2: int) -> Array:
        return xp.swapaxes(self, axis1, axis2)

    def diagonal(self: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
        return xp.diagonal(self, offset, axis1, axis2)

    def trace(
        self: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DTypeLike | None = None
    ) -> Array:
        return xp.trace(self, offset, axis1, axis2, dtype)

    def dot(self: Any, other: Operand) -> Array:
        return xp.dot(self, other)

    def conj(self: Any) -> Array:
        return xp.conj(self) if self.dtype.kind == "c" else self

    conjugate = conj

    def round(self: Any, decimals: int = 0, out: Out = None) -> Array:
        result: Array = _namespace(self.dtype.kind == "b").round(self, decimals, out)
        return result

    def clip(
        self: Any, min: Operand | None = None, max: Operand | None = None, out: Out = None
    ) -> Array:
        has_dtype = not _WEAK_BOUNDS.issuperset((type(min), type(max)))
        result: Array = _namespace(has_dtype).clip(self, min, max, out)
        return result

    def sum(
        self: Any, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
    ) -> Array:
        return xp.sum(self, axis, dtype, keepdims=keepdims)

    def prod(
        self: Any, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
    ) -> Array:
        return xp.prod(self, axis, dtype, keepdims=keepdims)

    def mean(
        self: Any, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
    ) -> Array:
        return xp.mean(self, axis, dtype, keepdims=keepdims)

    def var(
        self: Any,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        *,
        ddof: float = 0,
        keepdims: bool = False,
    ) -> Array:
        result: Array = _namespace(ddof or dtype is not None).var(
            self, axis, dtype, ddof=ddof, keepdims=keepdims
        )
        return result

    def std(
        self: Any,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        *,
        ddof: float = 0,
        keepdims: bool = False,
    ) -> Array:
        result: Array = _namespace(ddof or dtype is not None).std(
            self, axis, dtype, ddof=ddof, keepdims=keepdims
        )
        return result

    def max(
        self: Any, axis: Axes = None, *, keepdims: bool = False, initial: Operand | None = None
    ) -> Array:
        return xp.max(self, axis, keepdims=keepdims, initial=initial)

    def min(
        self: Any, axis: Axes = None, *, keepdims: bool = False, initial: Operand | None = None
    ) -> Array:
        return xp.min(self, axis, keepdims=keepdims, initial=initial)

    def argmax(self: Any, axis: int | None = None, *, keepdims: bool = False) -> Array:
        return xp.argmax(self, axis, keepdims=keepdims)

    def argmin(self: Any, axis: int | None = None, *, keepdims: bool = False) -> Array:
        return xp.argmin(self, axis, keepdims=keepdims)

    def all(self: Any, axis: Axes = None, *, keepdims: bool = False) -> Array:
        return xp.all(self, axis, keepdims=keepdims)

    def any(self: Any, axis: Axes = None, *, keepdims: bool = False) -> Array:
        return xp.any(self, axis, keepdims=keepdims)

    def cumsum(self: Any, axis: int | None = None, dtype: DTypeLike | None = None) -> Array:
        return xp.cumsum(self, axis, dtype)

    def cumprod(self: Any, axis: int | None = None, dtype: DTypeLike | None = None) -> Array:
        return xp.cumprod(self, axis, dtype)

    def sort(self: Any, axis: int = -1, kind: Kind = None) -> None:
        """Sort in place."""
        self[...] = xp.sort(self, operator.index(axis), kind)

    def argsort(self: Any, axis: int | None = -1, kind: Kind = None) -> Array:
        return xp.argsort(self, axis, kind)

    def searchsorted(
        self: Any,
        values: Operand,
        side: Literal["left", "right"] = "left",
        sorter: Operand | None = None,
    ) -> Array:
        result: Array = _namespace(type(values) is not type(self)).searchsorted(
            self, values, side, sorter
        )
        return result

    def nonzero(self: Any) -> tuple[Array, ...]:
        return xp.nonzero(self)

    def take(self: Any, indices: Operand, axis: int | None = None) -> Array:
        return xp.take(self, indices, axis)

    def repeat(self: Any, repeats: Operand, axis: int | None = None) -> Array:
        return xp.repeat(self, repeats, axis)
