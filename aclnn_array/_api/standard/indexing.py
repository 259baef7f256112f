"""The standard's indexing functions."""

from __future__ import annotations

from typing import Any

from aclnn_array._api.array.indices import Index, IndexArray, as_index_array, checked
from aclnn_array._api.keywords import with_keywords
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.movement import as_array
from aclnn_array._core.public import public
from aclnn_array._core.shapes import as_axis, broadcast
from aclnn_array._core.transfer import as_operand
from aclnn_array._ops.gathering import gather, gather_along
from aclnn_array._ops.joining import resized
from aclnn_array._ops.views import reshape


def _operands(
    name: str, x: Operand, indices: Any, axis: int | None
) -> tuple[Array, IndexArray, int]:
    source = as_operand(x, indices.device) if type(indices) is Array else as_array(x)
    values = as_index_array(name, source, indices)
    if values.dtype.kind not in "iu":
        raise IndexError(f"{name} takes integer indices, not {values.dtype}")
    if axis is None:
        return source if source._layout.ndim == 1 else reshape(source, -1), values, 0
    return source, values, as_axis(axis, source.ndim)


@public
def take(
    x: Operand, indices: Operand, /, axis: int | None = None, *rest: Any, **more: Any
) -> Array:
    """The elements at these positions along `axis`. By default `x` is flattened first."""
    if rest or more:
        return with_keywords(take, locals())
    source, values, axis = _operands("take", x, indices, axis)
    if type(values) is Array and values._layout.ndim:
        return source[(*[slice(None)] * axis, values) if axis else values]
    (index,) = checked(source.device, [Index(values, axis, source.shape[axis])])
    return gather(source, index.array, axis=axis)


@public
def take_along_axis(x: Operand, indices: Operand, /, axis: int | None = -1) -> Array:
    """From each line along `axis`, the elements that the same line of `indices` names."""
    source, values, axis = _operands("take_along_axis", x, indices, axis)
    if values.ndim != source.ndim:
        raise ValueError(
            f"take_along_axis needs indices with as many axes as shape {source.shape}, "
            f"not of shape {values.shape}"
        )
    try:
        broadcast(resized(source.shape, axis), resized(values.shape, axis))
    except ValueError:
        raise IndexError(
            f"indices of shape {values.shape} do not fit shape {source.shape} beside axis {axis}"
        ) from None
    (index,) = checked(source.device, [Index(values, axis, source.shape[axis])])
    return gather_along(source, index.array, axis)
