"""Long sums whose rounding error does not grow with their length.

NumPy adds pairwise only along the axis that is innermost in memory. Along any other it adds one
term after another, and a million float32 terms then keep three digits.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from aclnn_array.backend import Call
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.routes import innermost_terms, terms

#: This many terms may be added one after another. For fewer, blocks would be slower than NumPy.
MAX_SEQUENTIAL = 512
# Longer blocks leave a smaller temporary, which matters only where rows are wide.
_BLOCK, _WIDE_BLOCK, _WIDE = 16, 64, 256
# Narrow rows are added side by side up to this many elements, since NumPy is slow on short loops.
_ROW_ELEMENTS = 4096
_SCAN_ELEMENTS = 1 << 16
# BLAS keeps a few running totals of a dot product. From this length on, blocks cost little.
_LONG_DOT, _DOT_BLOCK = 1 << 15, 1024


def drifts(call: Call) -> bool:
    """Whether NumPy would add too many floats one after another in this reduction."""
    # Sums of integers are exact in float64 for as long as any order of adding would be.
    exact = call.operands[0].dtype.kind in "biu" and call.dtype == dt.float64
    if exact or dt.kind(call.dtype) not in "fc":
        return False
    if (call.operands[0].ndim < 2 and not call.needs_cast) or terms(call) <= MAX_SEQUENTIAL:
        return False
    pairwise = innermost_terms(call)
    if call.needs_cast:
        pairwise = min(pairwise, np.getbufsize())
    return terms(call) > MAX_SEQUENTIAL * pairwise


def _block_sums(x: NDArray[Any], dtype: Any) -> NDArray[Any]:
    """A shorter first axis with the same sum. Splitting an axis copies nothing."""
    length, *rest = x.shape
    width = x.size // length
    block = _WIDE_BLOCK if width >= _WIDE else _BLOCK
    abreast = 1 if width >= _WIDE else min(_ROW_ELEMENTS // width, length // block)
    whole = length - length % (block * abreast)
    blocks = x[:whole].reshape(-1, block, abreast, *rest)
    sums: NDArray[Any] = np.add.reduce(blocks, 1, dtype).reshape(-1, *rest)
    if whole < length:
        sums[0] += _sum_of_rows(x[whole:], dtype)
    return sums


def _sum_of_rows(x: NDArray[Any], dtype: Any) -> Any:
    while len(x) > _WIDE_BLOCK and (x.strides[0] != x.itemsize or x.dtype != dtype):
        x = _block_sums(x, dtype)
    return np.add.reduce(x, 0, dtype)


def blocked_sum(x: NDArray[Any], axes: tuple[int, ...] | None, dtype: Any) -> Any:
    """The sum of a non-empty array as a tree of short sums. The reduced axes stay, of length 1."""
    # The longest axis first leaves the smallest temporary.
    for axis in sorted(range(x.ndim) if axes is None else axes, key=x.shape.__getitem__)[::-1]:
        x = _sum_of_rows(x.swapaxes(0, axis), dtype)[None].swapaxes(0, axis)
    return x


def is_long_dot(call: Call) -> bool:
    """Whether it sums many products of single precision along the last axis."""
    return call.dtype in (dt.float32, dt.complex64) and call.operands[0].shape[-1] >= _LONG_DOT


def blocked_vecdot(x1: NDArray[Any], x2: NDArray[Any]) -> Any:
    whole = x1.shape[-1] - x1.shape[-1] % _DOT_BLOCK
    blocks = (x[..., :whole].reshape(*x.shape[:-1], -1, _DOT_BLOCK) for x in (x1, x2))
    sums = np.ascontiguousarray(np.vecdot(*blocks))
    return np.add.reduce(sums, -1) + np.vecdot(x1[..., whole:], x2[..., whole:])


def widened_running_sum(x: NDArray[Any], axis: int, dtype: Any) -> NDArray[Any]:
    """Running sums of single precision, kept in double and rounded once, a piece at a time."""
    result = np.empty(x.shape, dtype)
    rows, target = x.swapaxes(0, axis), result.swapaxes(0, axis)
    step = max(_SCAN_ELEMENTS * len(rows) // x.size, _WIDE)
    carried = None
    for start in range(0, len(rows), step):
        piece = rows[start : start + step].astype(dtype, copy=False)
        sums = piece.astype(np.promote_types(dtype, np.float64))
        if carried is not None:
            sums[0] += carried
        target[start : start + step] = np.add.accumulate(sums, 0, out=sums)
        carried = sums[-1]
    return result
