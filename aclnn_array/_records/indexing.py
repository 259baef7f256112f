"""Records of reading and writing by index or mask. Every index is in range."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from aclnn_array._records.record import Record
from aclnn_array._records.samples import Samples, Values

_ROWS = np.array([[2], [0], [2]])
_COLUMNS = np.array([3, 0, 1, 3, 3])


def _gather_cases(samples: Samples) -> Iterator[tuple[Any, ...]]:
    values = samples.special()
    yield values, np.arange(values.size)[::-1], 0
    yield samples.signed(4, 3), _COLUMNS, 0
    yield samples.signed(2, 3, 2), _ROWS, 1
    yield samples.signed(2, 3, 4, 2), _ROWS, _COLUMNS, 1


def _gather_along_cases(samples: Samples) -> Iterator[tuple[Any, ...]]:
    values = samples.special()
    yield values, np.arange(values.size)[::-1], 0
    yield samples.signed(2, 4, 3), np.arange(30).reshape(2, 5, 3) * 7 % 4, 1


def _scatter_cases(samples: Samples) -> Iterator[tuple[Any, ...]]:
    values = samples.special()[:, None]
    yield samples.signed(values.size + 2, 1), values, np.arange(values.size, 0, -1)
    yield samples.signed(4, 3), samples.signed(5, 3, seed=1), _COLUMNS
    yield samples.signed(3, 4, 2), samples.signed(3, 5, 2, seed=1), _ROWS, _COLUMNS


def _scattered(target: Values, values: Values, *indices: Values) -> Values:
    result, spread = target.copy(), np.broadcast_arrays(*indices)
    for position in np.ndindex(spread[0].shape):
        result[tuple(index[position] for index in spread)] = values[position]
    return result


def _fill_where_cases(samples: Samples) -> Iterator[tuple[Any, ...]]:
    values = samples.special()
    yield values, np.arange(values.size) % 3 == 0, samples.ordinary()
    yield samples.signed(3, values.size), _ROWS > 0, values


def _nonzero_cases(samples: Samples) -> Iterator[tuple[Any, ...]]:
    yield (samples.special_in_parts(),)
    yield (samples.of(np.arange(24).reshape(2, 3, 4) % 5 > 2),)
    yield (samples.of(np.zeros(3)),)


RECORDS = {
    "gather": Record(lambda x, *rest: x[(*[slice(None)] * rest[-1], *rest[:-1])], _gather_cases),
    "gather_along": Record(np.take_along_axis, _gather_along_cases),
    "scatter": Record(_scattered, _scatter_cases),
    "fill_where": Record(lambda x, mask, values: np.where(mask, values, x), _fill_where_cases),
    "nonzero": Record(lambda x: np.stack(np.nonzero(x)), _nonzero_cases),
}
