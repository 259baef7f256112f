"""The methods of `Array` that hand over to a function. `_core/interface.py` declares them.

The standard has no such methods, so where its function differs from NumPy's they follow NumPy.
"""

from __future__ import annotations

import operator
import os
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from aclnn_array._api.conversion import asarray
from aclnn_array._api.core_operators import trace
from aclnn_array._api.keywords import with_keywords
from aclnn_array._api.protocols.dask_hooks import load_dask_hooks
from aclnn_array._api.protocols.dlpack import to_capsule
from aclnn_array._api.standard import (
    data_types,
    elementwise,
    indexing,
    linear_algebra,
    manipulation,
    searching,
    sorting,
    statistics,
    utility,
)
from aclnn_array._api.standard.sorting import Kind
from aclnn_array._api.ufuncs import Out
from aclnn_array._core import movement
from aclnn_array._core.array import Array, Operand, marked_like
from aclnn_array._core.conversion import asnumpy, item, keep_strides, only_value, to_numpy
from aclnn_array._core.device import Device, DeviceLike
from aclnn_array._core.dtypes import DTypeLike, can_hold
from aclnn_array._core.lazy import lazy_module
from aclnn_array._core.shapes import Axes, axis_of_0d
from aclnn_array._ops.order import in_reading_order
from aclnn_array._ops.views import reshape

if TYPE_CHECKING:
    import pathlib
    import pickle

    from aclnn_array._api.array import flags, printing
    from aclnn_array._api.io import pickling
    from aclnn_array._api.numpy import creation as numpy_creation
    from aclnn_array._api.numpy import indexing as numpy_indexing
    from aclnn_array._api.numpy import insertion, memory, selection
    from aclnn_array._api.numpy import linalg as numpy_linalg
    from aclnn_array._api.numpy import manipulation as numpy_manipulation
    from aclnn_array._api.numpy import mathematical as numpy_mathematical
    from aclnn_array._api.numpy import sorting as numpy_sorting
    from aclnn_array._api.protocols import numpy_dispatch, numpy_semantics, on_host
    from aclnn_array._core.interface import Flat
else:
    pathlib, pickle = lazy_module("pathlib"), lazy_module("pickle")
    flags = lazy_module("aclnn_array._api.array.flags")
    insertion = lazy_module("aclnn_array._api.numpy.insertion")
    selection = lazy_module("aclnn_array._api.numpy.selection")
    numpy_sorting = lazy_module("aclnn_array._api.numpy.sorting")
    pickling = lazy_module("aclnn_array._api.io.pickling")
    printing = lazy_module("aclnn_array._api.array.printing")
    numpy_creation = lazy_module("aclnn_array._api.numpy.creation")
    numpy_indexing = lazy_module("aclnn_array._api.numpy.indexing")
    numpy_linalg = lazy_module("aclnn_array._api.numpy.linalg")
    numpy_manipulation = lazy_module("aclnn_array._api.numpy.manipulation")
    numpy_mathematical = lazy_module("aclnn_array._api.numpy.mathematical")
    memory = lazy_module("aclnn_array._api.numpy.memory")
    numpy_dispatch = lazy_module("aclnn_array._api.protocols.numpy_dispatch")
    numpy_semantics = lazy_module("aclnn_array._api.protocols.numpy_semantics")
    on_host = lazy_module("aclnn_array._api.protocols.on_host")

_API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")
_WEAK_BOUNDS = frozenset((int, float, type(None)))


def _unpacked(values: tuple[Any, ...]) -> Any:
    """NumPy's methods take a shape or axes as one sequence, or as several integers."""
    return values[0] if len(values) == 1 else values


def _refuse_fields(order: object) -> None:
    if order is not None:
        raise ValueError("order names fields, and our arrays have none: use lexsort")


class Methods(Array):  # type: ignore[misc]
    """`_api/wiring.py` adds these to `Array`. As a subclass, mypy holds it to the declarations."""

    @property
    def mT(self) -> Array:
        """A view with the last two axes swapped."""
        return linear_algebra.matrix_transpose(self)

    def to_device(self, device: DeviceLike, /, *, stream: Any = None) -> Array:
        """This array on `device`: itself if it is there already, else a copy."""
        if stream is not None:
            raise ValueError("to_device takes no stream: each device has its own")
        return asarray(self, device=None if device is self._layout.device else Device(device))

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version is not None and api_version not in _API_VERSIONS:
            raise ValueError(f"api_version must be one of {_API_VERSIONS}, not {api_version!r}")
        return sys.modules["aclnn_array"]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return to_numpy(self, dtype, copy)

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
        return to_capsule(self, stream, max_version, dl_device, copy)

    def __bool__(self) -> bool:
        if self._layout.size != 1:
            raise ValueError(
                f"the truth of an array of shape {self.shape} is ambiguous: use any() or all()"
            )
        return bool(only_value(self))

    def __index__(self) -> int:
        layout = self._layout
        if layout.dtype.kind not in "iu":
            raise TypeError(f"only an integer array can serve as an integer, not {self.dtype}")
        return item(self, "int") if layout.ndim else only_value(self)  # type: ignore[no-any-return]

    def __int__(self) -> int:
        return int(item(self, "int"))

    def __float__(self) -> float:
        return float(item(self, "float"))

    def __complex__(self) -> complex:
        return complex(item(self, "complex"))

    def __repr__(self) -> str:
        return printing.represent(self)

    def __str__(self) -> str:
        return printing.stringify(self)

    def __format__(self, spec: str) -> str:
        return format(item(self, "formatted number"), spec) if spec else str(self)

    def __copy__(self) -> Array:
        return marked_like(self, asarray(self, copy=True))

    def __deepcopy__(self, memo: Any) -> Array:
        return marked_like(self, asarray(self, copy=True))

    def __reduce__(self) -> tuple[Any, ...]:
        load_dask_hooks()
        return pickling.reduce(self)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        return numpy_dispatch.call_ufunc(ufunc, method, inputs, keywords)

    def __array_function__(
        self,
        function: Callable[..., Any],
        types: Collection[type],
        args: Sequence[Any],
        keywords: Mapping[str, Any],
    ) -> Any:
        return numpy_dispatch.call_function(self, function, types, args, keywords)

    def __dask_tokenize__(self) -> str:
        """A name for Dask, which would otherwise download the values to hash them."""
        load_dask_hooks()
        return os.urandom(16).hex()

    def __sizeof__(self) -> int:
        load_dask_hooks()  # A worker weighs each result before it sends it.
        return object.__sizeof__(self) + self.nbytes

    def __round__(self, decimals: int | None = None) -> Any:
        return round(item(self, "int")) if decimals is None else self.round(decimals)

    def __contains__(self, value: Operand) -> bool:
        return bool(utility.any(self == value))

    @property
    def strides(self) -> tuple[int, ...]:
        """The bytes from one element to the next along each axis."""
        keep_strides(self)
        width = self._layout.dtype.itemsize
        return tuple([stride * width for stride in self._layout.strides])

    @property
    def real(self) -> Array:
        return elementwise.real(self)

    @real.setter
    def real(self, values: Operand) -> None:
        elementwise.real(self)[...] = values

    @property
    def imag(self) -> Array:
        return elementwise.imag(self)

    @imag.setter
    def imag(self, values: Operand) -> None:
        if self.dtype.kind != "c":
            raise TypeError(f"an array of {self.dtype} has no imaginary parts to set")
        elementwise.imag(self)[...] = values

    @property
    def flat(self) -> Flat:
        """The elements in row-major order, to index, assign to or iterate over."""
        return memory.Flat(self)

    @flat.setter
    def flat(self, values: Operand) -> None:
        memory.Flat(self)[:] = values

    def item(self, *index: int | tuple[int, ...]) -> Any:
        """One element as a Python number, by default the only one. It waits."""
        if not index and self._layout.size == 1:
            return only_value(self)
        return memory.item(self, *index)

    def tolist(self) -> Any:
        """Nested lists of Python numbers. It waits."""
        return asnumpy(self).tolist()

    def get(
        self, stream: Any = None, order: str = "C", out: Any = None, blocking: bool = True
    ) -> NDArray[Any]:
        """A copy in NumPy, as in CuPy. It always waits, which is right for any stream."""
        return memory.download(self, order, out)

    def set(self, arr: NDArray[Any], stream: Any = None) -> None:
        """Store a NumPy array of the same shape and dtype, as in CuPy."""
        memory.require_twin(self, arr, "set")
        self[...] = arr

    def tobytes(self, order: str | None = "C") -> bytes:
        """The elements' bytes, by default in row-major order. It waits."""
        return asnumpy(self if order in ("C", "K") else in_reading_order(self, order)).tobytes()

    def view(self, dtype: DTypeLike | None = None, type: Any = None) -> Array:
        """The same memory, read as `dtype`. Another width changes the length of the last axis."""
        return memory.view_as(self, dtype, type)

    def fill(self, value: Operand) -> None:
        self[...] = reshape(value, ()) if getattr(value, "ndim", 0) else value

    def astype(self, dtype: DTypeLike, *rest: Any, copy: bool = True, **more: Any) -> Array:
        if not can_hold(dtype):
            return on_host.astype_in_numpy(self, dtype, *rest, copy=copy, **more)  # type: ignore[no-any-return]
        if rest or more:
            return with_keywords(data_types.astype, locals())
        return data_types.astype(self, dtype, copy=copy)

    def copy(self, order: str | None = "C") -> Array:
        if order == "C" and self._layout.ndim:
            return movement.copy(self)
        return marked_like(self, numpy_creation.copy(self, order or "C"))

    def reshape(
        self,
        *shape: int | Sequence[int],
        order: str | None = "C",
        copy: bool | None = None,
    ) -> Array:
        return reshape(self, _unpacked(shape), order, copy=copy)

    def ravel(self, order: str | None = "C") -> Array:
        in_order = order == "C" and self._layout.dense
        return reshape(self, -1) if in_order else numpy_manipulation.ravel(self, order)

    def flatten(self, order: str | None = "C") -> Array:
        return reshape(self if order == "C" else in_reading_order(self, order), -1, copy=True)

    def squeeze(self, axis: Axes = None) -> Array:
        return manipulation.squeeze(self, axis if self._layout.ndim else axis_of_0d(axis))

    def transpose(self, *axes: int | Sequence[int] | None) -> Array:
        return numpy_manipulation.transpose(self, _unpacked(axes) if axes else None)

    def swapaxes(self, axis1: int, axis2: int) -> Array:
        return numpy_manipulation.swapaxes(self, axis1, axis2)

    def diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
        return numpy_indexing.diagonal(self, offset, axis1, axis2)

    def trace(
        self,
        offset: int = 0,
        axis1: int = 0,
        axis2: int = 1,
        dtype: DTypeLike | None = None,
        *rest: Any,
        **more: Any,
    ) -> Array:
        if rest or more:
            return with_keywords(trace, locals())
        return trace(self, offset, axis1, axis2, dtype)

    def dot(self, other: Operand, *rest: Any, **more: Any) -> Array:
        if rest or more:
            return with_keywords(numpy_linalg.dot, locals())
        return numpy_linalg.dot(self, other)

    def conj(self) -> Array:
        return elementwise.conj(self) if self.dtype.kind == "c" else self

    conjugate = conj

    def round(self, decimals: int = 0, out: Out = None) -> Array:
        function = numpy_semantics.round if self.dtype.kind == "b" else elementwise.round
        return function(self, decimals, out)

    def clip(
        self, min: Operand | None = None, max: Operand | None = None, out: Out = None, **more: Any
    ) -> Array:
        has_dtype = not _WEAK_BOUNDS.issuperset((type(min), type(max)))
        function = numpy_semantics.clip if has_dtype else elementwise.clip
        return function(self, min, max, out, **more) if more else function(self, min, max, out)

    def sum(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        *rest: Any,
        keepdims: bool = False,
        **more: Any,
    ) -> Array:
        if rest or more:
            return with_keywords(statistics.sum, locals())
        return statistics.sum(self, axis, dtype, keepdims=keepdims)

    def prod(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        *rest: Any,
        keepdims: bool = False,
        **more: Any,
    ) -> Array:
        if rest or more:
            return with_keywords(statistics.prod, locals())
        return statistics.prod(self, axis, dtype, keepdims=keepdims)

    def mean(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        *rest: Any,
        keepdims: bool = False,
        **more: Any,
    ) -> Array:
        if rest or more:
            return with_keywords(statistics.mean, locals())
        return statistics.mean(self, axis, dtype, keepdims=keepdims)

    def var(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        *rest: Any,
        ddof: float = 0,
        keepdims: bool = False,
        **more: Any,
    ) -> Array:
        if rest or more:
            return with_keywords(numpy_semantics.var, locals())
        function = numpy_semantics.var if ddof or dtype is not None else statistics.var
        return function(self, axis, dtype, ddof=ddof, keepdims=keepdims)

    def std(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        *rest: Any,
        ddof: float = 0,
        keepdims: bool = False,
        **more: Any,
    ) -> Array:
        if rest or more:
            return with_keywords(numpy_semantics.std, locals())
        function = numpy_semantics.std if ddof or dtype is not None else statistics.std
        return function(self, axis, dtype, ddof=ddof, keepdims=keepdims)

    def max(
        self,
        axis: Axes = None,
        *rest: Any,
        keepdims: bool = False,
        initial: Operand | None = None,
        **more: Any,
    ) -> Array:
        if rest or more:
            return with_keywords(statistics.max, locals())
        return statistics.max(self, axis, keepdims=keepdims, initial=initial)

    def min(
        self,
        axis: Axes = None,
        *rest: Any,
        keepdims: bool = False,
        initial: Operand | None = None,
        **more: Any,
    ) -> Array:
        if rest or more:
            return with_keywords(statistics.min, locals())
        return statistics.min(self, axis, keepdims=keepdims, initial=initial)

    def argmax(
        self, axis: int | None = None, *rest: Any, keepdims: bool = False, **more: Any
    ) -> Array:
        if rest or more:
            return with_keywords(searching.argmax, locals())
        return searching.argmax(self, axis, keepdims=keepdims)

    def argmin(
        self, axis: int | None = None, *rest: Any, keepdims: bool = False, **more: Any
    ) -> Array:
        if rest or more:
            return with_keywords(searching.argmin, locals())
        return searching.argmin(self, axis, keepdims=keepdims)

    def all(self, axis: Axes = None, *rest: Any, keepdims: bool = False, **more: Any) -> Array:
        if rest or more:
            return with_keywords(utility.all, locals())
        return utility.all(self, axis, keepdims=keepdims)

    def any(self, axis: Axes = None, *rest: Any, keepdims: bool = False, **more: Any) -> Array:
        if rest or more:
            return with_keywords(utility.any, locals())
        return utility.any(self, axis, keepdims=keepdims)

    def cumsum(
        self, axis: int | None = None, dtype: DTypeLike | None = None, *rest: Any, **more: Any
    ) -> Array:
        if rest or more:
            return with_keywords(numpy_mathematical.cumsum, locals())
        return numpy_mathematical.cumsum(self, axis, dtype)

    def cumprod(
        self, axis: int | None = None, dtype: DTypeLike | None = None, *rest: Any, **more: Any
    ) -> Array:
        if rest or more:
            return with_keywords(numpy_mathematical.cumprod, locals())
        return numpy_mathematical.cumprod(self, axis, dtype)

    def sort(
        self, axis: int = -1, kind: Kind = None, order: None = None, *, stable: bool | None = None
    ) -> None:
        """Sort in place."""
        _refuse_fields(order)
        self[...] = sorting.sort(self, operator.index(axis), kind)

    def argsort(
        self,
        axis: int | None = -1,
        kind: Kind = None,
        order: None = None,
        *,
        stable: bool | None = None,
    ) -> Array:
        _refuse_fields(order)
        return sorting.argsort(self, axis if self._layout.ndim else axis_of_0d(axis), kind)

    def searchsorted(
        self,
        values: Operand,
        side: Literal["left", "right"] = "left",
        sorter: Operand | None = None,
    ) -> Array:
        function = (
            numpy_semantics.searchsorted if type(values) is not Array else searching.searchsorted
        )
        return function(self, values, side, sorter)

    def nonzero(self) -> tuple[Array, ...]:
        return searching.nonzero(self)

    def take(self, indices: Operand, axis: int | None = None, *rest: Any, **more: Any) -> Array:
        if axis is not None and not self._layout.ndim:
            axis = axis_of_0d(axis)
        if rest or more:
            return with_keywords(indexing.take, locals())
        return indexing.take(self, indices, axis)

    def repeat(self, repeats: Operand, axis: int | None = None) -> Array:
        return manipulation.repeat(self, repeats, axis)

    @property
    def flags(self) -> Any:
        """How it lies in memory, under NumPy's names, such as `c_contiguous`."""
        return flags.flags_of(self)

    def setflags(
        self, write: bool | None = None, align: bool | None = None, uic: bool | None = None
    ) -> None:
        """The flags follow from the strides, so asking for a change is an error."""
        for key, value in zip("WAX", (write, align, uic), strict=True):
            if value is not None:
                self.flags[key] = value

    def choose(self, *choices: Any, out: Array | None = None, mode: str = "raise") -> Array:
        """The choices are one sequence, or several arguments."""
        if out is None:
            return selection.choose(self, _unpacked(choices), mode=mode)
        return selection.choose(self, _unpacked(choices), out=out, mode=mode)

    def compress(
        self, condition: Operand, axis: int | None = None, out: Array | None = None
    ) -> Array:
        if out is None:
            return selection.compress(condition, self, axis)
        return selection.compress(condition, self, axis, out=out)

    def put(self, indices: Operand, values: Operand, mode: str = "raise") -> None:
        insertion.put(self, indices, values, mode)

    def partition(self, kth: Any, axis: int = -1, *rest: Any, **more: Any) -> None:
        """Partition in place."""
        self[...] = numpy_sorting.partition(self, kth, operator.index(axis), *rest, **more)

    def argpartition(self, kth: Any, axis: int | None = -1, *rest: Any, **more: Any) -> Array:
        return numpy_sorting.argpartition(self, kth, axis, *rest, **more)

    def byteswap(self, inplace: bool = False) -> Array:
        """Each number with its bytes in reverse order."""
        return memory.byteswap(self, inplace)

    def tofile(self, fid: Any, sep: str = "", format: str = "%s") -> None:
        """Write the elements as `numpy.ndarray.tofile` does. It waits."""
        asnumpy(self).tofile(fid, sep, format)

    def dumps(self) -> bytes:
        """A pickle. It waits."""
        return pickle.dumps(self)

    def dump(self, file: Any) -> None:
        """Write a pickle to a stream or a path. It waits."""
        write = file.write if hasattr(file, "write") else pathlib.Path(file).write_bytes
        write(self.dumps())
