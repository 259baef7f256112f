"""Functions that call the user's own on slices of an array."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from aclnn_array._api.numpy.aliases import array
from aclnn_array._api.standard.manipulation import moveaxis, stack
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.movement import as_array, cast
from aclnn_array._core.public import public
from aclnn_array._core.shapes import as_axis
from aclnn_array._ops.views import reshape


@public
def apply_along_axis(
    func1d: Callable[..., Any], axis: int, arr: Operand, *args: Any, **kwargs: Any
) -> Array:
    """`func1d` of each line along `axis`. As in NumPy, it is called once a line, which is slow."""
    x = as_array(arr)
    axis = as_axis(axis, x.ndim)
    lines = moveaxis(x, axis, -1)
    outer = lines.shape[:-1]
    if 0 in outer:
        raise ValueError(f"apply_along_axis has no line to call on in shape {x.shape}")
    parts = [
        array(func1d(lines[index], *args, **kwargs), device=x.device) for index in np.ndindex(outer)
    ]
    first = parts[0]
    result = reshape(stack([cast(part, first.dtype) for part in parts]), outer + first.shape)
    own = tuple(range(first.ndim))
    return moveaxis(result, tuple(len(outer) + i for i in own), tuple(axis + i for i in own))
