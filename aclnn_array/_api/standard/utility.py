"""The standard's utility functions."""

from __future__ import annotations

import operator
from typing import Any

from aclnn_array._api.arguments import strong_beside, unhalved
from aclnn_array._api.keywords import with_keywords
from aclnn_array._api.standard.manipulation import concat
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.call import common_device
from aclnn_array._core.device import opened
from aclnn_array._core.movement import cast, copy
from aclnn_array._core.public import public
from aclnn_array._core.shapes import Axes, as_axis
from aclnn_array._core.transfer import as_operand
from aclnn_array._ops.joining import along, resized
from aclnn_array._ops.reductions import ALL, ANY, normal_axes
from aclnn_array._ops.views import broadcast_to


@public
def all(x: Operand, /, axis: Axes = None, *rest: Any, keepdims: bool = False, **more: Any) -> Array:
    """Whether every element along `axis` is true. An empty axis gives true."""
    if rest or more:
        return with_keywords(all, locals())
    return ALL(x, normal_axes(axis), bool(keepdims))


@public
def any(x: Operand, /, axis: Axes = None, *rest: Any, keepdims: bool = False, **more: Any) -> Array:
    """Whether some element along `axis` is true. An empty axis gives false."""
    if rest or more:
        return with_keywords(any, locals())
    return ANY(x, normal_axes(axis), bool(keepdims))


@public
def diff(
    x: Operand,
    /,
    n: int = 1,
    axis: int = -1,
    prepend: Operand | None = None,
    append: Operand | None = None,
) -> Array:
    """Each element minus the one before it along `axis`, `n` times over.

    `prepend` and `append` are joined to `x` first, and a scalar there promotes as an array does.
    Booleans give whether neighbours differ.
    """
    source = as_operand(x, opened(common_device("diff", (x, prepend, append))))
    n, axis = operator.index(n), as_axis(axis, source.ndim)
    if n < 0:
        raise ValueError(f"diff needs an order n of at least 0, not {n}")
    if prepend is not None or append is not None:
        pieces = [_piece(source, end, axis) for end in (prepend, source, append) if end is not None]
        source = concat(pieces, axis=axis)
    if not n:
        return source
    if n >= source.shape[axis]:
        return copy(source[along(axis, slice(n, None))])
    # A single subtraction is rounded only once anyway, so only higher orders are widened.
    result = unhalved(source) if n > 1 else source
    differ = operator.ne if source.dtype == dt.bool_ else operator.sub
    for _ in range(n):
        result = differ(result[along(axis, slice(1, None))], result[along(axis, slice(-1))])
    return cast(result, source.dtype)


def _piece(x: Array, end: Operand, axis: int) -> Array:
    piece = strong_beside(x, end)
    return piece if piece.ndim else broadcast_to(piece, resized(x.shape, axis, 1))
