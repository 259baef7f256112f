"""The one way in which an aclnn operator is launched.

`launcher` does once whatever depends only on the kind of call. What it returns is all that runs for
each call, and is the piece that a compiled launcher would replace.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from operator import attrgetter, call, itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import numpy as np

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
    #: For profiles.
    unit: str = ""
    dtype: str = ""
    result_dtype: str = ""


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
    listed = (a.members if isinstance(a, TensorList) else (a,) for a in arguments)
    return [a for a in chain.from_iterable(listed) if isinstance(a, Tensor)]


class AclScalar(NamedTuple):
    value: Any
    dtype: DType


class IntArray(NamedTuple):
    values: tuple[int, ...]


def _maker(cann: Any, argument: AclScalar | IntArray) -> tuple[Callable[[], Any], Any]:
    """A function that creates this descriptor, and the one that destroys it."""
    if isinstance(argument, IntArray):
        values = ffi.new("int64_t[]", argument.values)
        return partial(cann.aclCreateIntArray, values, len(values)), cann.aclDestroyIntArray
    value = ffi.from_buffer(np.array([argument.value], argument.dtype).view(np.uint8))
    code = abi.DATA_TYPES[argument.dtype.name]
    return partial(cann.aclCreateScalar, value, code), cann.aclDestroyScalar


class _Descriptors:
    """The C arguments of a first phase, kept in columns that `map` walks without Python code.

    Ctrl-C can therefore never fall between creating a descriptor and noting it.
    """

    def __init__(self, cann: Any, arguments: Sequence[Any]) -> None:
        tensors = sorted(tensors_among(arguments), key=attrgetter("array"))
        others = [a for a in arguments if isinstance(a, AclScalar | IntArray)]
        lists = [a for a in arguments if isinstance(a, TensorList)]
        plain = [
            a for a in arguments if not isinstance(a, Tensor | TensorList | AclScalar | IntArray)
        ]
        assert [tensor.array for tensor in tensors] == list(range(len(tensors)))
        self._cann = cann
        self._tensors = tensors
        self.listed = [tensor.array for tensor in tensors_among(lists)]
        self.placed_for: list[int] = []
        self._offsets = [0] * len(tensors)
        self._storage = [ffi.new("int64_t[1]") for _ in tensors]
        # All of aclCreateTensor's arguments but the last, which is the buffer.
        self.columns = (
            [ffi.new("int64_t[]", tensor.shape or (1,)) for tensor in tensors],
            [len(tensor.shape) for tensor in tensors],
            [abi.DATA_TYPES[tensor.dtype.name] for tensor in tensors],
            [ffi.new("int64_t[]", tensor.strides or (1,)) for tensor in tensors],
            self._offsets,
            [abi.FORMAT_ND] * len(tensors),
            self._storage,
            [1] * len(tensors),
        )
        made = [_maker(cann, argument) for argument in others]
        self.makers = [make for make, _ in made]
        self.destroyers = [cann.aclDestroyTensor] * len(tensors) + [destroy for _, destroy in made]
        self.destroyers += [cann.aclDestroyTensorList for _ in lists]
        self.workspace_size, self.executor = ffi.new("uint64_t*"), ffi.new("aclOpExecutor**")
        self.plain = [*plain, self.workspace_size, self.executor]
        # Puts the handles and the plain arguments, in that order, into the operator's order.
        stored = [*map(id, (*tensors, *others, *lists, *self.plain))]
        self.in_order = itemgetter(*map(stored.index, map(id, (*arguments, *self.plain[-2:]))))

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
    cann, stream = backend.cann, backend.stream
    operator, label, arguments, results, scratch, returned, sized_by_data = launch[:7]
    details: dict[str, Any] = {
        "unit": launch.unit,
        "dtype": launch.dtype,
        "result_dtype": launch.result_dtype,
    }
    handle, take, queued, blocking, _ = lane
    phases = cann.operator(operator)
    assert phases is not None
    phase_1, phase_2 = phases
    create_tensor, get_context = cann.aclCreateTensor, cann.aclrtGetCurrentContext
    lock, our_context = stream.lock, stream.context
    null, context = ffi.NULL, ffi.new("aclrtContext*")
    wanted = [(block_size(x.nbytes), x.nbytes, x) for x in (*scratch, *results)]
    first_result = slice(-len(results), None) if len(results) > 1 else -1 if results else returned
    descriptors = _Descriptors(cann, arguments)
    columns, makers, destroyers = descriptors.columns, descriptors.makers, descriptors.destroyers
    plain, in_order, listed = descriptors.plain, descriptors.in_order, descriptors.listed
    workspace_size, executor = descriptors.workspace_size, descriptors.executor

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

    def run(*operands: Array) -> Any:
        nonlocal busy
        if stream.ended:
            stream.require_usable()
        with lock:
            if (status := get_context(context)) or context[0] != our_context or stream.ended:
                if status:
                    cann.failure("aclrtGetCurrentContext", status)
                with stream.entered():
                    return run(*operands)
            if busy:  # A finalizer or signal handler of the user's has broken into this launch.
                return launcher(backend, lane, launch)(*operands)
            arrays = operands
            for size, nbytes, layout in wanted:
                arrays += (new_array(sized(take(size), nbytes), layout),)
            buffers = [*map(_buffer_of, arrays)]
            places = [*map(_offset_of, arrays), *map(len, buffers)]
            handles: list[Any] = []  # Fresh ones for each call (R33).
            destroying = map(call, destroyers, handles)
            try:
                busy = True
                if places != descriptors.placed_for:
                    descriptors.place(places)
                handles += map(create_tensor, *columns, buffers)
                if makers:
                    handles += map(call, makers)
                if not all(handles):
                    raise DeviceError(cann.failure(f"creating a descriptor for {operator}"))
                if listed:
                    descriptors.enlist(handles)
                if status := phase_1(*in_order(handles + plain)):
                    executor[0] = null
                    fail(f"{operator}GetWorkspaceSize", status, True)
                size = workspace_size[0]
                # It goes back to the pool at once, which is safe on one stream (R39).
                workspace = take(block_size(size)) if size else null
                queued[label] = True
                ready, executor[0] = executor[0], null  # Phase 2 frees it, even if it fails (R34).
                if status := phase_2(workspace, size, ready, handle):
                    fail(operator, status, bool(wanted))
                # Marked again: a finalizer may have waited meanwhile, and cleared the mark.
                queued[label] = True
                if sized_by_data:
                    stream.wait()  # Phase 2 has waited already. This lets profiles count it.
                    arrays = descriptors.as_written(handles, arrays)
            except _RoomWasMadeError:
                busy = False
                return run(*operands)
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
                record("launches", operator, 1, **details)
            if blocking:
                stream.wait()
        return arrays[first_result]

    def run_when_idle(*operands: Array) -> Any:
        """Wait first: the operator's own wait would clear an earlier fault unnamed (R42, R46)."""
        with stream.entered():
            with unrecorded():
                stream.wait()
            return run(*operands)

    return run_when_idle if sized_by_data else run
