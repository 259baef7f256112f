"""Pickles of arrays."""

from __future__ import annotations

import multiprocessing
from collections.abc import Callable
from contextvars import ContextVar
from pickle import UnpicklingError
from typing import Any

from numpy.typing import NDArray

from aclnn_array._api.io.storage import from_stored, to_stored
from aclnn_array._core.array import Array, as_scalar, new_array
from aclnn_array._core.callers import warn
from aclnn_array._core.device import host_device, opened
from aclnn_array._core.errors import DeviceError, DeviceWarning
from aclnn_array._core.layout import layout_of
from aclnn_array._core.public import public
from aclnn_array._core.scalar_results import ScalarLayout
from aclnn_array._core.transfer import read

FORMAT = 1

#: Takes the place of `reduce`. A hook sets it while Dask pickles, to send a value or to name it.
reducer: ContextVar[Callable[[Array], tuple[Any, ...]] | None] = ContextVar("reducer", default=None)
#: Places the values of a pickle, whichever device it names. A hook sets it while Dask unpickles.
placer: ContextVar[Callable[[NDArray[Any]], Array] | None] = ContextVar("placer", default=None)


def reduce(x: Array) -> tuple[Any, ...]:
    """`x.__reduce__`."""
    return (reducer.get() or portable)(x)


def portable(x: Array) -> tuple[Any, ...]:
    """The device goes by name, since unpickling a `Device` needs its backend."""
    restorer = restore_scalar if type(x._layout) is ScalarLayout else restore
    return restorer, (FORMAT, str(x.device), to_stored(x))


class _FailedUpload:
    """The buffer of an array that could not be unpickled. Any use of it raises the error."""

    def __init__(self, error: Exception) -> None:
        self._error = error

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(name) if name.startswith("__") else self._error


@public(module="_pickles")
def restore_scalar(version: int, *contents: Any) -> Array:
    return as_scalar(restore(version, *contents))


@public(module="_pickles")
def restore(version: int, *contents: Any) -> Array:
    if version != FORMAT:
        raise UnpicklingError(
            f"this array was pickled in format {version!r}, and this release of aclnn-array reads "
            f"only format {FORMAT}: upgrade aclnn-array"
        )
    name, data = contents
    if (place := placer.get()) is not None:
        return place(read(from_stored(data, host_device()), share=True))
    try:
        device = opened(name)
    except DeviceError as error:
        device = opened(None)
        warn(f"an array pickled on {name} is put on {device} instead: {error}", DeviceWarning)
    try:
        return from_stored(data, device)
    except DeviceError as error:
        if multiprocessing.parent_process() is None:
            raise
        # A pool's worker that fails to unpickle its task dies, and the pool waits for ever. An
        # error in the task itself reaches the parent.
        dtype = from_stored(data, host_device()).dtype
        return new_array(_FailedUpload(error), layout_of(device, dtype, data.shape))
