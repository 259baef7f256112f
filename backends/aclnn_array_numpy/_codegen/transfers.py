"""Loads and stores of vectors whose lanes lie a fixed number of elements apart.

Only the first `active` lanes exist, if that is given, and nothing is touched for the others.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from aclnn_array_numpy._codegen.assembly import Function, Integer, Vector, Vectors, integers

#: Up to this stride, lanes are picked from whole vectors. Beyond it each lane has its own load.
MAX_INTERLEAVED = 4


def joined(code: Function, pieces: Vectors) -> Vector:
    """End to end. The last is repeated to make their number a power of two."""
    while len(pieces) > 1:
        pairs = zip(pieces[::2], [*pieces[1::2], pieces[-1]], strict=False)
        pieces = [code.shuffle(x, y, range(2 * x.width)) for x, y in pairs]
    return pieces[0]


def _transposed(code: Function, rows: Vectors) -> Vectors:
    """Transposes each square of as many lanes as there are rows, by rounds of interleaving."""
    side, width = len(rows), rows[0].width
    half = side // 2
    low = [i - i % side + i % side // 2 + i % 2 * width for i in range(width)]
    for _ in range(side.bit_length() - 1):
        rows = [
            code.shuffle(x, y, [place + shift for place in low])
            for x, y in zip(rows[:half], rows[half:], strict=True)
            for shift in (0, half)
        ]
    return rows


def first_lanes(code: Function, count: Integer, width: int) -> Vector:
    """Which lanes exist."""
    limit = code.splat(code.scalar(f"trunc i64 {count} to i32"), "i32", width)
    return code.binary("icmp slt", integers(range(width)), limit)


class Strided(NamedTuple):
    code: Function
    #: The address of lane 0.
    pointer: str
    element: str
    stride: int
    width: int
    active: Integer | None

    def _read(self, at: Integer, width: int) -> Vector:
        pointer = self.code.offset(self.pointer, self.element, at)
        name = self.code.scalar(f"load <{width} x {self.element}>, ptr {pointer}, align 1")
        return Vector(name, self.element, width)

    def _write(self, at: Integer, x: Vector) -> None:
        pointer = self.code.offset(self.pointer, self.element, at)
        self.code.lines.append(f"store {x}, ptr {pointer}, align 1")

    def _places(self) -> Sequence[Integer]:
        """A lane that does not exist gets the place of the last that does."""
        code, lanes = self.code, range(self.width)
        if self.active is None:
            return [lane * self.stride for lane in lanes]
        last = code.integer("sub", self.active, 1)
        return [code.integer("mul", code.integer("smin", last, n), self.stride) for n in lanes]

    def _consecutive(self) -> tuple[Integer, Vector | None]:
        """Where the vector starts in memory, and which of its elements exist."""
        mask = None if self.active is None else first_lanes(self.code, self.active, self.width)
        return 0 if self.stride > 0 else 1 - self.width, mask and self._in_order(mask)

    def _in_order(self, x: Vector) -> Vector:
        return x if self.stride > 0 else self.code.shuffle(x, None, range(x.width)[::-1])

    def load(self) -> Vector:
        code, width = self.code, self.width
        if self.stride == 0:
            return code.shuffle(self._read(0, 1), None, [0] * width)
        if abs(self.stride) > 1:
            return self.load_run(1)[0]
        start, mask = self._consecutive()
        if mask is None:
            return self._in_order(self._read(start, width))
        zeros = Vector("zeroinitializer", self.element, width)
        pointer = f"ptr {code.offset(self.pointer, self.element, start)}"
        name = code.call(
            zeros.type, f"llvm.masked.load.{zeros.suffix}.p0", pointer, "i32 1", mask, zeros
        )
        return self._in_order(zeros._replace(name=name))

    def store(self, x: Vector) -> None:
        if abs(self.stride) != 1:
            return self.store_run([x])
        (start, mask), x = self._consecutive(), self._in_order(x)
        if mask is None:
            return self._write(start, x)
        pointer = f"ptr {self.code.offset(self.pointer, self.element, start)}"
        self.code.call("void", f"llvm.masked.store.{x.suffix}.p0", x, pointer, "i32 1", mask)
        return None

    @property
    def can_interleave(self) -> bool:
        return 1 < self.stride <= MAX_INTERLEAVED and self.active is None and self.width > 1

    def load_interleaved(self, offsets: Sequence[int]) -> Vectors:
        """For rising offsets from 0 that are less than the stride."""
        width = self.width
        end = self.stride * (width - 1) + offsets[-1] + 1
        starts = [min(start, end - width) for start in range(0, end, width)]
        whole = joined(self.code, [self._read(start, width) for start in starts])

        def place(at: int) -> int:
            return at // width * width + at - starts[at // width]

        return [
            self.code.shuffle(whole, None, [place(at + self.stride * n) for n in range(width)])
            for at in offsets
        ]

    def store_interleaved(self, values: Vectors) -> None:
        """As many values as the stride, which leaves no gaps."""
        width, stride, whole = self.width, self.stride, joined(self.code, values)
        for start in range(0, stride * width, width):
            places = [at % stride * width + at // stride for at in range(start, start + width)]
            self._write(start, self.code.shuffle(whole, None, places))

    def load_run(self, length: int) -> Vectors:
        """The first `length` elements at each lane's place. It is a power of two."""
        pieces = [self._read(place, length) for place in self._places()]
        rows = [joined(self.code, pieces[row::length]) for row in range(length)]
        return _transposed(self.code, rows)

    def store_run(self, values: Vectors) -> None:
        length, rows = len(values), _transposed(self.code, values)
        lanes = [*enumerate(self._places())]
        # The last lane that exists overwrites those that share its place.
        for lane, place in lanes if self.active is None else reversed(lanes):
            start = lane - lane % length
            piece = self.code.shuffle(rows[lane % length], None, range(start, start + length))
            self._write(place, piece)
