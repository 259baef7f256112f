"""Tensors, scalars and lists as the caller described them, and the rules for their memory."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from aclnn_array_sim._dtypes import ITEMSIZE, Values, numpy_dtype
from aclnn_array_sim._memory import ALIGNMENT, Access, Block, Memory, padded
from aclnn_array_sim._status import OP_INNER_NULLPTR, OP_PARAM_INVALID, Refusal, Violation

Shape = tuple[int, ...]

_FORMAT_ND = 2


def row_major(shape: Shape) -> Shape:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


class Layout(NamedTuple):
    size: int
    # Elements from the first to the last, gaps included.
    extent: int
    # (length, stride) of each axis, with axes of length 1 dropped and neighbours merged.
    runs: tuple[tuple[int, int], ...]
    dense: bool
    negative: bool


@lru_cache(maxsize=4096)
def _layout(shape: Shape, strides: Shape) -> Layout:
    runs: list[tuple[int, int]] = []
    for length, stride in zip(shape, strides, strict=True):
        if length == 1:
            continue
        if runs and runs[-1][1] == length * stride:
            length *= runs.pop()[0]
        runs.append((length, stride))
    size = math.prod(shape)
    return Layout(
        size,
        extent=1 + sum((length - 1) * stride for length, stride in runs),
        runs=tuple(runs),
        dense=size <= 1 or runs == [(size, 1)],
        negative=min(shape + strides, default=0) < 0,
    )


class Buffer(NamedTuple):
    """The part of a block that one tensor's storage, or a workspace, lays claim to."""

    low: int
    high: int
    block: Block


def locate_buffer(memory: Memory, card: int, address: int, size: int, rule: int) -> Buffer:
    block = memory.device_block(address, card)
    low = address - block.start
    if address % ALIGNMENT:
        raise Violation(16, f"a buffer at {address:#x} is not on a 64-byte boundary")
    if low + size > padded(block.size):
        raise Violation(rule, f"{size} bytes at offset {low} leave a block of {block.size}")
    if low + padded(size) > padded(block.size):
        raise Violation(16, "a buffer has no 32 spare bytes before the end of its block")
    return Buffer(low, low + size, block)


def check_spare_bytes(buffers: Sequence[Buffer]) -> None:
    """Buffers that overlap are views of one array; those that do not must keep their distance."""
    spans = sorted([(block.start + low, block.start + high) for low, high, block in buffers])
    for (_, end), (start, _) in pairwise(spans):
        if end <= start < padded(end):
            raise Violation(16, "a buffer starts inside the 32 spare bytes of the one before it")


class Descriptor:
    alive = True


class Scalar(Descriptor):
    def __init__(self, dtype: str, value: Values) -> None:
        self.dtype = dtype
        self.value = value


class IntArray(Descriptor):
    def __init__(self, values: Shape) -> None:
        self.values = values


class Tensor(Descriptor):
    """As in CANN, creating one checks nothing (R28). Phase 1 calls `locate`."""

    used = False
    in_list = False
    buffer: Buffer
    low: int
    high: int

    def __init__(
        self,
        shape: Shape,
        strides: Shape,
        offset: int,
        dtype: str,
        format_code: int,
        storage: int,
        address: int,
    ) -> None:
        self.shape = shape
        self.strides = strides
        self.offset = offset
        self.dtype = dtype
        self.format_code = format_code
        self.storage = storage
        self.address = address
        self.layout = _layout(shape, strides)
        self.size = self.layout.size

    def locate(self, memory: Memory, card: int) -> None:
        if self.used:
            raise Violation(33, "a tensor serves a second call, though operators rewrite them")
        if self.layout.negative or self.offset < 0:
            described = f"shape {self.shape}, strides {self.strides}, offset {self.offset}"
            raise Violation(27, f"nothing may be negative in {described}", OP_PARAM_INVALID)
        if self.format_code != _FORMAT_ND:
            raise Violation(30, f"format {self.format_code} is not ND", OP_PARAM_INVALID)
        if self.dtype not in ITEMSIZE:
            raise Refusal(f"{self.dtype} is not supported")
        if not self.size:
            return
        if not self.address:
            raise Violation(29, f"a tensor of shape {self.shape} has null data")
        if self.address % 32:
            raise Violation(25, f"tensorData {self.address:#x} is not 32-byte aligned")
        end = self.offset + self.layout.extent
        if end > self.storage:
            message = f"the view needs {end} elements and storageDims holds {self.storage}"
            raise Violation(26, message, OP_INNER_NULLPTR)
        itemsize = ITEMSIZE[self.dtype]
        self.buffer = locate_buffer(memory, card, self.address, self.storage * itemsize, rule=26)
        self.low = self.buffer.low + self.offset * itemsize
        self.high = self.buffer.low + end * itemsize

    def access(self, writes: bool) -> Access:
        return Access(self.buffer.block, self.low, self.high, writes)

    def view(self) -> Values:
        dtype = numpy_dtype(self.dtype)
        data = self.buffer.block.bytes(self.low, self.high)
        if self.layout.dense:
            return np.ndarray(self.shape, dtype, data)
        return np.ndarray(self.shape, dtype, data, 0, [s * dtype.itemsize for s in self.strides])

    def overlaps_itself(self) -> bool:
        reached = 0
        for length, stride in sorted(self.layout.runs, key=lambda run: run[1]):
            if stride <= reached:
                break
            reached += (length - 1) * stride
        else:
            return False
        if self.size > self.layout.extent:
            return True
        steps = np.ix_(*(np.arange(length) * stride for length, stride in self.layout.runs))
        return len(np.unique(sum(steps))) < self.size

    def overlaps(self, other: Tensor) -> bool:
        return (
            self.buffer.block is other.buffer.block
            and self.low < other.high
            and other.low < self.high
            and np.shares_memory(self.view(), other.view())
        )

    def is_same_view(self, other: Tensor) -> bool:
        return (self.low, self.high, self.layout) == (other.low, other.high, other.layout)


class TensorList(Descriptor):
    def __init__(self, members: dict[int, Tensor]) -> None:
        self.members = members
