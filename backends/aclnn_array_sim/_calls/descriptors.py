"""Creating, reading and destroying descriptors."""

import ctypes
import math
import sys
from collections.abc import Callable
from functools import cache, partial
from typing import TypeVar

import numpy as np

from aclnn_array_sim._descriptors import (
    Descriptor,
    IntArray,
    Scalar,
    Shape,
    Tensor,
    TensorList,
    row_major,
)
from aclnn_array_sim._dtypes import ITEMSIZE, NAME_OF_CODE, numpy_dtype
from aclnn_array_sim._exports import OPBASE, Pointer, export, ffi, on_host
from aclnn_array_sim._machine import Machine, new_handle
from aclnn_array_sim._status import OP_INTERNAL_ERROR, OP_NULLPTR, OP_PARAM_INVALID, Violation

_MAX_DESCRIBED_RANK = 25

Kind = TypeVar("Kind", bound=Descriptor)

_constructor = partial(export, libraries=OPBASE, returns_pointer=True)
_function = partial(export, libraries=OPBASE, fails_with=OP_INTERNAL_ERROR)


def described(machine: Machine, handle: int, kind: type[Kind]) -> Kind:
    found = machine.descriptors.get(handle)
    if not isinstance(found, kind):
        raise Violation(33, f"{handle:#x} is not a live acl{kind.__name__}", OP_PARAM_INVALID)
    return found


def _register(machine: Machine, descriptor: Descriptor) -> int:
    handle = new_handle()
    machine.descriptors[handle] = descriptor
    return handle


def _integers(pointer: Pointer, count: int) -> Shape:
    return tuple(ffi.unpack(on_host(pointer), count)) if count else ()


@_constructor(
    "aclCreateTensor",
    "int64_t*, uint64_t, int, int64_t*, int64_t, int, int64_t*, uint64_t, uintptr_t",
)
def create_tensor(
    machine: Machine,
    dims: Pointer,
    rank: int,
    dtype_code: int,
    strides: Pointer,
    offset: int,
    format_code: int,
    storage_dims: Pointer,
    storage_rank: int,
    address: int,
) -> int:
    if rank > _MAX_DESCRIBED_RANK or storage_rank > _MAX_DESCRIBED_RANK:
        raise Violation(28, f"a descriptor holds at most {_MAX_DESCRIBED_RANK} dimensions")
    shape = _integers(dims, rank)
    tensor = Tensor(
        shape,
        _integers(strides, rank) if strides else row_major(shape),
        offset,
        NAME_OF_CODE.get(dtype_code) or f"aclDataType {dtype_code}",
        format_code,
        math.prod(_integers(storage_dims, storage_rank)),
        address,
    )
    return _register(machine, tensor)


@_constructor("aclCreateScalar", "void*, int")
def create_scalar(machine: Machine, value: Pointer, dtype_code: int) -> int:
    dtype = NAME_OF_CODE.get(dtype_code)
    if dtype is None:
        raise Violation(31, f"{dtype_code} is not the aclDataType of a scalar")
    copied = ffi.buffer(on_host(value), ITEMSIZE[dtype])[:]
    return _register(machine, Scalar(dtype, np.ndarray((), numpy_dtype(dtype), copied)))


@_constructor("aclCreateIntArray", "int64_t*, uint64_t")
def create_int_array(machine: Machine, values: Pointer, count: int) -> int:
    return _register(machine, IntArray(_integers(values, count)))


@_constructor("aclCreateTensorList", "uintptr_t*, uint64_t")
def create_tensor_list(machine: Machine, handles: Pointer, count: int) -> int:
    if not count:
        raise Violation(32, "a tensor list is empty")
    members = {handle: described(machine, handle, Tensor) for handle in _integers(handles, count)}
    if len(members) < count or any(member.in_list for member in members.values()):
        raise Violation(32, "one tensor fills two list slots, and would be freed twice")
    for member in members.values():
        member.in_list = True
    return _register(machine, TensorList(members))


def _destroy(kind: type[Descriptor], machine: Machine, handle: int) -> None:
    if not handle:
        return
    descriptor = described(machine, handle, kind)
    if isinstance(descriptor, Tensor):
        if descriptor.in_list:
            raise Violation(32, "destroys a tensor that its list will destroy", OP_PARAM_INVALID)
    elif isinstance(descriptor, TensorList):
        for member in descriptor.members:
            machine.descriptors.pop(member).alive = False
    machine.descriptors.pop(handle).alive = False


for _kind in (Tensor, Scalar, IntArray, TensorList):
    _function(f"aclDestroy{_kind.__name__}", "uintptr_t")(partial(_destroy, _kind))


@cache
def _new_array() -> Callable[[int], int]:
    """C++'s `operator new[]`, since the caller frees with `operator delete[]` (R43)."""
    library = ctypes.CDLL("libc++.1.dylib" if sys.platform == "darwin" else "libstdc++.so.6")
    return ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t)(("_Znam", library))


@_function("aclGetViewShape", "uintptr_t, int64_t**, uint64_t*")
def view_shape(machine: Machine, handle: int, dims: Pointer, rank: Pointer) -> None:
    shape = described(machine, handle, Tensor).shape
    on_host(dims, OP_NULLPTR)
    on_host(rank, OP_NULLPTR)[0] = len(shape)
    dims[0] = ffi.cast("int64_t*", _new_array()(8 * len(shape)))
    dims[0][0 : len(shape)] = shape
