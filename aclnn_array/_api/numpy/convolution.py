"""Convolution and correlation of vectors, by direct sums."""

from __future__ import annotations

from aclnn_array._api.arguments import together
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.movement import dense
from aclnn_array._core.public import public
from aclnn_array._ops.convolution import CONVOLVE
from aclnn_array._ops.matrices import conjugated


def _vectors(name: str, a: Operand, v: Operand) -> list[Array]:
    vectors = [x if x.ndim else x[None] for x in together(name, a, v)]
    for x in vectors:
        if x.ndim != 1 or not x.size:
            raise ValueError(f"{name} needs vectors that are not empty, not shape {x.shape}")
    return vectors


@public
def convolve(a: Operand, v: Operand, mode: str = "full") -> Array:
    """The convolution of two vectors: all of it, the "same" length as the longer, or "valid"."""
    return CONVOLVE(*sorted(_vectors("convolve", a, v), key=len, reverse=True), mode)


@public
def correlate(a: Operand, v: Operand, mode: str = "valid") -> Array:
    """The sum of `a[n + k] * conj(v[n])` for each shift `k`. The modes are those of `convolve`."""
    first, second = _vectors("correlate", a, v)
    if first.size >= second.size:
        return CONVOLVE(first, conjugated(second)[::-1], mode)
    return dense(CONVOLVE(conjugated(second), first[::-1], mode)[::-1])
