"""Lays the same values out in memory in different ways."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from aclnn_array._core.shapes import row_major
from aclnn_array._records.samples import Values

ARRANGEMENTS = ("dense", "shifted", "strided", "reversed")
_SHIFT = 3


class Arranged(NamedTuple):
    """`values`, which lie in the flat array `memory` at this offset and these strides."""

    values: Values
    memory: Values
    offset: int
    strides: tuple[int, ...]

    def view_of(self, memory: Values) -> Values:
        width = memory.itemsize
        strides = [stride * width for stride in self.strides]
        raw = memory.view(np.uint8)
        return np.ndarray(self.values.shape, memory.dtype, raw, self.offset * width, strides)

    def memory_after(self, values: Values) -> Values:
        """The memory as it should be once these values are written to the view."""
        memory = self.memory.copy()
        self.view_of(memory)[...] = values
        return memory


def arrange(values: Values, how: str, seed: int = 0) -> Arranged:
    """The gaps hold a shuffle of the values, so a kernel that strays reads nothing harmful."""
    shape, size = values.shape, values.size
    offset, strides, length = 0, row_major(shape), size
    if how == "shifted":
        offset, length = _SHIFT, size + _SHIFT + 1
    elif how == "strided":
        strides = tuple(2 * stride for stride in reversed(row_major(shape[::-1])))
        offset, length = _SHIFT, 2 * size + _SHIFT + 1
    elif how == "reversed" and shape and size:
        offset, strides = size - strides[0], (-strides[0], *strides[1:])
    order = np.random.default_rng(seed).permutation(length)
    memory = values.ravel()[order % size] if size else np.zeros(length, values.dtype)
    arranged = Arranged(values, memory, offset, strides)
    if size:
        arranged.view_of(memory)[...] = values
    return arranged
