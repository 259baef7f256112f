"""Pickles. Each one names this module and `restore`, so neither may be renamed."""

from __future__ import annotations

from typing import Any

from aclnn_array._core.array import Array
from aclnn_array._core.callers import warn
from aclnn_array._core.device import opened
from aclnn_array._core.errors import DeviceError, DeviceWarning
from aclnn_array._extensions.storage import from_stored, to_stored

FORMAT = 1


def reduce(x: Array) -> tuple[Any, ...]:
    """`x.__reduce__`. The device goes by name, since unpickling a `Device` needs its backend."""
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
