"""Which calls fuse, and their arithmetic, which is taken from the eager routes' table."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property

from aclnn_array._checks import verdicts
from aclnn_array._core import dtypes as dt
from aclnn_array._core.dtypes import DType
from aclnn_array._ops.reductions import reduced_axes
from aclnn_array.backend import Call
from aclnn_array_cupy._expression import OPERAND_NAMES, Expression, working_dtype
from aclnn_array_cupy._programs import c_type
from aclnn_array_cupy._routes.inverse import Inverse
from aclnn_array_cupy._routes.reductions import Reduce, Trace
from aclnn_array_cupy._solvers import PREFIXES

#: One thread may take the whole of an axis up to this length.
SHORT_AXIS = 8
# A thread has registers for about three matrices of this size.
_MATRIX_BYTES = 288
_MAX_JOINED = 8
_COSTLY = re.compile(
    r"/|exp|log|sqrt|erf|gamma|hypot|power|remainder|quotient|div_|\ba?(sin|cos|tan)"
)
_COSTLY_COST = 16
# Hundreds of instructions. Each copy takes NVRTC 10 to 100 ms, and crowds the instruction cache.
_LONG = re.compile(
    r"\b(sin|cos|tan|a(sin|cos|tan)h|power)\(|gamma|remainder|quotient|complex_(?!conj|round)"
)
_MAX_COPIES = 8


@dataclass(frozen=True)
class Formula:
    """An `Expression` for certain dtypes, as a C++ function."""

    operation: str
    text: str
    library: str
    working: tuple[DType, ...]
    result: DType

    @cached_property
    def name(self) -> str:
        return "_".join([self.operation, *(dtype.name for dtype in (*self.working, self.result))])

    @property
    def cost(self) -> int:
        """Roughly its instructions."""
        return _COSTLY_COST if _COSTLY.search(self.text) else 1

    def definition(self, calls: int) -> str:
        """For a kernel that calls it so many times, not iota calls with a constant."""
        is_shared = calls > _MAX_COPIES and _LONG.search(self.text)
        kind = "__device__ __noinline__" if is_shared else "DEVICE"
        named = zip(self.working, OPERAND_NAMES, strict=False)
        parameters = ", ".join(f"{c_type(dtype)} {name}" for dtype, name in named)
        result = c_type(self.result)
        statement = f"return convert<{result}>({self.text});"
        return f"{kind} {result} {self.name}({parameters}) {{ {statement} }}"


def formula_of(call: Call) -> Formula | None:
    for row in call.device._backend.table.get(call.op.name, ()):
        if isinstance(row, Expression) and row.when(call):
            name = call.op.name + row.variant
            dtypes = tuple(working_dtype(call, dtype) for dtype in call.dtypes)
            return Formula(name, row.text, row.library, dtypes, call.result.dtype)
    return None


def functor_of(call: Call) -> str | None:
    """A reduction's C++ functor in kernels/folds.cu."""
    rows = [r for r in call.device._backend.table.get(call.op.name, ()) if isinstance(r, Reduce)]
    return next((row.functor for row in rows if row.when(call) and reduced_axes(call)), None)


def why_unfused(call: Call) -> str | None:
    """Why a call keeps its own kernel. None if it fuses."""
    name, dtype = call.op.name, call.dtype
    if failed := verdicts.failed_kernels(call.device):
        for row in call.device._backend.table.get(name, ()):
            if isinstance(row, Expression | Reduce | Trace | Inverse) and row.name in failed:
                return f"it would share the arithmetic of {row.name}, which failed its check"
    if name == "matmul":
        if call.operands[0].shape[-1] > SHORT_AXIS:
            return f"its sums have more than {SHORT_AXIS} terms"
        return "it is of booleans" if dtype == dt.bool_ else None
    if name == "linalg.inv" and dtype in PREFIXES:
        order = call.result.shape[-1]
        fits = order <= SHORT_AXIS and order**2 * dtype.itemsize <= _MATRIX_BYTES
        return None if fits else "its matrices do not fit a thread's registers"
    if name == "concat":
        many = len(call.operands) > _MAX_JOINED
        return f"it joins more than {_MAX_JOINED} arrays" if many else None
    if name in ("linalg.trace", "arange", "ramp", "roll"):
        return None
    if name == "vecdot" and dt.kind(dtype) in "iuf":
        return None
    return None if formula_of(call) or functor_of(call) else "it has no fused form"
