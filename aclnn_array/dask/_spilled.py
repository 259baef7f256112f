"""A task's result while its arrays are on the host."""

from __future__ import annotations

import operator
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from distributed.protocol import Serialized, pickle

from aclnn_array._core.array import Array
from aclnn_array._core.backend import Bytes
from aclnn_array._core.device import host_device
from aclnn_array._core.errors import DeviceFaultError
from aclnn_array.dask import _wire

_PLAIN = (np.ndarray, np.generic, int, float, complex, str, bytes, bytearray, type(None))


@dataclass(eq=False)
class Spilled:
    """A pickle with its memory beside it. It is sent or written to disk with no further copy."""

    pickled: bytes
    buffers: list[Bytes]

    @property
    def nbytes(self) -> int:
        return sum(buffer.size for buffer in self.buffers)

    def __sizeof__(self) -> int:
        return sys.getsizeof(self.pickled) + self.nbytes

    def restored(self) -> Any:
        with _wire.landing(_wire.on_default_device):
            return pickle.loads(self.pickled, buffers=self.buffers)

    def as_message(self) -> Serialized:
        """What Dask would have sent for the value itself."""
        writeable = tuple(buffer.flags.writeable for buffer in self.buffers)
        frames = [self.pickled, *(buffer.data for buffer in self.buffers)]
        return Serialized({"serializer": "pickle", "writeable": writeable}, frames)


class _Unprintable:
    """Pickles as its value. Dask prints what it fails to pickle, which a faulted card cannot."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, ([self.value], 0)


def is_on_card(value: object) -> bool:
    return type(value) is Array and value.device is not host_device()


def may_hold_arrays(value: object) -> bool:
    return not isinstance(value, (*_PLAIN, Spilled))


def spill(value: object) -> Any:
    """The value as `Spilled`; itself if it holds none of our arrays, or cannot be pickled."""
    if not may_hold_arrays(value):
        return value
    buffers: list[Any] = []
    try:
        pickled = pickle.dumps(_Unprintable(value), buffer_callback=buffers.append)
    except (DeviceFaultError, MemoryError):
        raise
    except Exception:  # Dask has logged it, and raises it if the value ever has to travel.
        return value
    if _wire.__name__.encode() not in pickled:
        return value
    return Spilled(pickled, [np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers])
