"""array-api-strict as the second reference, for chapters whose own tests use only NumPy."""

from itertools import product

import array_api_strict as strict
import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._core.dtypes import STANDARD
from tests.standard.drawn import COMMON, arrays, small_numbers
from tests.support import assert_same


def flat(m, x):
    return m.reshape(x, (-1,))


def in_order(m, values, *rest):
    """The standard leaves the order of unique values open."""
    order = m.argsort(values)
    return [m.take(x, order) for x in (values, *rest)]


def unique_all(m, x):
    values, indices, inverse, counts = m.unique_all(x)
    return [*in_order(m, values, indices, counts), m.take(values, flat(m, inverse))]


def unique_inverse(m, x):
    values, inverse = m.unique_inverse(x)
    return [m.reshape(m.take(values, flat(m, inverse)), inverse.shape)]


def numbers(m, x):
    return m.astype(x, m.float64)


CALLS = {
    "filled": lambda m, x: [m.zeros(x.shape), m.ones(x.shape, dtype=x.dtype), m.full(x.shape, 2)],
    "filled like": lambda m, x: [m.zeros_like(x), m.ones_like(x), m.full_like(x, True)],
    "ranges": lambda m, x: [m.arange(x.size, -3, -2), m.linspace(0, x.size, 5), m.eye(x.ndim, k=1)],
    "meshgrid": lambda m, x: m.meshgrid(flat(m, numbers(m, x)), m.arange(2.0)),
    "astype": lambda m, x: [m.astype(x, m.bool), m.astype(x, m.complex64), m.asarray(x, copy=True)],
    "nonzero": lambda m, x: m.nonzero(x[None, ...]),
    "searchsorted": lambda m, x: [m.searchsorted(m.arange(-2.0, 3), numbers(m, x), side="right")],
    "isin": lambda m, x: [m.isin(m.astype(x, m.int64), m.arange(3))],
    "unique_all": lambda m, x: unique_all(m, numbers(m, x)),
    "unique_counts": lambda m, x: in_order(m, *m.unique_counts(numbers(m, x))),
    "unique_inverse": unique_inverse,
    "unique_values": lambda m, x: in_order(m, m.unique_values(numbers(m, x))),
}


@pytest.mark.parametrize("name", CALLS)
def test_matches_strict(name, device):
    dtypes = tuple(map(np.dtype, COMMON))
    for _, values, x in arrays(device, list(name.encode()), small_numbers, dtypes, rounds=1):
        expected = CALLS[name](strict, strict.asarray(values.copy()))
        for actual, right in zip(CALLS[name](xp, x), expected, strict=True):
            assert_same(actual, np.from_dlpack(right), device)


def test_promotion_matches_strict_where_the_standard_defines_it():
    defined = 0
    for pair in product(STANDARD, repeat=2):
        theirs = [getattr(strict, dtype.name) for dtype in pair]
        try:
            expected = strict.result_type(*theirs)
        except TypeError:
            continue
        defined += 1
        assert getattr(strict, xp.result_type(*pair).name) == expected
        assert xp.can_cast(*pair) == strict.can_cast(*theirs)
    assert defined == 73


def test_complex_cannot_be_cast_to_real():
    assert not any(xp.can_cast(dtype, xp.float64) for dtype in (xp.complex64, xp.complex128))
