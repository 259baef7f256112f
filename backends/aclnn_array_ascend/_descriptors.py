"""The part of a launch that depends on sizes: the C arguments of its first phase."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, lru_cache, partial
from itertools import chain, repeat
from operator import itemgetter
from typing import Any

import numpy as np
from _cffi_backend import newp

from aclnn_array import Array, DeviceError
from aclnn_array.backend import (
    layout_of,
    new_array,
)
from aclnn_array.backend.dtypes import DType
from aclnn_array_ascend import _abi as abi
from aclnn_array_ascend._abi import ffi
from aclnn_array_ascend._launch import AclScalar, IntArray, Launch, Tensor, TensorList
from aclnn_array_ascend._pool import block_size

_INT64_ARRAY = ffi.typeof("int64_t[]")
_ND, _ONES = repeat(abi.FORMAT_ND), repeat(1)
# The role of an argument that is no tensor, in the order of their values. A tensor's is its number.
_MADE, _LIST, _PLAIN = -3, -2, -1


@lru_cache(maxsize=1024)
def _integers(values: tuple[int, ...]) -> Any:
    """A C array, which is shared: CANN only reads it."""
    return newp(_INT64_ARRAY, values)


@lru_cache(maxsize=1024)
def _axes(values: tuple[int, ...]) -> Any:
    """The same for a shape or strides, which have an element even if there is no axis."""
    return newp(_INT64_ARRAY, values or (1,))


_stored = lru_cache(maxsize=256)(ffi.from_buffer)


@cache
def _code(dtype: DType) -> int:
    return abi.DATA_TYPES[dtype.name]


def _maker(cann: Any, argument: AclScalar | IntArray) -> tuple[Callable[[], Any], Any]:
    """A function that creates this descriptor, and the one that destroys it."""
    if isinstance(argument, IntArray):
        values = _integers(tuple(argument.values))
        return partial(cann.aclCreateIntArray, values, len(values)), cann.aclDestroyIntArray
    value = _stored(np.array(argument.value, argument.dtype).tobytes())
    return partial(cann.aclCreateScalar, value, _code(argument.dtype)), cann.aclDestroyScalar


@lru_cache(maxsize=256)
def _ordering(roles: tuple[int, ...], tensors: int) -> Callable[[list[Any]], tuple[Any, ...]]:
    """What picks the arguments from a handle for each tensor, followed by the other roles'."""
    others = sorted((i for i, role in enumerate(roles) if role < 0), key=roles.__getitem__)
    return itemgetter(*(x if x >= 0 else tensors + others.index(i) for i, x in enumerate(roles)))


class Descriptors:
    """The C arguments of a first phase, kept in columns that `map` walks without Python code.

    Ctrl-C can therefore never fall between creating a descriptor and noting it.
    """

    __slots__ = (
        *("_cann", "_offsets", "_storage", "_tensors", "columns", "destroyers", "details"),
        *("in_order", "launch", "listed", "makers", "placed_for", "plain", "wanted"),
    )

    def __init__(self, cann: Any, launch: Launch) -> None:
        # This runs for every new shape, so it walks the arguments once.
        tensors: list[Tensor] = []
        self.listed: list[int] = []
        self.makers: list[Callable[[], Any]] = []
        self.plain: list[Any] = []
        destroyers, roles = [], []
        for argument in launch.arguments:
            if type(argument) is Tensor:
                tensors.append(argument)
                roles.append(argument.array)
            elif type(argument) is TensorList:
                tensors += argument.members
                self.listed = [tensor.array for tensor in argument.members]
                roles.append(_LIST)
            elif type(argument) is AclScalar or type(argument) is IntArray:
                make, destroy = _maker(cann, argument)
                self.makers.append(make)
                destroyers.append(destroy)
                roles.append(_MADE)
            else:
                self.plain.append(argument)
                roles.append(_PLAIN)
        tensors.sort()
        count = len(tensors)
        _, dtypes, shapes, strides, _ = zip(*tensors) if tensors else [()] * 5  # noqa: B905
        assert not tensors or tensors[-1].array == count - 1
        self._cann, self._tensors = cann, tensors
        self._storage = storage = [None] * count
        self._offsets = [0] * count
        self.launch = launch
        self.details: dict[str, Any] | None = None
        self.placed_for: list[int] = []
        #: For each array to allocate: its block's bytes, its own, and its layout.
        self.wanted = [
            (block_size(x.nbytes), x.nbytes, x) for x in (*launch.scratch, *launch.results)
        ]
        # All of aclCreateTensor's arguments but the last, which is the buffer.
        self.columns = (
            [*map(_axes, shapes)],
            [*map(len, shapes)],
            [*map(_code, dtypes)],
            [*map(_axes, strides)],
            self._offsets,
            _ND,
            storage,
            _ONES,
        )
        self.destroyers = [cann.aclDestroyTensor] * count + destroyers
        if self.listed:
            self.destroyers.append(cann.aclDestroyTensorList)
        #: Puts the handles, the plain arguments and the two outputs into the operator's order.
        self.in_order = _ordering((*roles, _PLAIN, _PLAIN), count)

    def place(self, places: list[int]) -> None:
        """Takes each array's offset, then the bytes of each one's allocation.

        The pointer and the storage are the allocation's, whatever the view (R25, R26).
        """
        self.placed_for = []
        offsets, storage, allocated = self._offsets, self._storage, len(places) // 2
        for position, dtype, _, _, shift in self._tensors:
            offsets[position] = places[position] + shift
            storage[position] = _integers((places[allocated + position] // dtype.itemsize,))
        self.placed_for = places

    def enlist(self, handles: list[Any]) -> None:
        """Append the list's handle. It destroys its members, so theirs become null (R32)."""
        before, first, count = handles.copy(), self.listed[0], len(self.listed)
        kept = [*before[:first], *[ffi.NULL] * count, *before[first + count :]]
        making = map(self._cann.aclCreateTensorList, [before[first : first + count]], [count])
        handles[:] = chain(kept, making)
        if not handles[-1]:
            handles[:] = before
            raise DeviceError(self._cann.failure("aclCreateTensorList"))

    def as_written(self, handles: list[Any], arrays: tuple[Array, ...]) -> tuple[Array, ...]:
        """The arrays, the last one with the shape that the operator gave its descriptor (R42)."""
        lengths, rank, out = ffi.new("int64_t**"), ffi.new("uint64_t*"), arrays[-1]
        self._cann.call("aclGetViewShape", handles[len(arrays) - 1], lengths, rank)
        try:
            shape = tuple(ffi.unpack(lengths[0], rank[0]))
        finally:
            abi.delete_array(lengths[0])
        return (*arrays[:-1], new_array(out._buffer, layout_of(out.device, out.dtype, shape)))
