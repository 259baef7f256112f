"""Sorting, binary search and membership."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from aclnn_array.backend import ops
from aclnn_array.backend.routes import Table
from aclnn_array_numpy._kernels import Function


def _sort(x: NDArray[Any], axis: int, descending: bool) -> NDArray[Any]:
    """The unstable sort is many times faster, and among reals only zeros show the difference."""
    source = (np.flip(x, axis) if descending else x).swapaxes(axis, -1)
    result = np.sort(source, stable=x.dtype.kind == "c")
    if x.dtype.kind == "f" and (zeros := result == 0).any():
        result[zeros] = source[source == 0]
    return (result[..., ::-1] if descending else result).swapaxes(axis, -1)


def _argsort(x: NDArray[Any], axis: int, descending: bool) -> Any:
    if not descending:
        return x.argsort(axis, stable=True)
    # Reversing before and after keeps equal elements in their order.
    return x.shape[axis] - 1 - np.flip(np.flip(x, axis).argsort(axis, stable=True), axis)


def _sort_with_indices(x: NDArray[Any], axis: int, descending: bool) -> tuple[Any, Any]:
    order = _argsort(x, axis, descending)
    return np.take_along_axis(x, order, axis), order


TABLE: Table = {
    ops.SORT: [Function("sort", _sort)],
    ops.ARGSORT: [Function("argsort", _argsort)],
    ops.SORT_WITH_INDICES: [Function("argsort", _sort_with_indices)],
    ops.SEARCHSORTED: [Function("searchsorted", np.ndarray.searchsorted)],
    ops.ISIN: [Function("isin", np.isin)],
}
