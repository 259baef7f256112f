"""Writes LLVM's IR as text, which is much quicker than building it from llvmlite's objects."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeAlias

from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.dtypes import DType

#: An i64, as a constant or by name.
Integer: TypeAlias = int | str
_RARELY = ', !prof !{!"branch_weights", i32 1, i32 2000}'


class Vector(NamedTuple):
    name: str
    element: str
    width: int

    @property
    def type(self) -> str:
        return f"<{self.width} x {self.element}>"

    @property
    def suffix(self) -> str:
        """Its type, as the names of intrinsics spell it."""
        return f"v{self.width}{ {'float': 'f32', 'double': 'f64'}.get(self.element, self.element) }"

    def __str__(self) -> str:
        return f"<{self.width} x {self.element}> {self.name}"


Vectors: TypeAlias = Sequence[Vector]


def element_of(dtype: DType) -> str:
    """In a register. A 16-bit float is held as its bits."""
    if dtype.kind == "b":
        return "i1"
    if dtype.kind == "f" and dtype != dt.float16:
        return "float" if dtype.itemsize == 4 else "double"
    return f"i{8 * dtype.itemsize}"


def stored_as(dtype: DType) -> str:
    return "i8" if dtype.kind == "b" else element_of(dtype)


def integers(numbers: Iterable[int], element: str = "i32") -> Vector:
    items = [f"{element} {number}" for number in numbers]
    return Vector(f"<{', '.join(items)}>", element, len(items))


class Module:
    def __init__(self) -> None:
        #: Declarations, constants and functions, each once.
        self.parts: dict[str, None] = {}
        self._names: dict[object, str] = {}

    def defined(self, key: object, define: Callable[[str], str]) -> str:
        """The name of a global, whose text `define(name)` gives the first time."""
        if key not in self._names:
            name = self._names[key] = f"@g{len(self._names)}"
            self.parts[define(name)] = None
        return self._names[key]


class Function:
    """A function's body, written from top to bottom."""

    def __init__(self, module: Module) -> None:
        self.module = module
        #: The lines of the first block that others may still add to.
        self.entry: list[str] = []
        self.lines: list[str] = []
        #: For booleans that come from comparisons, the bytes of each element that was compared.
        self.compared: dict[Vector, int] = {}
        self._block, self._count = "entry", 0

    def text(self, heading: str) -> str:
        attributes = 'nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512"'
        return "\n".join([f"{heading} {attributes} {{", "entry:", *self.entry, *self.lines, "}"])

    def fresh(self) -> str:
        self._count += 1
        return f"%v{self._count}"

    def scalar(self, instruction: str) -> str:
        name = self.fresh()
        self.lines.append(f"{name} = {instruction}")
        return name

    def at_entry(self, instruction: str) -> str:
        name = self.fresh()
        self.entry.append(f"{name} = {instruction}")
        return name

    def like(self, x: Vector, instruction: str, element: str | None = None) -> Vector:
        return Vector(self.scalar(instruction), element or x.element, x.width)

    def integer(self, opcode: str, a: Integer, b: Integer) -> Integer:
        if (opcode, b) in (("add", 0), ("sub", 0), ("mul", 1)):
            return a
        if (opcode, a) == ("add", 0):
            return b
        if opcode in ("smin", "smax"):
            return self.call("i64", f"llvm.{opcode}.i64", f"i64 {a}", f"i64 {b}")
        return self.scalar(f"{opcode} i64 {a}, {b}")

    def offset(self, pointer: str, element: str, count: Integer) -> str:
        if count == 0:
            return pointer
        return self.scalar(f"getelementptr {element}, ptr {pointer}, i64 {count}")

    def call(self, result: str, name: str, *arguments: Vector | str) -> str:
        """Of an intrinsic. An argument that is not a vector is a type and a name."""
        types = [x.type if isinstance(x, Vector) else x.split()[0] for x in arguments]
        self.module.parts[f"declare {result} @{name}({', '.join(types)})"] = None
        instruction = f"call {result} @{name}({', '.join(map(str, arguments))})"
        if result != "void":
            return self.scalar(instruction)
        self.lines.append(instruction)
        return ""

    def binary(self, opcode: str, x: Vector, y: Vector) -> Vector:
        return self.like(x, f"{opcode} {x}, {y.name}", "i1" if "cmp" in opcode else None)

    def cast(self, opcode: str, x: Vector, element: str) -> Vector:
        if x.element == element:
            return x
        return self.like(x, f"{opcode} {x} to <{x.width} x {element}>", element)

    def select(self, condition: Vector, x: Vector, y: Vector) -> Vector:
        return self.like(x, f"select {condition}, {x}, {y}")

    def shuffle(self, x: Vector, y: Vector | None, places: Iterable[int]) -> Vector:
        chosen = integers(places)
        name = self.scalar(f"shufflevector {x}, {y or f'{x.type} poison'}, {chosen}")
        return Vector(name, x.element, chosen.width)

    def splat(self, scalar: Integer, element: str, width: int) -> Vector:
        if isinstance(scalar, int):
            return Vector(f"splat ({element} {scalar})", element, width)
        one = self.scalar(f"insertelement <1 x {element}> poison, {element} {scalar}, i64 0")
        return self.shuffle(Vector(one, element, 1), None, [0] * width)

    def any(self, flags: Vector) -> str:
        return self.call("i1", f"llvm.vector.reduce.or.{flags.suffix}", flags)

    def _label(self) -> str:
        return f"b{self.fresh()[2:]}"

    def _enter(self, label: str) -> None:
        self.lines.append(f"{label}:")
        self._block = label

    def choose(
        self,
        condition: str,
        first: Callable[[], Vectors],
        second: Callable[[], Vectors],
        *,
        rarely: bool = False,
    ) -> Vectors:
        """`first() if condition else second()`."""
        one, other, end = self._label(), self._label(), self._label()
        self.lines.append(f"br i1 {condition}, label %{one}, label %{other}{_RARELY * rarely}")
        sides = []
        for label, side in ((one, first), (other, second)):
            self._enter(label)
            sides.append((side(), self._block))
            self.lines.append(f"br label %{end}")
        self._enter(end)
        (xs, one), (ys, other) = sides
        return [
            self.like(x, f"phi {x.type} [{x.name}, %{one}], [{y.name}, %{other}]")
            for x, y in zip(xs, ys, strict=True)
        ]

    def repeat(
        self,
        body: Callable[[str, Vectors], tuple[str, Integer, Vectors]],
        counter: Integer,
        carried: Vectors,
    ) -> Vectors:
        """Runs `body(counter, carried)`, which gives whether to go on and their next values."""
        before, top, end = self._block, self._label(), self._label()
        self.lines.append(f"br label %{top}")
        self._enter(top)
        place, own = len(self.lines), self.fresh()
        inside = [x._replace(name=self.fresh()) for x in carried]
        goes_on, following, results = body(own, inside)
        rows = [(own, "i64", counter, following)]
        triples = zip(inside, carried, results, strict=True)
        rows += [(x.name, x.type, first.name, later.name) for x, first, later in triples]
        self.lines[place:place] = [
            f"{name} = phi {kind} [{first}, %{before}], [{later}, %{self._block}]"
            for name, kind, first, later in rows
        ]
        self.lines.append(f"br i1 {goes_on}, label %{top}, label %{end}")
        self._enter(end)
        return results

    def loop(
        self,
        start: Integer,
        end: Integer,
        step: Integer,
        body: Callable[[str, Vectors], Vectors],
        carried: Vectors = (),
    ) -> Vectors:
        """`carried = body(i, carried)` for `i` in a range that is not empty."""

        def turn(i: str, values: Vectors) -> tuple[str, Integer, Vectors]:
            results = body(i, values)
            following = self.integer("add nsw", i, step)
            return self.scalar(f"icmp slt i64 {following}, {end}"), following, results

        return self.repeat(turn, start, carried)
