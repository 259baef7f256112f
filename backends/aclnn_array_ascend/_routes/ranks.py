"""Ways to keep work on the device when it has more axes than aclnn takes, even once merged."""

from __future__ import annotations

import math
from itertools import product
from typing import Any

from aclnn_array import Array, broadcast_arrays
from aclnn_array.backend import Call, Composition, Layout, ops, view
from aclnn_array.backend.movement import dense
from aclnn_array.backend.routes import Op
from aclnn_array.backend.shapes import Shape, broadcast_strides, merge_axes
from aclnn_array_ascend._abi import MAX_RANK

# The launches that one copy may take before the host does it instead. Not tuned on an NPU.
_MAX_PIECES = 16


def _merged(shape: Shape, *layouts: Layout) -> tuple[Shape, list[tuple[int, ...]]]:
    return merge_axes(shape, *(broadcast_strides(x.shape, x.strides, shape) for x in layouts))


def _copy_pieces(target: Array, source: Array) -> Array:
    shape, (written, read) = _merged(target.shape, target._layout, source._layout)
    axes = sorted(range(len(shape)), key=shape.__getitem__)
    shape, written, read = (tuple(row[axis] for axis in axes) for row in (shape, written, read))
    into, out_of = view(target, shape, written), view(source, shape, read)
    for piece in product(*map(range, shape[:-MAX_RANK])):
        ops.ASSIGN(into[piece], out_of[piece])
    return target


def _has_few_pieces(call: Call) -> bool:
    shape, _ = _merged(call.result.shape, *call.operands)
    return 1 < math.prod(sorted(shape)[:-MAX_RANK]) <= _MAX_PIECES


#: An assignment as one copy for each position on its shortest axes.
COPY_IN_PIECES = Composition(_copy_pieces, _has_few_pieces)


def after_packing(op: Op) -> Composition:
    """`op` on row-major copies of its operands, whose axes merge."""

    def function(*args: Any) -> Any:
        count = len(args) - len(op.params)
        operands = broadcast_arrays(*args[:count]) if op.elementwise else args[:count]
        packed = [x if x.size == 1 else dense(y) for x, y in zip(args, operands, strict=False)]
        return op(*packed, *args[count:])

    def applies(call: Call) -> bool:
        if op.elementwise:
            return len(_merged(call.result.shape, *call.operands)[0]) > MAX_RANK
        # The axis that the operation works along may keep two others from merging.
        return any(x.ndim > MAX_RANK <= len(_merged(x.shape, x)[0]) for x in call.operands)

    return Composition(function, applies)
