"""An array between processes. Messages name this module and `arrive`, so neither may be renamed.

What is sent is the stretch of memory that holds the elements, and the strides to read it with, so
that the host never reorders or expands a view.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pickle import PickleBuffer, UnpicklingError
from typing import Any, TypeAlias

import numpy as np
from distributed import Client, Scheduler, Status, scheduler
from distributed.protocol import dask_deserialize, dask_serialize, pickle
from numpy.typing import NDArray

from aclnn_array._api.io.pickling import placer, reducer
from aclnn_array._api.protocols.dask_hooks import install_local_hooks, set_during
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, view
from aclnn_array._core.backend import Bytes
from aclnn_array._core.device import host_device, opened
from aclnn_array._core.errors import OutOfMemoryError
from aclnn_array._core.layout import layout_of
from aclnn_array._core.movement import copy, stays_on_device
from aclnn_array._core.transfer import from_host, read

VERSION = 1

Header: TypeAlias = dict[str, Any]
#: Turns the memory that has arrived into an array.
Landing: TypeAlias = Callable[[NDArray[Any]], Array]


def on_default_device(data: NDArray[Any]) -> Array:
    return from_host(data, opened(None), share=data.flags.writeable)


def on_host(data: NDArray[Any]) -> Array:
    return from_host(data, host_device(), share=data.flags.writeable)


def _outside_a_worker(data: NDArray[Any]) -> Array:
    """A scheduler of its own imports this module in the middle of a graph, before any hook runs."""
    # Dask lists a closed scheduler until it is collected.
    only_schedules = not Client._instances and any(
        one.status is not Status.closed for one in Scheduler._instances
    )
    return on_host(data) if only_schedules else on_default_device(data)


#: How arrays land in this process, outside a `landing` block. Our workers set their own.
usual_landing: Landing = _outside_a_worker
_scoped_landing: ContextVar[Landing | None] = ContextVar("landing", default=None)


@contextmanager
def landing(way: Landing) -> Iterator[None]:
    token = _scoped_landing.set(way)
    try:
        yield
    finally:
        _scoped_landing.reset(token)


def _without_gaps(x: Array) -> Array:
    """A view with gaps is gathered: on its card if that has the room and the kernel."""
    layout = x._layout
    if x.size and layout.high - layout.low <= x.size:
        return x
    with suppress(OutOfMemoryError):
        if x.size and stays_on_device(copy, x):
            return copy(x)
    return on_host(read(x))


def _pack(x: Array) -> tuple[Header, Bytes]:
    x = _without_gaps(x)
    layout = x._layout
    span = view(x, (layout.high - layout.low if x.size else 0,), (1,), layout.low)
    header = {
        "version": VERSION,
        "dtype": x.dtype.name,
        "shape": x.shape,
        "strides": layout.strides,
    }
    return header, read(span, share=True).view(np.uint8)


class _Message:
    """Reduces the arrays of one message. Dask tries up to three picklers, which share each copy."""

    def __init__(self) -> None:
        self._packed: dict[int, tuple[Array, Header, Bytes]] = {}

    def pack(self, x: Array) -> tuple[Header, Bytes]:
        if id(x) not in self._packed:
            self._packed[id(x)] = x, *_pack(x)  # Holding the array keeps its id its own.
        return self._packed[id(x)][1:]

    def __call__(self, x: Array) -> tuple[Any, ...]:
        header, data = self.pack(x)
        return arrive, (header, [data])


def _land(data: NDArray[Any]) -> Array:
    return (_scoped_landing.get() or usual_landing)(data)


def arrive(header: Mapping[str, Any], frames: Sequence[Any]) -> Array:
    if header.get("version") != VERSION:
        raise UnpicklingError(
            f"this chunk was sent in format {header.get('version')!r}, and this release of "
            f"aclnn-array reads only format {VERSION}: install one release on every machine"
        )
    dtype = dt.as_dtype(header["dtype"])
    shape, strides = tuple(header["shape"]), tuple(header["strides"])
    layout = layout_of(host_device(), dtype, shape, strides)
    (frame,) = frames
    span = np.frombuffer(PickleBuffer(frame).raw(), np.uint8).view(dtype)
    if span.size != (layout.high - layout.low if layout.size else 0):
        raise UnpicklingError(f"{span.nbytes:,} bytes arrived, which do not fit {dict(header)}")
    if not layout.size:
        return _land(span.reshape(shape))
    return view(_land(span), shape, strides, -layout.low)


def _serialize(x: Array, context: object = None) -> tuple[Header, list[memoryview]]:
    if context:
        # The other end of a connection may never have imported this module. Dask then pickles,
        # which sends the same header and memory, and imports this module on arrival.
        raise NotImplementedError
    message = reducer.get()
    header, data = message.pack(x) if isinstance(message, _Message) else _pack(x)
    return dict(header), [data.data]


dask_serialize.register(Array, _serialize)
dask_deserialize.register(Array, arrive)
# Graphs and nested results go through the plain pickler, for which Dask has no registry.
install_local_hooks()
set_during(pickle.dumps, reducer, _Message)
# A sender that has not loaded these hooks yet sends a plain pickle.
set_during(pickle.loads, placer, lambda: _land)
# A scheduler only passes arrays on. It may share a process with a client that has a card.
set_during(scheduler.deserialize, _scoped_landing, lambda: on_host, ("distributed.scheduler",))
