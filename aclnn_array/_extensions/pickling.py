"""Pickles. Each one names this module and `restore`, so neither may be renamed."""

from __future__ import annotations

import operator
import sys
from types import FrameType
from typing import Any

from aclnn_array._core.array import Array, not_scalar
from aclnn_array._core.callers import warn
from aclnn_array._core.device import opened
from aclnn_array._core.errors import DeviceError, DeviceWarning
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
    if (array := not_scalar(x)) is not x:
        return operator.getitem, (array, ())
    return restore, (FORMAT, str(x.device), to_stored(x))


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
    return from_stored(data, device)
