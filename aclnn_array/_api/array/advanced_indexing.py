"""`x[key]` and `x[key] = value` for keys that hold integer arrays or masks, as in NumPy."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from aclnn_array._api.array.basic_indexing import (
    ARRAY_PARTS,
    as_value,
    basic_view,
    fill_where,
    too_many_indices,
    unaliased,
)
from aclnn_array._api.array.indices import (
    InBounds,
    Index,
    IndexArray,
    as_index_array,
    checked,
    checked_alone,
    unless_clamped,
)
from aclnn_array._api.standard.manipulation import moveaxis, permute_dims, unstack
from aclnn_array._core import deferred
from aclnn_array._core.array import SCALAR_TYPES, Array, view
from aclnn_array._core.call import common_device, require_writable
from aclnn_array._core.device import host_device
from aclnn_array._core.movement import ASSIGN, cast, empty_as
from aclnn_array._core.shapes import Shape, broadcast, reshaped_strides
from aclnn_array._core.transfer import as_operand, from_host
from aclnn_array._ops.gathering import (
    GATHER,
    SCATTER,
    SCATTER_UNORDERED,
    gather,
    gathered_shape,
)
from aclnn_array._ops.searching import NONZERO
from aclnn_array._ops.views import broadcast_to, reshape

_WHOLE = slice(None)


class _Selection(NamedTuple):
    #: What the basic parts of the key select, with the axes that the picks apply to side by side.
    base: Array
    #: The first of those axes, which is where the picks' shape goes in the result.
    axis: int
    #: Integer indices, and masks of at least one axis.
    picks: list[Index | IndexArray]


def _as_part(x: Array, part: Any) -> Any:
    if not isinstance(part, ARRAY_PARTS):
        return part
    values = as_index_array("indexing", x, part)
    if values.dtype.kind not in "biu":
        raise IndexError(
            f"an array used as an index holds integers or booleans, not {values.dtype}"
        )
    return values


def _axes_used(part: Any) -> int:
    if isinstance(part, Array | np.ndarray) and part.dtype.kind == "b":
        return part.ndim
    return int(part is not None and part is not Ellipsis)


def _select(x: Array, key: Any) -> _Selection:
    parts = [_as_part(x, part) for part in (key if type(key) is tuple else (key,))]
    spare = x.ndim - sum(map(_axes_used, parts))
    if sum(part is Ellipsis for part in parts) > 1:
        raise IndexError("an index can have only one ellipsis ('...')")
    if spare < 0:
        raise too_many_indices(x.ndim - spare, x.ndim)
    basic: list[Any] = []
    picks: list[Index | IndexArray] = []
    picked_axes: list[int] = []
    # Integers count among the picks when NumPy asks whether those stand side by side.
    slots: list[int] = []
    axis = rank = 0
    for slot, part in enumerate(parts):
        used = made = spare if part is Ellipsis else _axes_used(part)
        if isinstance(part, Array | np.ndarray):
            made = used or 1
            picks.append(_pick(x, part, axis))
            picked_axes += range(rank, rank + made)
            basic += [_WHOLE] * used or [None]
            slots.append(slot)
        else:
            basic.append(part)
            if part is None:
                made = 1
            elif part is not Ellipsis and type(part) is not slice:
                made = 0
                slots.append(slot)
        axis, rank = axis + used, rank + made
    base = basic_view(x, tuple(basic))
    if slots[-1] - slots[0] == len(slots) - 1:
        return _Selection(base, picked_axes[0], picks)
    others = [i for i in range(base.ndim) if i not in picked_axes]
    return _Selection(permute_dims(base, (*picked_axes, *others)), 0, picks)


def _pick(x: Array, part: IndexArray, axis: int) -> Index | IndexArray:
    if part.dtype.kind != "b":
        return Index(part, axis, x.shape[axis])
    covered = x.shape[axis : axis + part.ndim]
    if part.shape != covered and any(
        n not in (0, m) for n, m in zip(part.shape, covered, strict=True)
    ):
        raise IndexError(
            f"a mask of shape {part.shape} does not match lengths {covered}, from axis {axis} on"
        )
    return part if part.ndim else part[None]


def _with_merged(x: Array, axis: int, lengths: Shape) -> Array | None:
    """A view with these lengths from `axis` on as one axis, if its strides allow that."""
    if len(lengths) == 1 or not x.size or not all(lengths):
        return None
    shape = (*x.shape[:axis], math.prod(lengths), *x.shape[axis + len(lengths) :])
    strides = reshaped_strides(x.shape, x._layout.strides, shape)
    return None if strides is None else view(x, shape, strides)


def _true_places(x: Array, mask: IndexArray) -> list[InBounds]:
    if isinstance(mask, np.ndarray):
        return [InBounds(from_host(row, x.device, share=True), row) for row in np.nonzero(mask)]
    found = NONZERO(mask)
    deferred.settle(x.device, mask)
    return [InBounds(row) for row in unstack(found)]


def _resolve(selection: _Selection) -> tuple[Array, list[InBounds], Shape]:
    """The base, one checked index for each of its picked axes, and their common shape."""
    base, axis, picks = selection
    found: list[Index | InBounds] = []
    for pick in picks:
        if isinstance(pick, Index):
            found.append(pick)
        elif (merged := _with_merged(base, axis + len(found), pick.shape)) is None:
            found += _true_places(base, pick)
        else:
            base = merged
            flat = pick.ravel() if isinstance(pick, np.ndarray) else reshape(pick, -1)
            found += _true_places(base, flat)
    shapes = [one[0].shape for one in found]
    try:
        shape = broadcast(*shapes)
    except ValueError as error:
        raise IndexError(f"the indices do not fit each other: {error}") from None
    if not all(shape):  # Nothing is picked, so nothing is out of bounds.
        return base, [InBounds(empty_as(base, shape, np.dtype(np.int64)))] * len(found), shape
    safe = iter(checked(base.device, [one for one in found if isinstance(one, Index)]))
    return base, [next(safe) if isinstance(one, Index) else one for one in found], shape


def picked_places(x: Array, key: Any) -> tuple[Array, int, list[InBounds]]:
    """A view of `x`, an axis, and checked indices from that axis on, which pick `x[key]`."""
    selection = _select(x, key)
    base, indices, _ = _resolve(selection)
    return base, selection.axis, indices


def get_picked(x: Array, key: Any) -> Array:
    base, axis, indices = picked_places(x, key)
    return gather(base, *[index.array for index in indices], axis=axis)


def get_by_array(x: Array, key: Array) -> Array:
    """`x[key]` for a key of at least one axis. Plain indices need no parsing."""
    layout, given = x._layout, key._layout
    if layout.ndim and given.size and given.dtype.kind in "iu" and given.device is layout.device:
        return GATHER(x, checked_alone(layout.device, Index(key, 0, layout.shape[0])).array, 0)
    return get_picked(x, (key,))


def _are_known_distinct(indices: list[InBounds], lengths: Shape) -> bool:
    known = [index.known for index in indices if index.known is not None]
    if len(known) < len(indices):
        return False
    places = np.sort(np.ravel_multi_index(tuple(known), lengths), axis=None)
    return bool((places[1:] != places[:-1]).all())


def _spread(values: Array, shape: Shape) -> Array:
    while values.ndim > len(shape) and values.shape[0] == 1:
        values = values[0]
    return broadcast_to(values, shape)


def _fill_masked(base: Array, axis: int, mask: IndexArray, values: Array) -> bool:
    """If every true element gets the same values, store them with no wait, and return True."""
    before, after = base.shape[:axis], base.shape[axis + mask.ndim :]
    if not mask.size or (values.ndim > len(after) and values.shape[-len(after) - 1] != 1):
        return False
    if values.size == 1:
        values = reshape(values, ())
    else:
        values = _spread(values, (*before, 1, *after))
        values = values[(*[_WHOLE] * axis, *[None] * (mask.ndim - 1))]
    fill_where(base, as_operand(mask, base.device)[(..., *[None] * len(after))], values)
    return True


def set_picked(x: Array, key: Any, value: Any) -> None:
    require_writable(x._layout)
    selection = base, axis, picks = _select(x, key)
    common_device("assign", (x, value))
    if isinstance(value, SCALAR_TYPES):
        values = ASSIGN(empty_as(x, ()), value)
    else:
        values = cast(as_value(x, value), x.dtype)
    mask = picks[0] if len(picks) == 1 and not isinstance(picks[0], Index) else None
    if mask is not None and _fill_masked(base, axis, mask, values):
        return
    base, indices, shape = _resolve(selection)
    end = axis + len(indices)
    values = _spread(values, (*base.shape[:axis], *shape, *base.shape[end:]))
    # NumPy writes in order anyway, so on the host it is not worth looking for repeats.
    distinct = mask is not None or (
        x.device is not host_device() and _are_known_distinct(indices, base.shape[axis:end])
    )
    if axis:
        base = moveaxis(base, range(axis, end), range(len(indices)))
        values = moveaxis(values, range(axis, axis + len(shape)), range(len(shape)))
    places, distinct = (
        [index.array for index in indices],
        distinct or is_uniform(values, len(shape)),
    )
    values = unless_clamped(indices, values, lambda: gather(base, *places))
    scatter(base, values, *places, distinct=distinct)


def scatter(target: Array, values: Array, *indices: Array, distinct: bool = False) -> None:
    """`target[*indices] = values`. Repeats cost some devices a sort, which `distinct` rules out."""
    require_writable(target._layout)
    values, *apart = (unaliased(x, target) for x in (cast(values, target.dtype), *indices))
    values = broadcast_to(values, gathered_shape(target.shape, indices))
    uniform = is_uniform(values, values.ndim - target.ndim + len(indices))
    (SCATTER_UNORDERED if distinct or uniform else SCATTER)(target, values, *apart)


def is_uniform(values: Array, rank: int) -> bool:
    """Whether its strides show that it does not vary along its first `rank` axes."""
    steps = zip(values.shape[:rank], values._layout.strides, strict=False)
    return not any(step for length, step in steps if length > 1)
