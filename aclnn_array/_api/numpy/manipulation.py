"""NumPy's array manipulation routines: shapes, axes, joining, splitting, adding and removing."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from aclnn_array._api.arguments import setting, together
from aclnn_array._api.conversion import asarray
from aclnn_array._api.numpy.creation import array
from aclnn_array._api.standard.data_types import astype
from aclnn_array._api.standard.indexing import take
from aclnn_array._api.standard.manipulation import concat, flip, moveaxis, permute_dims
from aclnn_array._core.array import Array, Operand, arrays_within, view_with
from aclnn_array._core.dtypes import DTypeLike
from aclnn_array._core.layout import Layout, layout_of
from aclnn_array._core.movement import as_array, dense
from aclnn_array._core.public import public
from aclnn_array._core.shapes import Shape, as_axis
from aclnn_array._core.tracing import plain
from aclnn_array._ops.joining import along
from aclnn_array._ops.order import in_reading_order
from aclnn_array._ops.views import broadcast_to, reshape


@public
def shape(x: Operand, /) -> Shape:
    """The length of each axis."""
    return as_array(x).shape if type(x) is Array or arrays_within(x) else np.shape(x)


@public
def ndim(x: Operand, /) -> int:
    """The number of axes."""
    return len(shape(x))


@public
def size(x: Operand, /, axis: int | None = None) -> int:
    """The number of elements, in all or along `axis`."""
    lengths = shape(x)
    return math.prod(lengths) if axis is None else lengths[as_axis(axis, len(lengths))]


@public
def transpose(x: Operand, /, axes: Sequence[int] | None = None) -> Array:
    """A view with the axes in the given order, by default reversed."""
    return as_array(x).T if axes is None else permute_dims(x, axes)


@public
def swapaxes(x: Operand, /, axis1: int, axis2: int) -> Array:
    """A view with two axes exchanged."""
    source = as_array(x)
    layout = _swapped(source._layout, operator.index(axis1), operator.index(axis2))
    return view_with(source, layout, source._offset)


@lru_cache(maxsize=1024)
def _swapped(old: Layout, axis1: int, axis2: int) -> Layout:
    first, second = as_axis(axis1, old.ndim), as_axis(axis2, old.ndim)
    shape, strides = [*old.shape], [*old.strides]
    for row in (shape, strides):
        row[first], row[second] = row[second], row[first]
    return layout_of(old.device, old.dtype, tuple(shape), tuple(strides))


@public
def rollaxis(a: Operand, axis: int, start: int = 0) -> Array:
    """A view with `axis` moved to lie before the one that is now at `start`."""
    x = as_array(a)
    axis = as_axis(axis, x.ndim)
    start = start if start == x.ndim else as_axis(start, x.ndim)
    return moveaxis(x, axis, start - (axis < start))


@public
def ravel(a: Operand, order: str | None = "C") -> Array:
    """The elements as a contiguous vector, in NumPy's `order`: a view if possible."""
    x = as_array(a)
    return reshape(dense(x if order == "C" else in_reading_order(x, order)), -1)


def _vector(x: Array) -> Array:
    return x if x.ndim else x[None]


def _matrix(x: Array) -> Array:
    return x if x.ndim > 1 else _vector(x)[None]


def _block(x: Array) -> Array:
    return x if x.ndim > 2 else _matrix(x)[..., None]


def _column(x: Array) -> Array:
    return x if x.ndim > 1 else _matrix(x).T


def _each(shaped: Callable[[Array], Array], arrays: Sequence[Operand]) -> Any:
    results = tuple(shaped(x if type(x) is Array else asarray(x)) for x in arrays)
    return results[0] if len(results) == 1 else results


@public
def atleast_1d(*arys: Operand) -> Any:
    """Each argument with at least one axis. Several give a tuple."""
    return _each(_vector, arys)


@public
def atleast_2d(*arys: Operand) -> Any:
    """Each argument with at least two axes: a vector becomes a row. Several give a tuple."""
    return _each(_matrix, arys)


@public
def atleast_3d(*arys: Operand) -> Any:
    """Each argument with at least three axes: (n,) becomes (1, n, 1). Several give a tuple."""
    return _each(_block, arys)


def _parts(name: str, arrays: Any, shaped: Callable[[Array], Array]) -> list[Array]:
    if not hasattr(arrays, "__getitem__"):
        raise TypeError(f"{name} takes a list or tuple of arrays, not {type(arrays).__name__}")
    parts = list(map(shaped, together(name, *arrays)))
    if not parts:
        raise ValueError(f"{name} needs at least one array")
    return parts


def _casts(dtype: DTypeLike | None, casting: str) -> dict[str, Any]:
    return {} if dtype is None and casting == "same_kind" else {"dtype": dtype, "casting": casting}


@public
def hstack(
    tup: Sequence[Operand], *, dtype: DTypeLike | None = None, casting: str = "same_kind"
) -> Array:
    """The arrays side by side: joined along their second axis, or vectors end to end."""
    parts = _parts("hstack", tup, _vector)
    return concat(parts, int(parts[0].ndim > 1), **_casts(dtype, casting))


@public
def vstack(
    tup: Sequence[Operand], *, dtype: DTypeLike | None = None, casting: str = "same_kind"
) -> Array:
    """The arrays joined along their first axis, with vectors as rows."""
    return concat(_parts("vstack", tup, _matrix), **_casts(dtype, casting))


@public
def dstack(tup: Sequence[Operand]) -> Array:
    """The arrays joined along their third axis, after `atleast_3d`."""
    return concat(_parts("dstack", tup, _block), axis=2)


@public
def column_stack(tup: Sequence[Operand]) -> Array:
    """The arrays joined along their second axis, with vectors as columns."""
    return concat(_parts("column_stack", tup, _column), axis=1)


@public
def append(arr: Operand, values: Operand, axis: int | None = None) -> Array:
    """A copy of `arr` with `values` after it. By default both are flattened."""
    return concat(together("append", arr, values), axis=axis)


def _split(ary: Operand, where: Any, axis: int, *, evenly: bool) -> list[Array]:
    x, cuts = as_array(ary), setting(where)
    axis = as_axis(axis, x.ndim)
    if cuts.ndim:
        bounds = [0, *cuts.tolist(), None]
    else:
        count = operator.index(cuts)
        if count <= 0:
            raise ValueError(f"the number of sections must be positive, not {count}")
        each, extra = divmod(x.shape[axis], count)
        if evenly and extra:
            raise ValueError(
                f"{x.shape[axis]} elements have no equal division into {count}: use array_split"
            )
        bounds = [i * each + min(i, extra) for i in range(count + 1)]
    return [x[along(axis, slice(*ends))] for ends in pairwise(bounds)]


@public
def array_split(ary: Operand, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """As `split`, but where the sections cannot be equal the first ones are longer."""
    return _split(ary, indices_or_sections, axis, evenly=False)


@public
def split(ary: Operand, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """Views of this many equal sections along `axis`, or of the pieces between these indices."""
    return _split(ary, indices_or_sections, axis, evenly=True)


def _with_rank(name: str, given: Operand, rank: int) -> Array:
    x = as_array(given)
    if x.ndim < rank:
        raise ValueError(f"{name} needs at least {rank} axes, not shape {x.shape}")
    return x


@public
def hsplit(ary: Operand, indices_or_sections: Any) -> list[Array]:
    """`split` along the second axis, or the only one."""
    x = _with_rank("hsplit", ary, 1)
    return split(x, indices_or_sections, int(x.ndim > 1))


@public
def vsplit(ary: Operand, indices_or_sections: Any) -> list[Array]:
    """`split` along the first of two or more axes."""
    return split(_with_rank("vsplit", ary, 2), indices_or_sections)


@public
def dsplit(ary: Operand, indices_or_sections: Any) -> list[Array]:
    """`split` along the third axis."""
    return split(_with_rank("dsplit", ary, 3), indices_or_sections, 2)


@public
def fliplr(m: Operand) -> Array:
    """A view with the second axis reversed."""
    return flip(_with_rank("fliplr", m, 2), 1)


@public
def flipud(m: Operand) -> Array:
    """A view with the first axis reversed."""
    return flip(_with_rank("flipud", m, 1), 0)


@public
def rot90(m: Operand, k: int = 1, axes: Sequence[int] = (0, 1)) -> Array:
    """A view turned `k` quarters from the first of `axes` towards the second."""
    x = as_array(m)
    plane = [as_axis(axis, x.ndim) for axis in axes]
    if len(plane) != 2 or plane[0] == plane[1]:
        raise ValueError(f"rot90 needs two different axes, not {axes}")
    first, second = plane
    flipped = flip(x, ((), second, (first, second), first)[k % 4])
    return swapaxes(flipped, first, second) if k % 2 else flipped


def _along(x: Array, axis: int | None) -> tuple[Array, int]:
    return (reshape(x, -1), 0) if axis is None else (x, as_axis(axis, x.ndim))


def _places(obj: Any) -> Any:
    return obj if isinstance(obj, slice | int | list) else setting(obj)


@public
def delete(arr: Operand, obj: Any, axis: int | None = None) -> Array:
    """`arr` without the slices at `obj`. If `obj` is on a device, this waits."""
    x, axis = _along(as_array(arr), axis)
    return take(x, np.delete(np.arange(x.shape[axis]), _places(obj)), axis)


@public
def insert(arr: Operand, obj: Any, values: Operand, axis: int | None = None) -> Array:
    """`arr` with `values` before the slices at `obj`. If `obj` is on a device, this waits."""
    x, new = together("insert", arr, values)
    if type(plain(values)) in (int, float):  # A number that the dtype cannot hold is an error.
        new = asarray(values, x.dtype, device=x.device)
    x, axis = _along(x, axis)
    length, places = x.shape[axis], _places(obj)
    places = np.arange(*places.indices(length)) if isinstance(places, slice) else np.asarray(places)
    count = int(places.sum()) if places.dtype.kind == "b" else places.size
    if count == 1:  # Any number of slices can go to one place.
        new = array(new, copy=None, ndmin=x.ndim)
        new = new if places.ndim else moveaxis(new, 0, axis)
        count = new.shape[axis]
    new = broadcast_to(astype(new, x.dtype), (*x.shape[:axis], count, *x.shape[axis + 1 :]))
    order = np.insert(np.arange(length), places if places.size else [], length + np.arange(count))
    return take(concat([x, new], axis), order, axis)
