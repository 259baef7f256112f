"""Records of the five core operators."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._records.elementwise import classification_cases
from aclnn_array._records.record import Record
from aclnn_array._records.samples import Samples, Values, binary_cases

Cases = Iterator[tuple[Any, ...]]


def _exact_quotient(a: int, b: int, mode: str) -> int:
    if b == 0:
        return 0
    return a // b if mode == "floor" or (a < 0) == (b < 0) else -(-a // b)


def quotient(x1: Values, x2: Values, mode: str | None) -> Any:
    if mode is None:
        return np.divide(x1, x2)
    if x1.dtype.kind == "f":
        return (np.floor if mode == "floor" else np.trunc)(np.divide(x1, x2))
    exact = np.frompyfunc(_exact_quotient, 3, 1)(x1.astype(object), x2.astype(object), mode)
    return Samples(x1.dtype).of(exact)


def _div_cases(samples: Samples) -> Cases:
    for mode in (None,) if samples.kind == "c" else (None, "trunc", "floor"):
        yield from ((*operands, mode) for operands in binary_cases(samples))
        # Quotients too long for a narrower dtype to round rightly, and exact ones.
        yield samples.of([2045, -1111, 250, 6, -6]), samples.of([3, 7, 11, 3, 3]), mode


def inverses(x: Values) -> tuple[Values, Values]:
    result = np.full_like(x, complex(np.nan, np.nan) if x.dtype.kind == "c" else np.nan)
    singular = np.zeros(x.shape[:-2], bool)
    for index in np.ndindex(x.shape[:-2]):
        try:
            if np.isfinite(x[index]).all():
                result[index] = np.linalg.inv(x[index])
        except np.linalg.LinAlgError:
            singular[index] = True
    return result, singular


def _regular_cases(samples: Samples) -> Cases:
    if samples.kind in "fc":
        yield from ((samples.regular(*shape),) for shape in [(1, 3, 3), (3, 1, 1), (2, 7, 7)])


def _slogdet_cases(samples: Samples) -> Cases:
    if samples.kind in "fc":
        yield from _regular_cases(samples)
        yield (samples.of([[[1, 2], [2, 4]], [[0, 3], [5, 1]], [[7, 0], [3, 0]]]),)


def _inv_cases(samples: Samples) -> Cases:
    yield (samples.regular(3, 3),)
    # One order for each size at which a backend is likely to change its method.
    yield from ((samples.regular(3, order, order),) for order in (1, 2, 4, 7, 13))
    yield (samples.regular(2, 27, 27) if samples.dtype.itemsize > 1 else samples.regular(2, 5, 5),)
    if samples.kind in "fc":
        yield (samples.regular(1, 35, 35),)
    awkward = samples.regular(5, 2, 2)
    awkward[1] = samples.of([[1, 2], [2, 4]])
    awkward[2, :, 1] = 0
    if samples.kind in "fc" and samples.nonfinite:
        awkward[3, 0, 1], awkward[4, 1, 1] = np.inf, np.nan
    yield (awkward,)


def _trace(x: Values, dtype: Any) -> Any:
    diagonal = np.diagonal(x, axis1=-2, axis2=-1)
    target = x.dtype if dtype is None else dtype
    if dt.is_half(target):
        return diagonal.astype(target).astype(dt.float32).sum(-1)
    return diagonal.sum(-1, dtype)


def _trace_cases(samples: Samples) -> Cases:
    for shape in [(4, 2), (3, 5), (6, 6), (5, 4, 4), (2, 3, 2, 3)]:
        yield samples.ordinary(*shape), None
    for value in samples.special():
        yield np.diag(np.array([value, value], samples.dtype)), None


def _array_equal_cases(samples: Samples) -> Cases:
    values = samples.special_in_parts()
    numbers = values[values == values]
    for equal_nan in (False, True):
        yield numbers, numbers.copy(), equal_nan
        yield values, values.copy(), equal_nan
        matrix = samples.signed(4, 5)
        yield matrix, matrix.copy(), equal_nan
        for changed in _near_misses(samples, matrix):
            yield matrix, changed, equal_nan
        if samples.kind in "fc" and samples.nonfinite:
            largest = float(dt.float_limits(samples.dtype).max)
            yield from (
                (samples.of([1, a]), samples.of([1, b]), equal_nan)
                for a, b in [(np.inf, -np.inf), (np.inf, 1), (np.nan, 0), (np.inf, largest)]
            )


def _near_misses(samples: Samples, matrix: Values) -> Iterator[Values]:
    """Copies that differ in one element: by its lowest bit, or by its sign."""
    for index in (0, matrix.size - 1):
        changed = matrix.copy()
        changed.reshape(-1)[index : index + 1].view(np.uint8)[0] ^= 1
        yield changed
    if samples.kind not in "bu":
        changed = matrix.copy()
        changed[2, 2] = -changed[2, 2]
        yield changed


def _array_equal(x1: Values, x2: Values, equal_nan: bool) -> bool:
    return np.array_equal(x1, x2, equal_nan=equal_nan)


RECORDS = {
    "div": Record(quotient, _div_cases, ulp=4),
    "linalg.inv": Record(inverses, _inv_cases, ulp=16, normwise=True),
    "inverse of regular matrices": Record(
        np.linalg.inv, _regular_cases, ulp=16, normwise=True, dtypes="fc"
    ),
    "slogdet of finite matrices": Record(np.linalg.slogdet, _slogdet_cases, ulp=16, dtypes="fc"),
    "linalg.trace": Record(_trace, _trace_cases, ulp=8),
    "isposinf": Record(np.isposinf, classification_cases, dtypes="biuf"),
    "isneginf": Record(np.isneginf, classification_cases, dtypes="biuf"),
    "array_equal": Record(_array_equal, _array_equal_cases),
}
