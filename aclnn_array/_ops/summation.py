"""Long sums as trees of short ones, for kernels that may add one term after another.

The error of such a kernel grows with the length: a million float32 terms keep three digits. A
backend's kernel refuses the calls that `is_long_sum` or `is_long_scan` picks out, and these serve.
"""

from __future__ import annotations

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array
from aclnn_array._core.call import Call
from aclnn_array._core.movement import ASSIGN, dense, empty_as
from aclnn_array._core.op import Op
from aclnn_array._core.shapes import as_axes
from aclnn_array._ops.joining import along, resized
from aclnn_array._ops.reductions import reduced_axes, terms
from aclnn_array._ops.views import reshape

# Up to this many terms in a row, the error is too small to be worth more launches.
_LONG = 1024
_BLOCK = 128


def innermost_terms(call: Call) -> int:
    """How many terms of a reduction form its innermost loop in memory. Kernels add those well."""
    x, axes = call.operands[0], reduced_axes(call)
    inner_first = sorted((abs(x.strides[i]), i) for i in range(x.ndim) if x.shape[i] > 1)
    if not inner_first or (x.overlaps and len(inner_first) > 1):  # No axis is clearly innermost.
        return 1
    count, step = 1, x.strides[inner_first[0][1]]
    for _, axis in inner_first:
        if axis not in axes or x.strides[axis] != step * count:
            break
        count *= x.shape[axis]
    return count


def is_long_sum(call: Call) -> bool:
    """Whether a reduction adds many floats across rows, in memory or in a row-major copy."""
    if call.dtype.kind not in "fc" or dt.is_half(call.dtype) or call.operands[0].ndim < 2:
        return False
    if terms(call) <= _LONG:
        return False
    x, axes, trailing = call.operands[0], reduced_axes(call), 1
    for axis in reversed(range(x.ndim)):
        if axis not in axes and x.shape[axis] > 1:
            break
        trailing *= x.shape[axis]
    return terms(call) > _LONG * min(trailing, innermost_terms(call))


def is_long_scan(call: Call) -> bool:
    """Whether a running sum in single precision has many terms."""
    is_single = call.dtype in (dt.float32, dt.complex64)
    return is_single and call.result.shape[call.param("axis")] > _LONG


def sum_in_blocks(total: Op, x: Array, axes: tuple[int, ...] | None, keepdims: bool) -> Array:
    """The operation `total`, with its longest axis added up in blocks first."""
    counted = as_axes(axes, x.ndim)
    axis = max(counted, key=x.shape.__getitem__)
    while (length := x.shape[axis]) > _BLOCK:
        # A block that divides the length saves the two launches for the rest.
        block = next((n for n in range(_BLOCK, _BLOCK // 4, -1) if length % n == 0), _BLOCK)
        count = length // block
        whole, rest = (
            x[along(axis, slice(count * block))],
            x[along(axis, slice(count * block, None))],
        )
        x = total(reshape(whole, resized(x.shape, axis, count, block)), (axis + 1,), False, None)
        if rest.size:
            first = x[along(axis, slice(1))]
            first += total(rest, (axis,), True, None)
    if len(counted) > 1:
        x = total(x, (axis,), True, None)
    return total(x, axes, keepdims, None)


def scan_in_blocks(scan: Op, x: Array, axis: int) -> Array:
    """The operation `scan` within each block, plus the totals of the blocks before it."""
    length = x.shape[axis]
    if length <= _BLOCK:
        return scan(x, axis, None)
    count, used = -(-length // _BLOCK), along(axis, slice(length))
    if length % _BLOCK:
        padded = empty_as(x, resized(x.shape, axis, count * _BLOCK))
        ASSIGN(padded[used], x)
        ASSIGN(padded[along(axis, slice(length, None))], 0)
    else:
        padded = x
    sums = scan(reshape(padded, resized(x.shape, axis, count, _BLOCK)), axis + 1, None)
    later = sums[along(axis, slice(1, None))]
    later += scan_in_blocks(scan, sums[(*along(axis, slice(-1)), slice(-1, None))], axis)
    return dense(reshape(sums, padded.shape)[used])
