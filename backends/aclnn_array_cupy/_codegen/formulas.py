"""The C++ of the IR's elementwise instructions, which is taken from the eager routes' table."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from aclnn_array import Device
from aclnn_array.backend import Call, layout_of, ops
from aclnn_array.backend.dtypes import DType
from aclnn_array.backend.fusion import Node
from aclnn_array.backend.routes import Op
from aclnn_array_cupy._expression import OPERAND_NAMES, Expression, working_dtype
from aclnn_array_cupy._programs import c_type
from aclnn_array_cupy._routes import TABLE

# Each inlined copy of a long expression takes NVRTC 10 to 100 ms, and crowds the instruction cache.
_MAX_COPIES = 8
_OPERATIONS: dict[str, tuple[Op, tuple[str, ...]]] = {
    **{op.name: (op, ()) for op in TABLE if isinstance(op, Op)},
    **{f"div_{mode}": (ops.DIV, (mode,)) for mode in ("trunc", "floor")},
}


@dataclass(frozen=True)
class Formula:
    """An `Expression` for certain dtypes, as a C++ function."""

    opcode: str
    row: Expression
    #: Those that the expression sees, to which C++ converts the arguments.
    working: tuple[DType, ...]
    result: DType

    @cached_property
    def name(self) -> str:
        return "_".join([self.opcode, *(dtype.name for dtype in (*self.working, self.result))])

    def definition(self, calls: int) -> str:
        """Its C++ for a kernel with this many calls of it. Many calls of a long one share it."""
        is_shared = calls > _MAX_COPIES and self.row.is_long
        kind = "__device__ __noinline__" if is_shared else "DEVICE"
        named = zip(self.working, OPERAND_NAMES, strict=False)
        parameters = ", ".join(f"{c_type(dtype)} {name}" for dtype, name in named)
        result = c_type(self.result)
        statement = f"return convert<{result}>({self.row.text});"
        return f"{kind} {result} {self.name}({parameters}) {{ {statement} }}"


class Formulas(dict[tuple[object, ...], Formula | None]):
    def __init__(self, device: Device) -> None:
        self._device = device

    def _found(self, opcode: str, result: DType, dtypes: tuple[DType, ...]) -> Formula | None:
        op, params = _OPERATIONS[opcode]
        *operands, out = (layout_of(self._device, dtype, ()) for dtype in (*dtypes, result))
        call = Call(op, self._device, (*operands,), (False,) * len(dtypes), dtypes, params, (out,))
        for row in TABLE[op]:
            if isinstance(row, Expression) and row.when(call):
                return Formula(opcode, row, tuple(working_dtype(call, x) for x in dtypes), result)
        return None

    def of(self, node: Node) -> Formula | None:
        dtypes = tuple([x.dtype for x in node.operands])
        key = (node.opcode, node.dtype, dtypes)
        if key not in self:
            self[key] = self._found(*key) if node.opcode in _OPERATIONS else None
        return self[key]
