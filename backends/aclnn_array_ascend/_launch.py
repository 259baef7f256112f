"""The one way in which an aclnn operator is launched.

`launcher` does once whatever depends only on the kind of call. What it returns is all that runs for
each call, and is the piece that a compiled launcher would replace.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from itertools import chain, repeat
from operator import attrgetter, call, itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import numpy as np
from _cffi_backend import newp

from aclnn_array import Array, DeviceError, DeviceWarning, OutOfMemoryError
from aclnn_array.backend import (
    KernelRefusedError,
    Layout,
    Plan,
    layout_of,
    new_array,
    record,
)
from aclnn_array.backend.dtypes import DType
from aclnn_array.backend.runtime import profiles, unrecorded, warn
from aclnn_array_ascend import _abi as abi
from aclnn_array_ascend._abi import ffi
from aclnn_array_ascend._pool import block_size, sized

if TYPE_CHECKING:
    from aclnn_array_ascend._backend import AscendBackend

_offset_of = attrgetter("_offset")
_buffer_of = attrgetter("_buffer")
_INT64_ARRAY, _INT64_POINTER = ffi.typeof("int64_t[]"), ffi.typeof("int64_t*")
_ND, _ONES = repeat(abi.FORMAT_ND), repeat(1)
# The role of an argument that is no tensor, in the order of their values. A tensor's is its number.
_MADE, _LIST, _PLAIN = -3, -2, -1


class Lane(NamedTuple):
    """Where launches go: to the card's stream and pool, or to a capture's."""

    handle: Any
    take: Callable[[int], Any]
    #: Gets the label of each launch.
    queued: dict[str, bool]
    #: Whether each launch is waited for.
    blocking: bool = False
    #: The user's line, for the label, where a traceback would not show it.
    line: str = ""


class Launch(NamedTuple):
    """One kind of call of an operator."""

    operator: str
    #: What a fault's message calls it.
    label: str
    #: Those of the first phase, in its own order.
    arguments: Sequence[Any]
    #: The arrays to allocate and return.
    results: Sequence[Layout]
    #: Outputs that nobody wants. They count after the operands and before the results.
    scratch: Sequence[Layout] = ()
    #: The operand to return if there are no results.
    returned: int = -1
    sized_by_data: bool = False
    #: Gives the keywords of `record`. Only a profile asks, since the unit is slow to work out.
    details: Callable[[], dict[str, Any]] = dict


class Tensor(NamedTuple):
    """How one array is described to an operator."""

    #: Counts through the operands, any scratch, and the results (or `out`). Each is described once.
    array: int
    dtype: DType
    shape: tuple[int, ...]
    #: None are negative (R27).
    strides: tuple[int, ...]
    #: Elements from the array's first to the descriptor's first.
    shift: int = 0


class TensorList(NamedTuple):
    """Describes consecutive arrays. An operator takes at most one list."""

    members: tuple[Tensor, ...]


def tensors_among(arguments: Sequence[Any]) -> list[Tensor]:
    tensors: list[Tensor] = []
    for argument in arguments:
        if type(argument) is Tensor:
            tensors.append(argument)
        elif type(argument) is TensorList:
            tensors += argument.members
    return tensors


class AclScalar(NamedTuple):
    value: Any
    dtype: DType


class IntArray(NamedTuple):
    values: tuple[int, ...]


@lru_cache(maxsize=1024)
def _integers(values: tuple[int, ...]) -> Any:
    """A C array, which is shared: CANN only reads it."""
    return newp(_INT64_ARRAY, values)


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


class _Descriptors:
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
        shapes, ranks, codes, strides, storage = [], [], [], [], []
        for _, dtype, shape, steps, _ in tensors:
            shapes.append(_integers(shape or (1,)))
            ranks.append(len(shape))
            codes.append(_code(dtype))
            strides.append(_integers(steps or (1,)))
            storage.append(newp(_INT64_POINTER))
        assert not tensors or tensors[-1].array == count - 1
        self._cann, self._tensors, self._storage = cann, tensors, storage
        self._offsets = [0] * count
        self.launch = launch
        self.details: dict[str, Any] | None = None
        self.placed_for: list[int] = []
        #: For each array to allocate: its block's bytes, its own, and its layout.
        self.wanted = [
            (block_size(x.nbytes), x.nbytes, x) for x in (*launch.scratch, *launch.results)
        ]
        # All of aclCreateTensor's arguments but the last, which is the buffer.
        self.columns = (shapes, ranks, codes, strides, self._offsets, _ND, storage, _ONES)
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
        allocated = places[len(places) // 2 :]
        for position, tensor in enumerate(self._tensors):
            self._offsets[position] = places[position] + tensor.shift
            self._storage[position][0] = allocated[position] // tensor.dtype.itemsize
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


class _RoomWasMadeError(Exception):
    """CANN was out of memory, and the pool has given some back."""


def launcher(backend: AscendBackend, lane: Lane, launch: Launch) -> Plan:
    """The plan of one launch. Only its descriptors are its own: the rest serves every shape."""
    operator, label, _, results, _, returned, sized_by_data, _ = launch
    first_result = slice(-len(results), None) if len(results) > 1 else -1 if results else returned
    key = (id(lane), operator, label, sized_by_data)
    run = backend.runners.get(key)
    if run is None:
        run = _runner(backend, lane, operator, label, sized_by_data)
        if lane is backend.lane:  # A capture's lane lasts for one recording.
            backend.runners[key] = run
    return partial(run, _Descriptors(backend.cann, launch), first_result)


def _runner(
    backend: AscendBackend, lane: Lane, operator: str, label: str, sized_by_data: bool
) -> Plan:
    cann, stream = backend.cann, backend.stream
    handle, take, queued, blocking, _ = lane
    phases = cann.operator(operator)
    assert phases is not None
    phase_1, phase_2 = phases
    create_tensor, get_context = cann.aclCreateTensor, cann.aclrtGetCurrentContext
    lock, our_context = stream.lock, stream.context
    null, context = ffi.NULL, ffi.new("aclrtContext*")
    workspace_size, executor = ffi.new("uint64_t*"), ffi.new("aclOpExecutor**")

    busy = False

    def fail(function: str, status: int, nothing_written: bool) -> NoReturn:
        # CANN allocates outside our pool, so memory that the pool gives back may be enough.
        if nothing_written and status in abi.OUT_OF_MEMORY:
            message = cann.failure(function, status)
            if backend.pool.make_room():
                raise _RoomWasMadeError
            raise OutOfMemoryError(backend.pool.shortage(operator, message))
        if nothing_written and abi.is_refusal(status):
            lasting = status == abi.PARAMETER_REFUSED
            raise KernelRefusedError(cann.failure(function, status), lasting)
        if sized_by_data and function == operator and status == abi.RUNTIME_ERROR_IN_OPERATOR:
            # Such an operator waits for the stream itself, so this status reports a card fault.
            stream.fault(cann.failure(function, status))
        stream.fail(function, status)

    def run(descriptors: _Descriptors, first_result: int | slice, *operands: Array) -> Any:
        nonlocal busy
        if stream.ended:
            stream.require_usable()
        with lock:
            if (status := get_context(context)) or context[0] != our_context or stream.ended:
                if status:
                    cann.failure("aclrtGetCurrentContext", status)
                with stream.entered():
                    return run(descriptors, first_result, *operands)
            if busy:  # A finalizer or signal handler of the user's has broken into this launch.
                again = _runner(backend, lane, operator, label, sized_by_data)
                return again(_Descriptors(cann, descriptors.launch), first_result, *operands)
            arrays = operands
            for size, nbytes, layout in descriptors.wanted:
                arrays += (new_array(sized(take(size), nbytes), layout),)
            buffers = [*map(_buffer_of, arrays)]
            places = [*map(_offset_of, arrays), *map(len, buffers)]
            handles: list[Any] = []  # Fresh ones for each call (R33).
            destroying = map(call, descriptors.destroyers, handles)
            try:
                busy = True
                if places != descriptors.placed_for:
                    descriptors.place(places)
                handles += map(create_tensor, *descriptors.columns, buffers)
                if descriptors.makers:
                    handles += map(call, descriptors.makers)
                if not all(handles):
                    raise DeviceError(cann.failure(f"creating a descriptor for {operator}"))
                if descriptors.listed:
                    descriptors.enlist(handles)
                values = [*handles, *descriptors.plain, workspace_size, executor]
                if status := phase_1(*descriptors.in_order(values)):
                    executor[0] = null
                    fail(f"{operator}GetWorkspaceSize", status, True)
                size = workspace_size[0]
                # It goes back to the pool at once, which is safe on one stream (R39).
                workspace = take(block_size(size)) if size else null
                queued[label] = True
                ready, executor[0] = executor[0], null  # Phase 2 frees it, even if it fails (R34).
                if status := phase_2(workspace, size, ready, handle):
                    fail(operator, status, bool(descriptors.wanted))
                # Marked again: a finalizer may have waited meanwhile, and cleared the mark.
                queued[label] = True
                if sized_by_data:
                    stream.wait()  # Phase 2 has waited already. This lets profiles count it.
                    arrays = descriptors.as_written(handles, arrays)
            except _RoomWasMadeError:
                busy = False
                return run(descriptors, first_result, *operands)
            except BaseException:
                if executor[0]:  # R35
                    ready, executor[0] = executor[0], null
                    cann.attempt("aclDestroyAclOpExecutor", ready)
                raise
            finally:
                busy = False
                if sum(destroying):
                    warn(cann.failure(f"destroying a descriptor of {operator}"), DeviceWarning)
            if profiles:
                descriptors.details = descriptors.details or descriptors.launch.details()
                record("launches", operator, 1, **descriptors.details)
            if blocking:
                stream.wait()
        return arrays[first_result]

    def run_when_idle(
        descriptors: _Descriptors, first_result: int | slice, *operands: Array
    ) -> Any:
        """Wait first: the operator's own wait would clear an earlier fault unnamed (R42, R46)."""
        with stream.entered():
            with unrecorded():
                stream.wait()
            return run(descriptors, first_result, *operands)

    return run_when_idle if sized_by_data else run
