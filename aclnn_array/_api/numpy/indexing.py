"""NumPy's indexing routines: arrays of indices, diagonals, and calls on each line of an array."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from aclnn_array._api.arguments import setting, together
from aclnn_array._api.conversion import asarray
from aclnn_array._api.numpy.creation import array
from aclnn_array._api.standard import utility
from aclnn_array._api.standard.creation import arange, empty
from aclnn_array._api.standard.data_types import astype
from aclnn_array._api.standard.manipulation import broadcast_arrays, concat, moveaxis, stack, tile
from aclnn_array._api.standard.searching import nonzero
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand, view
from aclnn_array._core.device import DeviceLike
from aclnn_array._core.dtypes import DTypeLike
from aclnn_array._core.errors import UnsupportedFormError
from aclnn_array._core.movement import as_array, cast
from aclnn_array._core.public import public
from aclnn_array._core.shapes import as_axis, as_shape
from aclnn_array._core.tracing import plain
from aclnn_array._ops.creation import diagonal_view
from aclnn_array._ops.order import as_order
from aclnn_array._ops.views import reshape


@public
def triu_indices(
    n: int, k: int = 0, m: int | None = None, *, device: DeviceLike | None = None
) -> tuple[Array, ...]:
    """The rows and columns of an n-by-m matrix from diagonal `k` up, made on the host."""
    return tuple(asarray(index, device=device) for index in np.triu_indices(n, k, m))


@public
def tril_indices(
    n: int, k: int = 0, m: int | None = None, *, device: DeviceLike | None = None
) -> tuple[Array, ...]:
    """The rows and columns of an n-by-m matrix from diagonal `k` down, made on the host."""
    return tuple(asarray(index, device=device) for index in np.tril_indices(n, k, m))


@public
def diag_indices(n: int, ndim: int = 2, *, device: DeviceLike | None = None) -> tuple[Array, ...]:
    """The indices of the main diagonal of an array with `ndim` axes of length `n`."""
    return (arange(operator.index(n), device=device),) * ndim


@public(module="_pickles")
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


@public(module="_pickles")
def _open_grid(key: Any) -> Any:
    lines = np.ogrid[_on_host(key)]
    return tuple(map(asarray, lines)) if isinstance(key, tuple) else asarray(lines)


@public(module="_pickles")
def _dense_grid(key: Any) -> Any:
    lines = _open_grid(key)
    if not isinstance(key, tuple):
        return lines
    if any(np.ndim(bound) for part in key for bound in (part.start, part.stop)):
        return asarray(np.mgrid[_on_host(key)])  # NumPy's is then no broadcast of its open grid.
    return stack(broadcast_arrays(*lines))


def _pieces(name: str, key: Any) -> list[Array]:
    given = key if isinstance(key, tuple) else (key,)
    if any(isinstance(part, str) for part in given):
        raise UnsupportedFormError(f"{name} takes no directives in strings: use concatenate")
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


@public(module="_pickles")
def _rows(key: Any) -> Array:
    return concat([x if x.ndim else x[None] for x in _pieces("r_", key)])


@public(module="_pickles")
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
def unravel_index(
    indices: Operand, shape: int | Sequence[int], order: str | None = "C"
) -> tuple[Array, ...]:
    """The index along each axis, for flat positions. Checking them is a wait."""
    if as_order(order, "C", "CF") == "F":
        return unravel_index(indices, as_shape(shape)[::-1])[::-1]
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


@public
def diagonal(a: Operand, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """A writable view of a diagonal of two axes, which becomes the last axis."""
    x = as_array(a)
    if x.ndim < 2:
        raise ValueError(f"diagonal needs at least 2 axes, not shape {x.shape}")
    is_last = x.ndim == 2 and type(axis1) is type(axis2) is int and (axis1, axis2) == (0, 1)
    return diagonal_view(x if is_last else moveaxis(x, (axis1, axis2), (-2, -1)), offset)


@public
def fill_diagonal(a: Array, val: Operand, wrap: bool = False) -> None:
    """Store `val`, repeated as needed, where all the indices of `a` are equal.

    With `wrap`, the diagonal of a tall matrix starts again after each square and a row.
    """
    if type(a) is not Array:
        raise TypeError(f"fill_diagonal writes to an array of ours, not to {type(a).__name__}")
    if a.ndim < 2 or (a.ndim > 2 and len(set(a.shape)) > 1):
        raise ValueError(f"fill_diagonal needs a matrix or axes of one length, not {a.shape}")
    if wrap and a.ndim == 2 and len(a) > a.shape[1] > 0:
        places = np.arange(0, a.size, a.shape[1] + 1)
        if (values := reshape(together("fill_diagonal", a, val)[1], -1)).size:
            a[np.divmod(places, a.shape[1])] = values[np.arange(places.size) % values.size]
        return
    line = view(a, (min(a.shape),), (sum(a._layout.strides),))
    if isinstance(val, int | float | complex):
        line[...] = val
    elif (values := reshape(together("fill_diagonal", a, val)[1], -1)).size:
        line[...] = tile(values, -(-line.size // values.size))[: line.size]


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
