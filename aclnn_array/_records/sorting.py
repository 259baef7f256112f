"""Records of sorting, binary search and membership."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._records.record import Record
from aclnn_array._records.samples import Samples, Values


def _awkward(samples: Samples) -> Values:
    """With NaN and zero of both signs on every chip, since they decide indices."""
    special = samples._replace(nonfinite=True, delicate=False).special_in_parts()
    return np.append(special, samples.of([-0.0, -np.nan])) if samples.kind == "f" else special


def _drawn(values: Values, *shape: int) -> Values:
    return np.random.default_rng(0).choice(values, shape)


def _sort_cases(samples: Samples) -> Iterator[tuple[Any, ...]]:
    values = _awkward(samples)
    for descending in (False, True):
        # Long enough to be sorted in pieces, whose merge may not be stable.
        yield _drawn(values, 5000), 0, descending
        yield _drawn(values, 2, 19, 3), 1, descending
    yield samples.signed(3, 5), 1, False


def _order(x: Values, axis: int, descending: bool) -> Values:
    if not descending:
        return np.argsort(x, axis, stable=True)
    # Equal elements get equal ranks, so a stable sort by falling rank keeps their order.
    ranks = np.searchsorted(np.sort(x, None), x)
    return np.argsort(-ranks, axis, stable=True)


def _sorted(x: Values, axis: int, descending: bool) -> Values:
    return np.take_along_axis(x, _order(x, axis, descending), axis)


def _search_cases(samples: Samples) -> Iterator[tuple[Any, ...]]:
    values = _awkward(samples)
    sortable = values.astype(dt.float32) if dt.is_half(values.dtype) else values
    ordered = values[np.argsort(sortable)]
    for side in ("left", "right"):
        yield np.repeat(ordered, 2), values, side
        yield ordered[1::2], _drawn(values, 3, 7), side


def _membership_cases(samples: Samples) -> Iterator[tuple[Any, ...]]:
    values = _awkward(samples)
    yield values, values[::4]
    yield _drawn(values, 3, 7), _drawn(values[1::2], 5, 9)


RECORDS = {
    "sort": Record(_sorted, _sort_cases),
    "argsort": Record(_order, _sort_cases),
    "sort with indices": Record(lambda *args: (_sorted(*args), _order(*args)), _sort_cases),
    "searchsorted": Record(np.searchsorted, _search_cases),
    "isin": Record(np.isin, _membership_cases),
}
