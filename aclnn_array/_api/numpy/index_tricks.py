"""Arrays of indices, and the objects that build arrays from subscripts."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from aclnn_array._api.arguments import setting, together
from aclnn_array._api.conversion import asarray
from aclnn_array._api.numpy.diagonals import diag_indices, tril_indices, triu_indices
from aclnn_array._api.standard import utility
from aclnn_array._api.standard.creation import arange, empty
from aclnn_array._api.standard.data_types import astype
from aclnn_array._api.standard.manipulation import broadcast_arrays, concat, stack
from aclnn_array._api.standard.searching import nonzero
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.device import DeviceLike
from aclnn_array._core.dtypes import DTypeLike
from aclnn_array._core.movement import as_array, cast
from aclnn_array._core.public import public
from aclnn_array._core.shapes import as_shape
from aclnn_array._core.tracing import plain
from aclnn_array._ops.views import reshape


class _Subscripted:
    """A function that is called with square brackets, so that it can take slices."""

    def __init__(self, build: Callable[[Any], Any]) -> None:
        self._build = build

    def __getitem__(self, key: Any) -> Any:
        return self._build(key)


def _on_host(key: Any) -> Any:
    """Slices with numbers for bounds, where those may be 0-d arrays."""
    if isinstance(key, tuple):
        return tuple(map(_on_host, key))
    if not isinstance(key, slice):
        raise TypeError(f"a grid is made of slices, not {type(key).__name__}")
    bounds = key.start, key.stop, key.step
    return slice(*(setting(bound)[()] if type(bound) is Array else bound for bound in bounds))


def _open_grid(key: Any) -> Any:
    lines = np.ogrid[_on_host(key)]
    return tuple(map(asarray, lines)) if isinstance(key, tuple) else asarray(lines)


def _dense_grid(key: Any) -> Any:
    lines = _open_grid(key)
    return stack(broadcast_arrays(*lines)) if isinstance(key, tuple) else lines


def _pieces(name: str, key: Any) -> list[Array]:
    given = key if isinstance(key, tuple) else (key,)
    if any(isinstance(part, str) for part in given):
        raise ValueError(f"{name} takes no directives in strings: use concatenate")
    parts = [np.r_[_on_host(part)] if isinstance(part, slice) else part for part in given]
    arrays = together(name, *parts)
    # Python numbers adapt to the other pieces.
    dtype = dt.promote(
        *(
            part.__class__ if type(plain(part)) in (int, float, complex) else x.dtype
            for part, x in zip(parts, arrays, strict=True)
        )
    )
    return [
        asarray(part, dtype, device=x.device)
        if type(plain(part)) in (int, float)
        else cast(x, dtype)
        for part, x in zip(parts, arrays, strict=True)
    ]


def _rows(key: Any) -> Array:
    return concat([x if x.ndim else x[None] for x in _pieces("r_", key)])


def _columns(key: Any) -> Array:
    columns = [x if x.ndim > 1 else reshape(x, (-1, 1)) for x in _pieces("c_", key)]
    return concat(columns, axis=-1)


ogrid = public(_Subscripted(_open_grid))
mgrid = public(_Subscripted(_dense_grid))
r_ = public(_Subscripted(_rows))
c_ = public(_Subscripted(_columns))


@public
def ix_(*args: Operand) -> tuple[Array, ...]:
    """Index vectors or masks, shaped so that together they select a block."""
    mesh = []
    for axis, x in enumerate(together("ix_", *args)):
        if x.ndim != 1:
            raise ValueError(f"ix_ needs vectors, not shape {x.shape}")
        line = nonzero(x)[0] if x.dtype.kind == "b" else x if x.size else cast(x, dt.int64)
        mesh.append(line[(None,) * axis + (slice(None),) + (None,) * (len(args) - axis - 1)])
    return tuple(mesh)


@public
def indices(
    dimensions: Sequence[int],
    dtype: DTypeLike = int,
    sparse: bool = False,
    *,
    device: DeviceLike | None = None,
) -> Any:
    """The index of every element along each axis: stacked, or with `sparse` as open lines."""
    lines = ix_(*(arange(n, device=device) for n in as_shape(dimensions)))
    lines = tuple(astype(line, dtype) for line in lines)
    if sparse:
        return lines
    return stack(broadcast_arrays(*lines)) if lines else empty(0, dtype, device=device)


@public
def unravel_index(indices: Operand, shape: int | Sequence[int]) -> tuple[Array, ...]:
    """The index along each axis, for positions in row-major order. Checking them is a wait."""
    given, lengths = as_array(indices), as_shape(shape)
    if given.dtype.kind not in "biu":
        raise TypeError(f"unravel_index needs integers, not {given.dtype}")
    rest = cast(given, dt.int64)
    if utility.any((rest < 0) | (rest >= math.prod(lengths))):
        raise ValueError(f"an index is out of bounds for an array of shape {lengths}")
    found = []
    for length in reversed(lengths):
        found.append(rest % length)
        rest = rest // length
    return tuple(reversed(found))


@public
def diag_indices_from(arr: Operand) -> tuple[Array, ...]:
    """`diag_indices` for an array whose axes have one length."""
    x = as_array(arr)
    if x.ndim < 2 or len(set(x.shape)) > 1:
        raise ValueError(f"diag_indices_from needs 2 or more axes of one length, not {x.shape}")
    return diag_indices(len(x), x.ndim, device=x.device)


def _triangle_of(find: Callable[..., tuple[Array, ...]], x: Array, k: int) -> tuple[Array, ...]:
    if x.ndim != 2:
        raise ValueError(f"{find.__name__}_from needs a matrix, not shape {x.shape}")
    return find(x.shape[0], operator.index(k), x.shape[1], device=x.device)


@public
def triu_indices_from(arr: Operand, k: int = 0) -> tuple[Array, ...]:
    """`triu_indices` for this matrix."""
    return _triangle_of(triu_indices, as_array(arr), k)


@public
def tril_indices_from(arr: Operand, k: int = 0) -> tuple[Array, ...]:
    """`tril_indices` for this matrix."""
    return _triangle_of(tril_indices, as_array(arr), k)
