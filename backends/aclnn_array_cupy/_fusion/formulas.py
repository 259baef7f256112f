"""Which calls fuse, and their arithmetic, which is taken from the eager routes' table."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from aclnn_array.backend import Call, ops
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.checks import failed_kernels
from aclnn_array.backend.dtypes import DType
from aclnn_array.backend.routes import Cost, Op, reduced_axes
from aclnn_array_cupy._expression import OPERAND_NAMES, Expression, working_dtype
from aclnn_array_cupy._programs import c_type
from aclnn_array_cupy._routes import TABLE
from aclnn_array_cupy._routes.inverse import Inverse
from aclnn_array_cupy._routes.reductions import Reduce, Trace
from aclnn_array_cupy._solvers import PREFIXES

#: One thread may take the whole of an axis up to this length.
SHORT_AXIS = 8
# A thread has registers for about three matrices of this size.
_MATRIX_BYTES = 288
_MAX_JOINED = 8
# What fusion counts for any operation that is not `Cost.CHEAP`, in instructions.
_HIGH_COST = 16
# Each inlined copy of a long expression takes NVRTC 10 to 100 ms, and crowds the instruction cache.
_MAX_COPIES = 8


@dataclass(frozen=True)
class Formula:
    """An `Expression` for certain dtypes, as a C++ function."""

    op: Op
    row: Expression
    working: tuple[DType, ...]
    result: DType

    @cached_property
    def name(self) -> str:
        dtypes = (dtype.name for dtype in (*self.working, self.result))
        return "_".join([self.op.name + self.row.variant, *dtypes])

    @property
    def cost(self) -> int:
        return 1 if self.op.cost is Cost.CHEAP else _HIGH_COST

    def definition(self, calls: int) -> str:
        """Its C++ for a kernel with this many calls of it. Many calls of a long one share it."""
        is_shared = calls > _MAX_COPIES and self.row.is_long
        kind = "__device__ __noinline__" if is_shared else "DEVICE"
        named = zip(self.working, OPERAND_NAMES, strict=False)
        parameters = ", ".join(f"{c_type(dtype)} {name}" for dtype, name in named)
        result = c_type(self.result)
        statement = f"return convert<{result}>({self.row.text});"
        return f"{kind} {result} {self.name}({parameters}) {{ {statement} }}"


def formula_of(call: Call) -> Formula | None:
    for row in TABLE.get(call.op, ()):
        if isinstance(row, Expression) and row.when(call):
            dtypes = tuple(working_dtype(call, dtype) for dtype in call.dtypes)
            return Formula(call.op, row, dtypes, call.result.dtype)
    return None


def functor_of(call: Call) -> str | None:
    """A reduction's C++ functor in kernels/folds.cu."""
    rows = [r for r in TABLE.get(call.op, ()) if isinstance(r, Reduce)]
    return next((row.functor for row in rows if row.when(call) and reduced_axes(call)), None)


def why_unfused(call: Call) -> str | None:
    """Why a call keeps its own kernel. None if it fuses."""
    op, dtype = call.op, call.dtype
    if failed := failed_kernels(call.device):
        for row in TABLE.get(op, ()):
            if isinstance(row, Expression | Reduce | Trace | Inverse) and row.name in failed:
                return f"it would share the arithmetic of {row.name}, which failed its check"
    if op is ops.MATMUL:
        if call.operands[0].shape[-1] > SHORT_AXIS:
            return f"its sums have more than {SHORT_AXIS} terms"
        return "it is of booleans" if dtype == dt.bool_ else None
    if op is ops.INV and dtype in PREFIXES:
        order = call.result.shape[-1]
        fits = order <= SHORT_AXIS and order**2 * dtype.itemsize <= _MATRIX_BYTES
        return None if fits else "its matrices do not fit a thread's registers"
    if op is ops.CONCAT:
        many = len(call.operands) > _MAX_JOINED
        return f"it joins more than {_MAX_JOINED} arrays" if many else None
    if op in (ops.TRACE, ops.IOTA, ops.RAMP, ops.ROLL):
        return None
    if op is ops.VECDOT and dt.kind(dtype) in "iuf":
        return None
    return None if formula_of(call) or functor_of(call) else "it has no fused form"
