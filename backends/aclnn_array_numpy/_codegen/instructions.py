"""The IR's computing instructions as LLVM's vector instructions. None has a fast-math flag."""

from __future__ import annotations

from collections.abc import Container, Iterable
from functools import partial
from typing import Any

from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.dtypes import DType
from aclnn_array.backend.fusion import Block, Node, Routine, Table
from aclnn_array_numpy._codegen.assembly import (
    Function,
    Integer,
    Vector,
    Vectors,
    element_of,
)
from aclnn_array_numpy._codegen.processor import Processor

_ORDERS = {"less": "lt", "less_equal": "le", "greater": "gt", "greater_equal": "ge"}
_WHOLE = {
    "add": "add",
    "subtract": "sub",
    "multiply": "mul",
    "shift_left": "shl",
    "bitwise_and": "and",
    "bitwise_or": "or",
    "bitwise_xor": "xor",
    "equal": "icmp eq",
    "not_equal": "icmp ne",
    "shift_right_logical": "lshr",
    "unchecked_left_shift": "shl",
}


def _integers(sign: str, shift: str) -> dict[str, str]:
    return {
        **_WHOLE,
        **{opcode: f"icmp {sign}{order}" for opcode, order in _ORDERS.items()},
        **dict.fromkeys(("minimum", "quick_min"), f"llvm.{sign}min"),
        **dict.fromkeys(("maximum", "quick_max"), f"llvm.{sign}max"),
        **dict.fromkeys(("shift_right", "unchecked_right_shift"), shift),
        "unchecked_quotient": f"{sign}div",
    }


#: For each kind of operand, the opcodes that are one instruction or intrinsic.
DIRECT: dict[str, dict[str, str]] = {
    "b": {"logical_and": "and", "logical_or": "or", "logical_xor": "xor"},
    "i": _integers("s", "ashr"),
    "u": _integers("u", "lshr"),
    "f": {
        "add": "fadd",
        "subtract": "fsub",
        "multiply": "fmul",
        "divide": "fdiv",
        "negative": "fneg",
        "equal": "fcmp oeq",
        "not_equal": "fcmp une",
        **{opcode: f"fcmp o{order}" for opcode, order in _ORDERS.items()},
        **{name: f"llvm.{name}" for name in ("sqrt", "floor", "ceil", "trunc", "copysign", "fma")},
        "abs": "llvm.fabs",
        "round": "llvm.rint",
    },
}


def _constant(number: Any, width: int) -> Vector:
    element, size = element_of(number.dtype), number.dtype.itemsize
    if element == "i1":
        return Vector(f"splat (i1 {str(bool(number)).lower()})", element, width)
    bits = Vector(f"splat (i{8 * size} {number.view(f'i{size}')})", f"i{8 * size}", width)
    if bits.element == element:
        return bits
    return Vector(f"bitcast ({bits} to <{width} x {element}>)", element, width)


class Lanes:
    """Computes nodes for `width` lanes at once. A `child` sees its parent's values."""

    def __init__(self, code: Function, processor: Processor, width: int, *, inlines: bool) -> None:
        self.code, self.processor, self.width, self.inlines = code, processor, width, inlines
        self.values: dict[Node, Vector] = {}

    def child(self, *, inlines: bool = True) -> Lanes:
        child = Lanes(self.code, self.processor, self.width, inlines=self.inlines and inlines)
        child.values = self.values.copy()
        return child

    def of(self, nodes: Iterable[Node]) -> list[Vector]:
        return [self.values[node] for node in nodes]

    def run(self, block: Block, arguments: Vectors, false: Container[Node] = ()) -> Vectors:
        """The block's results. Its instructions are written here, but for those known `false`."""
        self.values.update(zip(block.parameters, arguments, strict=True))
        for node in block.nodes:
            if node in false:
                self.values[node] = Vector("zeroinitializer", "i1", self.width)
            else:
                self.compute(node)
        return self.of(block.results)

    def inline(self, routine: Routine, arguments: Vectors, false: Container[Node] = ()) -> Vectors:
        inner = Lanes(self.code, self.processor, arguments[0].width, inlines=self.inlines)
        return inner.run(routine, arguments, false)

    def compute(self, node: Node) -> None:
        if node.opcode == "constant":
            self.values[node] = _constant(node.number, self.width)
        elif node.results:
            results = self._several(node, self.of(node.operands))
            self.values.update(zip(node.results, results, strict=True))
        elif node.opcode != "result":
            self.values[node] = self._single(node, *self.of(node.operands))

    def _single(self, node: Node, x: Vector, *others: Vector) -> Vector:
        code, opcode, element = self.code, node.opcode, element_of(node.dtype)
        given = node.operands[0].dtype
        match opcode:
            case "where":
                return code.select(x, *others)
            case "convert":
                return self._convert(x, given, node.dtype)
            case "bitcast" | "mask":
                return code.cast("sext" if opcode == "mask" else opcode, x, element)
            case "logical_not":
                return self._logic("xor", x, Vector("splat (i1 true)", "i1", x.width))
            case "logical_and" | "logical_or" | "logical_xor":
                return self._logic(DIRECT["b"][opcode], x, *others)
            case "lookup":
                return self._lookup(node.attribute, x)
            case "shift_left" | "shift_right" | "shift_right_logical":
                others = (code.splat(node.attribute, element, x.width),)
        name = DIRECT[given.kind][opcode]
        if name.startswith("llvm."):
            return x._replace(name=code.call(x.type, f"{name}.{x.suffix}", x, *others))
        result = code.binary(name, x, *others) if others else code.like(x, f"{name} {x}")
        if node.dtype.kind == "b":
            code.compared[result] = given.itemsize
        return result

    def _logic(self, name: str, x: Vector, y: Vector) -> Vector:
        """Without mask registers, LLVM would pack long masks for this, and unpack the result."""
        code, processor = self.code, self.processor
        size, *others = {code.compared[z] for z in (x, y) if z in code.compared} or {0}
        if others or size * x.width <= processor.vector_bytes or processor.has("avx512bw"):
            return code.binary(name, x, y)
        mask = code.binary(name, *(code.cast("sext", z, f"i{8 * size}") for z in (x, y)))
        result = code.binary("icmp slt", mask, code.splat(0, mask.element, x.width))
        code.compared[result] = size
        return result

    def _convert(self, x: Vector, given: DType, wanted: DType) -> Vector:
        code, element, widens = self.code, element_of(wanted), wanted.itemsize > given.itemsize
        if given == dt.float16:
            return code.cast("fpext", code.cast("bitcast", x, "half"), element)
        if wanted == dt.float16:
            return code.cast("bitcast", code.cast("fptrunc", x, "half"), element)
        if wanted.kind == "f":
            between = "fpext" if widens else "fptrunc"
            return code.cast({"f": between, "i": "sitofp"}.get(given.kind, "uitofp"), x, element)
        if given.kind != "f":
            longer = "sext" if given.kind == "i" else "zext"
            return code.cast(longer if widens or given.kind == "b" else "trunc", x, element)
        # Out of range it gives what the processor does, as NumPy's casts do.
        result = code.cast("fptosi" if wanted.kind == "i" else "fptoui", x, element)
        return code.like(result, f"freeze {result}")

    def _lookup(self, table: Table, index: Vector) -> Vector:
        code, values, element = self.code, table.values, element_of(table.dtype)
        data = "".join(f"\\{byte:02X}" for byte in table.data)
        name = code.module.defined(
            table,
            lambda name: f'{name} = private constant [{values.nbytes} x i8] c"{data}", align 64',
        )
        # Lanes beyond an array's end hold anything, and must not read outside the table.
        last = code.splat(len(values) - 1, index.element, index.width)
        index = index._replace(name=code.call(index.type, f"llvm.umin.{index.suffix}", index, last))
        places = code.like(index, f"getelementptr {element}, ptr {name}, {index}", "ptr")
        result = Vector("poison", element, index.width)
        every = Vector("splat (i1 true)", "i1", index.width)
        gather = f"llvm.masked.gather.{result.suffix}.v{index.width}p0"
        alignment = f"i32 {values.itemsize}"
        return result._replace(
            name=code.call(result.type, gather, places, alignment, every, result)
        )

    def _several(self, node: Node, operands: Vectors) -> Vectors:
        code, block = self.code, node.block
        if block is None:
            return (self.inline if self.inlines else self._call)(node.attribute, operands)
        if node.opcode == "if_any":
            rare = partial(self.child(inlines=False).run, block, ())
            return code.choose(code.any(operands[0]), rare, lambda: operands[1:], rarely=True)

        def counted(i: str, carried: Vectors) -> Vectors:
            turn = code.splat(code.scalar(f"trunc i64 {i} to i32"), "i32", self.width)
            return self.child().run(block, [turn, *carried])

        def while_any(i: str, carried: Vectors) -> tuple[str, Integer, Vectors]:
            results = self.child().run(block, carried)
            return code.any(results[0]), i, results

        if node.opcode == "loop":
            return (
                code.loop(0, node.attribute, 1, counted, operands) if node.attribute else operands
            )
        again = partial(code.repeat, while_any, 0, operands)
        return code.choose(code.any(operands[0]), again, lambda: operands)

    def _call(self, routine: Routine, arguments: Vectors) -> Vectors:
        code, width = self.code, self.width
        results = [Vector("", element_of(x.dtype), width) for x in routine.results]
        kind = f"{{{', '.join(x.type for x in results)}}}"

        def define(name: str) -> str:
            body = Function(code.module)
            given = [x._replace(name=body.fresh()) for x in arguments]
            packed = "poison"
            lanes = Lanes(body, self.processor, width, inlines=False)
            for place, x in enumerate(lanes.run(routine, given)):
                packed = body.scalar(f"insertvalue {kind} {packed}, {x}, {place}")
            body.lines.append(f"ret {kind} {packed}")
            return body.text(f"define internal fastcc {kind} {name}({', '.join(map(str, given))})")

        name = code.module.defined((routine, width), define)
        packed = code.scalar(f"call fastcc {kind} {name}({', '.join(map(str, arguments))})")
        return [code.like(x, f"extractvalue {kind} {packed}, {n}") for n, x in enumerate(results)]
