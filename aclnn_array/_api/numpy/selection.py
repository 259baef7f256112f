"""NumPy's functions that choose elements, by conditions or by index."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from aclnn_array._api.arguments import together, weak_together
from aclnn_array._api.array.indices import in_mode
from aclnn_array._api.keywords import with_keywords
from aclnn_array._api.standard import utility
from aclnn_array._api.standard.creation import zeros_like
from aclnn_array._api.standard.indexing import take
from aclnn_array._api.standard.manipulation import broadcast_arrays, stack
from aclnn_array._api.standard.searching import nonzero
from aclnn_array._core import deferred
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand, as_scalar, not_scalar
from aclnn_array._core.movement import as_array, cast
from aclnn_array._core.public import public
from aclnn_array._core.shapes import as_shape
from aclnn_array._core.transfer import as_operand, host_memory
from aclnn_array._ops.gathering import gather_along
from aclnn_array._ops.logic import WHERE
from aclnn_array._ops.order import as_order
from aclnn_array._ops.views import reshape


@public
def select(
    condlist: Sequence[Operand], choicelist: Sequence[Operand], default: Operand = 0
) -> Array:
    """For each element, the choice of the first condition that is true, or else `default`."""
    count = len(condlist)
    if count != len(choicelist) or not count:
        raise ValueError(f"select needs a choice for each of 1 or more conditions, not {count}")
    device = together("select", *condlist, *(x for x in choicelist if type(x) is Array))[0].device
    conditions = [as_operand(x, device) for x in condlist]
    if any(x.dtype != dt.bool_ for x in conditions):
        raise TypeError("the conditions of select must hold booleans")
    # The first condition only brings its device: booleans change no promotion.
    *choices, result, _ = weak_together("select", *choicelist, default, conditions[0])
    dtype = dt.promote(*(x.dtype for x in (*choices, result)))
    for condition, choice in zip(reversed(conditions), reversed(choices), strict=True):
        result = WHERE(condition, cast(choice, dtype), cast(result, dtype))
    return not_scalar(result)


def _bounded(name: str, indices: Array, length: int, mode: str) -> Array:
    """Indices from 0 up to `length`. Unless they wrap or clip, looking for others is a wait."""
    if not dt.can_cast(indices.dtype, dt.int64, "same_kind"):
        raise TypeError(f"{name} takes integer indices, not {indices.dtype}")
    indices = cast(indices, dt.int64)
    if mode == "raise":
        # Read as unsigned, a negative index is too large.
        values = host_memory(indices)
        if values is not None and not np.count_nonzero(values.view(dt.uint64) >= length):
            return indices
        outside = (indices < 0) | (indices >= length)
        deferred.forbid(outside, lambda: ValueError(f"{name} got an index outside [0, {length})"))
        if not deferred.defers():
            return indices
    return in_mode(indices, length, "clip" if mode == "raise" else mode)


@public
def choose(
    a: Operand, choices: Sequence[Operand] | Array, *rest: Any, mode: str = "raise", **more: Any
) -> Array:
    """For each element, that of the choice which `a` names. Indices may also "wrap" or "clip"."""
    if rest or more:
        return with_keywords(choose, locals())
    indices, *parts = together("choose", a, *[x for x in choices if type(x) is Array])
    if not len(choices):
        raise ValueError("choose needs at least one choice")
    if len(parts) < len(choices):
        # An array of booleans brings the device, and changes no promotion.
        *parts, _ = weak_together("choose", *choices, cast(reshape(indices, -1)[:0], dt.bool_))
    indices = _bounded("choose", indices, len(parts), mode)
    if any(part.shape != indices.shape for part in parts):
        indices, *parts = broadcast_arrays(indices, *parts)
    return as_scalar(gather_along(stack(parts), indices[None], 0)[0, ...])


@public
def piecewise(x: Operand, condlist: Any, funclist: Sequence[Any], *args: Any, **kw: Any) -> Array:
    """Each function or number where its condition is true, the last that is. Elsewhere 0.

    One more function than conditions serves where none is true. Each function is a wait.
    """
    source = as_array(x)
    conditions = cast(together("piecewise", source, condlist)[1], dt.bool_)
    if not conditions.ndim or (conditions.ndim == 1 and source.ndim):
        conditions = conditions[None]
    masks = list(conditions)
    if len(funclist) == len(masks) + 1:
        masks.append(~utility.any(conditions, 0))
    elif len(funclist) != len(masks):
        count = len(masks)
        raise ValueError(
            f"with {count} conditions, piecewise needs {count} or {count + 1} functions"
        )
    result = zeros_like(source)
    for mask, piece in zip(masks, funclist, strict=True):
        if not callable(piece):
            result[mask] = piece
        elif (values := source[mask]).size:
            result[mask] = piece(values, *args, **kw)
    return result


@public
def compress(
    condition: Operand, a: Operand, axis: int | None = None, *rest: Any, **more: Any
) -> Array:
    """The slices along `axis` where a vector is true. By default `a` is flattened. It waits."""
    if rest or more:
        return with_keywords(compress, locals())
    flags, source = together("compress", condition, a)
    if flags.ndim != 1:
        raise ValueError(f"the condition of compress must be a vector, not of shape {flags.shape}")
    return take(source, nonzero(flags)[0], axis)


@public
def extract(condition: Operand, arr: Operand) -> Array:
    """The elements where `condition` is true, with both flattened. It waits."""
    flags, source = together("extract", condition, arr)
    return compress(reshape(flags, -1), source)


@public
def ravel_multi_index(
    multi_index: Sequence[Operand] | Array,
    dims: int | Sequence[int],
    mode: str | Sequence[str] = "raise",
    order: str | None = "C",
) -> Array:
    """Flat positions, from an index for each axis. Indices may also "wrap" or "clip"."""
    lengths, indices = as_shape(dims), together("ravel_multi_index", *multi_index)
    modes = [mode] * len(lengths) if isinstance(mode, str) else list(mode)
    if not len(indices) == len(modes) == len(lengths) > 0:
        raise ValueError(f"dims {lengths} need one index and one mode for each of 1 or more axes")
    if math.prod(lengths) >= 2**63 or (0 in lengths and all(x.size for x in indices)):
        raise ValueError(f"dims {lengths} are empty, or too large to index")
    axes = list(zip(indices, lengths, modes, strict=True))
    flat: Any = 0
    for index, length, rule in axes if as_order(order, "C", "CF") == "C" else reversed(axes):
        flat = flat * length + _bounded("ravel_multi_index", index, length, rule)
    return as_scalar(flat)
