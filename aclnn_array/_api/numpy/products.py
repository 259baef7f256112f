"""NumPy's products, where they differ from the standard's."""

from __future__ import annotations

from aclnn_array._api.arguments import together
from aclnn_array._api.standard import linalg
from aclnn_array._api.standard.linear_algebra import tensordot, vecdot
from aclnn_array._core.array import Array, Operand, as_scalar
from aclnn_array._core.public import public
from aclnn_array._ops.views import reshape


@public
def dot(a: Operand, b: Operand) -> Array:
    """The sum of products over the last axis of `a` and the second last, or only, axis of `b`."""
    first, second = together("dot", a, b)
    if not first.ndim or not second.ndim:
        return first * second
    if first.shape[-1] != second.shape[-2:][0]:
        raise ValueError(f"dot got shapes {first.shape} and {second.shape}, which are not aligned")
    return first @ second if second.ndim <= 2 else tensordot(first, second, (-1, -2))


@public
def inner(a: Operand, b: Operand, /) -> Array:
    """The sum of products over the last axis of each. Nothing is conjugated."""
    first, second = together("inner", a, b)
    if not first.ndim or not second.ndim:
        return first * second
    return as_scalar(tensordot(first, second, (-1, -1)))


@public
def vdot(a: Operand, b: Operand, /) -> Array:
    """The dot product of the flattened arrays, with `a` conjugated."""
    return vecdot(*(reshape(x, -1) for x in together("vdot", a, b)))


@public
def outer(a: Operand, b: Operand) -> Array:
    """The matrix of products of the elements of the flattened arrays."""
    return linalg.outer(*(reshape(x, -1) for x in together("outer", a, b)))


@public
def cross(a: Operand, b: Operand, *, axis: int | None = None) -> Array:
    """The cross product of the 3-element vectors along `axis`, by default the last."""
    return linalg.cross(*together("cross", a, b), axis=-1 if axis is None else axis)


@public
def kron(a: Operand, b: Operand) -> Array:
    """The Kronecker product: a copy of `b` scaled by each element of `a`."""
    first, second = together("kron", a, b)
    rank = max(first.ndim, second.ndim)
    blocks, block = ((1,) * (rank - x.ndim) + x.shape for x in (first, second))
    left = reshape(first, [length for n in blocks for length in (n, 1)])
    right = reshape(second, [length for n in block for length in (1, n)])
    return reshape(left * right, [m * n for m, n in zip(blocks, block, strict=True)])
