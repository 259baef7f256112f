"""Work that phase 1 gives to the AI CPU because of its layout or size, whatever its dtype."""

import math
from collections.abc import Sequence

from aclnn_array_sim import _facts
from aclnn_array_sim._descriptors import Tensor

_ATOMIC_CHIPS = ("a2", "a3")
_NEED_DENSE_COMPLEX = frozenset({"aclnnAdd", "aclnnSub", "aclnnMul", "aclnnAbs"})


def takes_strided_write(out: Tensor, chip: str) -> bool:
    """Whether the hidden copy into an output runs there (R41)."""
    if out.layout.dense:
        return False
    if out.size == out.layout.extent:  # It has no gaps, so a transposition fills it.
        return _facts.kernels("aclnnInplaceCopy", chip, "src=transposed")[out.dtype].on_ai_cpu
    if _facts.kernels("aclnnInplaceCopy", chip, "dst=strided")[out.dtype].on_ai_cpu:
        return True
    # Loops from the innermost out, as (count, stride). An axis of length 1 can start one too.
    loops = [(1, 1)]
    for length, stride in zip(reversed(out.shape), reversed(out.strides), strict=True):
        count, step = loops[-1]
        if stride == count * step:
            loops[-1] = (count * length, step)
        else:
            loops.append((length, stride))
    (row, _), *outer = loops
    if min(stride for _, stride in outer) < row:
        return True
    return len(outer) > (3 if row >= 32 else 1)


def takes_operands(operator: str, tensors: Sequence[Tensor]) -> bool:
    strided = (tensor.dtype for tensor in tensors if not tensor.layout.dense)
    return operator in _NEED_DENSE_COMPLEX and "complex64" in strided


def takes_put(target: Tensor, indices: Sequence[Tensor], accumulate: bool, chip: str) -> bool:
    """For `IndexPutImpl`, of a dtype that has a kernel on the AI Core."""
    given = [index for index in indices if index.shape != (0,)]
    if len({index.shape for index in given}) != 1 or any(i.dtype == "bool" for i in given):
        return True
    if chip in _ATOMIC_CHIPS and target.dtype not in ("int64", "uint8"):
        return False
    count, width = given[0].size, math.prod(target.shape[len(indices) :])
    if count <= 100 and width <= 100:
        return width > 70 or target.size > 5_400_000
    if count <= 100 and width <= 128:
        return False
    if accumulate and target.dtype in ("float16", "float32"):
        return count > 20_000 and width <= 1024
    return True
