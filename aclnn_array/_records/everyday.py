"""Records and example calls of NumPy's everyday functions."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._records.record import Record
from aclnn_array._records.samples import Samples, Values


def _extreme_cases(samples: Samples) -> Iterator[tuple[Any, ...]]:
    values = samples.special()
    yield values, None, False
    yield np.stack([values, values, np.roll(values, 1)]), (0,), True
    yield values[:, None], (1,), False


def _total_cases(samples: Samples) -> Iterator[tuple[Any, ...]]:
    values = samples.ordinary(3, 5)
    if samples.nonfinite and samples.kind in "fc":
        values[0] = values[1, ::2] = np.nan
    yield values, (1,), False


def _tally_cases(samples: Samples) -> Iterator[tuple[Any, ...]]:
    yield samples.ordinary(5), samples.ordinary(9, seed=1), np.array([4, 0, 4, 1, 4, 4, 0, 3, 1])
    values = samples.special()
    yield samples.of(np.zeros(values.size)), values, np.arange(values.size)[::-1]


def _tallied(totals: Values, weights: Values, bins: Values) -> Values:
    result = totals.copy()
    np.add.at(result, bins, weights)
    return result


def _histogram_cases(samples: Samples) -> Iterator[tuple[Any, ...]]:
    yield samples.special(), samples.of([0, 1, 1, 2.5, 7])


def _interp_cases(samples: Samples) -> Iterator[tuple[Any, ...]]:
    knots = samples.of([-1, 0.1, 0.1, 2, 2.5, 7])
    yield samples.special(), knots, samples.ordinary(6)
    yield samples.signed(3, 5), knots[:1], samples.ordinary(1)


def _convolve_cases(samples: Samples) -> Iterator[tuple[Any, ...]]:
    yield samples.ordinary(9), samples.ordinary(4, seed=1), "same"
    if samples.dtype in (np.float32, np.int64):
        yield samples.ordinary(5), samples.ordinary(3, seed=1), "full"
        yield samples.ordinary(5), samples.ordinary(4, seed=1), "valid"


RECORDS = {
    "nansum": Record(
        lambda x, axes, keep: np.nansum(x, axes, keepdims=keep), _total_cases, 4, dtypes="fc"
    ),
    "nanmean": Record(
        lambda x, axes, keep: np.nanmean(x, axes, keepdims=keep), _total_cases, 4, dtypes="fc"
    ),
    "tally": Record(_tallied, _tally_cases, 4, dtypes=(dt.int64, dt.float64)),
    "histogram": Record(lambda x, edges: np.histogram(x, edges)[0], _histogram_cases, dtypes="iuf"),
    "interp": Record(np.interp, _interp_cases, 4, normwise=True, dtypes=(dt.float64,)),
    "convolve": Record(np.convolve, _convolve_cases, 4, normwise=True),
    "nanmax": Record(lambda x, axes, keep: np.nanmax(x, axes, keepdims=keep), _extreme_cases),
    "nanmin": Record(lambda x, axes, keep: np.nanmin(x, axes, keepdims=keep), _extreme_cases),
}
