"""Sorting and binary search.

Where aclnnSort puts NaN and -0.0 is undocumented. The first-use check tries both, and a kernel that
differs from NumPy gives way to a sort of integer keys.
"""

from __future__ import annotations

from typing import Any

from aclnn_array import Array, reshape, where
from aclnn_array.backend import Call, Composition, ops
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.movement import cast, filled, part
from aclnn_array.backend.routes import Table, gather_along
from aclnn_array_ascend._abi import MAX_RANK, ffi
from aclnn_array_ascend._kernel import Aclnn, backend_of
from aclnn_array_ascend._routes.order_keys import has_keys, order_keys
from aclnn_array_ascend._routes.rows import as_they_are
from aclnn_array_ascend._routes.scans import along_axis

_MAX_INT64_SORT, _MAX_INTEGER_SORT = 150_000_000, 725_000_000


def _sort_arguments(call: Call) -> list[Any]:
    axis, (x, values, indices) = along_axis(call)
    return [x, True, axis, call.param("descending"), values, indices]


def _may_time_out(call: Call) -> str | None:
    limit = _MAX_INT64_SORT if call.dtype == dt.int64 else _MAX_INTEGER_SORT
    if call.dtype.kind in "biu" and call.size > limit:
        return f"aclnnSort may time out on over {limit:,} integers"
    return None


def _saturating_cast(call: Call) -> str | None:
    if dt.is_bfloat16(call.dtype) and backend_of(call).saturates:
        return "aclnnSort converts bfloat16, which loses infinities and NaN on this chip"
    return None


def _is_narrow_integer(call: Call) -> bool:
    """These are exact in float32, which is sorted on the AI Core. Integers are not."""
    return call.dtype.kind in "biu" and call.dtype.itemsize <= 2 and not backend_of(call).saturates


def _sort_in_float32(x: Array, *params: Any) -> Array:
    return cast(cast(ops.SORT(cast(x, dt.float32), *params), dt.int32), x.dtype)


def _sort_by_gathering(x: Array, axis: int, descending: bool) -> Array:
    return gather_along(x, ops.ARGSORT(x, axis, descending), axis)


def _is_wide_integer(call: Call) -> bool:
    return call.dtype in (dt.int32, dt.int64) and not _may_time_out(call)


def _order_by_digits(x: Array, axis: int, descending: bool) -> Array:
    """A stable sort in float32 for each 16 bits, from the lowest. Only the highest have a sign."""
    digits, order = x.dtype.itemsize // 2, None
    for position in range(digits):
        digit = cast(part(x, dt.int16, position), dt.int32)
        keys = cast(digit if position == digits - 1 else digit & 0xFFFF, dt.float32)
        keys = keys if order is None else gather_along(keys, order, axis)
        _, moves = ops.SORT_WITH_INDICES.results(keys, axis, descending)
        order = moves if order is None else gather_along(order, moves, axis)
    assert order is not None
    return order


def _search_by_halving(x1: Array, x2: Array, side: str) -> Array:
    """For integers. The answer stays between `low` and `low + left`."""
    low, left = filled(x2, 0, dt.int64), x1.size
    while left:
        half = (left + 1) // 2
        probed = ops.GATHER(x1[half - 1 :], low, 0)
        low = where(probed <= x2 if side == "right" else probed < x2, low + half, low)
        left //= 2
    return low


def _search_arguments(call: Call) -> list[Any]:
    ordered, keys, out = as_they_are(call)
    return [ordered, keys, False, call.param("side") == "right", ffi.NULL, out]


def _misplaces_nan(call: Call) -> str | None:
    return "aclnnSearchSorted does not put NaN last" if dt.kind(call.dtype) == "f" else None


def _search_flat(x1: Array, x2: Array, side: str) -> Array:
    return reshape(ops.SEARCHSORTED(x1, reshape(x2, -1), side), x2.shape)


TABLE: Table = {
    ops.SORT_WITH_INDICES: [Aclnn("Sort", _sort_arguments, _may_time_out, _saturating_cast)],
    ops.SORT: [
        Composition(_sort_in_float32, _is_narrow_integer),
        Composition(lambda *args: ops.SORT_WITH_INDICES.results(*args)[0]),
        Composition(_sort_by_gathering, lambda call: has_keys(call) or _is_wide_integer(call)),
    ],
    ops.ARGSORT: [
        Composition(
            lambda x, *params: ops.ARGSORT(cast(x, dt.float32), *params), _is_narrow_integer
        ),
        Composition(lambda *args: ops.SORT_WITH_INDICES.results(*args)[1]),
        Composition(lambda x, *params: ops.ARGSORT(order_keys(x), *params), has_keys),
        Composition(_order_by_digits, _is_wide_integer),
    ],
    ops.SEARCHSORTED: [
        Aclnn("SearchSorted", _search_arguments, _misplaces_nan),  # Trap 14
        Composition(_search_flat, lambda call: call.result.ndim > MAX_RANK),
        Composition(
            lambda x1, x2, side: ops.SEARCHSORTED(*map(order_keys, (x1, x2)), side), has_keys
        ),
        Composition(_search_by_halving, lambda call: call.dtype.kind in "iu"),
    ],
}
