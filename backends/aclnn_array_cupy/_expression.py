"""Our elementwise kernel: a C++ expression, with 16-byte loads where the arrays allow them."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from aclnn_array import Array, Device
from aclnn_array.backend import Call, Plan, new_array, ops
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.dtypes import DType, host_scalar
from aclnn_array.backend.movement import from_host, read
from aclnn_array.backend.routes import NOT_APPLICABLE, Refusal, describe
from aclnn_array_cupy._card import card_of
from aclnn_array_cupy._elementwise_launchers import Launcher, Launchers
from aclnn_array_cupy._programs import (
    LARGE,
    PACK_BYTES,
    OwnKernel,
    c_type,
    passes_check,
    wrapping,
)
from aclnn_array_cupy._through_cupy import Condition, scalar_converter
from aclnn_array_cupy._walk import Walk

OPERAND_NAMES = "abcdefgh"
# C++ leaves the overflow of signed integers undefined, so these are computed unsigned.
_WRAPPING = (ops.ADD, ops.SUBTRACT, ops.MULTIPLY, ops.NEGATIVE)


def working_dtype(call: Call, taken: DType) -> DType:
    """The dtype that an expression computes in, for an operand that the call casts to `taken`."""
    if call.op in _WRAPPING and taken.kind in "iu":
        return wrapping(taken)
    return dt.widened(taken) if call.op.widens else taken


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
    `is_long` says that it compiles to hundreds of instructions, which fusion should not repeat.
    """

    takes_scalars = writes_out = True

    def __init__(
        self,
        name: str,
        text: str,
        when: Condition = lambda call: True,
        variant: str = "",
        library: str = "arithmetic",
        *,
        is_long: bool = False,
    ) -> None:
        self.name = f"cuda.{name}"
        self.text = text
        self.when = when
        self.variant = variant
        self.library = library
        self.is_long = is_long

    def refuses(self, call: Call) -> Refusal | None:
        takes_out = call.op.elementwise and not call.op.mutates
        return None if self.when(call) and (takes_out or call.out is None) else NOT_APPLICABLE

    def _launchers(self, call: Call) -> Launchers:
        arrays, rows = [call.operands[0] if call.op.mutates else call.out or call.result], []
        positions = range(call.op.mutates, len(call.operands))
        for name, position in zip(OPERAND_NAMES, positions, strict=False):
            taken = call.dtypes[position]
            if call.scalars[position]:
                array, given = 0, c_type(_by_value(taken)[0])
            else:
                array, given = len(arrays), f"const {c_type(taken)}*"
                arrays.append(call.operands[position])
            working = c_type(working_dtype(call, taken))
            rows.append(f"DO({name}, {array}, {given}, {c_type(taken)}, {working})")
        macros = {
            "EXPRESSION": self.text,
            "EACH": f"(DO) {' '.join(rows)}",
            "Result": call.result.dtype,
        }
        walk, itemsizes = Walk.over(call.result.shape, arrays), [x.dtype.itemsize for x in arrays]
        return Launchers(card_of(call), self.name, self.library, macros, walk, itemsizes)

    def bind(self, call: Call) -> Plan:
        launchers = self._launchers(call)
        if launchers.walk.is_one_run:
            return _plan(call, launchers.packed(), launchers.strided())
        is_large = call.result.size >= LARGE and passes_check(
            call.device, "elementwise work by rows and tiles", partial(_are_right, call.device)
        )
        launch = _for_large(call, launchers) if is_large else launchers.strided()
        return _plan(call, launch, launch)


def _for_large(call: Call, launchers: Launchers) -> Launcher:
    if tiles := launchers.tiles():
        return tiles
    scalars = call.scalars[call.op.mutates :]
    pointers = [0, *(1 + i for i, scalar in enumerate(scalars) if not scalar)]
    for_alignments = cache(lambda *rests: launchers.rows(rests) or launchers.strided())
    return lambda *values: for_alignments(*[values[i] % PACK_BYTES for i in pointers])(*values)


def _are_right(device: Device) -> bool:
    values = np.arange(70 * 76, dtype=np.float32).reshape(70, 76) % 97
    x, add = from_host(values, device), Expression("add", "a + b")

    def operands(x: Any) -> list[tuple[Any, Any]]:
        return [(x[1:, 4:], x[:-1, 3:-1]), (x, x[:, :1]), (x[:, :70], x[:, 5:75].T)]

    for pair, expected in zip(operands(x), operands(values), strict=True):
        call = describe(ops.ADD, device, pair, ())
        launch = _for_large(call, add._launchers(call))
        if not np.array_equal(read(_plan(call, launch, launch)(*pair)), np.add(*expected)):
            return False
    return True


def _plan(call: Call, aligned: Launcher, unaligned: Launcher) -> Plan:
    card, result, mutates = card_of(call), call.result, call.op.mutates
    target = 0 if mutates else None if call.out is None else -1
    inputs = [
        (i, call.dtypes[i].itemsize, _by_value(call.dtypes[i])[1] if call.scalars[i] else None)
        for i in range(mutates, len(call.operands))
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
        (unaligned if bits % PACK_BYTES else aligned)(*values)
        return out

    return card.entered(run)
