"""The instructions that depend on the place in the loops: loads, stores and indices."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

from aclnn_array.backend.dtypes import DType
from aclnn_array.backend.fusion import Access, Index, Kernel, Node
from aclnn_array_numpy._blocks import LINE
from aclnn_array_numpy._codegen.assembly import (
    Function,
    Integer,
    Vector,
    Vectors,
    element_of,
    integers,
    stored_as,
)
from aclnn_array_numpy._codegen.runtime import NUMBER
from aclnn_array_numpy._codegen.transfers import Strided

# Smaller offsets and strides are spelt in the code. Larger ones are arguments, so that one piece
# of code serves every row of a matrix and every size of it.
_SMALL = 16
_RUN_BYTES, _STREAM_BYTES = 16, 1 << 21


class Place(NamedTuple):
    """Where the loops stand."""

    #: The value of each variable in lane 0.
    variables: Mapping[str, Integer]
    #: The variable that grows from lane to lane, if any does yet.
    lane: str | None
    width: int
    #: How many lanes exist, if not all.
    active: Integer | None = None

    def at(self, name: str, value: Integer) -> Place:
        return self._replace(variables={**self.variables, name: value})


def _quotients(index: Index, lane: str | None) -> Iterator[Index]:
    """Those inside it that change from lane to lane."""
    for unknown, _ in index.terms:
        if unknown.dividend is not None and lane in unknown.variables:
            yield from _quotients(unknown.dividend, lane)
            yield Index(0, ((unknown, 1),))


def usual_stride(index: Index, lane: str | None) -> int:
    """From lane to lane, wherever no quotient changes."""
    return sum(factor for unknown, factor in index.terms if unknown.text == lane)


def runs(offsets: Iterable[int], longest: int) -> Iterator[range]:
    """Ranges that cover just the offsets. Their lengths are powers of two, and they may overlap."""
    left = sorted(offsets)
    while left:
        count = next((n for n, at in enumerate(left) if at != left[0] + n), len(left))
        length = min(longest, 1 << count.bit_length() - 1)
        for start in range(0, count, length):
            first = left[0] + min(start, count - length)
            yield range(first, first + length)
        del left[:count]


class Memory:
    """A kernel's accesses. It gathers the `arguments` of a launch as it goes."""

    def __init__(self, code: Function, kernel: Kernel, ahead: int) -> None:
        self.code, self.parameters, self.ahead = code, kernel.parameters, ahead
        #: Each is the slot of a parameter and bytes to add to it, or NUMBER and one.
        self.arguments: list[tuple[int, int]] = []
        self._named: dict[object, str] = {}
        accesses = [(x.attribute, x.dtype) for x in kernel.loads]
        accesses += [(write.access, write.value.dtype) for write in kernel.writes]
        rows: dict[object, set[int]] = defaultdict(set)
        for (slot, at), dtype in accesses:
            rows[slot, at.terms, dtype].add(at.constant)
        #: Accesses that are near each other share a pointer, to the first of them.
        self._anchors: dict[object, int] = {}
        for row, constants in rows.items():
            anchor = previous = min(constants)
            for constant in sorted(constants):
                anchor = anchor if constant - previous <= _SMALL else constant
                self._anchors[row, constant], previous = anchor, constant

    def argument(self, key: object, amount: int, slot: int = NUMBER) -> str:
        if key not in self._named:
            at = self.code.at_entry(f"getelementptr i64, ptr %arguments, i64 {len(self.arguments)}")
            kind = "i64" if slot == NUMBER else "ptr"
            self._named[key] = self.code.at_entry(f"load {kind}, ptr {at}")
            self.arguments.append((slot, amount))
        return self._named[key]

    def number(self, index: Index, place: Place) -> Integer:
        """In lane 0."""
        code = self.code
        total: Integer = index.constant
        for unknown, factor in sorted(index.terms, key=lambda term: term[0].text == place.lane):
            value = place.variables.get(unknown.text, 0)
            if unknown.dividend is not None:
                value = code.integer("udiv", self.number(unknown.dividend, place), unknown.divisor)
            is_spelt = abs(factor) <= _SMALL or unknown.text == place.lane
            by = factor if is_spelt else self.argument((unknown.text, factor), factor)
            total = code.integer("add", total, code.integer("mul", value, by))
        return total

    def _numbers(self, index: Index, place: Place, element: str) -> Vector:
        code, width = self.code, place.width
        varying = [t for t in index.terms if t[0].dividend and place.lane in t[0].variables]
        rest = Index(index.constant, tuple(term for term in index.terms if term not in varying))
        first = self.number(rest, place)
        if element != "i64" and isinstance(first, str):
            first = code.scalar(f"trunc i64 {first} to {element}")
        steps = integers([usual_stride(index, place.lane) * n for n in range(width)], element)
        total = code.binary("add", code.splat(first, element, width), steps)
        for unknown, factor in varying:
            assert unknown.dividend is not None
            dividend = self._numbers(unknown.dividend, place, element)
            quotient = code.binary("udiv", dividend, code.splat(unknown.divisor, element, width))
            term = code.binary("mul", quotient, code.splat(factor, element, width))
            total = code.binary("add", total, term)
        return total

    def index(self, node: Node, place: Place) -> Vector:
        """An `index` or a `within`."""
        code, is_test = self.code, node.opcode == "within"
        at, end = node.attribute if is_test else (node.attribute, 0)
        is_narrow = max(at.magnitude * place.width, end) < 1 << 31
        x = self._numbers(at, place, "i32" if is_narrow else "i64")
        if is_test:
            return code.binary("icmp ult", x, code.splat(end, x.element, x.width))
        widens = is_narrow and node.dtype.itemsize == 8
        return code.cast("sext" if widens else "trunc", x, element_of(node.dtype))

    def scalar(self, node: Node, width: int) -> Vector:
        slot, word = node.attribute
        pointer = self.argument(node, word * node.dtype.itemsize, slot)
        x = Strided(self.code, pointer, stored_as(node.dtype), 0, width, None).load()
        return self._from_memory(x, node.dtype)

    def _from_memory(self, x: Vector, dtype: DType) -> Vector:
        return self.code.like(x, f"icmp ne {x}, zeroinitializer", "i1") if dtype.kind == "b" else x

    def _strided(self, access: Access, dtype: DType, place: Place) -> Strided:
        (slot, at), element = access, stored_as(dtype)
        anchor = self._anchors[(slot, at.terms, dtype), at.constant]
        pointer = self.argument((slot, dtype, anchor), anchor * dtype.itemsize, slot)
        pointer = self.code.offset(pointer, element, self.number(Index(0, at.terms), place))
        pointer = self.code.offset(pointer, element, at.constant - anchor)
        stride = usual_stride(at, place.lane)
        return Strided(self.code, pointer, element, stride, place.width, place.active)

    def _extent(self, access: Access, dtype: DType) -> tuple[int, int]:
        """The first and the last element that exist."""
        parameter = self.parameters[access.slot]
        words = parameter.dtype.itemsize // dtype.itemsize
        return parameter.low * words, parameter.high * words - 1

    def is_regular(self, node: Node, lane: str | None) -> bool:
        (low, high), at = self._extent(node.attribute, node.dtype), node.attribute.at
        return low <= at.low and at.high <= high and not any(_quotients(at, lane))

    def _prefetch(self, access: Access, dtype: DType, place: Place) -> None:
        """The processor's own prefetching stops at each page. A prefetch is no access."""
        stride = usual_stride(access.at, place.lane) * dtype.itemsize
        is_long = (access.at.high - access.at.low) * dtype.itemsize >= _STREAM_BYTES
        if is_long and 0 < stride <= 8 * LINE and place.active is None:
            first = self._strided(access, dtype, place).pointer
            for line in range(0, stride * place.width, LINE):
                address = f"ptr {self.code.offset(first, 'i8', self.ahead + line)}"
                self.code.call("void", "llvm.prefetch.p0", address, "i32 0", "i32 3", "i32 1")

    @staticmethod
    def _is_one_run(offsets: Sequence[int], stride: int, dtype: DType) -> bool:
        """Whether each lane has 16 bytes to itself, which are quicker to transpose than to pick."""
        return stride * dtype.itemsize == _RUN_BYTES and len(offsets) == stride

    def load_row(self, nodes: Sequence[Node], place: Place) -> Iterator[tuple[Node, Vector]]:
        """Regular loads that differ only in their constants."""
        dtype, by_offset = nodes[0].dtype, {x.attribute.at.constant: x for x in nodes}
        stride = usual_stride(nodes[0].attribute.at, place.lane)
        left = sorted(by_offset)
        self._prefetch(by_offset[left[0]].attribute, dtype, place)
        while left:
            lanes = self._strided(by_offset[left[0]].attribute, dtype, place)
            offsets: Sequence[int] = left[:1]
            if abs(stride) <= 1:
                values: Vectors = [lanes.load()]
            elif lanes.can_interleave and not self._is_one_run(left, stride, dtype):
                offsets = [at for at in left if at < left[0] + stride]
                values = lanes.load_interleaved([at - left[0] for at in offsets])
            else:
                break
            for at, x in zip(offsets, values, strict=True):
                yield by_offset[at], self._from_memory(x, dtype)
            del left[: len(offsets)]
        for run in runs(left, min(_RUN_BYTES // dtype.itemsize, place.width)):
            values = self._strided(by_offset[run[0]].attribute, dtype, place).load_run(len(run))
            for at, x in zip(run, values, strict=True):
                yield by_offset[at], self._from_memory(x, dtype)

    def load_irregular(self, node: Node, place: Place) -> Vector:
        """A load that wraps round, or may leave its array. Most vectors do neither."""
        code, (slot, at), element = self.code, node.attribute, stored_as(node.dtype)
        lane, width, (low, high) = (
            place.lane,
            place.width,
            self._extent(node.attribute, node.dtype),
        )
        base, stride = self.argument(slot, 0, slot), usual_stride(at, lane)

        def moved(lanes: Integer) -> Place:
            return (
                place.at(lane, code.integer("add", place.variables[lane], lanes)) if lane else place
            )

        def clamped(number: Integer, low: int, high: int) -> Integer:
            return code.integer("smin", code.integer("smax", number, low), high)

        def lane_by_lane() -> Vectors:
            spare = code.at_entry(f"alloca <{width} x {element}>, align 64")

            def one(n: str, nothing: Vectors) -> Vectors:
                source = code.offset(base, element, clamped(self.number(at, moved(n)), low, high))
                x = code.scalar(f"load {element}, ptr {source}, align 1")
                code.lines.append(f"store {element} {x}, ptr {code.offset(spare, element, n)}")
                return nothing

            code.loop(0, width, 1, one)
            return [Strided(code, spare, element, 1, width, None).load()]

        reach = stride * (width - 1)
        lowest, highest = low - min(reach, 0), high - max(reach, 0)
        if lowest > highest:
            return self._from_memory(lane_by_lane()[0], node.dtype)
        last, start = moved(width - 1), self.number(at, place)
        faults = [
            code.scalar(
                f"icmp ne i64 {self.number(quotient, place)}, {self.number(quotient, last)}"
            )
            for quotient in _quotients(at, lane)
        ]
        # A vector that lies wholly outside may be any other. One across an end must be exact.
        for edge in (lowest - abs(reach), highest + 1):
            faults.append(
                code.scalar(f"icmp ult i64 {code.integer('sub', start, edge)}, {abs(reach)}")
            )

        def at_once() -> Vectors:
            pointer = code.offset(base, element, clamped(start, lowest, highest))
            lanes = Strided(code, pointer, element, stride, width, None)
            return lanes.load_interleaved([0]) if lanes.can_interleave else [lanes.load()]

        is_slow = reduce(lambda a, b: code.scalar(f"or i1 {a}, {b}"), faults)
        (x,) = code.choose(is_slow, lane_by_lane, at_once, rarely=True)
        return self._from_memory(x, node.dtype)

    def store_row(self, values: Mapping[Access, Vector], dtype: DType, place: Place) -> None:
        """Stores that differ only in their constants."""
        accesses = {access.at.constant: access for access in values}
        stored = {
            at: self.code.cast("zext", values[x], stored_as(dtype)) for at, x in accesses.items()
        }
        offsets = sorted(accesses)
        first = self._strided(accesses[offsets[0]], dtype, place)
        fills = first.can_interleave and offsets == [*range(offsets[0], offsets[0] + first.stride)]
        if fills and not self._is_one_run(offsets, first.stride, dtype):
            first.store_interleaved([stored[at] for at in offsets])
        elif abs(first.stride) == 1:
            for at in offsets:
                self._strided(accesses[at], dtype, place).store(stored[at])
        else:
            for run in runs(offsets, min(_RUN_BYTES // dtype.itemsize, place.width)):
                self._strided(accesses[run[0]], dtype, place).store_run([stored[at] for at in run])
