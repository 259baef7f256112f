"""Pickles. Each one names this module and `restore` or `restore_scalar`, so keep those names."""

from __future__ import annotations

import multiprocessing
import sys
from types import FrameType
from typing import Any

from aclnn_array._core.array import Array, as_scalar, new_array
from aclnn_array._core.callers import warn
from aclnn_array._core.device import host_device, opened
from aclnn_array._core.errors import DeviceError, DeviceWarning
from aclnn_array._core.layout import layout_of
from aclnn_array._core.scalar_results import ScalarLayout
from aclnn_array._extensions.storage import from_stored, to_stored

FORMAT = 1


def _pickling_call(module: str, function: str) -> FrameType | None:
    """The call of this function, if it is the one that is pickling an array.

    Dask uses the plain pickler for graphs, nested results and names, and has no hook for that.
    """
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        name = frame.f_globals.get("__name__", "")
        if name == module and frame.f_code.co_name == function:
            return frame
        if name != module and name.partition(".")[0] not in ("aclnn_array", "cloudpickle"):
            break
        frame = frame.f_back
    return None


def dask_sender() -> FrameType | None:
    return _pickling_call("distributed.protocol.pickle", "dumps")


def reduce(x: Array) -> tuple[Any, ...]:
    """`x.__reduce__`. The device goes by name, since unpickling a `Device` needs its backend."""
    if dask_sender():  # The array is on its way to another process's default device.
        from aclnn_array.dask import _wire

        return _wire.reduce(x)
    if x.size and (namer := _pickling_call("dask.tokenize", "_normalize_pickle")):
        # To name a closure, Dask would copy its arrays to the host and back, twice.
        return str, (namer.f_locals.setdefault("array token", x.__dask_tokenize__()),)
    restorer = restore_scalar if type(x._layout) is ScalarLayout else restore
    return restorer, (FORMAT, str(x.device), to_stored(x))


class _FailedUpload:
    """The buffer of an array that could not be unpickled. Any use of it raises the error."""

    def __init__(self, error: Exception) -> None:
        self._error = error

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(name) if name.startswith("__") else self._error


def restore_scalar(version: int, *contents: Any) -> Array:
    return as_scalar(restore(version, *contents))


def restore(version: int, *contents: Any) -> Array:
    if version != FORMAT:
        from pickle import UnpicklingError

        raise UnpicklingError(
            f"this array was pickled in format {version!r}, and this release of aclnn-array reads "
            f"only format {FORMAT}: upgrade aclnn-array"
        )
    name, data = contents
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
