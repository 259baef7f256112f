"""Records of the reductions and scans."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._records.record import Record
from aclnn_array._records.samples import REDUCTIONS, Samples, Values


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


def _pairs_of_specials(samples: Samples) -> Values:
    """Rows that meet each special value with 1, on either side."""
    special = samples.special()
    ones = np.ones_like(special)
    return np.concatenate([np.stack([special, ones], 1), np.stack([ones, special], 1)])


def _factors(samples: Samples, *shape: int) -> Values:
    """Odd integers, which wrap without reaching zero, or floats whose products stay near 1."""
    values = samples.signed(*shape)
    if samples.kind in "biu":
        return values | samples.of(1) if samples.kind != "b" else values
    return samples.of(values / 2)


def _prod_cases(samples: Samples) -> Iterator[tuple[Any, ...]]:
    for shape, axes in (((11,), None), *REDUCTIONS[1:]):
        yield _factors(samples, *shape), axes, len(shape) > 2, samples.dtype
    yield _pairs_of_specials(samples), (1,), False, None
    yield _pairs_of_specials(samples), (1,), False, samples.dtype


def _scan_cases(
    values: Callable[..., Values],
) -> Callable[[Samples], Iterator[tuple[Any, ...]]]:
    def cases(samples: Samples) -> Iterator[tuple[Any, ...]]:
        for shape, axis in (((11,), 0), ((3, 5), 0), ((2, 3, 4), 1)):
            yield values(samples, *shape), axis, samples.dtype
        yield _pairs_of_specials(samples), 1, None
        yield _pairs_of_specials(samples), 1, samples.dtype

    return cases


def _mean_cases(samples: Samples) -> Iterator[tuple[Any, ...]]:
    for shape, axes in REDUCTIONS:
        yield samples.ordinary(*shape), axes, len(shape) > 2
    yield _pairs_of_specials(samples), (1,), False


def _spread_cases(samples: Samples) -> Iterator[tuple[Any, ...]]:
    for (shape, axes), correction in zip(REDUCTIONS, (1.0, 0.0, 0.5, 2.0, 0.0), strict=True):
        yield samples.ordinary(*shape), axes, len(shape) > 2, correction
    if samples.kind == "f":
        # The mean of the squares minus the square of the mean loses all of this spread.
        offset = 2.0 ** (4 * samples.dtype.itemsize - 1)
        yield samples.of(offset + np.array([0, 1, 2, 5])), None, False, 0.0
        if samples.nonfinite:
            yield samples.of([[1, np.nan], [np.inf, 1], [1, 3]]), (1,), False, 0.0


def _tied(samples: Samples, *shape: int) -> Values:
    """A few distinct values, so that each extreme occurs many times."""
    return np.random.default_rng(0).choice(samples.signed(4), shape)


def _neighbours(samples: Samples) -> Values:
    """Rows of two special values that differ little, in both orders. NaN comes first and last."""
    special = samples._replace(delicate=False).special()
    special = special[np.argsort(special.astype(np.float32) if special.itemsize == 2 else special)]
    rows = np.stack([special[:-1], special[1:]], 1)
    return np.concatenate([rows, rows[:, ::-1]])


def _extreme_cases(samples: Samples) -> Iterator[tuple[Any, ...]]:
    for shape, axes in REDUCTIONS:
        yield samples.signed(*shape), axes, len(shape) > 2
    yield _neighbours(samples), (1,), False
    yield from _nan_cases(samples)


def _nan_cases(samples: Samples) -> Iterator[tuple[Any, ...]]:
    """A kernel joins lanes, blocks and cores by different code, any of which may lose a NaN."""
    if samples.kind == "f" and samples.nonfinite:
        rows = samples.signed(5, 131)
        rows[[0, 1, 2, 3, 3], [0, 64, 130, 7, 99]] = np.nan
        yield from ((rows, axes, False) for axes in [(0,), (1,)])
    if samples.dtype == dt.float32 and samples.nonfinite:
        long = samples.signed(20_000)
        long[[12_345, 17_001]] = np.nan
        yield long, None, False


def _position_cases(samples: Samples) -> Iterator[tuple[Any, ...]]:
    yield _tied(samples, 9, 5), (0,), False
    yield _tied(samples, 2, 9, 3), (-2,), True
    yield _tied(samples, 5, 7), None, False
    # Long enough to be shared among cores, whose winners may be joined in any order.
    yield _tied(samples, 20_000), (0,), False
    yield _neighbours(samples), (1,), False
    yield from _nan_cases(samples)
    if samples.kind == "f":
        yield samples.of([[0.0, -0.0], [-0.0, 0.0], [np.nan, -np.nan], [-np.nan, 1]]), (1,), False


def _reduction(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x, axes, keep, *dtype: function(x, axes, *dtype, keepdims=keep)


def _position(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x, axes, keep: function(x, axes and axes[0], keepdims=keep)


def _spread(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x, axes, keep, correction: function(x, axes, ddof=correction, keepdims=keep)


RECORDS = {
    "sum": Record(_reduction(np.sum), _sum_cases, 8),
    "prod": Record(_reduction(np.prod), _prod_cases, 16),
    "cumulative_sum": Record(np.cumsum, _scan_cases(Samples.ordinary), 8),
    "cumulative_prod": Record(np.cumprod, _scan_cases(_factors), 16),
    "mean": Record(_reduction(np.mean), _mean_cases, 8),
    "var": Record(_spread(np.var), _spread_cases, 16),
    "std": Record(_spread(np.std), _spread_cases, 16),
    "max": Record(_reduction(np.max), _extreme_cases),
    "min": Record(_reduction(np.min), _extreme_cases),
    "argmax": Record(_position(np.argmax), _position_cases),
    "argmin": Record(_position(np.argmin), _position_cases),
    "count_nonzero": Record(_reduction(np.count_nonzero), _truth_cases),
    "all": Record(_reduction(np.all), _truth_cases),
    "any": Record(_reduction(np.any), _truth_cases),
}
