"""NumPy's memory that `asarray` shares in eager code on the CPU, and that a trace has a copy of."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from aclnn_array._compile.places import has_bytes
from aclnn_array._core.array import Array, view

OVERWRITTEN = "it reads a NumPy array after writing to an array that shares its memory"
CHANGED = "it changes a NumPy array that shares its memory with an array that it uses"
SHARED = "it writes to or returns an array that shares the memory of a NumPy array from outside"


class Loan(NamedTuple):
    #: The real memory, from its lowest element to its highest, as ours and as NumPy's.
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
