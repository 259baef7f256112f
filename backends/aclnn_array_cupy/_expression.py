"""Our elementwise kernel: a C++ expression, with 16-byte loads where the arrays allow them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from aclnn_array import Array
from aclnn_array._core import dtypes as dt
from aclnn_array._core.dtypes import DType
from aclnn_array._core.scalars import host_scalar
from aclnn_array._core.shapes import Shape, broadcast_strides, merge_axes
from aclnn_array.backend import Call, Layout, Plan, new_array
from aclnn_array_cupy._card import card_of
from aclnn_array_cupy._programs import (
    PACK_BYTES,
    THREADS,
    OwnKernel,
    Program,
    axes_for,
    c_type,
    ceil_div,
    launcher,
    struct,
    walk,
    widened,
)
from aclnn_array_cupy._through_cupy import Condition, scalar_converter

# Loads that a thread has in flight for each operand.
_DEPTH = 4
OPERAND_NAMES = "abcdefgh"


def merged_walk(shape: Shape, layouts: Sequence[Layout]) -> tuple[Shape, list[tuple[int, ...]]]:
    """The fewest axes that visit `shape` in the first layout's memory order, and all strides."""
    strides = [broadcast_strides(layout.shape, layout.strides, shape) for layout in layouts]
    order = sorted(range(len(shape)), key=lambda axis: -abs(strides[0][axis]))
    return merge_axes(*(tuple(row[axis] for axis in order) for row in (shape, *strides)))


def is_one_run(strides: Sequence[tuple[int, ...]]) -> bool:
    """Whether a merged walk takes every array straight through its memory."""
    return all(row in ((), (1,)) for row in strides)


def _by_value(dtype: DType) -> tuple[DType, Callable[[Any], Any]]:
    """The dtype in which a scalar is passed to a kernel, and what puts it in that form."""
    if dtype in (dt.float32, dt.float64):
        # A Python float is the cheapest argument, and the kernel rounds it as NumPy would.
        return dt.float64, lambda x: float(x if type(x) in (float, int) else host_scalar(x, dtype))
    if dt.is_half(dtype):
        return dtype, lambda x: host_scalar(x, dtype).view(np.uint16)[()]
    return dtype, scalar_converter(dtype)


class Expression(OwnKernel):
    """`text` over the operands a, b and c. It may call what the `library` file defines.

    16-bit floats arrive as float32 if the operation widens, and the value is converted to the
    result's dtype. An operation that mutates has its first operand as the output, not as `a`.
    `also_fuses` names the calls that eager code leaves to CuPy, but for which `text` is right too.
    """

    takes_scalars = writes_out = True

    def __init__(
        self,
        name: str,
        text: str,
        when: Condition,
        variant: str = "",
        library: str = "arithmetic",
        also_fuses: Condition = lambda call: False,
    ) -> None:
        self.name = f"cuda.{name}"
        self.text = text
        self.when = when
        self.variant = variant
        self.library = library
        self.also_fuses = also_fuses

    def refuses(self, call: Call) -> str | None:
        takes_out = call.op.elementwise and not call.op.mutates
        return None if self.when(call) and (takes_out or call.out is None) else ""

    def _program(self, call: Call, positions: range, axes: int, width: int) -> Program:
        rows, arrays = [], 1
        for name, position in zip(OPERAND_NAMES, positions, strict=False):
            taken, scalar = call.dtypes[position], call.scalars[position]
            given = c_type(_by_value(taken)[0]) if scalar else f"const {c_type(taken)}*"
            working = c_type(widened(taken) if call.op.widens else taken)
            rows.append(
                f"DO({name}, {0 if scalar else arrays}, {given}, {c_type(taken)}, {working})"
            )
            arrays += not scalar
        return Program.of(
            *(self.library, "elementwise"),
            EXPRESSION=self.text,
            EACH=f"(DO) {' '.join(rows)}",
            Result=call.result.dtype,
            THREADS=THREADS,
            ARRAYS=arrays,
            AXES=axes,
            WIDTH=width,
            DEPTH=_DEPTH,
        )

    def bind(self, call: Call) -> Plan:
        card, result, mutates = card_of(call), call.result, call.op.mutates
        positions = range(mutates, len(call.operands))
        target = 0 if mutates else None if call.out is None else -1
        arrays = [call.operands[0] if mutates else call.out or result]
        arrays += [call.operands[i] for i in positions if not call.scalars[i]]
        shape, strides = merged_walk(result.shape, arrays)
        size, axes = result.size, axes_for(shape)
        width = PACK_BYTES // max(layout.dtype.itemsize for layout in arrays)
        program = self._program(call, positions, axes, width)
        steps = struct(walk(axes, shape, *strides))
        blocks = ceil_div(size, THREADS * _DEPTH)
        strided = launcher(card, self.name, program, "strided", blocks, size, steps)
        aligned = strided
        if is_one_run(strides):
            aligned = launcher(card, self.name, program, "packed", ceil_div(blocks, width), size)
        inputs = [
            (i, call.dtypes[i].itemsize, _by_value(call.dtypes[i])[1] if call.scalars[i] else None)
            for i in positions
        ]
        reserve, nbytes, itemsize = card.reserve, result.nbytes, result.dtype.itemsize

        def run(*args: Any) -> Array:
            out: Array = new_array(reserve(nbytes), result) if target is None else args[target]
            bits = out._buffer.ptr + out._offset * itemsize
            values = [bits]
            for position, bytes_each, by_value in inputs:
                x = args[position]
                if by_value is None:
                    start = x._buffer.ptr + x._offset * bytes_each
                    bits |= start
                    values.append(start)
                else:
                    values.append(by_value(x))
            (strided if bits % PACK_BYTES else aligned)(*values)
            return out

        return card.entered(run)
