"""Reading and writing by index or mask."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from aclnn_array.backend import ops
from aclnn_array.backend.routes import Table
from aclnn_array_numpy._kernels import Function, never


def _gather(x: NDArray[Any], *args: Any) -> Any:
    *indices, axis = args
    if len(indices) == 1 and x.flags.c_contiguous:  # Otherwise `take` would copy all of x first.
        return x.take(indices[0], axis)
    return x[(*[slice(None)] * axis, *indices)]


def _scatter(target: NDArray[Any], values: NDArray[Any], *indices: NDArray[Any]) -> None:
    # NumPy walks the indices in memory order, which decides who wins among repeats.
    target[tuple(np.asarray(index, order="C") for index in indices)] = values


def _fill_where(target: NDArray[Any], mask: NDArray[Any], values: NDArray[Any]) -> None:
    np.copyto(target, values, where=mask)


def _nonzero(x: NDArray[Any]) -> Any:
    return x.nonzero()[0][None] if x.ndim == 1 else np.array(x.nonzero())


TABLE: Table = {
    ops.GATHER: [Function("take", _gather, never)],
    ops.GATHER_ALONG: [Function("take_along_axis", np.take_along_axis, never)],
    ops.SCATTER: [Function("put", _scatter, never)],
    ops.SCATTER_UNORDERED: [Function("put", _scatter, never)],
    ops.FILL_WHERE: [Function("copyto", _fill_where, never)],
    ops.NONZERO: [Function("nonzero", _nonzero, never)],
}
