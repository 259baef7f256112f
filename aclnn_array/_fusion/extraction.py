"""Turns a body into a `Kernel`, which names no buffer, and the arguments of its launch."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

from aclnn_array._core.dtypes import DType
from aclnn_array._fusion.body import Body, Place
from aclnn_array._fusion.buffers import Pointer
from aclnn_array._fusion.builder import Builder
from aclnn_array._fusion.indices import Index
from aclnn_array._fusion.ir import Node, live
from aclnn_array._fusion.kernel import Access, Kernel, Parameter, Scalar, Write, index_of
from aclnn_array._fusion.reindexing import Reindexer, merged_axes

# Stretches of a buffer that are at most this many bytes apart share a parameter.
_NEAR = 32
_Family: TypeAlias = tuple[Pointer, tuple[Any, ...]]


class Argument(NamedTuple):
    """The number in a fed buffer, or an address: `shift` bytes from a buffer's first element."""

    buffer: int
    shift: int = 0


def _stretches(pointer: Pointer, indices: Iterable[Index], alignment: int) -> list[range]:
    """The separate parts of a buffer that are used."""
    unit, found = max(1, alignment // pointer.dtype.itemsize), list[range]()
    for low, high in sorted((index.low, index.high + 1) for index in indices):
        start = min(max(low - low % unit, pointer.low), pointer.high - 1)
        stop = max(min(high + -high % unit, pointer.high), start + 1)
        if found and (start - found[-1].stop) * pointer.dtype.itemsize <= _NEAR:
            start, stop = found[-1].start, max(stop, found.pop().stop)
        found.append(range(start, stop))
    return found


class _Parameters:
    """Each stretch has its own, so kernels that differ only in the rows that they use are equal."""

    def __init__(self, body: Body, loads: Sequence[Place], written: Sequence[Place]) -> None:
        limits, indices = body.flow.target.limits, defaultdict[_Family, list[Index]](list)
        self._alignment = limits.alignment
        self._undivided = {place.pointer for place in written}
        for place in (*loads, *written):
            indices[self._family(place)].append(place.at)
        self._stretches = {
            family: _stretches(family[0], used, limits.alignment)
            for family, used in indices.items()
        }
        scalars = sum(node.opcode == "scalar" for node in body.nodes)
        if scalars + sum(map(len, self._stretches.values())) > limits.parameters:
            self._stretches = {x: [range(x[0].low, x[0].high)] for x in indices}
        self._written = {(place.pointer, self._stretch(place)) for place in written}
        self.slots: dict[tuple[Argument, Parameter], int] = {}

    def _family(self, place: Place) -> _Family:
        """A row and a column cross, but may have a parameter each if they are only read."""
        return place.pointer, () if place.pointer in self._undivided else place.at.terms

    def _stretch(self, place: Place) -> range:
        stretches, low = self._stretches[self._family(place)], place.at.low
        return next((x for x in stretches if low < x.stop), stretches[-1])

    def _slot(self, argument: Argument, parameter: Parameter) -> int:
        return self.slots.setdefault((argument, parameter), len(self.slots))

    def access(self, place: Place) -> Access:
        pointer, stretch = place.pointer, self._stretch(place)
        width = pointer.dtype.itemsize
        origin = stretch.start + -stretch.start % max(1, self._alignment // width)
        ends = stretch.start - origin, stretch.stop - origin
        is_written = (pointer, stretch) in self._written
        parameter = Parameter(pointer.dtype, False, is_written, *ends, pointer.aligned)
        slot = self._slot(Argument(pointer.buffer, pointer.shift + origin * width), parameter)
        return Access(slot, place.at.plus(-origin))

    def scalar(self, buffer: int, dtype: DType) -> Scalar:
        return Scalar(self._slot(Argument(buffer), Parameter(dtype, by_value=True)))


class _Extractor(Reindexer):
    """It also inlines the routines of factorisations, so that unused results cost nothing."""

    parameters: _Parameters

    def emit(
        self, opcode: str, dtype: DType, operands: tuple[Node, ...] = (), attribute: Any = None
    ) -> Node:
        if opcode == "load":
            attribute = self.parameters.access(attribute)
        elif opcode == "scalar":
            attribute = self.parameters.scalar(attribute, dtype)
        return super().emit(opcode, dtype, operands, attribute)

    def call(self, function: Any, *arguments: Node) -> Any:
        if len(self._open) > 1:
            return Builder.call(self, function, *arguments)
        return self.inline(function, arguments)


def kernel_of(body: Body, unread: Collection[int]) -> tuple[Kernel, tuple[Argument, ...]]:
    """Writes to the `unread` buffers are left out."""
    writes = [item for item in body.writes.items() if item[0].pointer.buffer not in unread]
    stores = [*writes, *body.flag_writes]
    nodes = live(body.nodes, (value for _, value in stores))
    loads, written = [x.attribute for x in nodes if x.opcode == "load"], [x for x, _ in stores]
    loaded, stored = [x.at for x in loads], [x.at for x, _ in writes]
    indices = [index for index in map(index_of, nodes) if index is not None] + stored
    lengths = tuple(1 if axis in body.whole else n for axis, n in enumerate(body.shape))
    has_loop = any(node.opcode == "reduce" for node in nodes)
    shape, kept = merged_axes("i", lengths, stored or loaded, indices)
    reduced, looped = merged_axes("k", body.reduced if has_loop else (), loaded, indices)
    builder, new = _Extractor(), dict[Node, Node]()
    builder.places = kept | looped
    builder.parameters = parameters = _Parameters(body, loads, written)
    builder.copy(nodes, new)
    made = [Write(builder.moved(parameters.access(place)), new[value]) for place, value in stores]
    kernel = Kernel(shape, reduced, tuple(x for _, x in parameters.slots), (), ())
    arguments = tuple(argument for argument, _ in parameters.slots)
    return kernel.with_stores(builder, made[: len(writes)], made[len(writes) :]), arguments
