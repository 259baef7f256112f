"""The names of `aclnn_array.numpy` that are neither one of our functions nor a plain host route."""

from __future__ import annotations

from abc import ABCMeta
from collections.abc import Callable
from contextlib import ExitStack
from functools import wraps
from itertools import repeat
from types import GenericAlias
from typing import Any

import numpy as np

from aclnn_array._api.io.npy import Archive
from aclnn_array._api.io.storage import from_stored
from aclnn_array._api.numpy import indexing, memory, vectorizing
from aclnn_array._api.protocols.numpy_dispatch import NO_SUCH_FUNCTION, on_host
from aclnn_array._api.protocols.on_host import with_arrays_replaced
from aclnn_array._api.random import generators
from aclnn_array._api.standard import data_types, inspection
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array
from aclnn_array._core.callers import warn
from aclnn_array._core.conversion import asnumpy
from aclnn_array._core.device import Device, host_device, opened
from aclnn_array._core.errors import (
    DeviceWarning,
    UnsupportedDtypeError,
    UnsupportedError,
    UnsupportedFormError,
)
from aclnn_array._core.scalar_results import ScalarLayout

#: The functions of `numpy.testing` that compare values.
COMPARISONS = tuple(
    f"assert_{name}"
    for name in (
        *("allclose", "almost_equal", "approx_equal", "array_almost_equal", "array_compare"),
        *("array_almost_equal_nulp", "array_equal", "array_less", "array_max_ulp", "equal"),
    )
)


class _EitherArray(ABCMeta):
    def __new__(cls, name: str, bases: tuple[type, ...], *args: Any, **keywords: Any) -> Any:
        if not bases:
            return super().__new__(cls, name, bases, *args, **keywords)
        # Our arrays have no subclasses, so a user's is one of NumPy's.
        bases = tuple(np.ndarray if type(base) is cls else base for base in bases)
        return type(name, bases, *args, **keywords)

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(Array, name)

    def __eq__(cls, other: object) -> bool:
        return other is cls or other is Array or other is np.ndarray

    def __hash__(cls) -> int:
        return hash(Array)


class ndarray(metaclass=_EitherArray):
    """Makes an empty array. Ours are instances, and so are NumPy's, which libraries give."""

    __module__ = "aclnn_array.numpy"
    __class_getitem__: Any = classmethod(GenericAlias)

    def __new__(
        cls,
        shape: Any,
        dtype: Any = None,
        buffer: Any = None,
        offset: int = 0,
        strides: Any = None,
        order: Any = None,
    ) -> Any:
        is_ours = cls is ndarray and dt.can_hold(dtype)
        if is_ours and (buffer is None or type(buffer) is Array):
            return memory.over_memory(shape, dtype, buffer, offset, strides, order)
        # Other memory, such as a shared block, is of use only where it is.
        kind: Any = np.ndarray if cls is ndarray else cls
        return np.ndarray.__new__(kind, shape, dtype, buffer, offset, strides, order)


ndarray.register(Array)
ndarray.register(np.ndarray)


def isscalar(element: Any) -> bool:
    """Whether it is a scalar, or a 0-d result that NumPy gives as one."""
    if type(element) is Array:
        return type(element._layout) is ScalarLayout
    return np.isscalar(element)


def _on_stand_ins(theirs: Callable[..., Any]) -> Callable[..., Any]:
    """For a function that reads no values: NumPy's own, on arrays of the same dtype and shape."""

    @wraps(theirs, ("__name__", "__qualname__", "__doc__"), ())
    def function(*args: Any, **keywords: Any) -> Any:
        def stand_in(x: Array) -> Any:
            return np.broadcast_to(np.zeros((), x.dtype), x.shape)

        args, keywords = with_arrays_replaced((args, keywords), stand_in)
        return theirs(*args, **keywords)

    function.__module__ = "aclnn_array.numpy"
    return function


def finfo(dtype: Any) -> Any:
    """`numpy.finfo`, which here takes an array and bfloat16 too."""
    found = dtype.dtype if type(dtype) is Array else dtype
    return dt.float_limits(found) if dt.is_bfloat16(found) else np.finfo(found)


def iinfo(int_type: Any) -> Any:
    """`numpy.iinfo`, which here takes an array too."""
    return np.iinfo(int_type.dtype if type(int_type) is Array else int_type)


def result_type(*arrays_and_dtypes: Any) -> Any:
    """The dtype that these arrays, dtypes and scalars promote to."""
    given = [x.dtype if type(x) is Array else x for x in arrays_and_dtypes]
    return (data_types.result_type if any(map(dt.is_bfloat16, given)) else np.result_type)(*given)


class _Subscripted:
    """`r_` and its kin, on the host for a key that ours does not take."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getitem__(self, key: Any) -> Any:
        try:
            return getattr(indexing, self._name)[key]
        except (UnsupportedDtypeError, UnsupportedFormError) as error:
            theirs = getattr(np, self._name).__getitem__
            return on_host(f"numpy.{self._name}", error.args[0], theirs, [key], {})


def _as_numpy_has_it(x: Array) -> Any:
    return asnumpy(x)[()] if isscalar(x) else asnumpy(x)


def comparison(theirs: Callable[..., Any]) -> Callable[..., Any]:
    """One of NumPy's assertions, for arrays on any devices. To check values is no fallback."""

    @wraps(theirs, ("__name__", "__qualname__", "__doc__"), ())
    def function(*args: Any, **keywords: Any) -> Any:
        __tracebackhide__ = True
        args, keywords = with_arrays_replaced((args, keywords), _as_numpy_has_it)
        return theirs(*args, **keywords)

    function.__module__ = "aclnn_array.numpy.testing"
    return function


def _loaded(contents: Any, device: Device) -> Any:
    try:
        return from_stored(contents, device) if type(contents) is np.ndarray else contents
    except TypeError:
        return contents


class _Archive(Archive):
    def __getitem__(self, key: str) -> Any:
        return _loaded(self._contents[key], self._device)


def load(file: Any, *args: Any, **keywords: Any) -> Any:
    """`numpy.load`. A mapped file, and what our arrays cannot hold, stay NumPy's."""
    contents, device = np.load(file, *args, **keywords), opened(None)
    if isinstance(contents, np.lib.npyio.NpzFile):
        return _Archive(contents, repr(getattr(file, "name", file)), device, ExitStack())
    return _loaded(contents, device)


def frombuffer(buffer: Any, *args: Any, **keywords: Any) -> Any:
    """`numpy.frombuffer`. Writable memory, such as a shared block, stays NumPy's on a card."""
    if type(buffer) is Array:
        buffer = buffer.tobytes()
    result = np.frombuffer(buffer, *args, **keywords)
    if result.flags.writeable and opened(None) is not host_device():
        return result
    return on_host("numpy.frombuffer", NO_SUCH_FUNCTION, lambda: result, [], {})


def nditer(op: Any, flags: Any = None, op_flags: Any = None, *args: Any, **keywords: Any) -> Any:
    """`numpy.nditer`. On a card it walks over a copy, so it refuses to write."""
    operands = op if isinstance(op, list | tuple) else [op]
    is_shared = not op_flags or isinstance(op_flags[0], str)
    for x, own in zip(operands, repeat(op_flags or ()) if is_shared else op_flags, strict=False):
        is_written = "readwrite" in own or "writeonly" in own
        if is_written and type(x) is Array and x.device is not host_device():
            raise UnsupportedError(
                f"nditer cannot write to an array on {x.device}: assign to the whole array, or to "
                "x[index] for each index of ndindex(x.shape)"
            )
    return np.nditer(op, flags, op_flags, *args, **keywords)


def _warn_if_unheeded(settings: Any) -> None:
    device = opened(None)
    if device is not host_device() and any(x in ("raise", "call") for x in settings):
        warn(
            f"{device} reports no floating-point errors, so only work on the host will raise or "
            "call. Test the results with isfinite instead",
            DeviceWarning,
        )


class errstate(np.errstate):
    """`numpy.errstate`, which warns that a card never raises."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        _warn_if_unheeded(settings.values())


def seterr(*args: Any, **settings: Any) -> Any:
    """`numpy.seterr`, which warns that a card never raises."""
    _warn_if_unheeded((*args, *settings.values()))
    return np.seterr(*args, **settings)


for _function in (isscalar, finfo, iinfo, result_type, load, frombuffer, nditer, errstate, seterr):
    _function.__module__ = "aclnn_array.numpy"

#: By the name under `numpy`.
ON_DEVICE: dict[str, Any] = {
    "__array_namespace_info__": inspection.__array_namespace_info__,
    "finfo": finfo,
    "iinfo": iinfo,
    "isscalar": isscalar,
    "ndarray": ndarray,
    "result_type": result_type,
    "vectorize": vectorizing.vectorize,
    **{name: _on_stand_ins(getattr(np, name)) for name in ("can_cast", "common_type", "iterable")},
    "einsum_path": _on_stand_ins(np.einsum_path),
    **{name: _Subscripted(name) for name in ("c_", "mgrid", "ogrid", "r_")},
}
ON_HOST: dict[str, Any] = {
    **{x.__name__: x for x in (errstate, frombuffer, load, nditer, seterr)},
    **{f"random.{x}": getattr(generators, x) for x in ("Generator", "RandomState", "default_rng")},
}
