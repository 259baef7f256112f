"""On the CPU, eager `asarray` shares a NumPy array's memory. A trace works on a copy instead.

That is right only until either side is written to. These are the graph breaks for when one is.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from aclnn_array._compile.places import has_bytes
from aclnn_array._core.array import Array, view

OVERWRITTEN = "it reads a NumPy array after writing to an array that shares its memory"
CHANGED = "it changes a NumPy array that shares its memory with an array that it uses"
SHARED = "it writes to or returns an array that shares the memory of a NumPy array from outside"


class SharedMemory(NamedTuple):
    #: The shared memory, from its lowest element to its highest, as our array and as NumPy's.
    span: Array
    host: np.ndarray[Any, Any]
    #: What it held when it was copied.
    data: bytes
    outlasts_call: bool

    def has_changed(self) -> bool:
        return not has_bytes(self.host, self.data)


def span_of(x: Array) -> Array:
    layout = x._layout
    return x if layout.dense else view(x, (layout.high - layout.low,), (1,), layout.low)
