"""Records of the reductions."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from aclnn_array._records.record import Record
from aclnn_array._records.samples import REDUCTIONS, Samples


def _sum_cases(samples: Samples) -> Iterator[tuple[Any, ...]]:
    for shape, axes in REDUCTIONS:
        yield samples.ordinary(*shape), axes, len(shape) > 2, samples.dtype
    special = samples.special()
    yield np.stack([special, special]), (0,), False, None
    yield np.stack([special, special]), (0,), False, samples.dtype


def _truth_cases(samples: Samples) -> Iterator[tuple[Any, ...]]:
    # Rows and columns that are all true, all false, and each with one exception.
    mask = np.tril(np.ones((7, 6), bool), -1)
    values = samples.of(mask)
    yield from ((values, axes, False) for axes in [(0,), (-1,), None, ()])
    yield values.T.copy(), (0,), True
    yield from ((values[row], None, False) for row in (0, 1, 5, 6))
    yield samples.special()[:, None], (1,), False


RECORDS = {
    "sum": Record(
        lambda x, axes, keep, dtype: np.sum(x, axes, dtype, keepdims=keep), _sum_cases, 8
    ),
    "all": Record(lambda x, axes, keep: np.all(x, axes, keepdims=keep), _truth_cases),
    "any": Record(lambda x, axes, keep: np.any(x, axes, keepdims=keep), _truth_cases),
}
