"""CuPy's ways of moving data, and the functions whose meaning differs from NumPy's."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial, wraps
from types import GenericAlias, ModuleType
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from aclnn_array._api.conversion import asarray
from aclnn_array._api.mirror import objects
from aclnn_array._compile.function import compile
from aclnn_array._core import conversion
from aclnn_array._core.array import Array
from aclnn_array._core.device import host_device, opened
from aclnn_array._core.errors import UnsupportedError
from aclnn_array._core.transfer import host_memory

Function = Callable[..., Any]

_WITH_FUSE = """\
cupy.{} takes a kernel in CUDA C, which runs only on NVIDIA's cards. Write it with array \
operations under cupy.fuse, which is aclnn_array.compile, and it is fused for each device:

    @cupy.fuse()
    def squared_difference(x, y):  # was "z = (x - y) * (x - y)"
        return (x - y) * (x - y)

Use cupy.where for a branch, slices for neighbours, and sum or max for a reduction."""


class _OurArray(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return type(instance) is Array

    def __subclasscheck__(cls, subclass: type) -> bool:
        return subclass is cls or subclass is Array

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(Array, name)

    def __eq__(cls, other: object) -> bool:
        return other is cls or other is Array

    def __hash__(cls) -> int:
        return hash(Array)


class ndarray(metaclass=_OurArray):
    """Makes an empty array. Ours are instances, and NumPy's are not."""

    __module__ = "aclnn_array.cupy"
    __class_getitem__: Any = classmethod(GenericAlias)

    def __new__(
        cls,
        shape: Any,
        dtype: Any = float,
        memptr: None = None,
        strides: None = None,
        order: str = "C",
    ) -> Any:
        if memptr is not None or strides is not None:
            raise UnsupportedError(
                "an array cannot be made from a pointer or strides: take a view of another, as "
                "with lib.stride_tricks.as_strided, or use from_dlpack"
            )
        return objects.ndarray(shape, dtype, order=order)

    def __init_subclass__(cls) -> None:
        raise TypeError("our arrays have no subclasses: keep one in an attribute instead")


def get_array_module(*args: Any) -> ModuleType:
    """`aclnn_array.cupy` if any argument is one of our arrays, and otherwise NumPy."""
    return sys.modules["aclnn_array.cupy"] if Array in map(type, args) else np


def asnumpy(
    a: Any, stream: Any = None, order: str = "C", out: Any = None, *, blocking: bool = True
) -> NDArray[Any]:
    """`a.get()` for one of our arrays, and `numpy.asarray(a)` for anything else."""
    if type(a) is Array:
        return a.get(stream, order, out, blocking)
    if out is not None:
        raise TypeError(f"asnumpy takes out only for an array on a device, not {type(a).__name__}")
    layout: Any = order
    return np.asarray(a if isinstance(a, np.ndarray) else conversion.asnumpy(a), order=layout)


def uploading(convert: Function) -> Function:
    """`asarray` or its kin. The result is on the current device, and never shares host memory."""

    first = "obj" if convert.__name__ == "array" else "a"

    def function(*args: Any, blocking: bool = False, **keywords: Any) -> Any:
        if not args and first in keywords:
            args = (keywords.pop(first),)
        x = convert(*args, **keywords)
        if type(x) is not Array or "device" in keywords or not args:
            return x
        if x.device is not opened(None):
            return x.to_device(opened(None))
        if x.device is host_device() and not isinstance(a := args[0], Array | list | tuple):
            memory = host_memory(x)
            if memory is None or np.may_share_memory(memory, a):
                return x.copy("K")
        return x

    function.__code__ = function.__code__.replace(co_name=convert.__name__)
    return wraps(convert)(function)


def giving_arrays(ufunc: Function) -> Function:
    """In CuPy even `sqrt(2)` is an array."""

    def function(*args: Any, **keywords: Any) -> Any:
        result = ufunc(*args, **keywords)
        return asarray(result) if isinstance(result, np.generic) else result

    function.__code__ = function.__code__.replace(co_name=ufunc.__name__)
    return wraps(ufunc)(function)


def fuse(function: Function | None = None, /, *, kernel_name: str | None = None) -> Any:
    """`aclnn_array.compile`, as `@fuse` or `@fuse()`. It names its kernels itself."""
    return fuse if function is None else compile(function)


def _refuse(name: str, /, *args: Any, **keywords: Any) -> NoReturn:
    raise UnsupportedError(_WITH_FUSE.format(name))


def cuda_kernel(name: str) -> type:
    """A class that can stand in annotations, but says what to write when it is called."""
    return type(name, (), {"__new__": partial(_refuse, name), "__module__": "aclnn_array.cupy"})
