"""What a function does to memory, in order: the form in which a backend gets it.

A graph has numbered *buffers*. Making a view is not a step: each operand is a `Ref` into a buffer.
A buffer's *own array* is the array that it was created for, or passed in as.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from aclnn_array._core.array import Array, new_array
from aclnn_array._core.backend import Kernel
from aclnn_array._core.call import Call
from aclnn_array._core.device import Device
from aclnn_array._core.layout import Layout


class Ref(NamedTuple):
    """A view of a buffer. It is never empty, and its dtype may differ from the buffer's."""

    buffer: int
    layout: Layout
    #: Bytes from the first element of the buffer's own array to this view's. It may be negative.
    start: int = 0

    @property
    def key(self) -> tuple[Any, ...]:
        """Equal for the same elements in the same order, which `==` of layouts does not tell."""
        return self.buffer, self.start, self.layout.dtype, self.layout.shape, self.layout.strides

    @property
    def span(self) -> tuple[int, int]:
        """Where its lowest element starts and its highest ends, counted like `start`."""
        width = self.layout.dtype.itemsize
        return self.start + self.layout.low * width, self.start + self.layout.high * width

    def over(self, x: Array) -> Array:
        """This view, where `x` is the buffer's own array."""
        start = x._offset * x._layout.dtype.itemsize + self.start
        return new_array(x._buffer, self.layout, start // self.layout.dtype.itemsize)


class Step(NamedTuple):
    """One operation. What it writes overlaps no other operand, unless it is that very view."""

    call: Call
    #: The router's choice. None if the backend said that it fuses such calls.
    kernel: Kernel | None
    #: A `Ref` for each array, and the number itself where `call.scalars` says so.
    operands: tuple[Any, ...]
    #: Whole new buffers if it `creates`. Otherwise the view that it writes to: its `out`, or its
    #: first operand if the operation mutates.
    results: tuple[Ref, ...]
    #: The user's `file:line`.
    line: str
    #: What the function had changed in `numpy.errstate`.
    errstate: tuple[tuple[str, Any], ...] = ()

    @property
    def creates(self) -> bool:
        return self.call.out is None and not self.call.op.mutates

    @property
    def refs(self) -> Iterator[Ref]:
        """Every view that it reads or writes."""
        return (x for x in (*self.operands, *self.results) if type(x) is Ref)


class Graph(NamedTuple):
    """Buffers that are not arguments, fed or held are *temporaries*, which are row-major.

    A temporary that no step creates starts uninitialised. Different buffers do not overlap.
    """

    device: Device
    #: The layout of each buffer's own array. Some may be unused.
    buffers: tuple[Layout, ...]
    #: Given as arrays on each call, at any address. Views may reach beyond the buffer's own array,
    #: where several of the function's arguments are views of one array.
    arguments: tuple[int, ...]
    #: Given as row-major NumPy arrays on each call, mostly 0-d. Never written, never outputs.
    fed: tuple[int, ...]
    #: The same array on every call. Its values may change between calls, or be written here.
    held: Mapping[int, Array]
    steps: tuple[Step, ...]
    #: Temporaries that the caller gets, each once, in memory that no later call touches.
    outputs: tuple[int, ...]

    @property
    def external(self) -> frozenset[int]:
        """The buffers whose contents the user can see and change."""
        return frozenset((*self.arguments, *self.held))

    @property
    def written(self) -> frozenset[int]:
        """The buffers that a step writes to after they are made."""
        return frozenset(x.buffer for step in self.steps if not step.creates for x in step.results)

    def spans(self) -> dict[int, tuple[int, int]]:
        """For each buffer that steps use, the `Ref.span` of all their views together."""
        spans: dict[int, tuple[int, int]] = {}
        for ref in (ref for step in self.steps for ref in step.refs):
            low, high = ref.span
            known = spans.get(ref.buffer, (low, high))
            spans[ref.buffer] = min(low, known[0]), max(high, known[1])
        return spans


class Program(NamedTuple):
    """A graph made ready to run."""

    #: Takes the graph's arguments, then its fed values, and gives its outputs. It does not wait,
    #: and any number of threads may call it.
    run: Callable[..., Sequence[Array]]
    #: Lines for `explain`: what was fused or captured, and what was not and why.
    describe: Callable[[], Sequence[str]]


def describe_step(step: Step) -> str:
    """A step in one line, for `explain`."""
    call, result = step.call, step.results[0].layout
    kernel = f" ({step.kernel.name})" if step.kernel else ""
    return f"{call.op.base.name}{kernel} -> {result.dtype}{list(result.shape)} at {step.line}"
