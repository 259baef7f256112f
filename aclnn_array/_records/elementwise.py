"""Records of the elementwise operations."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._records.record import Record
from aclnn_array._records.samples import Samples, Values, binary_cases, pairs, unary_cases

Cases = Iterator[tuple[Any, ...]]


def classification_cases(samples: Samples) -> Cases:
    return unary_cases(samples, samples.special_in_parts())


def _ordering_cases(samples: Samples, values: Values | None = None) -> Cases:
    values = samples.special() if values is None else values
    if samples.kind == "f":  # Only the largest number tells a true infinity from a saturated one.
        values = np.append(values, dt.float_limits(samples.dtype).max)
    return binary_cases(samples, values)


def _equality_cases(samples: Samples) -> Cases:
    return _ordering_cases(samples, samples.special_in_parts())


def _power_cases(samples: Samples) -> Cases:
    if samples.kind in "biu":
        yield np.meshgrid(samples.special(), samples.of([0, 1, 2, 3, 7]))
        return
    yield samples.ordinary(3, 5), samples.signed(5, seed=1)
    if samples.kind == "f":
        values = samples.of([0, 1, -1, 2, -3, 0.5, *[np.inf, -np.inf, np.nan] * samples.nonfinite])
        yield pairs(values)
        yield values, samples.of(0.5)
        # Exact powers, then those that exp(y * log(x)) gets least right.
        yield samples.of([[3], [5], [-7], [13], [19]]), samples.of([0, 1, 2, 3])
        yield (
            samples.of([49, 169, 9, 4, 0.25, -8, 10]),
            samples.of([0.5, 0.5, 1.5, -0.5, -2, -1, 4]),
        )
        if samples.dtype != dt.float16:
            yield samples.of([[1e-9], [3e8], [7e-8]]), samples.of([4.1, -3.9, 0.3])
            yield samples.of([1.001, -0.999, 0.9, -3]), samples.of([3e4, 20_001, -777.7, 71])


def _is_exact_power(x1: Values, x2: Values) -> bool:
    if dt.kind(x1.dtype) != "f":
        return False
    base, exponent = x1.astype(float), x2.astype(float)
    # A power of these few digits was not rounded.
    is_short = np.frexp(base**exponent)[0] * 2**16 % 1 == 0
    return bool((is_short & (exponent * 2 % 1 == 0) & (np.abs(exponent) < 16)).all())


def _power(x1: Values, x2: Values) -> Any:
    """With exponents that do not repeat in memory, NumPy takes no short cut to a square root."""
    return np.power(*map(np.array, np.broadcast_arrays(x1, x2)))


def _divide_cases(samples: Samples) -> Cases:
    yield from binary_cases(samples)
    if samples.kind == "c":
        yield pairs(samples.of([0, 1, -2j, -3 + 4j]))


def _abs_cases(samples: Samples) -> Cases:
    yield from classification_cases(samples)
    if samples.kind == "c":  # Their squares overflow and underflow.
        limits = np.finfo(samples.dtype)
        yield (samples.of([(3 + 4j) * float(n) for n in (limits.max / 8, limits.smallest_normal)]),)


def _where_cases(samples: Samples) -> Cases:
    first, second = pairs(samples.special())
    conditions = Samples(dt.bool_)
    yield conditions.ordinary(*first.shape), first, second
    yield conditions.ordinary(4, 1, seed=3), samples.signed(5), samples.ordinary(seed=2)


def _floor_divide(x1: Values, x2: Values) -> Any:
    """At infinity the standard prefers the plain quotient."""
    if x1.dtype.kind != "f":
        return np.floor_divide(x1, x2)
    return np.where(np.isinf(x1) | np.isinf(x2), x1 / x2, np.floor_divide(x1, x2))


def _moderate_pairs(samples: Samples) -> Cases:
    """Pairs whose quotient is finite, where the chip cannot say otherwise."""
    values = samples.special()
    if samples.kind == "f" and not samples.nonfinite:
        values = values[(abs(values) < 1e4) & (abs(values) > 1e-2)]
    return binary_cases(samples, values)


RECORDS = {
    "abs": Record(np.absolute, _abs_cases, ulp=2),
    "add": Record(np.add, binary_cases),
    "bitwise_and": Record(np.bitwise_and, binary_cases, dtypes="biu"),
    "bitwise_invert": Record(np.invert, unary_cases, dtypes="biu"),
    "bitwise_or": Record(np.bitwise_or, binary_cases, dtypes="biu"),
    "bitwise_xor": Record(np.bitwise_xor, binary_cases, dtypes="biu"),
    "ceil": Record(np.ceil, unary_cases, dtypes="biuf"),
    "divide": Record(np.divide, _divide_cases, ulp=4),
    "equal": Record(np.equal, _equality_cases),
    "floor": Record(np.floor, unary_cases, dtypes="biuf"),
    "floor_divide": Record(_floor_divide, _moderate_pairs, dtypes="biuf"),
    "fmod": Record(np.fmod, _moderate_pairs, dtypes="biuf"),
    "greater": Record(np.greater, _ordering_cases),
    "greater_equal": Record(np.greater_equal, _ordering_cases),
    "isfinite": Record(np.isfinite, classification_cases),
    "isinf": Record(np.isinf, classification_cases),
    "isnan": Record(np.isnan, classification_cases),
    "less": Record(np.less, _ordering_cases),
    "less_equal": Record(np.less_equal, _ordering_cases),
    "logical_and": Record(np.logical_and, binary_cases),
    "logical_not": Record(np.logical_not, unary_cases),
    "logical_or": Record(np.logical_or, binary_cases),
    "logical_xor": Record(np.logical_xor, binary_cases),
    "multiply": Record(np.multiply, binary_cases, ulp=2),
    "negative": Record(np.negative, unary_cases, dtypes="iufc"),
    "not_equal": Record(np.not_equal, _equality_cases),
    "positive": Record(np.positive, unary_cases, dtypes="iufc"),
    "pow": Record(_power, _power_cases, ulp=16, is_exact=_is_exact_power),
    "remainder": Record(np.remainder, _moderate_pairs, dtypes="biuf"),
    "subtract": Record(np.subtract, binary_cases, dtypes="iufc"),
    "trunc": Record(np.trunc, unary_cases, dtypes="biuf"),
    "where": Record(np.where, _where_cases),
}
